import { afterAll, expect, test } from 'vitest';
import { NO_USAGE } from '../../src/formats/results.ts';
import { nextMove } from '../../src/machine/plan/moves.ts';
import { THREE_PARTS } from '../support/plans.ts';
import { Harness } from './harness.ts';
import { outcomeOf } from './outcomes.ts';
import { openTestProject } from './project.ts';

const agents = Object.fromEntries(['author', 'first'].map((name) => [name, { cli: 'codex' }]));
const stages = { spec: { agent: 'author' }, implement: { agent: 'author' }, review: { agent: 'first' } };
const project = await openTestProject({ agents, stages, limits: {} });
afterAll(() => project[Symbol.dispose]());

async function spend(pipeline, cost_usd, answer = undefined) {
  const outcome = await outcomeOf(project.repo, pipeline.current.task, 'ok', answer);
  await pipeline.finish('ok', pipeline.current, {
    ...outcome,
    run: { ...outcome.run, usage: { ...NO_USAGE, cost_usd } },
  });
}

/** Gives the plan and its current part their commands, until they agree. */
async function settle(parent, child) {
  const lookups = { now: parent.now, isClosed: async () => false, limitUsd: async () => 20, task: async () => '' };
  const parts = [2, 3, 4].map((issue) => ({ issue, digest: '' }));
  for (;;) {
    const state = { ...parent.state, forge: { ...parent.state.forge, cache: { parts } } };
    const move = await nextMove(state, child.store.snapshot.state, { ...lookups, id: String(parent.now.getTime()) });
    if (!move) return;
    await (move.thread === 1 ? parent : child).send(move.name, { ...move, thread: 1 });
    if (child.store.snapshot.state?.branch.merged && move.thread === 1) return;
  }
}

test('one limit on money covers the planning, every part, a restart and a revision', async () => {
  const [parent, first, second] = [new Harness(project), new Harness(project), new Harness(project)];
  await parent.play('start');
  await spend(parent, 4, THREE_PARTS);
  await parent.play('approve-spec');
  await settle(parent, first);
  await spend(first, 8);
  await first.play('fatal merge');
  await settle(parent, first);
  expect(parent.view.spentUsd).toBe(12);

  await settle(parent, second);
  expect(second.current.task.limits.max_usd).toBe(8);
  await spend(second, 5);
  await second.play('fatal quick');
  expect(second.current.task).toMatchObject({ title: 'Beta', limits: { max_usd: 3 } });
  await spend(second, 3);
  expect(second.view.stop.reason).toContain('The whole plan has spent $20.00');

  await settle(parent, second);
  await parent.play('revise');
  expect(parent.view.stop.code).toBe('pipeline_budget');
});
