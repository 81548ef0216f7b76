import fc from 'fast-check';
import { expect, test } from 'vitest';
import { COMMENT_COMMANDS } from '../../src/machine/command.ts';
import { parseCommand, parseRelay } from '../../src/machine/command-text.ts';

test.each([
  ['/approve-spec\r\n\r\nok', 'approve-spec', 'ok'],
  ['/Approve-Spec ', 'approve-spec', ''],
  [' /approve-spec', 'approve-spec', ''],
  ['/approve-spec\u3000', 'approve-spec', ''],
  ['\uFEFF\n\n／ｒｅｖｉｓｅ\u3000（Ａ）を直す\r\n２行目', 'revise', '（Ａ）を直す\n２行目'],
  ['/fix: the tests', 'fix', 'the tests'],
])('%j is a command', (body, name, notes) => {
  expect(parseCommand(body)).toEqual({ name, notes });
});

test.each([
  ['--part', { part: true, notes: '' }],
  ['—Part: the parser first', { part: true, notes: 'the parser first' }],
  ['—keep it short', { notes: '—keep it short' }],
  ['Document `--part`.', { notes: 'Document `--part`.' }],
  ['--parts', { notes: '--parts', problem: expect.any(String) }],
  ['the parser first --part', { notes: 'the parser first --part', problem: expect.any(String) }],
])('/approve-spec %s', (rest, parsed) => {
  expect(parseCommand(`/approve-spec ${rest}`)).toEqual({ name: 'approve-spec', ...parsed });
});

test.each([
  '/approve-specs',
  '> /approve-spec',
  '```\n/approve-spec\n```',
  '    /approve-spec',
  '`/fix`',
  'please /fix',
  '/review/a.ts',
  '/status.json is wrong',
  '/start',
  '',
])('%j is none', (body) => {
  expect(parseCommand(body)).toBeNull();
});

test('any command keeps any notes, and counts only at the start', () => {
  const command = fc.constantFrom(...COMMENT_COMMANDS);
  const gap = fc.constantFrom(' ', '\u3000', '\n', '\r\n\r\n');
  fc.assert(
    fc.property(command, gap, fc.string({ unit: 'grapheme' }), (name, space, notes) => {
      expect(parseCommand(`/${name.toUpperCase()}${space}${notes}`)).toEqual({ name, notes: notes.trim() });
      expect(parseCommand(`x${notes}${space}/${name}`)).toBeNull();
    }),
    { seed: 1 },
  );
});

test('a route has one hop a line', () => {
  expect(parseRelay('1. Grok: see https://a.example\r\n\r\n- **codex**：要約（Ａ）\nｃｌａｕｄｅ : draw: it')).toEqual({
    hops: [
      { agent: 'grok', instruction: 'see https://a.example' },
      { agent: 'codex', instruction: '要約（Ａ）' },
      { agent: 'claude', instruction: 'draw: it' },
    ],
  });
});

test.each([
  ['@grok: search', 'Leave out the `@`'],
  ['grok: search\nand then some', '`and then some` names no agent'],
  ['https://a.example', 'names no agent'],
  ['grok:', 'has no instruction'],
  [' \n', 'no hops'],
])('the route %j is refused', (notes, problem) => {
  expect(parseRelay(notes).problem).toContain(problem);
});

test.each([
  ['/start-pipeline', 'start', ''],
  ['/Start-Pipeline Add a --verbose flag', 'start', 'Add a --verbose flag'],
  ['/start-pipeline add `--quick` to the CLI', 'start', 'add `--quick` to the CLI'],
  ['/start-pipeline\r\n-one\r\n- two', 'start', '-one\n- two'],
  ['/start-pipeline — keep it small', 'start', '— keep it small'],
  ['/start-pipeline --quick', 'quick', ''],
  ['/start-pipeline —quick keep it small', 'quick', 'keep it small'],
  ['/start-pipeline\n–Quick\nnotes', 'quick', 'notes'],
  ['／start-pipeline\u3000－－ｑｕｉｃｋ\u3000（Ａ）', 'quick', '（Ａ）'],
  ['/retry\r\n\r\nOn 5 Jan 2026, bot ***@***.***> wrote:\r\n\r\n> It stopped.', 'retry', ''],
])('%j is %s with its notes', (body, name, notes) => {
  expect(parseCommand(body)).toEqual({ name, notes });
});

test.each([
  ['--quik', '`--quik`'],
  ['--quick=false', '`--quick=false`'],
  ['keep it small --quick', '`--quick` comes after the notes'],
])('/start-pipeline %s is refused', (rest, problem) => {
  expect(parseCommand(`/start-pipeline ${rest}`)?.problem).toContain(problem);
});

test.each([
  ['--base release/1.x', { name: 'start', base: 'release/1.x', notes: '' }],
  [
    '--part --Base=Release --quick only the parser',
    { name: 'quick', base: 'Release', part: true, notes: 'only the parser' },
  ],
  ['—base `v2.0`, and keep it small', { name: 'start', base: 'v2.0', notes: 'and keep it small' }],
  ['--base 发布.\r\n--part\r\n', { name: 'start', base: '发布', part: true, notes: '' }],
])('/start-pipeline %j has its options', (rest, command) => {
  expect(parseCommand(`/start-pipeline ${rest}`)).toEqual(command);
});

test.each([
  '--base',
  '--base\nthe notes',
  '--base --quick',
  '--base a..b',
  '--base a --base b',
  '--base a:refs/heads/b',
])('/start-pipeline %j names no branch', (rest) =>
  expect(parseCommand(`/start-pipeline ${rest}`)?.problem).toContain('`--base` takes the name of one branch'),
);
