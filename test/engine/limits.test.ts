// What follows when a run meets its limit of money, requests or time.
import { afterAll, expect, test } from 'vitest';
import { NO_USAGE } from '../../src/formats/results.ts';
import { renderSpec } from '../../src/github/render/notices.ts';
import { failure } from '../../src/util/failure.ts';
import { REPO_URL } from '../github/samples.ts';
import { handover } from '../support/sample.ts';
import { Harness } from './harness.ts';
import { openTestProject } from './project.ts';

const agents = Object.fromEntries(['author', 'first', 'second', 'third'].map((name) => [name, { cli: 'codex' }]));
const stages = { spec: { agent: 'author' }, implement: { agent: 'author' }, review: { agent: 'first' } };
const project = await openTestProject({ agents, stages, limits: {} });
afterAll(() => project[Symbol.dispose]());

const BEFORE = { spec: 'start', implement: 'quick', review: 'quick ok' };
const lastStop = (pipeline) => pipeline.messages.findLast(({ kind }) => kind === 'stop').failure;

function runOf({ usd = 1, ...more } = {}) {
  const usage = { ...NO_USAGE, turns: 9, cost_usd: usd };
  return { answer: 'The cause is in greet().', session_id: 'id', usage, seconds: 1, denied_tools: [], ...more };
}

/** The run is stopped, and leaves no file unless `more` says otherwise. */
function stop(pipeline, code, run, more = { change: null }) {
  const outcome = { failure: failure(code, 'It was stopped.', 'Raise the limit.'), run: runOf(run), ...more };
  return pipeline.finish('ok', pipeline.current, outcome);
}

test.each([
  ['spec', 'run_budget'],
  ['implement', 'turn_limit'],
  ['review', 'timeout'],
  ['review', 'overloaded'],
])('%s resumes after %s three times, with no failure counted, and then stops', async (stage, code) => {
  const pipeline = await new Harness(project).play(BEFORE[stage]);
  for (let resumes = 0; resumes < 3; resumes++) {
    await stop(pipeline, code, { resumable: true });
    expect([pipeline.place, pipeline.state.progress.failures]).toEqual([stage, 0]);
  }
  await stop(pipeline, code, { resumable: true });
  expect(lastStop(pipeline)).toMatchObject({ code, reason: expect.stringContaining('4 runs in a row') });
  await pipeline.send('retry');
  await stop(pipeline, code, { resumable: true });
  expect(pipeline.place).toBe(stage);
});

test("resuming ends with the pipeline's money", async () => {
  const pipeline = await new Harness(project).play('quick');
  await pipeline.finish('ok', pipeline.current, { run: runOf({ usd: 15 }) });
  await stop(pipeline, 'run_budget', { resumable: true, usd: 5 });
  expect(lastStop(pipeline).code).toBe('pipeline_budget');
});

test.each(['run_budget', 'turn_limit'])(
  'resumes after %s share half as much money again, and no more',
  async (code) => {
    const pipeline = await new Harness(project).play('start');
    await stop(pipeline, code, { resumable: true, usd: 5 });
    expect(pipeline.current.task.limits.max_usd).toBe(2.5);
    await stop(pipeline, code, { resumable: true, usd: 2.5 });
    expect(lastStop(pipeline)).toMatchObject({
      reason: expect.stringContaining('$7.50'),
      remedy: expect.stringContaining('`stages.spec.max_usd`'),
    });
    await pipeline.send('retry');
    expect(pipeline.current.task.limits.max_usd).toBe(5);
  },
);

test.each([
  ['spec', 'run_budget', 'stages.spec.max_usd'],
  ['implement', 'turn_limit', 'stages.implement.max_turns'],
  ['review', 'timeout', 'stages.review.timeout_minutes'],
])('%s with nothing to go on from stops at %s, and names %s', async (stage, code, setting) => {
  const pipeline = await new Harness(project).play(BEFORE[stage]);
  await stop(pipeline, code, {});
  expect(pipeline.place).toBe('human-needed');
  expect(lastStop(pipeline)).toMatchObject({ code, remedy: expect.stringContaining(`\`${setting}\``) });
  await pipeline.send('retry');
  expect(pipeline.current.task.inputs['feedback.md']).toContain(stage === 'review' ? 'It was stopped.' : 'in greet()');
});

test("a limit that the pipeline's money lowered is named as the pipeline's", async () => {
  const pipeline = await new Harness(project).play('quick');
  await pipeline.finish('ok', pipeline.current, { run: runOf({ usd: 18 }) });
  await stop(pipeline, 'run_budget', { usd: 2 });
  expect(lastStop(pipeline).remedy).toContain('`limits.max_usd`');
});

test('an implementer with no conversation goes on from its files, for as long as it adds to them', async () => {
  const pipeline = await new Harness(project).play('quick');
  let change = null;
  pipeline.onOutcome = (_task, outcome) => {
    change = outcome.change;
  };
  await stop(pipeline, 'timeout', {}, {});
  expect([pipeline.place, pipeline.state.progress.failures]).toEqual(['implement', 0]);
  await stop(pipeline, 'timeout', {}, { change });
  expect(pipeline.place).toBe('human-needed');
});

test('a worker cannot excuse its own failure from the count', async () => {
  const pipeline = await new Harness(project).play('quick');
  const excused = { ...failure('agent_error', 'It crashed.', 'Try again.'), resumes: true };
  await pipeline.finish('ok', pipeline.current, { failure: excused });
  expect(pipeline.state.progress.failures).toBe(1);
});

test('a review that was cut short approves nothing, names the limit, and is given to the next reviewer', async () => {
  const pipeline = await new Harness(project).play('quick ok');
  const run = runOf({ answer: 'The first half is sound.\n\nVERDICT: APPROVE', cut_short_by: 'max_usd' });
  await pipeline.finish('ok', pipeline.current, { run });
  expect(lastStop(pipeline)).toMatchObject({
    code: 'review_incomplete',
    reason: expect.stringContaining('limit of $5.00 (`stages.review.max_usd`)'),
  });
  await pipeline.send('review');
  expect(pipeline.current.task.inputs['unfinished-review.md']).toContain('The first half is sound.');
});

test('the blocking findings of a review that was cut short go to the implementer', async () => {
  const pipeline = await new Harness(project).play('quick ok');
  const answer = '- [blocker] `greeting.txt:1` It is rude.\n\nVERDICT: CHANGES_REQUESTED';
  await pipeline.finish('ok', pipeline.current, { run: runOf({ answer, cut_short_by: 'max_turns' }) });
  expect(pipeline.current.task.inputs['findings.md']).toContain('It is rude.');
  await pipeline.finish();
  expect(pipeline.current.task.inputs).not.toHaveProperty('unfinished-review.md');
});

test('a spec that was concluded early says so to its approver', async () => {
  const pipeline = await new Harness(project).play('start');
  await pipeline.finish('ok', pipeline.current, {
    run: runOf({ answer: handover(), cut_short_by: 'timeout_minutes' }),
  });
  const spec = pipeline.messages.find(({ kind }) => kind === 'spec');
  expect(renderSpec(pipeline.view, spec, REPO_URL)).toMatch(/concluded early.*20 minutes/s);
});

test.each([1, 3])('three candidates, %i at a time, leave the review its share of the money', async (width) => {
  const pipeline = Object.assign(new Harness(project), { width, implementers: ['author', 'second', 'third'] });
  await pipeline.send('quick');
  for (let ended = 0; ended < 3; ended++) {
    await pipeline.finish('ok', pipeline.current, { run: runOf({ usd: pipeline.current.task.limits.max_usd }) });
  }
  await pipeline.play('ok ok');
  const paid = pipeline.tasks.filter(({ agent }) => agent);
  expect(paid.map(({ step, limits }) => `${step.stage} $${limits.max_usd} ${limits.timeout_minutes}`)).toEqual([
    ...Array(3).fill('implement $5 60'),
    'review $5 20',
  ]);
});

test('an implementer that was cut short resumes if the gate fails, with no failure counted', async () => {
  const pipeline = await new Harness(project).play('quick');
  await pipeline.finish('rejected', pipeline.current, { run: runOf({ cut_short_by: 'max_usd' }) });
  expect([pipeline.place, pipeline.state.progress.failures]).toEqual(['implement', 0]);
});

test('a spec that was cut short and has no form is not written again from nothing', async () => {
  const pipeline = await new Harness(project).play('start');
  await stop(pipeline, 'invalid_output', { cut_short_by: 'max_usd' });
  expect(lastStop(pipeline).remedy).toContain('`stages.spec.max_usd`');
});
