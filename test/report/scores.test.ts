import { expect, test } from 'vitest';
import { evaluationSection } from '../../src/report/evaluation-section.ts';
import { caveatsOf, describeRate, type Evaluation, rateOf, scoreOf, type Trial } from '../../src/report/scores.ts';

function trial(changes: Partial<Trial> = {}): Trial {
  const usual = { resolved: true, approved: true, failure: null, cost_usd: 1, estimated: false, seconds: 10 };
  return { commit: 'a'.repeat(40), directory: '', ...usual, ...changes };
}

/** Each config is given as the number of tasks that it resolved. */
function results(tasks: number, ...resolved: number[]): Evaluation {
  const commits = Array.from({ length: tasks }, (_, index) => String(index));
  const trials = (count: number) => commits.map((commit, index) => trial({ commit, resolved: index < count }));
  return {
    outcome: 'done',
    at: '2026-01-01T00:00:00.000Z',
    max_usd: 0,
    tasks: commits.map((commit) => ({ commit, title: 'Fix it' })),
    configs: resolved.map((count) => scoreOf(`${count}.yml`, trials(count))),
  };
}

test.each([
  [81, 263, 0.2553, 0.3662],
  [15, 148, 0.0624, 0.1605],
  [0, 20, 0, 0.1611],
  [1, 29, 0.0061, 0.1718],
  [29, 29, 0.883, 1],
])("Wilson's interval of %i in %i is %f to %f", (count, of, low, high) => {
  expect(rateOf(count, of)).toMatchObject({ low: expect.closeTo(low, 4), high: expect.closeTo(high, 4) });
});

test('a rate shows its counts and its interval, and none is made up of nothing', () => {
  expect([describeRate(rateOf(3, 4)), describeRate(rateOf(0, 0))]).toEqual(['3 of 4, 75% (30–95%)', '–']);
});

test('wrong approvals are counted among the approvals, and failed pipelines cost too', () => {
  const score = scoreOf('a.yml', [
    trial({ seconds: 100 }),
    trial({ resolved: false, seconds: 9, estimated: true }),
    trial({ resolved: false, approved: false, seconds: 20 }),
    trial({ approved: false, seconds: 30 }),
  ]);
  expect(score).toMatchObject({
    resolved: { count: 2, of: 4 },
    wrongly_approved: { count: 1, of: 2 },
    cost_usd: 4,
    estimated: true,
    median_seconds: 25,
  });
});

test('a lead that may be chance is called so, and so is an unfinished evaluation', () => {
  expect(caveatsOf(results(10, 0, 7, 9)).join()).toContain('may be chance');
  expect(caveatsOf(results(10, 1, 9, 0)).join()).not.toMatch(/may be chance|Not finished/);
  expect(caveatsOf({ ...results(2), configs: [scoreOf('a.yml', [trial()])] }).join()).toContain('1 of 2 pipelines');
});

test("a commit's title and a config's name stay text in the page", () => {
  const { markup } = evaluationSection({
    ...results(1),
    tasks: [{ commit: 'a'.repeat(40), title: '<img src=x>' }],
    configs: [scoreOf('<b>.yml', [trial({ approved: false, failure: '<i>' })])],
  });
  expect(markup).toContain('&#60;img src=x&#62;');
  expect(markup).not.toMatch(/<img|<b>|<i>/);
});
