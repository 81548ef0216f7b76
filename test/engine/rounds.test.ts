// What `/review`, `/retry` and a repeated event do once there is code.
import { afterAll, expect, test } from 'vitest';
import { readFile } from '../../src/git/objects.ts';
import { fetchBranch } from '../../src/git/remote.ts';
import { Harness } from './harness.ts';
import { openTestProject } from './project.ts';

const shared = await openTestProject();
afterAll(() => shared[Symbol.dispose]());

const ONE_TRY = { limits: { max_retries: 1 } };
const after = (script, project = shared) => new Harness(project).play(script);
const history = ({ state }) => state.history.map(({ step, status, failure }) => `${step}:${failure?.code ?? status}`);
const tipOf = ({ store, state }) => store.tips.get(`refs/heads/${state.branch.name}`);
const parentOf = (pipeline) => pipeline.project.repo.resolve(`${tipOf(pipeline)}^`);
const sent = ({ messages }, kind, commit) => messages.filter((each) => each.kind === kind && each.commit === commit);
const statuses = (pipeline, commit) => sent(pipeline, 'status', commit).map(({ context, passed }) => [context, passed]);

test("/review gates a person's commit first, and a failing one goes to the implementer", async () => {
  const pipeline = await after('quick ok ok');
  await pipeline.push();
  const good = tipOf(pipeline);
  await pipeline.play('review ok ok');
  expect([pipeline.result, pipeline.state.review.lastRound.verdict, tipOf(pipeline)]).toEqual([
    'done',
    'APPROVE',
    good,
  ]);
  expect(statuses(pipeline, good)).toEqual([
    ['pipeline/gate', true],
    ['pipeline/review', true],
  ]);

  await pipeline.push();
  const bad = tipOf(pipeline);
  await pipeline.play('review rejected');
  expect(pipeline.current.task.inputs['feedback.md']).toContain('not a greeting');
  await pipeline.play('ok ok');
  expect([pipeline.result, await parentOf(pipeline)]).toEqual(['done', bad]);
  expect(statuses(pipeline, bad)).toEqual([['pipeline/gate', false]]);
  expect(sent(pipeline, 'review', bad)).toEqual([]);
});

test('a bare /retry gates the saved attempt on the newest base, and runs no agent if it passes now', async () => {
  using project = await openTestProject(ONE_TRY);
  const pipeline = await after('quick', project);
  let attempted = '';
  pipeline.onOutcome = (_task, { change }) => {
    attempted ||= change.tree;
  };
  await pipeline.play('rejected');
  expect(pipeline.result).toBe('human-needed');
  expect(pipeline.view.options.map(({ command }) => command)).toContain('retry');

  project.change('echo true > check.sh');
  const base = await fetchBranch(project.repo, 'main');
  await pipeline.play('retry ok ok');
  expect([pipeline.result, await parentOf(pipeline)]).toEqual(['done', base]);
  expect(history(pipeline)).toEqual(['implement:gate_failed', 'review:COMPLETED']);
  const greeting = async (tree) => String(await readFile(project.repo, tree, 'greeting.txt'));
  expect(await greeting(tipOf(pipeline))).toBe(await greeting(attempted));
});

test('/retry with notes runs the agent on the saved attempt', async () => {
  using project = await openTestProject(ONE_TRY);
  const pipeline = await after('quick rejected', project);
  await pipeline.send('retry', { notes: 'Say hello too.' });
  const { attempt, inputs } = pipeline.current.task;
  expect(atob(attempt.patch)).toContain('+hello');
  expect(inputs['feedback.md']).toMatch(/Say hello too\..*not a greeting/s);
  await pipeline.play('ok ok');
  expect([pipeline.result, pipeline.state.progress.failures]).toEqual(['done', 0]);
  expect(history(pipeline)).toEqual(['implement:gate_failed', 'implement:COMPLETED', 'review:COMPLETED']);
});

test('the run with the lease obeys its inbox before it lets go, and a repeated command waits there once', async () => {
  const pipeline = await after('quick');
  await pipeline.send('fix', { notes: 'Say it twice.' });
  expect(pipeline.result).toBe('queued');
  await pipeline.deliver(pipeline.deliveries.at(-1));
  expect(pipeline.state.coordination.inbox.map(({ name }) => name)).toEqual(['fix']);
  await pipeline.play('ok ok ok');
  expect(pipeline.result).toBe('done');
  expect(history(pipeline)).toEqual(['implement:COMPLETED', 'implement:COMPLETED', 'review:COMPLETED']);
  expect(pipeline.state.coordination).toMatchObject({ inbox: [], lease: null });
});

test('event ids outlive a restart', async () => {
  const pipeline = await after('start ok ok cancel');
  const [cancel, { id }] = [pipeline.deliveries.at(-1), pipeline.state];
  await pipeline.play('start ok ok');
  const restarted = structuredClone(pipeline.state);
  expect(restarted.id).not.toBe(id);
  await pipeline.deliver(cancel);
  expect([pipeline.result, pipeline.state]).toEqual(['ignored', restarted]);
});
