// Draws docs/reference/report.png from sample data: node scripts/with-tools.mjs node test/report/picture.ts
import { fileURLToPath } from 'node:url';
import { renderReport } from '../../src/report/page.ts';
import { launchChromium } from './browser.ts';
import { ABOUT, sampleCatalog } from './sample.ts';

const WIDTH = 1100;

const browser = await launchChromium();
try {
  const page = await browser.newPage({ viewport: { width: WIDTH, height: 800 } });
  await page.setContent(renderReport(sampleCatalog(48), ABOUT));
  const height = await page.locator('#cost').evaluate((cost) => cost.getBoundingClientRect().top);
  const path = fileURLToPath(new URL('../../docs/reference/report.png', import.meta.url));
  await page.screenshot({ path, fullPage: true, clip: { x: 0, y: 0, width: WIDTH, height } });
} finally {
  await browser.close();
}
