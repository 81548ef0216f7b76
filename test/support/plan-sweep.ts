// The crash sweep of a plan. It kills the action only at the writes that plans add: those of the approval, and those of
// the merge that starts the next part. A part's own work is an ordinary pipeline, which gets a run of its own.
import { deepStrictEqual, ok } from 'node:assert';
import { type Crash, crashesAt, killAt, type Sweep } from './crash-sweep.ts';
import type { WebhookEvent } from './github/index.ts';
import { partsIn, THREE_PARTS } from './plans.ts';
import { agentRuns } from './recovery.ts';
import { GREET, say } from './sample.ts';
import { startWorld, World } from './world.ts';

const RUNS = {
  approve: (world: World): WebhookEvent => world.github.comment(world.issue, '/approve-spec'),
  merge: (world: World): WebhookEvent => world.github.merge(partsIn(world)[0].pull),
};

/** Each sub-issue is made in the same way, so only the last is swept. */
const SWEPT_ONCE = /^POST \/issues$|sub_issues|dispatches/;
const WORKFLOW =
  'on: { repository_dispatch: { types: [baton] } }\njobs: { baton: { steps: [uses: YOUR_ORG/baton@v1] } }';

function endOf(world: World) {
  const { github } = world;
  const stateOf = (one: World) => {
    if (!github.git.resolve(one.ref)) return null;
    const { status, lease, inbox, outbox, plan, part_of } = one.state();
    return { status, lease, inbox, outbox, parts: plan?.parts.map(({ state }) => state), closes: part_of?.closes };
  };
  return {
    issues: github.model.issues.map(({ title, parent, state }) => ({ title, parent, state })),
    states: [world, ...partsIn(world)].map(stateOf),
    labels: [world, ...partsIn(world)].map(({ issue }) => github.labels(issue)),
    comments: world.said().length,
    woken: [...new Set(github.dispatches.map(({ payload }) => payload.client_payload.number))],
  };
}

async function copyOf({ github, issue }: World): Promise<World> {
  const copy = new World(await github.copy(), issue, { layout: 'one-job' });
  copy.github.dispatches.length = 0;
  return copy;
}

async function deliverWell(world: World, event: WebhookEvent, options = {}): Promise<void> {
  const result = await world.deliver(event, options);
  ok(result.exitCode === 0, result.log);
}

export async function preparePlanSweep(): Promise<Omit<Sweep, 'end'>> {
  await using copies = new AsyncDisposableStack();
  const setup = { agents: { spec: say(THREE_PARTS) }, files: { '.github/workflows/baton.yml': WORKFLOW } };
  let world = copies.use(await startWorld({ ...setup, run: { layout: 'one-job' } }));
  await deliverWell(world, world.github.label(world.issue, 'pipeline:start'));
  const points = new Map<string, { before: World; end: ReturnType<typeof endOf> }>();
  const crashes: Crash[] = [];
  for (const run of ['approve', 'merge'] as const) {
    const before = await copyOf(world);
    world = copies.use(await copyOf(before));
    await deliverWell(world, RUNS[run](world));
    points.set(run, { before, end: endOf(world) });
    crashes.push(...crashesAt(run, world.github.calls));
    if (run === 'approve') await deliverWell(world, world.github.dispatches[0]);
  }

  async function survive(crash: Crash): Promise<number> {
    const point = points.get(crash.run);
    ok(point);
    await using copy = await copyOf(point.before);
    const event = RUNS[crash.run](copy);
    const action = copy.launch(event);
    const stop = killAt(copy, crash, action);
    const killed = await action.done;
    stop();
    ok(killed.signal === 'SIGKILL', `The run ended before that write:\n${killed.log}`);
    ok(!killed.post?.exitCode, `The post step failed:\n${killed.log}`);
    await deliverWell(copy, event, { runId: killed.runId, attempt: 2 });
    deepStrictEqual(endOf(copy), point.end);
    return agentRuns(killed).length;
  }

  const isLast = ({ run, what, write }: Crash): boolean =>
    write === crashes.findLast((other) => other.run === run && other.what === what)?.write;
  return {
    crashes: crashes.filter((crash) => crash.what.startsWith('push') || (SWEPT_ONCE.test(crash.what) && isLast(crash))),
    survive,
    async [Symbol.asyncDispose]() {
      for (const { before } of points.values()) await before[Symbol.asyncDispose]();
    },
  };
}

/** Takes a plan from one label to three merges, with real agents and gates. */
export async function mergeThreeParts(layout: 'one-job' | 'split'): Promise<void> {
  const agents = { spec: say(THREE_PARTS), implement: `${GREET}; head -1 .pipeline/task.md >> parts.txt` };
  await using world = await startWorld({ agents, run: { layout } });
  const { github } = world;
  let result = await world.runThrough();
  for (const part of partsIn(world)) {
    ok(part.state().status === 'COMPLETED', result.log);
    ok(github.model.issue(world.issue).state === 'open', 'A part that is not the last has closed the issue.');
    result = await world.deliver(github.merge(part.pull, { squash: true }));
  }
  deepStrictEqual(
    [github.git.readFile('main', 'parts.txt'), github.model.issue(world.issue).state, github.labels(world.issue)],
    ['# Alpha\n# Beta\n# Gamma\n', 'closed', ['pipeline:done']],
  );
}
