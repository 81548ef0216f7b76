import { expect, test } from 'vitest';
import { withoutEmailQuote } from '../../src/formats/email.ts';

const FOOTER = '—\nReply to this email directly, view it on GitHub.\nYou are receiving this because you commented.';
const PLAIN = `The gate failed.\n\n${FOOTER}`;
const QUOTE = PLAIN.replace(/^/gm, '> ');
const GMAIL = 'On Mon, 5 Jan 2026 at 10:00, github-actions[bot] ***@***.***> wrote:';
const NOTES = '/fix\n\n> quoted on purpose\n\nUse a map.';

test.each([
  `${GMAIL}\n\n${QUOTE}`,
  `${GMAIL}\n\n> The gate failed.\n`,
  `${GMAIL}\n${PLAIN}`,
  `On Mon, 5 Jan 2026 at 10:00, github-actions[bot] <\n***@***.***> wrote:\n\n${QUOTE}`,
  `Am Mo., 5. Jan. 2026 um 10:00 Uhr schrieb github-actions[bot] <\nnotifications@github.com>:\n\n${QUOTE}`,
  `2026年1月5日(月) 10:00 github-actions[bot] ***@***.***>:\n\n${QUOTE}`,
  `github-actions[bot] ***@***.***> 于2026年1月5日周一 10:00写道：\n\n${QUOTE}`,
  `Le 5 janv. 2026 à 10:00, github-actions a écrit :\n\n${QUOTE}`,
  `> ${GMAIL}\n> \n${QUOTE}`,
  `> 2026/01/05 10:00、github-actions[bot] ***@***.***>のメール:\n> \n${QUOTE}`,
  `________________________________\nVan: bot ***@***.***>\nVerzonden: maandag\nAan: a/b\n\n${PLAIN}`,
  `-----Original Message-----\nFrom: bot ***@***.***>\nSent: Monday\nTo: a/b\n\nThe gate failed.`,
  `发件人: bot ***@***.***>\n发送时间: 2026年1月5日 10:00\n收件人: a/b\n\n${PLAIN}`,
  `${GMAIL}\n\n${QUOTE}\n\n-- \nA signature`,
  QUOTE,
  FOOTER,
])('%j is cut', (tail) => {
  for (const own of ['/retry', NOTES]) {
    expect(withoutEmailQuote(`${own}\n\n${tail}`)).toBe(own);
    expect(withoutEmailQuote(`${own}\n\n${tail}`.replaceAll('\n', '\r\n'))).toBe(own);
  }
});

test('all that stands above the quote is kept, whatever it looks like', () => {
  const own = '/fix the query:\n-- \nSELECT 1;\n\nSent from my iPhone';
  expect(withoutEmailQuote(`${own}\n\n${GMAIL}\n\n${QUOTE}`)).toBe(own);
});

test('an answer below or inside the quote is kept', () => {
  expect(withoutEmailQuote(`${GMAIL}\n${QUOTE}\n\n/retry`).trim()).toBe('/retry');
  expect(withoutEmailQuote(`/fix\n\n${GMAIL}\n> Which?\n\nThe first.\n\n${QUOTE}`)).toBe(
    '/fix\n\n> Which?\n\nThe first.',
  );
});

test.each([
  NOTES,
  '/fix this:\r\n\r\n> It fails on an empty list.\r\n',
  '/fix\n\nOn 5 Jan 2026 at 10:00, the reporter wrote:\n\n> It fails.',
  '/fix\n\nAlso test it on an iPhone',
  `/fix the parser for:\n\n\`\`\`\n${GMAIL}\n\n${QUOTE}\n-- \n\`\`\``,
  '/fix\n\nA heading\n--\nText',
  '/fix the query:\n-- \nSELECT 1;\n\nAnd the index.',
  '/fix The date is wrong on iOS.\nSent from Android, a message has no date at all. Fix both.',
  '/fix\n\nSent from my iPhone',
  '/fix End our mails with:\n\nYou are receiving this because you subscribed.\n\nAnd test that.',
])('%j is not an e-mail', (body) => {
  expect(withoutEmailQuote(body)).toBe(body);
});
