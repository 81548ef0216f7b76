// Runs the gate for a task: adds the config rules' commands, logs each run and reports its blocked hosts.
import { describeGate } from '../formats/gate.ts';
import type { GateResult } from '../formats/results.ts';
import { changesBetween, treeOf } from '../git/objects.ts';
import type { Outcome, Task } from '../machine/task.ts';
import { firedRules } from '../stages/evidence.ts';
import { stageOf } from '../stages/registry.ts';
import { protectedMatcher } from '../stages/start.ts';
import type { FileChange } from '../util/file-change.ts';
import type { WorkerHost } from './agent-request.ts';
import type { Gate, GateRun } from './gate.ts';
import { gateUntilStable } from './settle.ts';
import type { Contents } from './workspace-factory.ts';

interface Context {
  host: Pick<WorkerHost, 'log'>;
  gate: Gate;
  task: Task;
  signal: AbortSignal;
  outcome: Outcome;
}

export class GateRuns {
  readonly #context: Context;
  #onBase: Promise<GateRun> | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  #report(what: string, result: GateResult): GateResult {
    const { host, outcome } = this.#context;
    host.log.info(`The gate on ${what}: ${describeGate(result)} (${result.seconds.toFixed(1)} s).`);
    if (!result.passed) host.log.info(result.log);
    outcome.blocked_hosts = [...new Set([...outcome.blocked_hosts, ...result.blocked_hosts])].slice(0, 200);
    return result;
  }

  async #run(what: string, contents: Contents, signal: AbortSignal, mayFormat = false): Promise<GateRun> {
    const { gate, task, host } = this.#context;
    const rules = await firedRules(gate.workspaces.settings.repo, task, contents.tree);
    const added = [...new Set(rules.flatMap((rule) => rule.add_gate ?? []))];
    const run = await gate.run(contents, signal, { added, mayFormat });
    if (run.isComplete) this.#report(what, run.result);
    else host.log.info(`Formatted the files of ${what}, as the project's CI asks.`);
    return run;
  }

  async tests(what: string, contents: Contents, signal: AbortSignal): Promise<GateResult> {
    return this.#report(what, await this.#context.gate.runTests(contents, signal));
  }

  onBase(): Promise<GateRun> {
    const { gate, task, signal } = this.#context;
    const commit = task.merge ?? task.base;
    this.#onBase ??= treeOf(gate.workspaces.settings.repo, commit).then((tree) =>
      this.#run('the base', { commit, tree, base: commit, baseBranch: task.base_branch }, signal),
    );
    return this.#onBase;
  }

  async #blobOnBase(path: string): Promise<string | undefined> {
    const { base } = this.#context.gate;
    if (base) return base.rewrites[path];
    return (await this.onBase()).edits.find((edit) => edit.path === path)?.after?.blob;
  }

  /** Runs the gate, and returns its result with the tree that it ran on, which includes the checks' own edits. */
  settle(what: string, contents: Contents, signal: AbortSignal): Promise<{ tree: string; result: GateResult }> {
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
