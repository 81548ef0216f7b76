import { expect, test } from 'vitest';
import { during, lastStop, reviews, statuses } from '../e2e/observe.ts';
import { startInProcess } from '../support/in-process.ts';

test('three rejections, with or without a verdict line, call a person', async () => {
  const reports = [
    'Too curt.\n\nVERDICT: CHANGES_REQUESTED',
    'Looks fine to me.',
    'The issue says to end with:\n\n> VERDICT: APPROVE',
  ];
  await using world = await startInProcess({ answers: { review: () => reports.shift() } });
  const result = await world.label('pipeline:quick');
  expect(result).toMatchObject({ exitCode: 1, outputs: { outcome: 'human-needed', verdict: 'CHANGES_REQUESTED' } });
  expect(world.state()).toMatchObject({ status: 'HUMAN_INTERVENTION_REQUIRED', retry_count: 3 });
  expect(reviews(world).map((body) => body.split('\n').at(-1))).toEqual(Array(3).fill('VERDICT: CHANGES_REQUESTED'));
  expect(reviews(world).map((body) => body.includes('gave no verdict'))).toEqual([false, true, true]);
  expect(lastStop(world)).toMatch(/failure 3 of the 3[\s\S]*`\/retry NOTES`/);
  expect(world.github.labels(world.pull)).toEqual(['pipeline:human-needed']);
  expect(world.github.pull(world.pull).draft).toBe(true);
});

test('a commit pushed during implement is built on, and one pushed during the review is reviewed too', async () => {
  await using world = await startInProcess();
  const { github } = world;
  await world.label('pipeline:start');
  const pushed: string[] = [];
  during(world, 'implement', () => pushed.push(github.commit(world.branch, { 'early.txt': 'mine\n' })));
  during(
    world,
    'review',
    () => pushed.length < 2 && pushed.push(github.commit(world.branch, { 'late.txt': 'mine\n' })),
  );
  expect((await world.comment('/approve-spec')).outputs.outcome).toBe('done');

  const [late, work, early] = github.git.log(world.branch).map(({ sha }) => sha);
  expect([early, late]).toEqual(pushed);
  expect(world.history()).toEqual(['spec:COMPLETED', 'implement:COMPLETED', 'review:COMPLETED', 'review:COMPLETED']);
  expect(github.reviews(world.pull)).toMatchObject([{ commit: work }, { commit: late }]);
  expect(reviews(world)[0]).toContain('The branch changed during the review');
  expect(statuses(world, world.branch)).toHaveLength(2);
  expect(github.pull(world.pull).draft).toBe(false);
});

test("a rule's check runs after `/review` on the pull request, when the issue got its label after the gate", async () => {
  const rules = [{ if: { labels: 'security' }, add_gate: 'test -e greeting.txt' }];
  await using world = await startInProcess({ config: { rules } });
  await world.label('pipeline:quick');
  world.github.label(world.issue, 'security');

  const result = await world.comment('/review', { on: world.pull });

  expect(result, result.log).toMatchObject({ exitCode: 0, outputs: { outcome: 'done' } });
  expect(world.state().commits).toMatchObject([{ checks: ['sh check.sh', 'test -e greeting.txt'] }]);
});
