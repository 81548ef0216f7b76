import { expect, test } from 'vitest';
import { placeSuggestion } from '../../src/stages/review/suggestions.ts';

const FILE = 'a\r\n  b\r\n  c\r\nd\r\n  b\r\ne\r\n';
const finding = (replaces, suggestion = 'x') =>
  `Wrong.\n\n${replaces ? `\`\`\`replaces\n${replaces}\n\`\`\`\n\n` : ''}\`\`\`suggestion\n${suggestion}\n\`\`\``;

test.each([
  ['one line, unquoted', finding(''), 2, { line: 2 }],
  ['quoted lines at a wrong number', finding('  b\n  c'), 5, { start_line: 2, line: 3 }],
  ['a repeated line at the named place', finding('  b'), 5, { line: 5 }],
  ['a repeated line elsewhere', finding('  b'), 1, null],
  ['lines that the file lacks', finding('b\nc'), 2, null],
  ['lines that leave the diff', finding('  b\ne'), 5, null],
  ['a suggestion that repeats the next line', finding('', '  x\n  c'), 2, null],
  ['a range that is not quoted', `\`f.js:2-3\` ${finding('')}`, 2, null],
])('%s', (_, text, line, place) => {
  const placed = placeSuggestion({ text, line }, FILE, (number) => number <= 5);
  expect(placed).toEqual(
    place ? { ...place, text: finding('') } : { line, text: expect.not.stringMatching(/suggestion|replaces/) },
  );
});
