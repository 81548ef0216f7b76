import fc from 'fast-check';
import { expect, test } from 'vitest';
import { splitInlineTests } from '../../src/util/inline-tests.ts';
import { BaseResults } from '../../src/worker/proof/base-results.ts';
import { compareTests } from '../../src/worker/proof/compare.ts';

const result = (name, status, more = {}) => ({
  ...{ id: `jest:a.js:${name}`, runner: 'jest', command: 'npm test', name, file: 'a.js', status, message: '' },
  ...more,
});
const kindsOf = (runs) =>
  Object.entries(compareTests(runs)).flatMap(([kind, tests]) => tests.map(({ name }) => [name, kind]));
const only = (status) => (status ? [result('t', status)] : []);

test.each([
  ['passed', 'passed', null, null, 'kept'],
  [null, 'passed', null, null, 'added'],
  ['skipped', 'passed', null, null, 'added'],
  ['failed', 'passed', null, null, 'fixed'],
  ['passed', 'failed', 'failed', null, 'broken'],
  ['passed', 'failed', 'skipped', null, 'broken'],
  [null, 'failed', 'failed', null, 'broken'],
  ['failed', 'failed', 'failed', 'passed', 'broken'],
  ['passed', 'failed', 'passed', null, 'flaky'],
  [null, 'failed', 'passed', null, 'addedFlaky'],
  ['failed', 'failed', 'failed', 'failed', 'failingAlready'],
  ['passed', 'skipped', null, null, 'noLongerRun'],
  ['failed', null, null, null, 'noLongerRun'],
])('base %s, change %s, again %s, base again %s: %s', (base, change, changeAgain, baseAgain, kind) => {
  const runs = { base: only(base), change: only(change), changeAgain: only(changeAgain), baseAgain: only(baseAgain) };
  expect(kindsOf(runs)).toEqual([['t', kind]]);
});

test("one command's failure on the base, or its pass in a rerun, does not excuse another command", () => {
  const other = (status) => result('t', status, { command: 'npm run test:browser' });
  const change = [result('t', 'failed'), other('failed')];
  expect(kindsOf({ base: [result('t', 'failed'), other('passed')], change })).toEqual([['t', 'broken']]);
  expect(kindsOf({ base: only('passed'), change, changeAgain: only('passed') })).toEqual([['t', 'broken']]);
});

test('a file that loads at the second try is flaky, and its tests count', () => {
  const runs = { base: only('passed'), change: [result('a.js', 'unloadable')], changeAgain: only('passed') };
  expect(Object.fromEntries(kindsOf(runs))).toEqual({ t: 'kept', 'a.js': 'flaky' });
});

test('a hook that fails once is flaky, unless its file is new or its tests do not run again', () => {
  const hook = result('before all', 'failed', { isHook: true });
  const runs = { base: only('passed'), change: [hook], changeAgain: only('passed') };
  expect(Object.fromEntries(kindsOf(runs))).toEqual({ t: 'kept', 'before all': 'flaky' });
  expect(kindsOf({ ...runs, base: [] })).toContainEqual(['before all', 'addedFlaky']);
  for (const changeAgain of [[], [hook, ...only('passed')]])
    expect(kindsOf({ ...runs, changeAgain })).toContainEqual(['before all', 'broken']);
});

test('each test that ran gets one kind, whatever the order, and no failure is excused without a run that shows why', () => {
  const run = fc
    .array(fc.tuple(fc.constantFrom(...'abcdef'), fc.constantFrom('passed', 'failed', 'skipped')))
    .map((rows) => rows.map(([name, status]) => result(name, status)));
  fc.assert(
    fc.property(fc.record({ base: run, change: run, changeAgain: run, baseAgain: run }), (runs) => {
      const kinds = kindsOf(runs);
      const has = (side, name, status) => runs[side].some((each) => each.name === name && each.status === status);
      const ran = [...runs.base, ...runs.change].filter(({ status }) => status !== 'skipped');
      expect(kinds.map(([name]) => name).sort()).toEqual([...new Set(ran.map(({ name }) => name))].sort());
      const reversed = Object.fromEntries(Object.entries(runs).map(([side, tests]) => [side, tests.toReversed()]));
      expect(kindsOf(reversed).sort()).toEqual(kinds.toSorted());
      for (const [name, kind] of kinds) {
        const passes = ['kept', 'added', 'fixed'].includes(kind);
        expect(passes).toBe(has('change', name, 'passed') && !has('change', name, 'failed'));
        if (kind === 'flaky') expect(has('changeAgain', name, 'passed')).toBe(true);
        if (kind === 'failingAlready')
          expect([has('base', name, 'failed'), has('baseAgain', name, 'passed')]).toEqual([true, false]);
      }
    }),
    { seed: 26, numRuns: 300 },
  );
});

test('50,000 results of the base are kept in under 1 MB, for that base alone', () => {
  const tests = Array.from({ length: 50_000 }, (_, index) =>
    result(`a group > handles $& case ${(index * 7919).toString(36)}`, index % 97 ? 'passed' : 'failed', {
      line: index + 1,
    }),
  );
  const command = { command: 'npm test', exitCode: 1, runners: ['jest'], unfinished: [], tests };
  const results = new BaseResults('key');
  results.add([command]);
  const stored = results.update;
  expect(stored.data.length).toBeLessThan(2 ** 20);
  const [opened] = new BaseResults('key', stored).of([command]);
  expect(opened.tests).toHaveLength(50_000);
  expect(opened.tests.slice(-100)).toEqual(tests.slice(-100));
  expect(new BaseResults('other', stored).of([command])).toEqual([]);
  expect(new BaseResults('key', { ...stored, data: stored.data.slice(0, 99) }).of([command])).toEqual([]);
});

test("a Rust file's tests are told from its code only if they end the file", () => {
  const [code, tests] = ['fn a() {}\r\n', '#[cfg(test)]\r\nmod tests {\r\n    fn t() {\r\n    }\r\n}\r\n'];
  expect(splitInlineTests('a.rs', code + tests)).toEqual({ code, tests });
  expect(splitInlineTests('a.rs', tests + code).tests).toBe('');
});
