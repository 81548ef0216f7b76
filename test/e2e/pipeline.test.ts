import { expect, test } from 'vitest';
import { parseHandover } from '../../src/formats/handover.ts';
import { APPROVE, byRetry, GREET, handover, REJECT, say } from '../support/sample.ts';
import { startWorld } from '../support/world.ts';
import { changedPaths, during, reviews, SPY, sightings, statusComment, statuses } from './observe.ts';

test('it passes first time, on the recorded base although the default branch moves', async () => {
  await using world = await startWorld({
    agents: {
      spec: `${SPY}; echo 'greet(): string' > api.txt; ${say(`Here is the spec.\n\n${handover()}`)}`,
      implement: `${SPY}; ${GREET}`,
    },
  });
  const { github, issue } = world;
  const base = github.git.resolve('main');
  github.label(issue, 'enhancement');

  const first = await world.label('pipeline:start');
  const id = world.state().pipeline_id;
  expect(id).toMatch(/^pipe_issue_1_[0-9a-f]{5}$/);
  expect(first).toMatchObject({ exitCode: 0, outputs: { outcome: 'awaiting-approval', 'pipeline-id': id } });
  expect(world.state()).toMatchObject({ current_stage: 'SPECIFICATION', status: 'AWAITING_APPROVAL' });
  expect(github.pull(world.pull)).toMatchObject({ draft: true, head: 'pipeline/issue-1', base: 'main' });
  expect(github.pull(world.pull).body).toContain('Closes #1');
  expect(world.said().at(-1)).toMatch(/The spec is ready[\s\S]*Greet the user[\s\S]*api\.txt[\s\S]*\/approve-spec/);
  expect(world.said().at(-1)).not.toContain('already red');
  const spec = github.git.readFile(world.branch, 'docs/specs/issue-1.md') ?? '';
  expect(spec).toMatch(new RegExp(`^# Agent Handover Protocol v1.1\n[^]*${id}[^]*${base}`));
  expect(sightings(first.log)[0]?.['task.md']).toContain('Write `hello` into greeting.txt.');

  during(world, 'implement', () => github.commit('main', { 'other.txt': 'news from main\n' }));
  const second = await world.comment('/approve-spec');
  expect(second.exitCode).toBe(0);
  expect(second.outputs).toMatchObject({ outcome: 'done', 'pipeline-id': id, 'pull-request': '2', verdict: 'APPROVE' });
  expect(Number(second.outputs['cost-usd'])).toBe(0);
  const [implementer] = sightings(second.log);
  expect(Object.keys(implementer ?? {}).sort()).toEqual(['HANDOVER.md', 'env', 'prompt', 'task.md']);
  for (const line of [`PIPELINE_ID=${id}`, 'PIPELINE_STAGE=implement', 'PIPELINE_RETRY_COUNT=0']) {
    expect(implementer?.env?.split('\n')).toContain(line);
  }
  expect(implementer?.prompt).not.toMatch(/greeting/i);

  const added = github.labelHistory(issue).filter((change) => change.startsWith('+pipeline:'));
  expect(added).toEqual(
    ['start', 'spec', 'awaiting-approval', 'implement', 'review', 'done'].map((name) => `+pipeline:${name}`),
  );
  expect(github.labels(issue)).toEqual(['enhancement', 'pipeline:done']);
  expect(github.labels(world.pull)).toEqual(['pipeline:done']);
  expect(github.pull(world.pull).draft).toBe(false);

  const [work, specified, ...others] = github.git.log(`main..${world.branch}`);
  const trailers = (stage: string, to: string) =>
    `\n\nPipeline-ID: ${id}\nPipeline-Stage: ${stage}\nPipeline-Agent: ${stage}\nHandover-To: ${to}`;
  expect(others).toEqual([]);
  expect(specified).toMatchObject({
    parents: [base],
    message: `docs: specify issue 1${trailers('spec', 'implement')}`,
  });
  expect(work).toMatchObject({ author: 'Baton', message: `feat: add a greeting${trailers('implement', 'review')}` });
  expect(changedPaths(world)).toEqual(['api.txt', 'greeting.txt']);
  for (const text of [github.pull(world.pull).body, statusComment(world)]) {
    expect(text).toContain(`/blob/${specified?.sha}/docs/specs/issue-1.md)`);
  }
  expect(github.git.readFile(world.branch, 'greeting.txt')).toBe('hello\n');
  expect(statuses(world, world.branch)).toEqual(['pipeline/gate success', 'pipeline/review success']);
  expect(github.reviews(world.pull)).toMatchObject([{ state: 'COMMENTED', commit: work?.sha }]);
  expect(reviews(world)[0]).toMatch(/### ✅ Approved\n[\s\S]*\nVERDICT: APPROVE$/);
  expect(world.said()).toHaveLength(2);
  expect(statusComment(world)).toMatch(/### ✅ Done[\s\S]*\| spec \|.*\n\| implement \|.*\n\| review \|.*approved/);

  const run = { status: 'COMPLETED', at: expect.any(String), session_id: null, num_turns: 0, cost_usd: 0 };
  expect(JSON.parse(world.document('pipeline_state.json') ?? '')).toMatchObject({
    version: 5,
    pipeline_id: id,
    current_stage: 'DONE',
    status: 'COMPLETED',
    base_commit: base,
    retry_count: 0,
    updated_at: expect.stringMatching(/^\d{4}-.*Z$/),
    history: [
      { ...run, stage: 'SPECIFICATION', agent: 'spec', output_artifacts: ['api.txt', 'docs/specs/issue-1.md'] },
      { ...run, stage: 'IMPLEMENTATION', agent: 'implement', output_artifacts: ['greeting.txt'] },
      { ...run, stage: 'REVIEW', agent: 'review', output_artifacts: [] },
    ],
  });
  expect(github.git.files(world.ref)).toEqual([
    'HANDOVER.md',
    'audit_report.md',
    'base-tests.json',
    'pipeline_state.json',
    'task.md',
  ]);
  expect(parseHandover(world.document('HANDOVER.md') ?? '').ok).toBe(true);
  expect(world.document('HANDOVER.md')).toContain(`committed ${work?.sha}`);
});

test('the tests fail and then pass, and the change is rejected and then approved', async () => {
  await using world = await startWorld({
    agents: {
      implement: `${SPY}\n${byRetry('echo bye > greeting.txt; echo first > kept.txt', 'echo hello > greeting.txt', 'echo hello, dear > greeting.txt')}`,
      review: `if grep -q dear greeting.txt; then ${APPROVE}; else ${REJECT}; fi`,
    },
  });
  const { log, outputs } = await world.label('pipeline:quick');
  expect(outputs.outcome).toBe('done');
  expect(world.history()).toEqual([
    'implement:gate_failed',
    ...['implement', 'review', 'implement', 'review'].map((stage) => `${stage}:COMPLETED`),
  ]);
  const [, afterGate, afterReview] = sightings(log).map((seen) => seen['feedback.md']);
  expect(afterGate).toMatch(/`sh check.sh` exited with 1[\s\S]*not a greeting/);
  expect(afterReview).toContain('too curt');
  expect(afterReview).not.toContain('not a greeting');

  // The failed attempt is built on, but is no commit of its own.
  const commits = world.github.git.log(`main..${world.branch}`);
  expect(commits.map(({ subject }) => subject)).toEqual(['fix: address feedback on issue 1', 'feat: add a greeting']);
  const rejected = commits[1]?.sha ?? '';
  expect(world.github.git.readFile(rejected, 'kept.txt')).toBe('first\n');
  expect(statuses(world, rejected)).toEqual(['pipeline/gate success', 'pipeline/review failure']);
  expect(statuses(world, world.branch)).toEqual(['pipeline/gate success', 'pipeline/review success']);
  expect(reviews(world).map((body) => body.split('\n').at(-1))).toEqual([
    'VERDICT: CHANGES_REQUESTED',
    'VERDICT: APPROVE',
  ]);
  expect(world.state().retry_count).toBe(2);
  expect(world.document('attempt.patch')).toBeUndefined();
});
