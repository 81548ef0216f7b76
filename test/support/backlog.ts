// Many issues are labelled at once, and nobody comes back. The action runs in this process on a simulated clock, so its
// jobs overlap in simulated time while only one of them runs at any moment.
import { deepStrictEqual, ok } from 'node:assert';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { mock } from 'node:test';
import fc from 'fast-check';
import { SYSTEM_CLOCK } from '../../src/util/clock.ts';
import type { WebhookEvent } from './github/index.ts';
import { createsContent, rateLimits } from './github/rate-limits.ts';
import { startInProcess } from './in-process.ts';
import { ledgerOf } from './recovery.ts';
import { ISSUE, QUICK_APPROVAL } from './sample.ts';

const SECOND_MS = 1000;
const HOUR_MS = 3600 * SECOND_MS;
const RUNNER_START_MS = 10 * SECOND_MS;
/** As in docs/examples/schedule.yml. */
const SCHEDULE = { firstMs: 13 * 60 * SECOND_MS, everyMs: 4 * HOUR_MS };
const FRIDAY = Date.parse('2030-01-04T16:00:00Z');

const WORKFLOW_PATH = '.github/workflows/baton.yml';
export const SHIPPED_WORKFLOW = {
  [WORKFLOW_PATH]: readFileSync(join(import.meta.dirname, '../..', WORKFLOW_PATH), 'utf8'),
};

/** Runs jobs in turns. A job's turn lasts until it sleeps or ends. */
class Timeline implements Disposable {
  readonly #timers: { at: number; fire(): void }[] = [];
  readonly #own = { ...SYSTEM_CLOCK };
  #turn = Promise.withResolvers<void>();
  #leave = (): void => {};

  constructor(now: number) {
    mock.timers.enable({ apis: ['Date'], now });
    // The watch on a lease polls every few seconds, and nobody cancels anything here.
    SYSTEM_CLOCK.sleep = (ms, signal) =>
      signal && ms <= 3000 ? new Promise((_, reject) => signal.addEventListener('abort', reject)) : this.sleep(ms);
  }

  start(at: number, job: () => Promise<unknown>): void {
    this.#timers.push({
      at,
      fire: () =>
        void job().then(
          () => this.#turn.resolve(),
          (error) => this.#turn.reject(error),
        ),
    });
  }

  sleep(ms: number): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const enter = keepProcess();
    const fire = (): void => {
      enter();
      resolve();
    };
    this.#timers.push({ at: Date.now() + ms, fire });
    this.#leave();
    this.#turn.resolve();
    return promise;
  }

  async run(afterEachTurn: () => void): Promise<void> {
    this.#leave = keepProcess();
    while (this.#timers.length > 0) {
      const timer = this.#timers.sort((one, other) => one.at - other.at).shift();
      mock.timers.setTime(Math.max(Date.now(), Math.round(timer.at)));
      this.#turn = Promise.withResolvers();
      timer.fire();
      await this.#turn.promise;
      afterEachTurn();
    }
  }

  [Symbol.dispose](): void {
    mock.timers.reset();
    Object.assign(SYSTEM_CLOCK, this.#own);
  }
}

/** Returns a function that gives the process its present environment and output again. */
function keepProcess(): () => void {
  const { env, exitCode } = process;
  const { write } = process.stdout;
  return () => {
    Object.assign(process, { env, exitCode });
    process.stdout.write = write;
  };
}

function mostWithin(times: readonly number[], ms: number): number {
  return Math.max(...times.map((end) => times.filter((at) => at > end - ms && at <= end).length));
}

/**
 * Throws unless every issue gets to its verdict under the default limits, with each agent run once and on its whole
 * budget. The agents are cheap and take a minute or so, which is the hardest case for GitHub's rate limits.
 */
export async function workThroughBacklog(count: number, seed = 1) {
  using timeline = new Timeline(FRIDAY);
  const draws = fc.sample(fc.noBias(fc.record({ cents: fc.nat(160), seconds: fc.integer({ min: 20, max: 100 }) })), {
    seed,
    numRuns: 2 * count,
  });
  const spent = new Map<string, { usd: number; seconds: number }>();
  const days = new Map<string, { usd: number; runs: number }>();
  const seen = { atOnce: 0, working: 0, jobs: 0, finishedAt: 0 };
  const work = async ({ nonce, limits, step }) => {
    const { cents, seconds } = draws[spent.size] ?? { cents: 0, seconds: 1 };
    spent.set(nonce, { usd: cents / 100, seconds });
    const date = new Date().toISOString().slice(0, 10);
    const day = days.get(date) ?? { usd: 0, runs: 0 };
    days.set(date, { usd: day.usd + cents / 100, runs: day.runs + 1 });
    deepStrictEqual(limits.max_usd, step.stage === 'implement' ? 10 : 5);
    seen.atOnce = Math.max(seen.atOnce, ++seen.working);
    await timeline.sleep(seconds * SECOND_MS);
    seen.working -= 1;
    seen.finishedAt = Date.now();
    return step.stage === 'review' ? QUICK_APPROVAL : undefined;
  };
  await using world = await startInProcess({
    config: 'gate: sh check.sh',
    files: SHIPPED_WORKFLOW,
    answers: { implement: work, review: work },
    run: { inputs: { 'anthropic-api-key': 'a-dummy-key' } },
  });
  const { github } = world;
  world.spend = ({ nonce }) => spent.get(nonce);
  // A request that GitHub would refuse is only noted, because Octokit would wait in real time.
  const limiter = rateLimits(() => Date.now());
  const times = { rest: [], graphql: [], content: [], fetch: [], push: [] };
  github.intercept({
    before(call) {
      limiter.before(call);
      times[call.kind].push(Date.now());
      if (createsContent(call)) times.content.push(Date.now());
    },
  });

  async function deliver(event: WebhookEvent): Promise<void> {
    seen.jobs += 1;
    const { exitCode, log } = await world.deliver(event);
    ok(exitCode === 0 && !log.includes('::warning::'), log);
  }
  function schedule(at: number): void {
    timeline.start(at, async () => {
      if (ledgerOf(github).queue?.length === 0) return;
      ok(at < FRIDAY + 7 * 24 * HOUR_MS, `After a week, the queue still has ${JSON.stringify(ledgerOf(github).queue)}`);
      schedule(at + SCHEDULE.everyMs);
      await deliver(github.schedule());
    });
  }

  const issues = [world.issue, ...Array.from({ length: count - 1 }, () => github.openIssue(ISSUE).number)];
  for (const event of issues.map((issue) => github.label(issue, 'pipeline:quick')))
    timeline.start(FRIDAY + RUNNER_START_MS, () => deliver(event));
  schedule(FRIDAY + SCHEDULE.firstMs);
  await timeline.run(() => {
    for (const event of github.dispatches.splice(0)) timeline.start(Date.now() + RUNNER_START_MS, () => deliver(event));
  });

  for (const issue of issues) {
    const stages = world.tasks.filter(({ number }) => number === issue).map(({ step }) => step.stage);
    deepStrictEqual([issue, stages, github.labels(issue)], [issue, ['implement', 'review'], ['pipeline:done']]);
    deepStrictEqual(world.said(issue).length, 1);
  }
  deepStrictEqual([...new Set(world.tasks.map(({ number }) => number))], issues);
  deepStrictEqual(
    github.pulls().map(({ number }) => github.reviews(number).length),
    Array(count).fill(1),
  );
  ok(seen.atOnce <= 5 && [...days.values()].every(({ usd, runs }) => usd <= 50 && runs <= 60), 'A limit was passed.');
  const peaks = {
    restAnHour: mostWithin(times.rest, HOUR_MS),
    graphqlAnHour: mostWithin(times.graphql, HOUR_MS),
    contentAnHour: mostWithin(times.content, HOUR_MS),
    contentAMinute: mostWithin(times.content, 60 * SECOND_MS),
  };
  ok(
    limiter.refused.length === 0,
    `GitHub would have refused ${limiter.refused.length} requests: ${JSON.stringify(peaks)}`,
  );
  const hours = (seen.finishedAt - FRIDAY) / HOUR_MS;
  return {
    ...peaks,
    content: times.content.length,
    hours,
    days: Object.fromEntries(days),
    jobs: seen.jobs,
    atOnce: seen.atOnce,
  };
}
