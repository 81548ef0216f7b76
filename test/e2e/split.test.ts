// What can go wrong between the jobs of one runner per stage.
import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { WebhookEvent } from '../support/github/index.ts';
import { startJob } from '../support/runner.ts';
import { StageRun } from '../support/split.ts';
import { startWorld, until, type World } from '../support/world.ts';

const IMPATIENT = { inputs: { 'dispatch-seconds': '0.1' } };

function stage(world: World, event = world.github.label(world.issue, 'pipeline:quick'), inputs = {}) {
  return new StageRun({ github: world.github, event, inputs }, startJob);
}

function wake(world: World, client_payload: object): WebhookEvent {
  const { payload } = world.github.comment(world.issue, 'Hello.');
  const { repository, sender } = payload;
  return { name: 'repository_dispatch', payload: { action: 'baton', client_payload, repository, sender } };
}

function expectStop(world: World, code: string, cause: string) {
  expect(world.state()).toMatchObject({ lease: null, retry_count: 0, stop: { failure: { code } } });
  expect(world.said().at(-1)).toContain(cause);
  expect(world.github.labels(world.issue)).toEqual(['pipeline:human-needed']);
}

test('an altered task is not worked on, a foreign run cannot publish, and an altered outcome is refused', async () => {
  await using world = await startWorld();
  using run = stage(world);
  await run.claim().done;
  expect(run.claimed).toMatchObject({ outcome: 'continued', stage: 'implement', vendor: 'none' });
  const claimed = world.github.git.resolve(world.ref);
  expect(world.state().lease?.task).toBeTruthy();

  const task = readFileSync(run.taskFile, 'utf8');
  writeFileSync(run.taskFile, task.replace('sh check.sh', 'true'));
  const altered = await run.work().done;
  expect(altered).toMatchObject({ exitCode: 1, log: expect.stringContaining('not the one that was claimed') });
  writeFileSync(run.taskFile, task);
  expect((await run.work({ runId: 1 }).done).outputs.outcome).toBe('ignored');
  expect(readFileSync(run.outcomeFile, 'utf8')).toContain('ended before it started the agent');

  await run.work({ attempt: 2 }).done;
  const foreign = await run.publish({ runId: 1 }).done;
  expect(foreign).toMatchObject({ exitCode: 1, log: expect.stringContaining('not of this workflow run') });
  expect(world.github.git.resolve(world.ref)).toBe(claimed);

  writeFileSync(run.outcomeFile, readFileSync(run.outcomeFile, 'utf8').replace('Wrote it.', 'Trust me.'));
  expect(await run.publish({ attempt: 2 }).done).toMatchObject({ exitCode: 1, outputs: { outcome: 'human-needed' } });
  expectStop(world, 'bad_outcome', 'not the one that the `work` job reported');
  expect(world.github.pulls()).toEqual([]);
});

test('a dead work job is reported, re-running it starts no agent, and a dispatch has no authority', async () => {
  await using world = await startWorld();
  using run = stage(world);
  await run.claim().done;
  await run.work().die();
  await run.publish().done;
  expectStop(world, 'bad_outcome', 'left no outcome');
  const stopped = world.github.git.resolve(world.ref);

  expect((await run.work({ attempt: 2 }).done).outputs).toEqual({ outcome: 'ignored' });
  await run.publish({ attempt: 2 }).done;
  for (const number of [world.issue, 999, 'all']) {
    using woken = stage(world, wake(world, { number, name: 'retry', command: '/retry' }));
    expect(await woken.claim().done).toMatchObject({ exitCode: 0, outputs: { outcome: 'ignored' } });
  }
  expect(world.github.git.resolve(world.ref)).toBe(stopped);
  expect(world.github.git.resolve('refs/baton/999')).toBeFalsy();
});

test('a lost dispatch is sent again, publishing twice counts once, and an outcome cannot be replayed', async () => {
  await using world = await startWorld();
  const { dispatches } = world.github;
  using first = stage(world);
  await first.claim().done;
  await first.work().done;
  const dying = first.publish();
  await until(() => dispatches.shift());
  await dying.die();
  const { history } = world.state();

  const again = first.publish({ attempt: 2, inputs: { 'dispatch-seconds': '80' } });
  await until(() => dispatches.length >= 2);
  using second = stage(world, dispatches[1]);
  await second.claim().done;
  expect(await again.done).toMatchObject({ exitCode: 0, outputs: { outcome: 'continued' } });
  expect(second.claimed.stage).toBe('review');
  expect(world.state().history).toEqual(history);

  writeFileSync(second.outcomeFile, readFileSync(first.outcomeFile));
  await second.publish({ inputs: { digest: first.digest } }).done;
  expectStop(world, 'bad_outcome', 'of another task');
  expect(world.github.reviews(world.pull)).toEqual([]);
});

test.each([
  [true, 'No run took up the next stage', 3],
  [false, 'is not allowed to trigger', 0],
])('with dispatch allowed: %s, a stage that no run takes up is reported', async (dispatch, cause, sent) => {
  await using world = await startWorld({ settings: { dispatch } });
  using run = stage(world);
  await run.claim().done;
  await run.work().done;
  expect(await run.publish(IMPATIENT).done).toMatchObject({ exitCode: 1, outputs: { outcome: 'human-needed' } });
  expectStop(world, 'dispatch_failed', cause);
  expect(world.github.dispatches).toHaveLength(sent);
  expect(world.history()).toEqual(['implement:COMPLETED']);
  expect(world.state().steps).toMatchObject([{ stage: 'review' }]);
});

test("a work job that is killed during the gate still hands on the agent's work", async () => {
  await using world = await startWorld({ config: { gate: 'sleep 600' } });
  using run = stage(world);
  await run.claim().done;
  const work = run.work();
  await until(() => work.stdout.includes('Left the outcome'));
  work.kill('SIGKILL');
  await work.done;
  await run.publish().done;
  expectStop(world, 'interrupted', 'died before the gate ended');
  expect(world.document('attempt.patch')).toContain('+hello');
});

test('when publish is killed before its push, its post step publishes the outcome', async () => {
  await using world = await startWorld();
  using run = stage(world);
  await run.claim().done;
  await run.work().done;
  const publishing = run.publish();
  const stop = world.github.intercept({
    before: ({ kind, write }) => {
      if (kind !== 'push' || !write) return undefined;
      stop();
      publishing.kill('SIGKILL');
      return { status: 503 };
    },
  });
  expect(await publishing.done).toMatchObject({ signal: 'SIGKILL', post: { exitCode: 0 } });
  expect(world.history()).toEqual(['implement:COMPLETED']);
  expect(world.state()).toMatchObject({ lease: null, steps: [{ stage: 'review' }] });
});

test('claim chooses the agent by `vendors`, and bad inputs name their cure', async () => {
  await using world = await startWorld({ config: 'gate: sh check.sh' });
  using run = stage(world, world.github.label(world.issue, 'pipeline:start'));
  for (const [inputs, cure] of [
    [{ step: 'clam' }, 'Use one of claim, work, salvage, publish.'],
    [{ exchange: '' }, 'Set it to a directory.'],
    [{ vendors: 'claude' }, 'Use one of anthropic, openai, gemini, xai.'],
  ] as const) {
    expect(await run.claim({ inputs }).done).toMatchObject({ exitCode: 1, log: expect.stringContaining(cure) });
  }
  await run.claim({ inputs: { step: 'Claim', vendors: 'xAI,\r\nOpenAI' } }).done;
  expect(run.claimed).toMatchObject({ stage: 'spec', vendor: 'openai' });
});

test('a `claim` that gives out a ticket only warns of a label that GitHub refused, so that `work` runs', async () => {
  await using world = await startWorld();
  const refusal = { status: 200, body: { errors: [{ type: 'UNPROCESSABLE', message: 'No label today.' }] } };
  world.github.intercept({ before: ({ body }) => (/addLabels/.test(body?.query) ? refusal : undefined) });
  using run = stage(world);
  const { exitCode, log } = await run.claim().done;
  expect([exitCode, Boolean(run.claimed.ticket)], log).toEqual([0, true]);
  expect(log).toContain('No label today.');
});
