import { expect, test } from 'vitest';
import { GREET } from '../support/sample.ts';
import { Pause } from '../support/steering.ts';
import { startWorld } from '../support/world.ts';

test('/cancel kills the agent and its children, keeps its work, and drops waiting commands', async () => {
  const pause = new Pause();
  const implement = `${GREET}; trap '' TERM INT HUP; setsid ${pause.command} & ${pause.command}`;
  await using world = await startWorld({ agents: { implement } });
  const { github } = world;
  const event = github.label(world.issue, 'pipeline:quick');
  const running = world.deliver(event);
  await pause.reached(2);

  expect((await world.comment('/fix Later.')).outputs.outcome).toBe('queued');
  expect(await world.comment('/cancel')).toMatchObject({ exitCode: 0, outputs: { outcome: 'cancelled' } });
  expect(await running).toMatchObject({ exitCode: 0, outputs: { outcome: 'cancelled' } });
  expect(pause.pids()).toEqual([]);
  expect(github.labels(world.issue)).toEqual(['pipeline:cancelled']);
  expect(github.git.resolve(world.branch)).toBeUndefined();
  expect(world.said().join()).toMatch(/did not act on `\/fix`.*Ask again/);
  expect(world.document('attempt.patch')).toContain('+hello');

  // A re-run of the cancelled job does not undo the cancel.
  expect((await world.deliver(event, { runId: (await running).runId, attempt: 2 })).outputs.outcome).toBe('ignored');
  expect(world.state()).toMatchObject({ status: 'CANCELLED', head: null, lease: null });

  expect((await world.comment('/retry')).outputs.outcome).toBe('done');
  expect(world.history()).toEqual(['implement:interrupted', 'review:COMPLETED']);
});
