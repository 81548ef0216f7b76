// Where two kinds of work meet: a side task and the pipeline, a rule and a commit that has been gated.

import { afterAll, describe, expect, test } from 'vitest';
import { faultOf } from '../../src/machine/situation.ts';
import { Harness } from './harness.ts';
import { openTestProject } from './project.ts';

const project = await openTestProject({ limits: { relay: { total_minutes: 2 } } });
afterAll(() => project[Symbol.dispose]());

const after = (script: string, from = project) => new Harness(from).play(script);

test.each([
  ['quick ok ok', ['done']],
  ['quick ok ask ok ok', ['done']],
  ['quick ok relay ok ok ok', ['done']],
  ['start ok ask ok ok', ['awaiting-approval']],
  ['quick ask fatal ok', ['human-needed']],
  ['quick ask fatal fatal', ['human-needed']],
  ['quick ok relay ok fatal', ['done', 'human-needed']],
  ['quick ok ok ask ok relay ok ok', ['done']],
  ['quick ok ask ok cancel', ['done']],
  ['quick ok fix ok ok ok', ['done']],
  ['quick ok fix ok cancel', []],
  ['relay ok ok', ['done']],
])('%s announces %j', async (script, announced) => {
  expect((await after(script)).announced).toEqual(announced);
});

test('a notification stays in the stored state until it has been sent, so that a crash cannot skip it', async () => {
  const pipeline = await after('quick ok');
  const sentWhenRemoved = [];
  pipeline.store.onCommit = ({ state }) => {
    const isWaiting = state.forge.outbox.some(({ kind }) => kind === 'notification');
    if (state.progress.status === 'COMPLETED' && !isWaiting) sentWhenRemoved.push([...pipeline.announced]);
  };
  await pipeline.play('ok');
  expect(sentWhenRemoved[0]).toEqual(['done']);
});

test.each([
  ['quick ok ok relay', 2],
  ['quick ok ok ask', (config) => config.stages.implement.timeout_minutes],
  ['quick rejected ok ok learn', (config) => config.stages.spec.timeout_minutes],
])("after %s, the agent has its own flow's time limit", async (script, minutes) => {
  const { limits, config } = (await after(script)).current.task;
  expect(limits.timeout_minutes).toBe(typeof minutes === 'number' ? minutes : minutes(config));
});

describe('with two keys, the reviewer is of another vendor than the author', () => {
  test.each([
    ['whose commit was gated again', 'codex', 'start ok approve-spec rejected pushed ok'],
    ['who won as a candidate after a rejected commit', ['codex', 'claude'], 'quick ok rejected ok error ok ok'],
  ])('%s', async (_, implement, script) => {
    const config = { agents: {}, stages: {}, rules: [{ if: { attempt: 2 }, implement }] };
    using keyed = await openTestProject(config, 'true', ['anthropic', 'openai']);
    const pipeline = Object.assign(new Harness(keyed), { reviewers: null, implementers: null });
    await pipeline.play(script);
    expect(pipeline.tasks.slice(-2).map(({ step }) => [step.stage, step.agent])).toEqual([
      ['regate', null],
      ['review', 'claude'],
    ]);
  });
});

describe("a rule's check", () => {
  const rules = [{ if: { labels: 'security' }, add_gate: 'make audit' }];
  const checksOf = ({ state }) => state.work.gate.result.commands.map(({ command }) => command);

  test('runs on a commit that passed the gate before the rule held, and only once', async () => {
    using ruled = await openTestProject({ rules });
    const pipeline = await after('quick ok ok', ruled);
    await pipeline.send('review', { labels: ['security'] });
    expect(pipeline.place).toBe('gate');
    expect(checksOf(await pipeline.play('ok ok'))).toEqual(['sh check.sh', 'make audit']);
    expect((await pipeline.play('review')).place).toBe('review');
  });

  test('that fails keeps the commit from its review', async () => {
    using ruled = await openTestProject({ rules });
    const pipeline = await after('quick ok ok', ruled);
    await pipeline.send('review', { labels: ['security'] });
    expect((await pipeline.play('rejected')).place).toBe('implement');
  });
});

test.each([
  ['quick ask fatal ok', 'quota'],
  ['quick ask fatal', 'quota'],
  ['quick fatal ask ok', undefined],
  ['quick question', undefined],
])('after %s, the run that did the last step fails with %s', async (script, code) => {
  const { state, deliveries } = await after(script);
  const { run } = script.startsWith('quick ask') ? deliveries[0] : deliveries.at(-1);
  expect(faultOf(state, run.id)?.code).toBe(code);
});
