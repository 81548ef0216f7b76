// Many runs of the action at once. Each race throws unless all of its work was done exactly once.
import { deepStrictEqual, ok } from 'node:assert';
import { pushes } from './footprint.ts';
import { agentRuns, ledgerOf } from './recovery.ts';
import type { ActionResult } from './runner.ts';
import { ISSUE } from './sample.ts';
import { startWorld, World } from './world.ts';

async function allSucceed(runs: Promise<ActionResult>[]): Promise<ActionResult[]> {
  const results = await Promise.all(runs);
  for (const { exitCode, log } of results) ok(exitCode === 0, log);
  return results;
}

/** Holds the first push of every run until all have got that far, so that they start from the same state. */
function startTogether({ github }: World, runs: number): void {
  const { promise, resolve } = Promise.withResolvers<undefined>();
  let waiting = 0;
  github.intercept({
    before({ kind, method }) {
      if (kind !== 'push' || method !== 'GET') return undefined;
      waiting += 1;
      if (waiting === runs) resolve(undefined);
      return promise;
    },
  });
}

/** Half of the runs are deliveries of one comment, and the others are comments of their own. */
export async function raceOnOneIssue(runs: number): Promise<void> {
  await using world = await startWorld();
  const { github, issue } = world;
  await world.label('pipeline:start');
  const shared = github.comment(issue, '/approve-spec');
  const events = Array.from({ length: runs }, (_, run) => (run % 2 ? github.comment(issue, '/approve-spec') : shared));
  startTogether(world, runs);
  const results = await allSucceed(events.map((event) => world.deliver(event)));

  deepStrictEqual(agentRuns(...results).sort(), ['implement', 'review']);
  const { status, lease, inbox, commands } = world.state();
  deepStrictEqual(
    [status, lease, inbox, commands.map(({ name }) => name)],
    ['COMPLETED', null, [], ['start', 'approve-spec']],
  );
  deepStrictEqual([github.labels(issue), github.labels(world.pull)], [['pipeline:done'], ['pipeline:done']]);
  deepStrictEqual([github.pulls().length, github.reviews(world.pull).length], [1, 1]);
  deepStrictEqual(
    github.statuses(world.branch).map(({ context }) => context),
    ['pipeline/gate', 'pipeline/review'],
  );
  // The status, the spec, and one refusal for each comment but the one that won.
  deepStrictEqual(world.said().length, 2 + new Set(events).size - 1);
  ok(world.said()[0]?.includes('Done'), world.said()[0]);
}

/** Starts a pipeline on each of a few issues. Resolves to the number of pushes that lost the race for the ledger. */
export async function raceOnManyIssues(issues: number): Promise<number> {
  await using first = await startWorld();
  const { github } = first;
  const others = Array.from({ length: issues - 1 }, () => new World(github, github.openIssue(ISSUE).number));
  const worlds = [first, ...others];
  startTogether(first, issues);
  const results = await allSucceed(worlds.map((world) => world.label('pipeline:start')));

  for (const [index, world] of worlds.entries()) {
    const { issue, branch, pull } = world;
    deepStrictEqual(agentRuns(...results.slice(index, index + 1)), ['spec']);
    deepStrictEqual(github.labels(issue), ['pipeline:awaiting-approval']);
    deepStrictEqual([branch, github.pull(pull).head], [`pipeline/issue-${issue}`, branch]);
    deepStrictEqual([github.git.log(`main..${branch}`).length, world.said().length], [1, 2]);
    deepStrictEqual([github.reviews(pull).length, github.statuses(branch).length], [0, 0]);
    deepStrictEqual([github.labels(pull), github.pull(pull).draft], [github.labels(issue), true]);
  }
  deepStrictEqual(github.pulls().length, issues);
  const charges = worlds
    .flatMap((world) => world.state().history)
    .map(({ task, cost_usd, seconds }) => [task, { usd: cost_usd, minutes: seconds / 60 }]);
  deepStrictEqual(ledgerOf(github).runs, Object.fromEntries(charges));
  // A push that lost the race for the ledger is made anew without another read of the issue.
  const reads = github.calls.filter(({ body }) => JSON.stringify(body ?? '').includes('reviewThreads'));
  deepStrictEqual(reads.length, issues);
  const tried = github.calls.filter(({ kind, method }) => kind === 'push' && method === 'GET').length;
  return tried - pushes(github);
}
