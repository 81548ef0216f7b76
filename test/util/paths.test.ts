import { expect, test } from 'vitest';
import { isTestFile, pathMatcher } from '../../src/util/paths.ts';

test.each([
  ['infra/.env', 'infra/**', true],
  ['infra/a\nb', 'infra/**', true],
  ['src/a/b.ts', './src/', true],
  ['src/a/b.ts', '/src', true],
  ['packages/a/src/b.ts', 'packages/*/src', true],
  ['src/a.tsx', 'src/*.{ts,tsx}', true],
  ['app/[id]/page.tsx', 'app/[id]/page.tsx', true],
  ['app/(shop)/[...all]/page.tsx', 'app/(shop)/[...all]/*.tsx', true],
  ['src2/a.ts', 'src', false],
  ['src/a/b.ts', 'src/*.ts', false],
  ['a.ts', '!b.ts', false],
  ['a.ts', '', false],
])('%j against %j is %s', (path, pattern, matches) => {
  expect(pathMatcher([pattern])(path)).toBe(matches);
});

test('test files are told from source', () => {
  const tests =
    'a.test.ts src/a.spec.jsx test.js pkg/test_a.py conftest.py a_test.go x/testdata/a.txt tests/a.rs src/test/java/A.java ATest.kt spec/a_spec.rb src/__snapshots__/a.snap src/fixtures/a.json src/a.test.js.snapshot Calc.Tests/SumTests.cs Calc.Tests/Sum.verified.txt lib/a_test.cc';
  const source =
    'src/latest.ts src/contest.py docs/specs/issue-1.md src/stages/spec.ts src/AUDIT.java attest/a.go src/snapshot.ts Calc/Latest.cs';
  expect(tests.split(' ').filter((path) => !isTestFile(path))).toEqual([]);
  expect(source.split(' ').filter(isTestFile)).toEqual([]);
});
