import { expect, test } from 'vitest';
import { parseResearch, renderResearch } from '../../src/stages/research/findings.ts';

test('only list items with a source go forward', () => {
  const answer = [
    'Intro https://intro.example',
    '',
    '- One. Source: https://a.example/x_(y).',
    '- No source.',
    '- 二つ目（https://b.example）。',
    '- Three.',
    '  - Source: [docs][1]',
    '- A group',
    '  - Four <https://d.example>',
    '  - ftp://e.example only',
    '',
    '[1]: https://c.example',
  ].join('\r\n');
  const { findings, dropped } = parseResearch(answer);
  expect(findings.map(({ urls }) => urls)).toEqual([
    ['https://a.example/x_(y)'],
    ['https://b.example'],
    ['https://c.example'],
    ['https://d.example'],
  ]);
  expect(dropped).toBe(2);
});

test('a fence around the list is ignored', () => {
  expect(parseResearch('```md\n- One https://a.example\n```').findings).toHaveLength(1);
});

test('the document says what it is, and holds each finding to one line of text', () => {
  const text = renderResearch([{ text: 'a\n# b ![](x) <img> `<c>`', urls: ['https://a.example'] }], {
    title: 'T',
    agent: 'grok',
    dropped: 2,
  });
  expect(text).toContain('unverified data');
  expect(text).toContain('It left out 2 findings without one.');
  expect(text).toContain('\n- a # b ![\\](x) \\<img> `<c>` <https://a.example>\n');
});
