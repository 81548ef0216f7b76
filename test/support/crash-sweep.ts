// Kills the action at one of its writes, re-runs it, and compares the end with that of an undisturbed pipeline.
import { deepStrictEqual, ok } from 'node:assert';
import { STAGING_REF } from '../../src/git/push.ts';
import { installApp, liveTokens } from './github/apps.ts';
import { isSigned } from './github/commits.ts';
import type { Call, WebhookEvent } from './github/index.ts';
import { createLabel } from './github/issues.ts';
import { agentRuns } from './recovery.ts';
import { BROKEN, FILES, GATE, REPORT, REPRODUCTION, TEST_FILE, writing } from './regression.ts';
import type { ActionResult, RunningAction } from './runner.ts';
import { APPROVE, byRetry, GREET, REJECT, say } from './sample.ts';
import { type Setup, startWorld, World } from './world.ts';

/** The two runs of a pipeline and the two of a triage, by what sets each off. */
const RUNS = {
  start: (world: World): WebhookEvent => world.github.label(world.issue, 'pipeline:start'),
  approve: (world: World): WebhookEvent => world.github.comment(world.issue, '/approve-spec'),
  triage: (world: World): WebhookEvent => world.github.label(world.issue, 'pipeline:triage'),
  answer: (world: World): WebhookEvent => world.github.comment(world.issue, 'With 3.', { by: 'stranger' }),
};
type RunName = keyof typeof RUNS;

/**
 * `app` acts as a GitHub App and signs its commits, and `candidates` has two of those and a panel of two. Each dies only
 * at the writes that this adds or changes. `split` has one runner per stage, and the others one job.
 * `triage` asks the reporter, and then reproduces and bisects.
 */
export type Variant = 'plain' | 'app' | 'candidates' | 'split' | 'triage';

export interface Crash {
  run: string;
  /** Counted from 0 within the run. */
  write: number;
  /** That write in the undisturbed run. Writes that go out together may swap places. */
  what: string;
  moment: 'before' | 'after';
  /** When the process dies, the `post` step follows. When the runner dies, nothing does. */
  victim: 'process' | 'runner';
}

export interface Sweep extends AsyncDisposable {
  crashes: Crash[];
  /** What the undisturbed pipeline left. */
  end: ReturnType<typeof endOf>;
  /** Throws unless the pipeline gets over the crash. Resolves to the number of agents that had to run again. */
  survive(crash: Crash): Promise<number>;
}

/** How many agents ran, how many of them left no trace in the state, and how many others were at work. */
type Toll = { ran: number; lost: number; atWork: number; wasRetried?: boolean };

const INTERRUPTION = 'The job was cancelled, ran out of time or crashed.';

const MINT = 'POST /app/installations/{installation_id}/access_tokens';
const SIGNING = new RegExp(`${STAGING_REF}|/git/commits`);
const OF_APP = new RegExp(`${SIGNING.source}|/installation|refs/heads/`);

const CONFIGS = {
  plain: {},
  split: {},
  triage: { gate: GATE, stages: { triage: { agent: 'triage' } } },
  app: { pull_request: { sign: true } },
  candidates: { stages: { implement: { agent: ['implement', 'rival'] }, review: { agent: ['review', 'second'] } } },
};
const SWEPT: Record<Variant, (crash: Crash) => boolean> = {
  plain: () => true,
  split: () => true,
  // The first run's other writes are those of any pipeline, or come again in the second.
  triage: ({ run, write, what }) => run === 'answer' || write === 0 || what.endsWith('/comments'),
  app: ({ what }) => OF_APP.test(what),
  candidates: ({ run, what }) => run === 'approve' && what.startsWith('push'),
};

const TRIAGE_AGENT = `if grep -q 'With 3' .pipeline/task.md
then ${writing(TEST_FILE, REPRODUCTION)}; ${say('It adds.\n\nLABELS: bug\nTRIAGE: BUG')}
else ${say('With which number?\n\nTRIAGE: NEEDS_INFO')}
fi`;

export function titleOf({ run, write, what, moment, victim }: Crash): string {
  return `the ${victim} dies ${moment} write ${write} of "${run}" (${what})`;
}

function nameOf({ kind, route, updates }: Call): string {
  return updates
    ? `push ${updates.map(({ ref }) => ref).join(' ')}`
    : (route?.replace('/repos/{owner}/{repo}', '') ?? kind);
}

/** The four crashes at each write among an undisturbed run's calls. */
export function crashesAt(run: string, calls: readonly Call[]): Crash[] {
  const crashes: Crash[] = [];
  for (const [write, call] of calls.filter(({ write }) => write).entries())
    for (const moment of ['before', 'after'] as const)
      for (const victim of ['process', 'runner'] as const)
        crashes.push({ run, write, what: nameOf(call), moment, victim });
  return crashes;
}

/** All that a person sees, less ids and times, and less the notice that a job was cut short. */
function endOf(world: World) {
  const { github, issue, pull } = world;
  const { status, lease, inbox, outbox, history, commands, retry_count } = world.state();
  const headings = (thread: number): string[] =>
    world
      .said(thread)
      .filter((body) => !body.includes(INTERRUPTION))
      .map((body) => body.replace(/^<!--.*?-->\s*/s, '').replace(/\n.*|pipe_\w+/gs, ''))
      .sort();
  const threads = pull ? [issue, pull] : [issue];
  const shown = {
    state: { status, lease, inbox, outbox, retry_count, commands: commands.map(({ name }) => name) },
    history: history.map(({ step, verdict }) => [step, verdict].join(' ').trim()),
    labels: threads.map((thread) => github.labels(thread).sort()),
    comments: threads.map(headings),
    pulls: github.pulls().map(({ head, draft, state }) => ({ head, draft, state })),
    // A crash may cost the result on the base that later pipelines would have reused.
    refs: Object.keys(github.git.refs()).filter((ref) => ref !== 'refs/baton/bases'),
  };
  if (!pull) return shown;
  return {
    ...shown,
    reviews: github.reviews(pull).map(({ body }) => body.match(/^VERDICT: \w+/gm)?.at(-1)),
    commits: github.git.log(`main..${world.branch}`).map(({ sha, subject }) => ({
      subject,
      isSigned: isSigned(github.model, sha),
      statuses: github.statuses(sha).map(({ context, state }) => `${context} ${state}`),
    })),
    greeting: github.git.readFile(world.branch, 'greeting.txt'),
  };
}

async function copyOf(world: World, options: Setup['run']): Promise<World> {
  return new World(await world.github.copy(), world.issue, options);
}

function recordedRuns(world: World): number {
  return world.github.git.resolve(world.ref) ? world.state().history.length : 0;
}

/** Calls `observe` just before the kill. Returns a function that lets later writes through. */
export function killAt(world: World, crash: Crash, action: RunningAction, observe?: () => void): () => void {
  return world.github.intercept({
    [crash.moment]: (call: Call) => {
      if (call !== world.github.calls.filter(({ write }) => write)[crash.write]) return undefined;
      observe?.();
      if (crash.victim === 'runner') void action.die();
      else action.kill('SIGKILL');
      // Git outlives the process, and would send the push again if the connection were merely cut.
      return { status: 503 };
    },
  });
}

function checkPostStep(world: World, crash: Crash, killed: ActionResult): void {
  if (!killed.post) return;
  ok(killed.post.exitCode === 0, `The post step failed:\n${killed.log}`);
  ok(!world.github.git.resolve(world.ref) || !world.state().lease, 'The post step kept the lease.');
  // Nobody can revoke a token that never arrived.
  const unknown = Number(crash.what === MINT && crash.moment === 'after');
  ok(liveTokens(world.github.model).length === unknown, 'The post step left a token of the App alive.');
}

async function crashAndRerun(world: World, crash: Crash): Promise<Toll> {
  const event = RUNS[crash.run](world);
  const known = recordedRuns(world);
  let atWork = 0;
  const action = world.launch(event);
  const stop = killAt(world, crash, action, () => {
    const lease = world.github.git.resolve(world.ref) ? world.state().lease : null;
    const members = lease?.members.some(({ task }) => task !== lease.task) ? lease.members.length : 0;
    // The member whose outcome this push carries is still listed before it.
    atWork = members ? members - Number(crash.moment === 'before') : 0;
  });
  const killed = await action.done;
  stop();
  ok(killed.signal === 'SIGKILL', `The run ended before that write:\n${killed.log}`);
  checkPostStep(world, crash, killed);
  const lost = agentRuns(killed).length - (recordedRuns(world) - known);
  const rerun = await world.deliver(event, { runId: killed.runId, attempt: 2 });
  ok(rerun.exitCode === 0, `The re-run failed:\n${rerun.log}`);
  return { ran: agentRuns(killed, rerun).length, lost, atWork };
}

/** As "Re-run failed jobs" does it. An outcome outlives every runner as an artifact, so none may be lost. */
async function crashAndRerunJob(world: World, crash: Crash): Promise<Toll> {
  let wasKilled = false;
  const action = world.launch(RUNS[crash.run](world), {
    beforeRerun(killed) {
      wasKilled = true;
      checkPostStep(world, crash, killed);
    },
  });
  const stop = killAt(world, crash, action);
  const result = await action.done;
  stop();
  ok(wasKilled, `The run ended before that write:\n${result.log}`);
  // Only the re-run of a job that a person's command began lifts the stop that its post step made.
  const wasRetried = crash.victim === 'process' && Boolean(world.state().stop);
  const last = wasRetried ? await world.comment('/retry') : result;
  ok(last.exitCode === 0, `The re-run failed:\n${last.log}`);
  return { ran: agentRuns(result, ...(wasRetried ? [last] : [])).length, lost: 0, atWork: 0, wasRetried };
}

/** Runs the pipeline once undisturbed, to learn its writes and to keep a copy of GitHub from before each run. */
export async function prepareSweep(variant: Variant = 'plain'): Promise<Sweep> {
  const isApp = variant === 'app';
  const isTriage = variant === 'triage';
  const runs = isTriage ? (['triage', 'answer'] as const) : (['start', 'approve'] as const);
  const options = { inputs: {}, layout: variant === 'split' ? 'split' : 'one-job' } as const;
  await using first = await startWorld({
    run: options,
    ...(isTriage && { files: FILES, issue: { ...REPORT, by: 'stranger' } }),
    agents: {
      triage: TRIAGE_AGENT,
      review: variant === 'plain' ? byRetry(REJECT, APPROVE) : APPROVE,
      rival: `${GREET}; touch more.txt`,
      second: APPROVE,
    },
    // The gate on the base outlasts the spec, which adds the write that saves the spec meanwhile.
    config: { gate: '[ -d docs ] || sleep 3; sh check.sh', ...CONFIGS[variant] },
  });
  if (isApp) Object.assign(options.inputs, installApp(first.github.model));
  if (isTriage) {
    first.github.commit('main', { 'double.js': BROKEN });
    createLabel(first.github.model, 'bug');
  }
  const points = new Map<RunName, { before: World; agents: number }>();
  const crashes: Crash[] = [];
  await using copies = new AsyncDisposableStack();
  let world = first;
  for (const run of runs) {
    const before = await copyOf(world, options);
    // A copy has another address, which changes the links in the pull request and so adds a write.
    world = copies.use(await copyOf(before, options));
    const earlier = world.github.calls.length;
    const result = await world.deliver(RUNS[run](world));
    ok(result.exitCode === 0, result.log);
    points.set(run, { before, agents: agentRuns(result).length });
    crashes.push(...crashesAt(run, world.github.calls.slice(earlier)));
  }
  const end = endOf(world);
  const recover = variant === 'split' ? crashAndRerunJob : crashAndRerun;

  async function survive(crash: Crash): Promise<number> {
    const point = points.get(crash.run);
    ok(point);
    await using copy = await copyOf(point.before, options);
    const { ran, lost, atWork, wasRetried } = await recover(copy, crash);
    // Only a runner that dies with an outcome in hand may cost that one agent's run.
    const fatal = copy.github.calls.filter(({ write }) => write)[crash.write];
    const mayLose =
      crash.victim === 'runner' && ((crash.moment === 'before' && fatal?.kind === 'push') || SIGNING.test(crash.what));
    ok(lost <= Number(mayLose) + atWork, `The work of ${lost} agents was lost.`);
    ok(ran === point.agents + lost, `${ran} agents ran, and not ${point.agents + lost}.`);
    if (crash.run === runs[0]) await copy.deliver(RUNS[runs[1]](copy));
    const commands = end.state.commands.toSpliced(crash.run === runs[0] ? 1 : 2, 0, ...(wasRetried ? ['retry'] : []));
    deepStrictEqual(endOf(copy), { ...end, state: { ...end.state, commands } });
    ok(copy.said().filter((body) => body.includes(INTERRUPTION)).length <= 1, 'The interruption is told twice.');
    return lost;
  }

  return {
    crashes: crashes.filter(SWEPT[variant]),
    end,
    survive,
    async [Symbol.asyncDispose]() {
      for (const { before } of points.values()) await before[Symbol.asyncDispose]();
    },
  };
}
