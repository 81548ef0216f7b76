// What one task knows of the gate on its base: from its own pipeline, from an earlier one, or from a run of its own.
import type { BaseChecks } from '../ci/base.ts';
import type { CiPlan } from '../ci/plan.ts';
import { gateOfCi } from '../config/schema.ts';
import { failedCommands } from '../formats/gate.ts';
import type { GateResult } from '../formats/results.ts';
import type { Outcome, Task } from '../machine/task.ts';
import type { CommandTests } from '../runners/runner.ts';
import { leadsToGate, needsBase } from '../stages/base.ts';
import { STAGES } from '../stages/registry.ts';
import {
  type BaseContext,
  type BaseGateRun,
  baseContentsOf,
  reportBase,
  startBaseGate,
  whyUnusable,
} from './base-gate.ts';
import { baseKey } from './base-key.ts';
import { type BaseTrial, tryBase } from './ci-base.ts';
import type { EarlierRun } from './earlier-run.ts';
import { Gate, type GateCommand } from './gate.ts';
import { BaseResults } from './proof/base-results.ts';
import { followChecks, namesTests, rootOf } from './proof/checks.ts';
import { keyOf } from './proof/compare.ts';
import { SharedBases } from './shared-base.ts';
import type { WorkspaceFactory } from './workspace-factory.ts';

const TOO_MANY = "The results of the base's tests are too many to store, so each round runs those tests again.";

/** The members of a group start at the same time. The first does the work, and the others wait for it. */
class GroupWork<T> {
  readonly #running = new WeakMap<WorkspaceFactory, Promise<T>>();

  async run(workspaces: WorkspaceFactory, work: () => Promise<T>): Promise<{ value: T; isFirst: boolean }> {
    const begun = this.#running.get(workspaces);
    const running = begun ?? work().finally(() => this.#running.delete(workspaces));
    this.#running.set(workspaces, running);
    return { value: await running, isFirst: !begun };
  }
}

const trials = new GroupWork<BaseTrial>();
const lookups = new GroupWork<EarlierRun | null>();
const starts = new GroupWork<BaseGateRun>();
const earlyTests = new GroupWork<CommandTests[]>();
/** The runs in which an agent or changed code may have reached the services. */
const usedServices = new WeakSet<WorkspaceFactory>();

/** Whether this is the pipeline's first paid step, before which the gate is tried on the base. */
function isFirstPaid(task: Task): boolean {
  const { agent, attempt, retry_count, commit, base } = task;
  return leadsToGate(task) && agent !== null && !attempt && retry_count === 0 && commit === base;
}

export class Base implements AsyncDisposable {
  readonly results: BaseResults;
  /** Which of CI's checks count. Null if the gate does not come from CI, or if the task can do without it. */
  checks: BaseChecks | null = null;
  /** The configured or detected gate that runs on the base beside the agent. */
  running: BaseGateRun | null = null;
  readonly #context: BaseContext;
  readonly #outcome: Outcome;
  readonly #key: string;
  readonly #shared: SharedBases;

  private constructor(context: BaseContext, outcome: Outcome, key: string) {
    const { task } = context;
    this.#key = key;
    this.#context = context;
    this.#outcome = outcome;
    this.#shared = new SharedBases(context);
    this.results = new BaseResults(`${task.merge ?? task.base} ${key}`, task.base_tests);
  }

  /** Returns when an agent may start. Throws if `setup` fails on the base, or a tool is missing. */
  static async open(context: BaseContext, outcome: Outcome): Promise<Base> {
    const { workspaces, task } = context;
    const base = new Base(context, outcome, await baseKey(workspaces, task.rules_commit));
    const plan = gateOfCi(task.config);
    base.results.isLate = usedServices.has(workspaces);
    await (plan ? base.#tryCi(plan) : base.#startGate());
    if (task.config.sandbox.ports.length > 0) await base.#handOverServices();
    return base;
  }

  /** Services keep their data, so the base's tests end before an agent or the change can reach them. */
  async #handOverServices(): Promise<void> {
    const { workspaces, task } = this.#context;
    this.results.add((await this.running?.ended)?.tests ?? []);
    if (!this.results.isLate && needsBase(task) && !task.skips_base_tests)
      this.results.add((await earlyTests.run(workspaces, () => this.#runUnknownTests())).value);
    usedServices.add(workspaces);
    this.results.isLate = true;
  }

  /** Only a test's failure can be excused, so other commands, which may work only once on a service, are left alone. */
  async #runUnknownTests(): Promise<CommandTests[]> {
    const { workspaces, signal } = this.#context;
    const { repo, config } = workspaces.settings;
    const [gate, contents] = [new Gate(workspaces, this.checks), await baseContentsOf(this.#context)];
    const unknown = gate.commands([]).filter((command) => this.results.of([command]).length === 0);
    const root = await rootOf(repo, contents.tree);
    const checks = await followChecks(unknown, { base: root, change: root }, new Set());
    const tests = checks.filter((check) => config.reports.length > 0 || namesTests(check));
    if (tests.length === 0) return [];
    const run = await gate.runOnly(contents, tests, signal);
    reportBase(this.#context, run.result);
    return run.tests;
  }

  get passes(): boolean | null {
    return this.checks?.passed ?? this.#context.task.base_passes ?? this.results.whole?.result.passed ?? null;
  }

  async #tryCi(plan: CiPlan): Promise<void> {
    const { task } = this.#context;
    const known = task.base_checks;
    if (known?.commit === (task.merge ?? task.base) && known.key === this.#key) this.checks = known;
    if (this.checks || !(needsBase(task) || isFirstPaid(task))) return;
    const checks = await this.#runCi(plan, () => this.#shared.find());
    if (checks) this.#outcome.shared_base = await this.#shared.offer(this.results, checks);
  }

  /** Returns the checks if this task should share them. */
  async #runCi(plan: CiPlan, findEarlier?: () => Promise<EarlierRun | null>): Promise<BaseChecks | null> {
    const { workspaces, task, env, signal } = this.#context;
    const skipsTests = task.skips_base_tests ?? false;
    const { value: trial, isFirst } = await trials.run(workspaces, async () => {
      const [earlier, contents] = [(await findEarlier?.()) ?? null, await baseContentsOf(this.#context)];
      if (!earlier)
        workspaces.settings.log.info("Running the project's CI on the base, to see which of its checks count.");
      return tryBase({ workspaces, plan, contents, key: this.#key, env, signal, earlier, skipsTests });
    });
    const unusable = whyUnusable(trial, task.config, env);
    // With no agent to pay, the gate still runs, so that a person's commit gets its result and its review.
    if (unusable && task.agent) throw unusable;
    this.checks = trial.checks;
    if (skipsTests) return null;
    reportBase(this.#context, trial.result);
    this.results.add(trial.tests);
    this.#outcome.base_gate = trial.result;
    if (unusable) return null;
    this.#outcome.base_checks = trial.checks;
    return isFirst && trial.isWorthSharing ? trial.checks : null;
  }

  async #startGate(): Promise<void> {
    const { workspaces, task } = this.#context;
    const { value: earlier } = await lookups.run(workspaces, () => this.#shared.find());
    if (earlier) this.results.add(earlier.tests, earlier.whole);
    const isShown = STAGES[task.step.stage].checks.includes('base-gate');
    if (this.passes !== null || task.skips_base_tests || !(isShown || isFirstPaid(task))) return;
    const { value, isFirst } = await starts.run(workspaces, () => startBaseGate(this.#context, isShown));
    if (isFirst) this.running = value;
  }

  /** Waits for the gate, and reports it. Call it once the agent has succeeded, since a failed try does not show it. */
  async finishGate(): Promise<void> {
    const [outcome, run] = [this.#outcome, await this.running?.ended];
    if (run) {
      this.results.addWhole(run);
      outcome.shared_base = await this.#shared.offer(this.results);
    }
    if (this.#context.task.base_passes === null) outcome.base_gate ??= this.results.whole?.result ?? null;
    outcome.blocked_hosts.push(...(outcome.base_gate?.blocked_hosts ?? []));
  }

  /**
   * Runs on the base the commands that failed on a change, if only another pipeline has seen them pass there. An audit
   * or an unpinned tool may have begun to fail since. Returns true if it has then found anew which of CI's checks count.
   */
  async recheck(gate: Gate, failures: readonly GateResult[]): Promise<boolean> {
    const failed = failures.flatMap(failedCommands);
    const isSuspect = (command: GateCommand): boolean =>
      failed.some((each) => each.phase === 'setup' || keyOf(each) === keyOf(command)) &&
      this.results.of([command]).some(({ isBorrowed, exitCode }) => isBorrowed && exitCode === 0);
    const suspects = gate.commands([]).filter(isSuspect);
    if (suspects.length === 0) return false;
    const { result, tests } = await gate.runOnly(await baseContentsOf(this.#context), suspects, this.#context.signal);
    this.results.add(tests);
    if (this.results.of(suspects).every(({ isBorrowed, exitCode }) => !isBorrowed && exitCode === 0)) return false;
    const plan = gateOfCi(this.#context.task.config);
    if (plan) await this.#runCi(plan);
    else this.#outcome.base_gate = result;
    return plan !== null;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.running?.stop();
    const run = await this.running?.ended;
    // The step has failed. Its next try need not repeat a pass.
    if (run?.result.passed && !this.results.whole) this.results.addWhole(run);
    const { update } = this.results;
    if (update === null) this.#context.workspaces.warn(TOO_MANY);
    this.#outcome.base_tests = update ?? undefined;
  }
}
