import fc from 'fast-check';
import { expect, test } from 'vitest';
import { commitSubject, commitText, conventionalSubject } from '../../src/stages/implement/commit-message.ts';
import { parseChangeDescription } from '../../src/stages/implement/description.ts';
import { commitlintErrors } from '../support/commitlint.ts';

test.each([
  ['Add a greeting', 'feat: add a greeting'],
  ['[Bug]: x', 'fix: x'],
  ['[Feature request] Dark mode.', 'feat: dark mode'],
  ['Bug: The docs page crashes', 'fix: the docs page crashes'],
  ['TypeError: y?', 'fix: `TypeError`: y?'],
  ['Typo in README', 'docs: typo in README'],
  ['Add tests for the parser', 'test: add tests for the parser'],
  ['Rename the config', 'chore: rename the config'],
  ['API IS SLOW', 'chore: `API` IS SLOW'],
  ['Ошибка при запуске', 'chore: ошибка при запуске'],
  ['起動できない', 'chore: 起動できない'],
  ['Fix(ui)!: Crash on start', 'fix(ui): crash on start'],
  ['Broken build, closes #7 @everyone [skip ci]', 'fix: broken build, closes issue 7 `@everyone` (skip ci)'],
  ['[Bug]: #12 is back', 'fix: issue 12 is back'],
  ['Bump @types/node', 'chore: bump @types/node'],
  ['###', 'chore: implement issue 1'],
  [`Support ${'very '.repeat(30)}long titles`, `feat: support ${'very '.repeat(16)}very…`],
])('the title %j gives the subject %j, which commitlint accepts', async (title, subject) => {
  expect(conventionalSubject(title, 1)).toBe(subject);
  expect(await commitlintErrors(subject)).toEqual([]);
});

const PIECES = [
  'Fixes',
  'A',
  'É',
  'ǅ',
  'x',
  '#',
  '1',
  '@',
  'bob',
  'GH-',
  '[',
  ']',
  'skip',
  'ci',
  '.',
  ':',
  '`',
  '"',
  '(',
  '語',
];
const GAPS = [' ', ' ', '\n', '\r\n', '\u200B', 'https://github.com/a/b/issues/', 'Co-authored-by:', 'skip-checks:'];
const texts = fc
  .array(fc.constantFrom(...PIECES, ...GAPS), { maxLength: 120, size: 'max' })
  .map((parts) => parts.join(''));

test('whatever the words, a message passes commitlint, and closes, pings, skips and credits nothing', async () => {
  const check = fc.asyncProperty(texts, texts, async (title, description) => {
    const message = commitText(conventionalSubject(title, 1), description);
    expect(await commitlintErrors(message)).toEqual([]);
    expect(`${message}\n${commitSubject(title)}`).not.toMatch(
      /\bfix(es)?:?\s*(#\d+\b|GH-\d+\b|https\S+issues\/\d+\b)|(^|\s)@\w+(\s|$)|\[skip ci\]|^(Co-authored-by|skip-checks):/im,
    );
  });
  await fc.assert(check, { seed: 15, numRuns: 300 });
});

test.each([
  'bump @types/node to 24',
  'fix: accept order-by: desc',
  'feat(api)!: drop the `v1` route',
  'Revert #12, and use #1a2b3c for C#7',
  'Read pipeline-name: from the file',
])('the subject %j is whole', (title) => expect(commitSubject(title)).toBe(title));

test.each([
  ['Fixes #1\n\nIt was lost.', 'It was lost.'],
  ['Fixes # (issue)\r\n\r\nIt was lost.', 'It was lost.'],
  ['**Closes:** acme/widgets#1, closes #2.\nIt was lost.', 'It was lost.'],
  ['It was lost. Resolves https://github.com/a/b/issues/1.', 'It was lost.'],
  ['Fixes #1. It was lost.', 'It was lost.'],
  ['This fixes #1 for @bob, as #2 did.', 'This fixes issue 1 for `@bob`, as #2 did.'],
  ['It changes:\n\n- the parser\n- its `tests`\n\nMore.', 'It changes:\n- the parser\n- its `tests`'],
  ['Run it like this:\n\n```sh\nmake\n```\n\nIt was lost.', 'It was lost.'],
  ['Why.\n\n## Notes\n\nBREAKING CHANGE: `a` is\ngone.\n\nMore.', 'Why.\n\nBREAKING CHANGE: `a` is gone.'],
  ['Why.\n**BREAKING-CHANGE:** `a` is gone. Fixes #1', 'Why.\n\nBREAKING CHANGE: `a` is gone.'],
  ['BREAKING CHANGE:\n\n- `a` is gone.', 'BREAKING CHANGE: `a` is gone.'],
  ['<!-- Say\n\nwhy. -->\n## Summary\nIt keeps `<!-- this -->`.', 'It keeps `<!-- this -->`.'],
  ['Why.\n\n## Notes\n- BREAKING CHANGE: `a` is gone.', 'Why.\n\nBREAKING CHANGE: `a` is gone.'],
  ['Why.\n\nBREAKING CHANGE: None.', 'Why.'],
  ['Why.\n\n```\nBREAKING CHANGE: an example\n```\n\n> BREAKING CHANGE: a quote', 'Why.'],
  ['It is no BREAKING CHANGE: all stays.', 'It is no BREAKING CHANGE, all stays.'],
])('the description %j gives the body %j', async (description, body) => {
  expect(commitText('fix: x', description)).toBe(`fix: x\n\n${body}`);
  expect(await commitlintErrors(commitText('fix: x', description))).toEqual([]);
});

test("a commit's body is the description's first paragraph, wrapped", () => {
  const description = `## Summary\n\n${'The parser kept its `@types/node` state. '.repeat(2)}\n\n- [x] Tests`;
  expect(commitText('Reset the parser', description)).toBe(
    'Reset the parser\n\nThe parser kept its `@types/node` state. The parser kept its\n`@types/node` state.',
  );
});

test.each([
  'TITLE: fix: keep `a`\n\nIt was lost.',
  '\uFEFF\r\ntitle:fix: keep `a`\r\nIt was lost.\r\n',
  '**TITLE:** fix: keep `a`\n\nIt was lost.',
  '**Title**: fix: keep `a`\n\nIt was lost.',
  '**TITLE: fix: keep `a`**\n\nIt was lost.',
  '## TITLE: "fix: keep `a`"\n\nIt was lost.',
  'ＴＩＴＬＥ：\u3000fix: keep `a`\n\nIt was lost.',
  'It was lost.\n\nTITLE: fix: keep `a`',
])('%j has a title and a description', (answer) => {
  expect(parseChangeDescription(answer)).toEqual({ title: 'fix: keep `a`', description: 'It was lost.' });
});

test.each([
  'Wrote it.',
  'TITLE:\nfix',
  '> TITLE: quoted',
  'The front matter is now:\n```\ntitle: Home\n```',
  'Subtitle: x',
])('%j has none', (answer) => expect(parseChangeDescription(answer)).toBeNull());

test("only the template's own comments are left out", () => {
  const answer = 'TITLE: x\n\n<!-- Say\nwhy. -->\nIt keeps <!-- this -->.';
  expect(parseChangeDescription(answer, '## Why\n<!-- Say\nwhy. -->')?.description).toBe('It keeps <!-- this -->.');
});
