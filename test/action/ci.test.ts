import { expect, test } from 'vitest';
import { workflowRun } from '../support/github/workflow-runs.ts';
import { startInProcess } from '../support/in-process.ts';

const permissions = {
  ...({ contents: 'write', issues: 'write', 'pull-requests': 'write', statuses: 'write' } as const),
  ...({ actions: 'read', checks: 'read' } as const),
};
const log = '2026-01-01T10:00:00.0Z ##[group]Run lint\n2026-01-01T10:00:01.0Z ##[error]Trailing space.';
const RED = { jobs: [{ name: 'lint', log }] };

test('failed CI starts as many rounds as `auto.fix_ci` allows, and then calls a person', async () => {
  await using world = await startInProcess({ run: { permissions } });
  const { github } = world;
  const outcome = async (event) => (await world.deliver(event)).outputs.outcome;
  await world.label('pipeline:quick');

  const first = workflowRun(github, world.branch, RED);
  expect(await outcome(first)).toBe('done');
  expect(world.given('feedback.md')).toMatch(/`CI \/ lint`.*Trailing space\./s);
  expect(world.said()[0]).toContain('✅ Done');
  expect(github.reviews(world.pull)[1].body).toMatch(/because CI failed.*Gate\*\* passed in 1 s · `sh check.sh`/s);

  expect(await outcome(first)).toBe('ignored');
  expect(await outcome(workflowRun(github, world.branch, { path: 'fork.yml', fromFork: true }))).toBe('ignored');

  expect(await outcome(workflowRun(github, world.branch, RED))).toBe('human-needed');
  expect(world.history()).toHaveLength(4);
  expect(world.said()).toEqual([
    expect.stringContaining('but CI fails'),
    expect.stringContaining('after 1 automatic round'),
  ]);

  expect((await world.comment('/retry')).outputs.outcome).toBe('done');
  expect(world.given('feedback.md')).toContain('Trailing space.');
});

test('without rounds, failed CI takes "ready" back until it passes, and a new pull request is not reviewed', async () => {
  await using world = await startInProcess({ config: { auto: { fix_ci: 0 } }, run: { permissions } });
  const { github } = world;
  await world.label('pipeline:quick');
  expect((await world.deliver(workflowRun(github, world.branch, RED))).outputs.outcome).toBe('human-needed');
  expect([github.labels(world.issue), world.said()]).toEqual([
    ['pipeline:human-needed'],
    [expect.stringContaining('but CI fails')],
  ]);
  await world.deliver(workflowRun(github, world.branch, { conclusion: 'success' }));
  expect(world.said()).toEqual([expect.stringContaining('✅ Done')]);
  expect(world.history()).toHaveLength(2);

  const opened = github.openPull({ head: 'topic', files: { 'greeting.txt': 'hello\n' } });
  expect((await world.deliver(opened)).outputs.outcome).toBe('ignored');
});

test('`auto.review_pulls` reviews what someone with write access opens, and says nothing to others', async () => {
  await using world = await startInProcess({ config: { auto: { review_pulls: true } } });
  const { github } = world;
  const files = { 'greeting.txt': 'hello\n' };
  for (const other of [{ by: 'reader' }, { draft: true }, { fork: true }, { head: 'pipeline/issue-9' }]) {
    const opened = github.openPull({ head: Object.keys(other).join(), files, ...other });
    expect((await world.deliver(opened)).outputs.outcome).toBe('ignored');
    expect(world.said(opened.number)).toEqual([]);
  }
  const opened = github.openPull({ head: 'topic', files });
  expect((await world.deliver(opened)).outputs).toMatchObject({ outcome: 'done', verdict: 'APPROVE' });
});

test.each([
  ['workflow_run: { workflows: [CI], types: [completed], branches: [pipeline/**] }', 'continued', 'pipeline:review'],
  ['workflow_run: { workflows: [Other] }', 'done', 'pipeline:done'],
])('running CI holds "done" back only if Baton will hear of its end: %s', async (trigger, outcome, label) => {
  const files = { '.github/workflows/baton.yml': `on:\n  ${trigger}\n` };
  const review = () => void workflowRun(world.github, world.branch, { conclusion: null });
  await using world = await startInProcess({ run: { permissions }, files, answers: { review } });
  const { github } = world;

  const { outputs } = await world.label('pipeline:quick');

  expect([outputs.outcome, github.labels(world.pull)]).toEqual([outcome, [label]]);
  expect(github.reviews(world.pull)[0].body).toContain('Once CI passes, it is ready');
  if (outcome === 'done') return;
  expect([github.pull(world.pull).draft, world.said()]).toEqual([
    false,
    [expect.stringContaining('⏳ Waiting for CI')],
  ]);
  const ended = await world.deliver(workflowRun(github, world.branch, { conclusion: 'success' }));
  expect([ended.outputs.outcome, github.labels(world.pull)]).toEqual(['done', ['pipeline:done']]);
});
