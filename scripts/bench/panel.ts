import assert from 'node:assert/strict';
import { APPROVE } from '../../test/support/sample.ts';
import { startWorld, type World } from '../../test/support/world.ts';
import { type Row, race, ratioRow, timed } from './measure.ts';

/** Stands for a model's time, in which the runner is idle. A real review takes far longer. */
const THINKING_SECONDS = 10;

async function reviewedBy(size: number): Promise<World> {
  const names = Array.from({ length: size }, (_, index) => `reviewer${index}`);
  const agents = Object.fromEntries(names.map((name) => [name, `sleep ${THINKING_SECONDS}; ${APPROVE}`]));
  const world = await startWorld({ agents, config: { stages: { review: { agent: names } } } });
  await world.label('pipeline:quick');
  return world;
}

function review(world: World): Promise<number> {
  return timed(async () => {
    const { outputs, log } = await world.comment('/review');
    assert.equal(outputs.outcome, 'done', log);
  });
}

export async function panel(): Promise<Row[]> {
  await using one = await reviewedBy(1);
  await using three = await reviewedBy(3);
  const times = await race({ warmUps: 0, rounds: 1 }, { one: () => review(one), three: () => review(three) });
  return [ratioRow('`/review` by a panel of three', times.three, 'one reviewer', times.one)];
}
