import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { apiCalls } from '../../test/support/footprint.ts';
import { startGitHub, type WebhookEvent } from '../../test/support/github/index.ts';
import { byStage, type Model, startModel } from '../../test/support/model/index.ts';
import { FIRST_TIME, SLUGIFY_ISSUE, SLUGIFY_PROJECT } from '../../test/support/slugify.ts';
import { vendorInputs } from '../../test/support/vendors.ts';
import { CONFIG_PATH, World } from '../../test/support/world.ts';
import { bareScript } from './bare.ts';
import { duration, median, type Row, race, ratioRow } from './measure.ts';
import { realisticProject } from './project.ts';
import { CAST, fillNpmCache, openRunner, type Scenario } from './scenario.ts';

const DELAY_MS = 50;

interface Measured {
  /** Without the check of the hunks, which the bare script has nothing to match. */
  ms: number;
  hunksMs: number;
  calls: number;
}

async function labelToVerdict(model: Model, { files, isCold, delayMs }: Scenario): Promise<Measured> {
  const stages = Object.fromEntries(Object.entries(CAST).map(([stage, agent]) => [stage, { agent }]));
  const github = await startGitHub({ files: { ...files, [CONFIG_PATH]: stringify({ stages }) } });
  let lastReply = 0;
  github.intercept({
    before: () => (delayMs > 0 ? sleep(delayMs, undefined) : undefined),
    after: () => {
      lastReply = performance.now();
    },
  });
  const inputs = vendorInputs(model, ['anthropic', 'openai']);
  await using world = new World(github, github.openIssue(SLUGIFY_ISSUE).number, { inputs });
  await using restored = isCold ? null : await fillNpmCache(files);
  let [ms, hunksMs] = [0, 0];
  /** Nobody waits for what a job does after its last request to GitHub, which is to delete its files. */
  async function job(event: WebhookEvent, outcome: string): Promise<void> {
    await using runner = await openRunner(isCold);
    const started = performance.now();
    const { outputs, log } = await world.deliver(event, { env: { ...runner.env, ...restored?.env } });
    assert.equal(outputs.outcome, outcome, log);
    ms += lastReply - started;
    hunksMs += 1000 * Number(/Checked the hunks in ([\d.]+) s/.exec(log)?.[1] ?? 0);
  }
  await job(github.label(world.issue, 'pipeline:start'), 'awaiting-approval');
  await job(github.comment(world.issue, '/approve-spec'), 'done');
  assert.match(github.reviews(world.pull)[0]?.body ?? '', /fail without the change/);
  assert.ok(hunksMs > 0, 'The log does not say how long the check of the hunks took.');
  return { ms: ms - hunksMs, hunksMs, calls: apiCalls(github) };
}

/** A bare script has no MCP server, so its reviewer answers in text. */
const BARE = { ...FIRST_TIME, review: [[{ read: '.pipeline/changes.diff' }, { text: 'VERDICT: APPROVE' }]] };

/** Gives `run` a new scripted model, and checks that it played the whole script. */
async function withModel<T>(run: (model: Model) => Promise<T>, script = FIRST_TIME): Promise<T> {
  await using model = await startModel(byStage(script));
  const result = await run(model);
  assert.deepEqual(
    model.runs.map(({ stage, results }) => [stage, results.length + 1]),
    Object.entries(script).map(([stage, [turns]]) => [stage, turns?.length]),
  );
  return result;
}

async function realistic(runner: 'warm' | 'cold', rounds: number): Promise<Row[]> {
  const scenario = { files: await realisticProject(), isCold: runner === 'cold', delayMs: DELAY_MS };
  const hunks: number[] = [];
  const contenders = {
    // It goes first, so that on a warm runner it has installed the CLIs.
    bare: () => withModel((model) => bareScript(model, scenario), BARE),
    async baton() {
      const { ms, hunksMs } = await withModel((model) => labelToVerdict(model, scenario));
      hunks.push(hunksMs);
      return ms;
    },
  };
  const { baton, bare } = await race({ warmUps: 0, rounds }, contenders);
  return [
    ratioRow(`Label to verdict: realistic project, ${runner} runner`, baton, 'a bare script', bare),
    { measure: 'The check of the hunks, on top of that', baton: duration(median(hunks)) },
  ];
}

export function warm(): Promise<Row[]> {
  return realistic('warm', 2);
}

export function cold(): Promise<Row[]> {
  return realistic('cold', 1);
}

export async function calls(): Promise<Row[]> {
  const scenario = { files: SLUGIFY_PROJECT, isCold: false, delayMs: 0 };
  const measured = await withModel((model) => labelToVerdict(model, scenario));
  return [{ measure: 'GitHub API calls from label to verdict', baton: String(measured.calls) }];
}
