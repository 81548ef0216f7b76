import { afterAll, expect, test } from 'vitest';
import { readFile, writeFiles } from '../../src/git/objects.ts';
import { transplant } from '../../src/git/transplant.ts';
import { openScratch } from './scratch.ts';

const { repo, empty, close } = await openScratch();
afterAll(close);

test.each([
  ['after lines that the old file lacks', 'a\nlate\n', 'a\nlate\nnew\n', 'a\n', 'a\nnew\n'],
  ['before them', 'a\nlate\nz\n', 'a\nnew\nlate\nz\n', 'a\nz\n', 'a\nnew\nz\n'],
  ['beside a line that differs, with CRLF', 'a\r\nb\r\n', 'a\r\nb\r\n新\r\n', 'a\r\nold\r\n', 'a\r\nold\r\n新\r\n'],
  ['in place of a line that differs', 'a\nb\n', 'a\nnew\n', 'a\nold\n', null],
  ['to a file that is missing', 'a\n', 'a\nnew\n', null, null],
])('a line that is added %s', async (_, today, tested, old, expected) => {
  const treeOf = (text) => writeFiles(repo, empty, text === null ? {} : { 'a.test.js': text });
  const tree = await transplant(repo, await treeOf(today), await treeOf(tested), await treeOf(old));
  expect(tree && String(await readFile(repo, tree, 'a.test.js'))).toBe(expected);
});
