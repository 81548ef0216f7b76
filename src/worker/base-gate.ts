// Runs a configured or detected gate on the base, and says what a run there means for the pipeline.
import type { Config } from '../config/schema.ts';
import { describeGate } from '../formats/gate.ts';
import type { GateResult } from '../formats/results.ts';
import { treeOf } from '../git/objects.ts';
import type { Task } from '../machine/task.ts';
import type { SandboxSession } from '../sandbox/sandbox.ts';
import { BatonError, failureOf } from '../util/failure.ts';
import { codeSpan } from '../util/text.ts';
import type { BaseTrial } from './ci-base.ts';
import type { GateRun } from './gate.ts';
import { causesOf, earlyResult, refuseBrokenBase, requirePrograms } from './readiness.ts';
import type { Contents, WorkspaceFactory } from './workspace-factory.ts';

export interface BaseContext {
  workspaces: WorkspaceFactory;
  task: Task;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
}

export interface BaseGateRun {
  /** Resolves to null if the gate could not run or was stopped. */
  ended: Promise<Omit<GateRun, 'isComplete'> | null>;
  isRunning(): boolean;
  stop(): void;
}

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

export function whyUnusable(trial: BaseTrial, config: Config, env: NodeJS.ProcessEnv): BatonError | null {
  try {
    refuseUnusable(trial, config, env);
    return null;
  } catch (error) {
    if (error instanceof BatonError) return error;
    throw error;
  }
}

export async function baseContentsOf({
  workspaces,
  task,
}: Pick<BaseContext, 'workspaces' | 'task'>): Promise<Contents> {
  const commit = task.merge ?? task.base;
  return { commit, base: commit, baseBranch: task.base_branch, tree: await treeOf(workspaces.settings.repo, commit) };
}

/**
 * Starts the gate on the base, and returns when an agent may start. Throws if `setup` fails or a tool is missing. Failing
 * tests on the base, and other errors, do not fail the step. `isShown` says whether people will see the result.
 */
export async function startBaseGate(context: BaseContext, isShown: boolean): Promise<BaseGateRun> {
  const { workspaces, env } = context;
  const { config } = workspaces.settings;
  const needless = new AbortController();
  const signal = AbortSignal.any([context.signal, needless.signal]);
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
  let isRunning = true;
  const found: Pick<GateRun, 'tests' | 'edits'> = { tests: [], edits: [] };
  const gate = workspaces
    .gate(await baseContentsOf(context), signal, afterSetup, { ...found, keepGoing: true })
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
  const ended = gate.then((result) => {
    if (result) reportBase(context, result);
    return result && { ...found, result };
  });
  return { ended, isRunning: () => isRunning, stop: () => needless.abort() };
}

export function reportBase({ workspaces, env }: BaseContext, result: GateResult): void {
  const { config, log } = workspaces.settings;
  log.info(`The gate on the base: ${describeGate(result)} (${result.seconds.toFixed(1)} s).`);
  if (!result.passed) log.info(result.log);
  // Blocked hosts are shown with the result already.
  for (const { reason, remedy } of causesOf({ ...result, blocked_hosts: [] }, config, env)) {
    workspaces.warn(`The gate fails on the base. ${reason}${typeof remedy === 'string' ? ` ${remedy}` : ''}`);
  }
}
