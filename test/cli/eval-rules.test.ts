import { expect, test } from 'vitest';
import { describeOutlook, fits, outlook } from '../../src/cli/eval/evaluate.ts';
import { hasEnded } from '../../src/cli/eval/replay.ts';
import { staticFlawOf, taskTextOf } from '../../src/cli/eval/tasks.ts';
import { blankState, type State } from '../../src/machine/state.ts';
import { type FailureCode, failure } from '../../src/util/failure.ts';

test.each([
  ['Fix it', ['a.go', 'a_test.go'], null],
  ['Fix it', ['a.go'], 'it changes no test file'],
  ['Fix it', ['a_test.go', 'go.mod', 'Makefile'], 'it changes only tests and build files'],
  ['Undo it\n\nThis reverts commit abc.', ['a.go', 'a_test.go'], 'it is a revert, so the history has its answer'],
  ['Signed-off-by: Me\n', ['a.go', 'a_test.go'], 'it has no message'],
])('the commit %j of %j has the flaw %j', (message, paths, flaw) => {
  expect(staticFlawOf(message, paths)).toBe(flaw);
});

test('a task is the message without its trailers', () => {
  const message = 'Fix it\r\n\r\nNote: why.\r\n\r\nCo-authored-by: Me\r\n(cherry picked from commit abc)\r\n';
  expect(taskTextOf(message)).toBe('Fix it\n\nNote: why.');
});

test("a pipeline is scored if it stopped by its agents' doing, and not after an outage or a bad key", () => {
  const subject = { number: 1, kind: 'issue', title: '' } as const;
  const stoppedAt = (code: FailureCode): State => ({
    ...blankState(subject, { id: 'pipe_local_1', base: 'main', baseCommit: '0'.repeat(40) }, 3, new Date(0)),
    progress: {
      status: 'HUMAN_INTERVENTION_REQUIRED',
      stop: { failure: failure(code, '', ''), run: null },
      failures: 0,
      steps: [],
      hasSavedOutcome: false,
    },
  });
  const scored = [
    'gate_failed',
    'timeout',
    'question',
    'no_progress',
    'pipeline_budget',
    'refused',
    'daily_limit',
  ] as const;
  const others = ['overloaded', 'bad_key', 'quota', 'interrupted', 'setup_failed', 'internal'] as const;
  expect([...scored, ...others].filter((code) => hasEnded(stoppedAt(code)))).toEqual(scored);
});

test('a pipeline starts only if the cap has room for all of its budget, after what earlier runs cost', () => {
  const paid = { spent: 0, left: 20, hasEnded: false };
  const free = { spent: 0, left: 0, hasEnded: false };
  const all = [{ spent: 7, left: 0, hasEnded: true }, paid, { ...paid }, free];
  expect([fits(paid, all, 27), fits(paid, all, 26.99), fits(free, all, 5)]).toEqual([true, false, true]);
  expect([100, 30, 5].map((cap) => outlook(all, cap).more)).toEqual([40, 23, 0]);
  expect(describeOutlook(all, 30)).toBe(
    '3 of 4 pipelines to run, for at most $23.00. Earlier runs count as $7.00. Their budgets add up to $40.00, so the cap of $30.00 may end it early.',
  );
});
