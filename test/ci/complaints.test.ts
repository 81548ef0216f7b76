import { expect, test } from 'vitest';
import { complaintsIn, errorLineIn } from '../../src/ci/complaints.ts';

test.each([
  ['golangci-lint', 'a/b.go:121:1: File is not properly formatted (gofumpt)\nfunc a() {}\n^\n1 issues:', 1],
  ['clippy', 'error: length comparison\n  --> src/a.rs:5:9\n   |\nnote: defined here\n  --> src/b.rs:1:1', 1],
  ['rustc', 'warning: unused import\r\n --> src/a.rs:1:5\r\n', 0],
  ['ruff', 'F401 [*] `os` imported but unused\n --> a.py:1:8\n文書/b.py:2:1: E402 Import not at top', 2],
  ['mypy', 'a.py:3: error: Name "b" is not defined\na.py:3: note: See the docs', 1],
  ['tsc', "src/a.ts(1,7): error TS2322: Type 'a'\nsrc/b.ts:2:1 - error TS2304: Cannot find name", 2],
  ['ESLint', '/workspace/a.js\n  1:7  error    a is unused  no-unused-vars\n  2:1  warning  No console', 1],
  ['Maven', '[ERROR] src/A.java:[3,8] (imports) UnusedImports\n[WARNING] src/B.java:[1,1] deprecated', 1],
  ['a crash', 'Error: no\n    at /workspace/a.js:1:2\n    at run (b.js:3:4)\n  File "a.py", line 3, in b', 0],
  ['a host', 'Could not reach example.com:443', 0],
])('the complaints in the output of %s are counted', (_, output, count) => {
  expect(complaintsIn(output)).toHaveLength(count);
});

test('a place below its message is quoted with it', () => {
  expect(complaintsIn('error: `teh` should be `the`\n    ╭▸ ./a.ts:6:4')).toEqual([
    'error: `teh` should be `the` ╭▸ ./a.ts:6:4',
  ]);
});

test("the cause of Maven's failure is its error, and not the advice that follows", () => {
  const error = 'Failed to execute goal a:b on project c: no such rule -> [Help 1]';
  const lines = [error, '', 'Re-run Maven using the -X switch.', '', '[Help 1] http://help.test/Exception'];
  expect(errorLineIn(lines.map((line) => `[ERROR] ${line}`).join('\n'))).toBe(error);
});
