// Runs the gate for a task: adds the config rules' commands, proves the result, logs it and reports its blocked hosts.
import { describeGate } from '../formats/gate.ts';
import type { GateResult } from '../formats/results.ts';
import { changesBetween } from '../git/objects.ts';
import type { Outcome, Task } from '../machine/task.ts';
import { firedRules } from '../stages/evidence.ts';
import { stageOf } from '../stages/registry.ts';
import { protectedMatcher } from '../stages/start.ts';
import type { FileChange } from '../util/file-change.ts';
import type { WorkerHost } from './agent-request.ts';
import { baseContentsOf } from './base-gate.ts';
import type { Gate, GateRun } from './gate.ts';
import type { BaseResults } from './proof/base-results.ts';
import { type Proven, prove } from './proof/prove.ts';
import { gateUntilStable } from './settle.ts';
import type { Contents } from './workspace-factory.ts';

interface Context {
  host: Pick<WorkerHost, 'log'>;
  gate: Gate;
  baseResults: BaseResults;
  task: Task;
  signal: AbortSignal;
  outcome: Outcome;
}

export class GateRuns {
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  #report(what: string, result: GateResult): void {
    const { host, outcome } = this.#context;
    host.log.info(`The gate on ${what}: ${describeGate(result)} (${result.seconds.toFixed(1)} s).`);
    if (!result.passed) host.log.info(result.log);
    outcome.blocked_hosts = [...new Set([...outcome.blocked_hosts, ...result.blocked_hosts])].slice(0, 200);
  }

  async #addedFor(tree: string): Promise<string[]> {
    const { gate, task } = this.#context;
    const rules = await firedRules(gate.workspaces.settings.repo, task, tree);
    return [...new Set(rules.flatMap((rule) => rule.add_gate ?? []))];
  }

  async #run(what: string, contents: Contents, signal: AbortSignal, mayFormat = false): Promise<GateRun> {
    const { gate, host } = this.#context;
    const run = await gate.run(contents, signal, { added: await this.#addedFor(contents.tree), mayFormat });
    if (!run.isComplete) host.log.info(`Formatted the files of ${what}, as the project's CI asks.`);
    return run;
  }

  #base(): Promise<Contents> {
    const { gate, task } = this.#context;
    return baseContentsOf({ workspaces: gate.workspaces, task });
  }

  /** What a configured or detected gate does on the base. It runs there only if that is not known yet. */
  async onBase(): Promise<BaseResults['whole']> {
    const { baseResults, signal } = this.#context;
    if (!baseResults.whole) {
      const run = await this.#run('the base', await this.#base(), signal);
      baseResults.addWhole(run);
      this.#report('the base', run.result);
    }
    return baseResults.whole;
  }

  async #blobOnBase(path: string): Promise<string | undefined> {
    return (this.#context.gate.base ?? (await this.onBase()))?.rewrites[path];
  }

  /**
   * Runs the gate and compares its tests with the base's. `tree` is the one that it ran on, which includes the checks'
   * own edits. `measures` adds the parts of the proof that block nothing.
   */
  async judge(
    what: string,
    contents: Contents,
    signal: AbortSignal,
    measures: boolean,
  ): Promise<Proven & { tree: string }> {
    const { gate, task, baseResults } = this.#context;
    const { tree, ...run } = await this.#settle(what, contents, signal);
    const sides = { base: await this.#base(), change: { ...contents, tree } };
    const [added, documents] = [await this.#addedFor(tree), Object.values(task.documents)];
    const proven = await prove({ gate, ...sides, baseResults, added, documents, measures, signal }, run);
    this.#report(what, proven.result);
    return { ...proven, tree };
  }

  #settle(what: string, contents: Contents, signal: AbortSignal): Promise<GateRun & { tree: string }> {
    const { gate, task } = this.#context;
    const { repo } = gate.workspaces.settings;
    // The stage that judges a person's commit makes no commit of its own.
    const mayEdit = stageOf(task).from !== 'head';
    const isProtected = protectedMatcher(task);
    const isOnBase = async ({ path, after }: FileChange): Promise<boolean> =>
      (await this.#blobOnBase(path)) === after?.blob &&
      !(await changesBetween(repo, contents.base, contents.tree)).some((change) => change.path === path);
    return gateUntilStable(
      {
        repo,
        isOnBase,
        run: (tree, isFirst) => this.#run(what, { ...contents, tree }, signal, mayEdit && isFirst),
        mayTake: (path) => mayEdit && !isProtected(path),
        warn: (text) => gate.workspaces.warn(text),
      },
      contents.tree,
    );
  }
}
