import { expect, test } from 'vitest';
import { namedFiles } from '../../src/stages/relay.ts';

const FILES = ['artifacts/a.md', 'artifacts/a.md.bak', 'artifacts/my notes.txt', 'artifacts/sub/b.json'];

test.each([
  ['FILE: artifacts/a.md', ['artifacts/a.md'], []],
  ['- **File**: `./artifacts/my notes.txt`\r\n', ['artifacts/my notes.txt'], []],
  ['See artifacts/a.md, and artifacts/sub/b.json.', ['artifacts/a.md', 'artifacts/sub/b.json'], []],
  ['artifacts/a.md,artifacts/gone.md', ['artifacts/a.md'], ['artifacts/gone.md']],
  ['結果はartifacts/a.mdに保存しました。', ['artifacts/a.md'], []],
  ['I wrote [it](/workspace/artifacts/a.md.bak)', ['artifacts/a.md.bak'], []],
  ['All is in artifacts/ and artifacts/sub/.', [], []],
  ['FILE: none', [], []],
  ['https://ci.example.com/artifacts/9.zip and build/artifacts/x', [], []],
  ['I wrote artifacts/a.mdx.', [], ['artifacts/a.mdx']],
  ['FILE: artifacts/../README.md', [], ['artifacts/../README.md']],
  ['FILE: artifacts/sub/../../.git/config', [], ['artifacts/sub/../../.git/config']],
  ['FILE: /etc/passwd', [], ['/etc/passwd']],
  ['File: README.md is the one that I read.', [], []],
])('%j', (answer, found, missing) => {
  expect(namedFiles(answer, FILES)).toEqual({ found, missing });
});
