import type { BaseChecks } from '../ci/base.ts';
import { type Config, gateOfCi } from '../config/schema.ts';
import { describeGate } from '../formats/gate.ts';
import type { GateResult } from '../formats/results.ts';
import { treeOf } from '../git/objects.ts';
import { nextStage, type Task } from '../machine/task.ts';
import type { CommandTests } from '../runners/runner.ts';
import type { SandboxSession } from '../sandbox/sandbox.ts';
import { STAGES, stageOf } from '../stages/registry.ts';
import { BatonError, failureOf } from '../util/failure.ts';
import { codeSpan } from '../util/text.ts';
import { type BaseTrial, baseKey, tryBase } from './ci-base.ts';
import { BaseResults } from './proof/base-results.ts';
import { withFailingTests } from './proof/report.ts';
import { causesOf, earlyResult, refuseBrokenBase, requirePrograms } from './readiness.ts';
import type { WorkspaceFactory } from './workspace-factory.ts';

export interface BaseGateRun {
  /** Resolves to the gate's result, or to null if the gate could not run or was stopped. */
  result: Promise<GateResult | null>;
  /** Each command's tests, once `result` has resolved. */
  tests: CommandTests[];
  isRunning(): boolean;
  stop(): void;
}

/** Which of CI's checks count on the base. `result` is the run that found this, or null if an earlier task did. */
export interface CiBase {
  checks: BaseChecks;
  result: GateResult | null;
  tests?: CommandTests[];
  /** Whether it is stored for later tasks. */
  isKept: boolean;
}

/** The members of a group start at the same time, and share one run. */
const runningTrials = new WeakMap<WorkspaceFactory, Promise<BaseTrial>>();

/** Throws if the tests cannot run on this machine, or nothing is left to check. */
export function refuseUnusable(
  { checks, result, brokenSetup }: BaseTrial,
  config: Config,
  env: NodeJS.ProcessEnv,
): void {
  refuseBrokenBase(result, config, env);
  if (brokenSetup) refuseBrokenBase(brokenSetup, config, env);
  if (checks.passed && !result.commands.some(({ phase }) => phase === 'gate')) {
    throw new BatonError(
      'bad_config',
      "No check of the project's CI can pass on the base commit in the sandbox, and Baton found no other way to test it.",
      `Run \`baton doctor\` to see why. You can also name a command in ${codeSpan(config.path)}, as in \`gate: make test\`, or write \`gate: []\` to go without.`,
    );
  }
}

function unusableBase(trial: BaseTrial, config: Config, env: NodeJS.ProcessEnv): BatonError | null {
  try {
    refuseUnusable(trial, config, env);
    return null;
  } catch (error) {
    if (error instanceof BatonError) return error;
    throw error;
  }
}

/**
 * Finds out which checks of CI count for the task, before any agent runs. Null if the gate does not come from CI, or if
 * the task can do without it.
 */
export async function ciBaseOf(
  workspaces: WorkspaceFactory,
  task: Task,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<CiBase | null> {
  const plan = gateOfCi(task.config);
  if (!plan) return null;
  const { repo, config, log } = workspaces.settings;
  const commit = task.merge ?? task.base;
  const key = await baseKey(workspaces, task.rules_commit);
  const isKnown = task.base_checks?.commit === commit && task.base_checks.key === key;
  const isNeeded = STAGES[task.step.stage].checks.some((check) =>
    ['gate', 'base-gate', 'compare', 'progress', 'reproduce'].includes(check),
  );
  if (isKnown || !(isNeeded || isFirstPaid(task)))
    return isKnown && task.base_checks ? { checks: task.base_checks, result: null, isKept: false } : null;
  const contents = { commit, base: commit, baseBranch: task.base_branch, tree: await treeOf(repo, commit) };
  let running = runningTrials.get(workspaces);
  if (!running) {
    log.info("Running the project's CI on the base, to see which of its checks count.");
    running = tryBase({ workspaces, plan, contents, key, env, signal }).finally(() => runningTrials.delete(workspaces));
    runningTrials.set(workspaces, running);
  }
  const trial = await running;
  const unusable = unusableBase(trial, config, env);
  // With no agent to pay, the gate still runs, so that a person's commit gets its result and its review.
  if (unusable && task.agent) throw unusable;
  report(workspaces, trial.result, env);
  return { ...trial, isKept: !unusable };
}

/** The results of the base's tests, as far as this task or an earlier one has them already. */
export async function baseResultsOf(
  workspaces: WorkspaceFactory,
  task: Task,
  ciBase: CiBase | null,
): Promise<BaseResults> {
  const key = `${task.merge ?? task.base} ${await baseKey(workspaces, task.rules_commit)}`;
  const results = new BaseResults(key, task.base_tests);
  results.add(ciBase?.tests ?? []);
  return results;
}

/** Whether this is the pipeline's first paid step, before which the gate is tried on the base. */
function isFirstPaid(task: Task): boolean {
  const { step, agent, attempt, retry_count, commit, base } = task;
  const next = nextStage(task);
  const leadsToGate = STAGES[step.stage].checks.includes('gate') || (next && STAGES[next].checks.includes('base-gate'));
  return Boolean(leadsToGate && agent) && !attempt && retry_count === 0 && commit === base;
}

/**
 * Starts the gate on the base if the task needs it, and returns when an agent may start. Throws if `setup` fails or a
 * tool is missing. Failing tests on the base, and other errors, do not fail the step.
 */
export async function startBaseGate(
  workspaces: WorkspaceFactory,
  task: Task,
  env: NodeJS.ProcessEnv,
  outer: AbortSignal,
): Promise<BaseGateRun | null> {
  const isShown = STAGES[task.step.stage].checks.includes('base-gate');
  if (gateOfCi(task.config) || task.base_passes !== null || !(isShown || isFirstPaid(task))) return null;
  const { repo, config } = workspaces.settings;
  const needless = new AbortController();
  const signal = AbortSignal.any([outer, needless.signal]);
  let markStarted = (): void => {};
  const started = new Promise<void>((resolve) => {
    markStarted = resolve;
  });
  const afterSetup = async (session: SandboxSession): Promise<void> => {
    await requirePrograms(session, config, signal);
    // The job's services keep their data, so a gate that only checks the set-up must not run tests against them.
    if (!isShown && config.sandbox.ports.length > 0) needless.abort();
    signal.throwIfAborted();
    markStarted();
  };
  const commit = task.merge ?? task.base;
  const contents = { commit, base: commit, baseBranch: task.base_branch, tree: await treeOf(repo, commit) };
  let isRunning = true;
  const tests: CommandTests[] = [];
  const gate = workspaces
    .gate(contents, signal, afterSetup, { tests, keepGoing: true })
    .catch((error: unknown) => {
      const { code, reason } = failureOf(error);
      if (code === 'setup_failed') throw error;
      if (!signal.aborted) workspaces.warn(`The gate could not run on the base. ${reason}`);
      return null;
    })
    .finally(() => {
      isRunning = false;
    });

  const early = await earlyResult(gate, started);
  if (early) refuseBrokenBase(early, config, env);
  // A stage with a gate needs the base's results to compare with.
  if (!isShown && !stageOf(task).checks.includes('gate')) {
    needless.abort();
    await gate;
  }
  const result = gate.then((ended) => {
    if (ended) report(workspaces, ended, env);
    return ended && withFailingTests(ended, tests);
  });
  return {
    result,
    tests,
    isRunning: () => isRunning,
    stop: () => needless.abort(),
  };
}

function report(workspaces: WorkspaceFactory, result: GateResult, env: NodeJS.ProcessEnv): void {
  const { config, log } = workspaces.settings;
  log.info(`The gate on the base: ${describeGate(result)} (${result.seconds.toFixed(1)} s).`);
  if (!result.passed) log.info(result.log);
  // Blocked hosts are shown with the result already.
  for (const { reason, remedy } of causesOf({ ...result, blocked_hosts: [] }, config, env)) {
    workspaces.warn(`The gate fails on the base. ${reason}${typeof remedy === 'string' ? ` ${remedy}` : ''}`);
  }
}
