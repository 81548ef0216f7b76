// The bundles were written by earlier builds. If this fails, fix the code: users have such states.
// scripts/fixtures/scenarios.ts tells how each came about, and what its agents do.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { SCENARIOS } from '../../scripts/fixtures/scenarios.ts';
import type { GitHub } from '../support/github/index.ts';
import { startInProcess } from '../support/in-process.ts';
import { expireLease, ledgerOf } from '../support/recovery.ts';
import { type ActionResult, startJob } from '../support/runner.ts';
import { say } from '../support/sample.ts';
import { StageRun } from '../support/split.ts';
import { configFile, startWorld, until, World } from '../support/world.ts';
import { reviews, statuses } from './observe.ts';

const FIXTURES = join(import.meta.dirname, '..', 'fixtures');
const STATE = 'pipeline_state.json';
const READY = { head: 'pipeline/issue-1', by: 'github-actions[bot]' };
const DRAFT = { ...READY, draft: true };
const DONE = { exitCode: 0, outputs: { outcome: 'done' } };
const WITH_KEY = { inputs: { 'openai-api-key': 'never-used' } };
const PASSED = ['pipeline/gate success', 'pipeline/review success'];

function stored(world: World, name = STATE) {
  return JSON.parse(world.document(name) ?? '');
}

/** A bundle holds only refs, so its pull request is opened anew. */
async function load(name: string, pull?: Parameters<GitHub['openPull']>[0], start = startWorld): Promise<World> {
  const world = await start();
  const { github, issue } = world;
  github.git.run([
    'fetch',
    '--quiet',
    join(FIXTURES, `state-v${SCENARIOS[name].version}`, `${name}.bundle`),
    '+refs/*:refs/*',
  ]);
  if (pull) github.openPull(pull);
  // The stand-in numbers comments from the same start each time, and new ones must not pass for those in the state.
  for (let count = 0; count < 100; count += 1) github.deleteComment(github.comment(issue, 'Gone.').id);
  return world;
}

/** The stages whose agents were started, side tasks included. */
function agentRuns(...results: ActionResult[]): string[] {
  return results.flatMap(
    ({ log }) => log.match(/(?<=^::group::)(research|spec|implement|review|relay|learn)(?=: )/gm) ?? [],
  );
}

/** How often a message stands on GitHub, as a comment, a review or a pull request. */
function copiesOf({ github, issue, pull }: World, key: string): number {
  const posts = [...github.comments(issue), ...github.comments(pull), ...github.reviews(pull), ...github.pulls()];
  return posts.filter(({ body }) => body?.startsWith(`<!-- baton:${key} -->`)).length;
}

/** It is the same pipeline, with nothing left over, and it has added only these runs to its history. */
function expectDone(world: World, before: ReturnType<typeof stored>, added: string[]): void {
  const { pipeline_id, created_at, spec, approval, history, commands, seen } = before;
  const after = stored(world);
  expect(after).toMatchObject({ version: 5, pipeline_id, created_at, spec, approval, status: 'COMPLETED' });
  expect(after).toMatchObject({
    lease: null,
    paused: [],
    stop: null,
    attempt: null,
    held: false,
    inbox: [],
    outbox: [],
  });
  expect(after.history.slice(0, history.length)).toEqual(history);
  expect(after.commands.slice(0, commands.length)).toEqual(commands);
  expect(after.seen.slice(0, seen.length)).toEqual(seen);
  expect(world.history().slice(history.length)).toEqual(added.map((stage) => `${stage}:COMPLETED`));
  expect(world.github.labels(world.issue)).toEqual(['pipeline:done']);
  expect(world.github.pull(world.pull).draft).toBe(false);
}

/** The environment of a job whose clock is set to this time. */
function clockAt(time: string): Record<string, string> {
  const script = `const Real = Date, now = () => Real.now() + ${Date.parse(time) - Date.now()};
    globalThis.Date = new Proxy(Real, {
      construct: (_, args, target) => Reflect.construct(Real, args.length ? args : [now()], target),
      get: (_, name) => (name === 'now' ? now : Real[name]),
    });`;
  return { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(script)}` };
}

test('a stored version 1 pipeline opens whole, and goes on to done', async () => {
  await using world = await load('repository', DRAFT);
  const { github } = world;
  const before = stored(world);
  expect(Object.keys(ledgerOf(github).runs).sort()).toEqual(before.history.map(({ task }) => task).sort());
  expect(before).toMatchObject({ version: 1, status: 'IN_PROGRESS', retry_count: 2, inbox: [{ name: 'review' }] });

  // The bundle's reviewer says nothing of its own open finding, which would therefore stay open.
  const review = say('## Earlier findings\n\n- F1: fixed\n\nVERDICT: APPROVE');
  github.commit('main', configFile({ agents: { review } }));
  expireLease(world);
  const result = await world.comment('/status');
  expect(result, result.log).toMatchObject({ exitCode: 0, outputs: { outcome: 'done' } });
  // The saved attempt needs no agent. The second review is the one that waited in the inbox.
  expect(agentRuns(result)).toEqual(['review', 'review']);
  expect(world.state().history.slice(0, 5)).toEqual(before.history);
  expect(github.git.readFile(world.branch, 'greeting.txt')).toBe('bye\nhello\n');
  expect(github.reviews(world.pull).map(({ body }) => body.includes('VERDICT: APPROVE'))).toEqual([false, true, true]);
  expect(github.labels(world.issue)).toEqual(['pipeline:done']);
  const spec = 'docs/specs/issue-1.md';
  expect(world.github.git.files(world.branch)).not.toContain(spec);
  expect(world.github.git.files(world.state().spec.commit)).toContain(spec);
});

test('a relay goes on at its second hop, and gives the finished pipeline back', async () => {
  await using world = await load('side-task', READY);
  const before = stored(world);
  expect(before).toMatchObject({ aside: { hops: 2, resume: { status: 'COMPLETED' } }, outbox: [{ kind: 'hop' }] });

  expireLease(world);
  const result = await world.comment('/status');

  expect(result, result.log).toMatchObject(DONE);
  expect(agentRuns(result)).toEqual(['relay']);
  expectDone(world, before, ['relay']);
  expect(stored(world)).toMatchObject({ current_stage: 'DONE', gate: before.gate, review: before.review });
  expect(world.document('artifacts/final.md')).toBe('draft\nshorten it');
  expect(world.said().flatMap((body) => body.match(/Drafted|Polished/) ?? [])).toEqual(['Drafted', 'Polished']);
  expect(world.github.git.resolve(world.branch)).toBe(before.head);
});

test('a saved outcome is published without its agent, and the pipeline before the restart stays on record', async () => {
  await using world = await load('saved-outcome');
  const { git } = world.github;
  const before = stored(world);
  const { change, gate } = stored(world, 'outcome.json');
  const earlier = world.document('earlier.jsonl');
  expect(before).toMatchObject({ held: true, head: null, stop: { failure: { code: 'push_refused' } } });
  expect(stored(world, 'earlier.jsonl')).toMatchObject({ status: 'CANCELLED', history: [{ step: 'spec' }] });

  const result = await world.comment('/retry');

  expect(result, result.log).toMatchObject(DONE);
  expect(agentRuns(result)).toEqual(['review']);
  // Publishing completes the entry that the run has already.
  const { task, agent, cost_usd, seconds } = before.history[0];
  const commit = git.resolve('pipeline/issue-1-2');
  expectDone(world, { ...before, history: [expect.objectContaining({ task, agent, cost_usd, seconds, commit })] }, [
    'review',
  ]);
  expect(git.run(['rev-parse', `${commit}^{tree}`]).trim()).toBe(change.tree);
  expect(stored(world).gate.result).toEqual(gate);
  expect(statuses(world, world.branch)).toEqual(PASSED);
  expect(world.document('outcome.json')).toBeUndefined();
  expect(world.document('earlier.jsonl')).toBe(earlier);
});

test('a stopped pipeline builds on its saved attempt', async () => {
  await using world = await load('stopped-attempt', DRAFT);
  const before = stored(world);
  expect(before).toMatchObject({ status: 'HUMAN_INTERVENTION_REQUIRED', attempt: { agent: 'implement' } });

  const result = await world.comment('/retry Be polite.');

  expect(result, result.log).toMatchObject(DONE);
  expect(agentRuns(result)).toEqual(['implement', 'review']);
  expectDone(world, before, ['implement', 'review']);
  expect(world.github.git.readFile(world.branch, 'greeting.txt')).toBe('bye\nbye\nhello\n');
  expect(world.document('attempt.patch')).toBeUndefined();
  expect(world.document('failures.md')).toContain('not a greeting');
  expect(reviews(world)).toHaveLength(1);
});

test("a person's pull request gets its second round, which knows the finding of the first", async () => {
  const { github } = await load('external-pull', { head: 'topic', title: 'Greet', body: 'Say hello.' });
  await using world = new World(github, 2);
  const { pull } = world;
  const before = stored(world);
  expect(before).toMatchObject({ kind: 'pull_request', review: { round: 1 }, findings: [{ id: 'F1', open: true }] });

  const commit = github.commitToPull(pull, { 'greeting.txt': 'hello\ndear\n' });
  const result = await world.comment('/review');

  expect(result, result.log).toMatchObject(DONE);
  expect(agentRuns(result)).toEqual(['review']);
  expectDone(world, before, ['review']);
  const base = { base: 'main', base_commit: github.git.resolve('main') };
  expect(stored(world).review).toEqual({ round: 2, commit, verdict: 'APPROVE', answered: [], ...base });
  expect(stored(world).findings).toEqual([{ ...before.findings[0], open: false }]);
  expect(reviews(world)).toEqual([expect.stringMatching(/\*\*fixed\*\* · F1.*too curt/)]);
  expect(statuses(world, commit)).toEqual(PASSED);
  expect(github.git.resolve('topic')).toBe(commit);
});

test('a claimed task is worked on and published by the later jobs of its run', async () => {
  await using world = await load('claimed-task', DRAFT);
  const { github } = world;
  const before = stored(world);
  const task = stored(world, 'task.json');
  expect(before).toMatchObject({ status: 'IN_PROGRESS', lease: { task: task.nonce } });

  // The task has a deadline, so its jobs run at the time of the claim.
  const event = github.comment(world.issue, '/approve-spec');
  using run = new StageRun(
    { github, event, runId: Number(before.lease.run.id), env: clockAt(task.started_at) },
    startJob,
  );
  run.claimed = { ticket: `${world.issue}:${github.git.resolve(world.ref)}`, vendor: 'none' };
  writeFileSync(run.taskFile, JSON.stringify(task));
  const worked = await run.work().done;
  expect(worked, worked.log).toMatchObject({ exitCode: 0, outputs: { outcome: 'continued' } });
  const publishing = run.publish().done;
  await Promise.race([publishing, until(() => github.dispatches.length)]);
  const [wake] = github.dispatches.splice(0);
  if (!wake) throw new Error(`No run was asked for:\n${(await publishing).log}`);
  const result = await world.deliver(wake, { layout: 'split' });
  const published = await publishing;

  expect(published.exitCode, published.log).toBe(0);
  expect(result, result.log).toMatchObject(DONE);
  expect(agentRuns(worked, published, result)).toEqual(['implement', 'review']);
  expectDone(world, before, ['implement', 'review']);
  expect(stored(world).history[1].task).toBe(task.nonce);
  expect(github.git.readFile(world.branch, 'greeting.txt')).toBe('hello\n');
  expect(statuses(world, world.branch)).toEqual(PASSED);
});

test('waiting messages of every kind are delivered once, and the pipeline then goes on', async () => {
  await using world = await load('full-outbox', DRAFT);
  const { github } = world;
  const before = stored(world);
  const outbox: { kind: string; key: string }[] = before.outbox;
  expect(outbox.map(({ kind }) => kind).join(' ')).toBe('spec blocked status review status stop hop lessons note');

  const delivery = await world.comment('/status');

  expect(agentRuns(delivery)).toEqual([]);
  expect(stored(world), delivery.log).toMatchObject({ outbox: [], stop: before.stop, history: before.history });
  expect(world.said().slice(0, 4)).toEqual(
    ['Greet the user.', 'The review requests changes.', 'Drafted.', 'approved already'].map((text) =>
      expect.stringContaining(text),
    ),
  );
  expect(world.said(world.pull)).toEqual([expect.stringContaining(before.blocked_hosts[0])]);
  expect(github.reviews(world.pull)).toMatchObject([
    { commit: before.head, comments: [{ path: 'greeting.txt', line: 1, body: expect.stringContaining('too curt') }] },
  ]);
  expect(github.pulls()[1]).toMatchObject({
    head: 'pipeline/issue-1-lessons',
    body: expect.stringContaining('Greet twice.'),
  });

  const result = await world.comment('/retry');

  expect(result, result.log).toMatchObject(DONE);
  expect(agentRuns(result)).toEqual(['implement', 'review']);
  expectDone(world, before, ['implement', 'review']);
  for (const { kind, key } of outbox) if (kind !== 'status') expect(copiesOf(world, key), kind).toBe(1);
  expect(statuses(world, before.head)).toEqual(['pipeline/gate success', 'pipeline/review failure']);
});

test("an implementer's question is answered, and the work goes on", async () => {
  await using world = await load('question', undefined, startInProcess);
  const before = stored(world);
  expect(before).toMatchObject({ version: 2, stop: { failure: { code: 'question' } } });

  const result = await world.comment('/retry In English.');

  expect(result, result.log).toMatchObject(DONE);
  expectDone(world, before, ['implement', 'review']);
});

test('a stored version 3 pipeline that a vendor stopped goes on when a person says so', async () => {
  await using world = await load('refused', undefined, startInProcess);
  const before = stored(world);
  expect(before).toMatchObject({ version: 3, retry_count: 0, stop: { failure: { code: 'refused' } } });

  const result = await world.deliver(world.github.comment(world.issue, '/retry'), WITH_KEY);

  expect(result, result.log).toMatchObject(DONE);
  expectDone(world, before, ['implement', 'review']);
});

test('of two candidates, the one that was cut short goes on from its work, and then they are compared', async () => {
  await using world = await load('candidates');
  expect(await world.comment('/retry')).toMatchObject(DONE);
  const { history, selection } = stored(world);
  expect(history.map(({ agent }) => agent)).toEqual(['implement', 'slow', 'slow', 'review']);
  expect(selection).toMatchObject({ winner: 'slow', standings: [{ agent: 'slow' }, { agent: 'implement' }] });
  expect(world.github.git.readFile(world.branch, 'begun.txt')).toBe('');
});

test("a stored triage's test joins the change of the pipeline that follows", async () => {
  await using world = await load('triaged');
  expect(await world.comment('/start-pipeline --quick')).toMatchObject(DONE);
  expect(stored(world)).toMatchObject({ version: 5, status: 'COMPLETED', triage: { claim: 'bug' } });
  expect(world.github.git.files(world.branch)).toContain('double.test.js');
});

test('a review that was claimed runs after its runner is lost, and keeps the proof', async () => {
  await using world = await load('claimed-review', READY, startInProcess);
  const before = stored(world);
  expireLease(world);

  expect(await world.comment('/status')).toMatchObject(DONE);

  expectDone(world, before, ['review']);
  expect(reviews(world)).toEqual([expect.stringContaining('1 is new, and fails without the change')]);
});

test.each([
  ['proved-outcome', DRAFT, '/retry', ['review']],
  ['running-panel', DRAFT, '/status', ['review']],
  ['outcome-after-relay', undefined, '/retry', ['review']],
  ['outcome-after-refusal', undefined, '/retry', ['review']],
  ['running-question', undefined, '/status /retry', ['ask', 'review']],
  ['running-candidates', undefined, '/status', ['implement', 'implement', 'review']],
  ['relay-over-candidates', undefined, '/status /retry', ['relay', 'implement', 'review']],
])('the pipeline of %s goes on to done, and no finished agent runs again', async (name, pull, commands, added) => {
  await using world = await load(name, pull, startInProcess);
  const before = stored(world);
  if (before.lease) expireLease(world);

  for (const command of commands.split(' ')) {
    await world.deliver(world.github.comment(world.issue, command), WITH_KEY);
  }

  const history = before.history.map(({ task }) => expect.objectContaining({ task }));
  expectDone(world, { ...before, history }, added);
  expect(statuses(world, world.branch)).toEqual(PASSED);
});
