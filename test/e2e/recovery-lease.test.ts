import { expect, test } from 'vitest';
import { agentRuns, expireLease, Latch, ledgerOf } from '../support/recovery.ts';
import { IS_SPLIT } from '../support/runner.ts';
import { GREET } from '../support/sample.ts';
import { startWorld, until } from '../support/world.ts';

function slowImplementer(latch: Latch) {
  return startWorld({ agents: { implement: `${GREET}; ${latch.wait}` }, config: { sandbox: latch.sandbox } });
}

test('a run that lost its lease to a re-run adds its cost, and changes nothing else', async () => {
  using latch = new Latch();
  await using world = await slowImplementer(latch);
  const event = world.github.label(world.issue, 'pipeline:quick');
  const stale = world.launch(event);
  await latch.reached();
  latch.bypass();
  stale.kill('SIGSTOP');
  const rerun = await world.deliver(event, { runId: stale.runId, attempt: 2 }).finally(() => stale.kill('SIGCONT'));
  expect(rerun.outputs.outcome, rerun.log).toBe('done');
  const [before, said] = [world.state(), world.said()];

  // Its agent finishes well, so only the lease keeps it from committing.
  latch.open();
  expect((await stale.done).exitCode).toBe(0);
  const after = world.state();
  expect(after).toEqual({ ...before, history: after.history, updated_at: after.updated_at });
  expect(world.history()).toEqual(['implement:COMPLETED', 'review:COMPLETED', 'implement:interrupted']);
  const charges = after.history.map(({ task, seconds }) => [task, { usd: 0, minutes: seconds / 60 }]);
  expect(ledgerOf(world.github).runs).toEqual(Object.fromEntries(charges));
  expect(world.github.git.resolve(world.branch)).toBe(before.head);
  expect(world.said()).toHaveLength(said.length);
  expect(world.github.labels(world.issue)).toEqual(['pipeline:done']);
});

test('a cancelled job keeps the work and says so, and a re-run resumes', async () => {
  using latch = new Latch();
  await using world = await slowImplementer(latch);
  const event = world.github.label(world.issue, 'pipeline:quick');
  const running = world.launch(event);
  await latch.reached();
  running.kill('SIGINT');
  await running.done;
  expect(world.state()).toMatchObject({ lease: null, retry_count: 0, stop: { failure: { code: 'interrupted' } } });
  expect(world.document('attempt.patch')).toContain('+hello');
  expect(world.said().at(-1)).toMatch(/The run was stopped.*is kept.*\/retry/s);
  expect(world.github.labels(world.issue)).toEqual(['pipeline:human-needed']);

  const rerun = await world.deliver(event, { runId: running.runId, attempt: 2 });
  expect(rerun.outputs.outcome, rerun.log).toBe('done');
  expect(agentRuns(rerun)).toEqual(['review']);
});

test('after the main step is killed, the post step lets go and says so', async (context) => {
  context.skip(IS_SPLIT, 'a work job has no lease to let go of');
  using latch = new Latch();
  await using world = await slowImplementer(latch);
  const running = world.launch(world.github.label(world.issue, 'pipeline:quick'));
  await latch.reached();
  running.kill('SIGKILL');
  expect((await running.done).post?.exitCode).toBe(0);
  expect(world.state()).toMatchObject({ lease: null, retry_count: 0, status: 'HUMAN_INTERVENTION_REQUIRED' });
  expect(world.said().at(-1)).toMatch(/The job was cancelled, ran out of time or crashed.*\/retry/s);
  expect(world.github.labels(world.issue)).toEqual(['pipeline:human-needed']);
});

test('a runner that dies during the gate loses no paid work, and holds the pipeline until its lease ends', async (context) => {
  context.skip(IS_SPLIT, 'a work job cannot push');
  using latch = new Latch();
  await using world = await startWorld({ config: { sandbox: latch.sandbox, gate: [latch.wait, 'sh check.sh'] } });
  const first = world.launch(world.github.label(world.issue, 'pipeline:quick'));
  await latch.reached();
  await until(() => world.document('attempt.patch'));
  await first.die();
  latch.open();
  const { lease } = world.state();
  expect((await world.comment('/retry')).outputs.outcome).toBe('refused');
  expect(world.state().lease).toEqual(lease);

  expireLease(world);
  const recovered = await world.comment('/status');
  expect(recovered.outputs.outcome, recovered.log).toBe('done');
  expect(agentRuns(recovered)).toEqual(['review']);
  expect(world.github.git.readFile(world.branch, 'greeting.txt')).toBe('hello\n');
});
