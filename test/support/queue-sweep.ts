// The crash sweep of the queue. With one place, a pipeline joins the queue, the place is freed, and the pipeline is woken.
// After a crash the job is re-run only if its event left no trace. Otherwise the schedule has to put things right.
import { deepStrictEqual, ok } from 'node:assert';
import { SHIPPED_WORKFLOW } from './backlog.ts';
import { type Crash, crashesAt, killAt, type Sweep } from './crash-sweep.ts';
import type { WebhookEvent } from './github/index.ts';
import { agentRuns, expireLease, ledgerOf } from './recovery.ts';
import type { ActionResult } from './runner.ts';
import { ISSUE } from './sample.ts';
import { startWorld, World } from './world.ts';

const [HOLDER, WAITER] = [1, 2];

const RUNS = {
  join: ({ github }: World): WebhookEvent => github.comment(WAITER, '/start-pipeline'),
  free: ({ github }: World): WebhookEvent => github.comment(HOLDER, '/cancel'),
  wake: ({ github }: World): WebhookEvent => github.dispatches.shift(),
};

/** How both pipelines stand, and whom a dispatch is on its way to. */
function endOf({ github }: World) {
  const pipelines = [HOLDER, WAITER].map((issue) => {
    const world = new World(github, issue);
    const { status, queued, inbox, outbox, history } = world.state();
    const comments = world.said().filter((body) => !body.includes('The job was cancelled')).length;
    return { status, queued, inbox, outbox, runs: history.length, comments, labels: github.labels(issue) };
  });
  return {
    pipelines,
    queue: ledgerOf(github).queue.map(({ number, place }) => [number, place !== null]),
    woken: [...new Set(github.dispatches.map(({ payload }) => payload.client_payload.number))],
  };
}

async function succeed(run: Promise<ActionResult>): Promise<ActionResult> {
  const result = await run;
  ok(result.exitCode === 0, result.log);
  return result;
}

/** Lets the dead run's lease run out and the schedule come, and delivers the dispatches for the issue of that run. */
async function comeBackLater(world: World): Promise<ActionResult[]> {
  const { github, issue } = world;
  if (world.state().lease) expireLease(world);
  await succeed(world.deliver(github.schedule()));
  const results = [];
  for (const event of github.dispatches.filter(({ payload }) => payload.client_payload.number === issue)) {
    github.dispatches.splice(github.dispatches.indexOf(event), 1);
    results.push(await succeed(world.deliver(event)));
  }
  return results;
}

export async function prepareQueueSweep(): Promise<Sweep> {
  await using world = await startWorld({ config: { limits: { concurrent: 1 } }, files: SHIPPED_WORKFLOW });
  world.github.openIssue(ISSUE);
  // The holder's runner dies as soon as it has the place, which keeps the place at no cost.
  const holder = world.launch(world.github.comment(HOLDER, '/start-pipeline'));
  const stop = killAt(world, { write: 0, moment: 'after', victim: 'runner' }, holder);
  await holder.done;
  stop();

  const points = new Map<string, { before: World; dispatches: WebhookEvent[]; end: ReturnType<typeof endOf> }>();
  const crashes: Crash[] = [];
  for (const [run, eventOf] of Object.entries(RUNS)) {
    const before = new World(await world.github.copy(), HOLDER);
    const dispatches = [...world.github.dispatches];
    const earlier = world.github.calls.length;
    await succeed(world.deliver(eventOf(world)));
    points.set(run, { before, dispatches, end: endOf(world) });
    // Once a pipeline has its place, its writes are those of any pipeline.
    crashes.push(
      ...crashesAt(run, world.github.calls.slice(earlier)).filter(({ write }) => run !== 'wake' || write === 0),
    );
  }

  async function survive(crash: Crash): Promise<number> {
    const { before, dispatches, end } = points.get(crash.run);
    await using copy = new World(await before.github.copy(), crash.run === 'free' ? HOLDER : WAITER);
    copy.github.dispatches.splice(0, Number.POSITIVE_INFINITY, ...dispatches);
    const event = RUNS[crash.run](copy);
    const action = copy.launch(event);
    const stop = killAt(copy, crash, action);
    const killed = await action.done;
    stop();
    ok(killed.signal === 'SIGKILL' && (killed.post?.exitCode ?? 0) === 0, killed.log);
    const isUnheard = crash.run !== 'wake' && crash.write === 0 && crash.moment === 'before';
    // A pipeline that was killed at work stops, and says so.
    const needsRerun = isUnheard || Boolean(copy.state().stop);
    if (crash.run === 'free' && killed.post && !isUnheard) deepStrictEqual(endOf(copy).woken, [WAITER]);
    const later = needsRerun
      ? [await succeed(copy.deliver(event, { runId: killed.runId, attempt: 2 }))]
      : await comeBackLater(copy);
    deepStrictEqual(agentRuns(killed, ...later), crash.run === 'wake' ? ['spec'] : []);
    deepStrictEqual(endOf(copy), end);
    return 0;
  }

  return {
    crashes,
    end: endOf(world),
    survive,
    async [Symbol.asyncDispose]() {
      for (const { before } of points.values()) await before[Symbol.asyncDispose]();
    },
  };
}
