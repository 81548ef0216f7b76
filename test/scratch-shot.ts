import { launchChromium } from './report/browser.ts';

const browser = await launchChromium();
const page = await browser.newPage();
await page.goto('file:///tmp/worth/real.html');
await page.$$eval('.pipeline', (all) => all.map((fold) => fold.toggleAttribute('open', true)));
for (const [width, colorScheme] of [
  [1200, 'light'],
  [1200, 'dark'],
  [320, 'dark'],
  [320, 'light'],
] as const) {
  await page.setViewportSize({ width, height: 800 });
  await page.emulateMedia({ colorScheme });
  await page.screenshot({ path: `/tmp/worth/${width}${colorScheme}.png`, fullPage: true });
}
const { readFileSync } = await import('node:fs');
const src = (n) => `data:image/png;base64,${readFileSync(`/tmp/worth/${n}.png`).toString('base64')}`;
await page.goto('about:blank');
await page.setViewportSize({ width: 1660, height: 1150 });
await page.setContent(
  `<body style="margin:0;display:flex;gap:12px">${[0, 1, 2, 3, 4].map((i) => `<div style="width:320px;height:1150px;background:url(${src(i % 2 ? '320light' : '320dark')}) 0 -${i * 1150}px no-repeat"></div>`).join('')}`,
);
await page.screenshot({ path: '/tmp/worth/phone.png' });
await browser.close();
