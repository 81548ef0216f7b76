import { expect, test } from 'vitest';
import { chooseWinner, countPassedSuites, suitesOf } from '../../src/formats/cross-tests.ts';

test('a suite that passes on the base, or does not load, counts for nobody', () => {
  const suites = [
    { owner: 'b', results: { a: 'failed' }, passes_on_base: true },
    { owner: 'c', results: { a: 'not_loaded' }, passes_on_base: false },
    { owner: 'd', results: { a: 'failed' }, passes_on_base: false },
  ];
  expect(suitesOf({ gates: {}, suites }, 'a', 'failed')).toEqual(['d']);
});

test('leaving a feature out, or tests out, or writing tests that only their owner can load, gains no pass', () => {
  const suites = [
    { owner: 'a', results: { b: 'passed', omits: 'not_loaded', untested: 'passed' }, passes_on_base: false },
    { owner: 'b', results: { a: 'not_loaded', omits: 'not_loaded', untested: 'not_loaded' }, passes_on_base: false },
    { owner: 'omits', results: { a: 'passed', b: 'passed', untested: 'passed' }, passes_on_base: true },
  ];
  expect(['a', 'b', 'untested', 'omits'].map((agent) => countPassedSuites({ gates: {}, suites }, agent))).toEqual([
    1, 1, 1, 0,
  ]);
});

test.each([
  [{ passed: 2, flags: 9, lines: 900 }, 'second', /other candidates' tests/],
  [{ passed: 2, changed_tests: 1 }, 'first', /fewest of the old tests/],
  [{ flags: 0, lines: 900 }, 'second', /fewest flags/],
  [{ lines: 9 }, 'second', /smallest diff/],
  [{}, 'first', /listed first/],
])('against a middling candidate, one with %j makes the %s win', (figures, name, reason) => {
  const middling = { name: 'first', passed: 1, flags: 1, lines: 10 };
  expect(chooseWinner([middling, { ...middling, name: 'second', ...figures }])).toEqual({
    winner: expect.objectContaining({ name }),
    reason: expect.stringMatching(reason),
  });
});
