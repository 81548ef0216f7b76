import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { inShell } from '../../agents/command.ts';
import type { Config } from '../../config/schema.ts';
import { GateResult } from '../../formats/results.ts';
import { applyChanges, changesBetween, treeOf } from '../../git/objects.ts';
import { PAST_BRANCH, type PastCommit } from '../../git/past.ts';
import { removeDirectory } from '../../host/directories.ts';
import { BaseTests } from '../../machine/bases.ts';
import { isTestFile } from '../../util/paths.ts';
import { redact } from '../../util/redact.ts';
import { Gate } from '../../worker/gate.ts';
import { BaseResults } from '../../worker/proof/base-results.ts';
import { prove } from '../../worker/proof/prove.ts';
import { type Contents, WorkspaceFactory } from '../../worker/workspace-factory.ts';
import { openSandbox } from '../local/machine.ts';
import { LogFile } from '../terminal/terminal.ts';
import type { Session } from './session.ts';
import { cacheKey } from './store.ts';

/** The history depth of a workspace. With a number, it gets no tags of later commits for an agent's code to find. */
const HISTORY = 10_000;

export function failedInSetup({ passed, commands }: GateResult): boolean {
  return !passed && commands.at(-1)?.phase === 'setup';
}

/** Judges trees by the tests of one past commit, in the sandbox. */
export class HiddenTests implements AsyncDisposable {
  readonly #session: Session;
  readonly #commit: PastCommit;
  readonly #config: Config;
  /** The gate's results, by their file names in the store. */
  readonly #results = new Map<string, GateResult>();
  #workspaces: WorkspaceFactory | undefined;

  constructor(session: Session, commit: PastCommit, config: Config) {
    this.#session = session;
    this.#commit = commit;
    this.#config = { ...config, checkout: { ...config.checkout, history: config.checkout.history ?? HISTORY } };
  }

  async #openWorkspaces(): Promise<WorkspaceFactory> {
    const { source, machine, store } = this.#session;
    const [config, log] = [this.#config, new LogFile(join(store.directory, 'tests.log'))];
    const sandbox = await openSandbox({ ...machine, log }, config, true);
    const scratch = await mkdtemp(join(source.scratch, 'tests-'));
    return new WorkspaceFactory({ repo: source.repo, sandbox, config, scratch, log });
  }

  #contents(tree: string): Contents {
    const { parent } = this.#commit;
    return { commit: parent, base: parent, baseBranch: PAST_BRANCH, tree };
  }

  #fileOf(kind: string, tree: string): string {
    const { setup, gate, sandbox, network, checkout, limits, reports } = this.#config;
    // A result holds only for the shell and the options that it was made with.
    const commands = [setup, gate ?? []].map((list) => list.map((command) => inShell(command, { stopOnError: true })));
    const settings = [commands, sandbox, network, checkout, limits.gate_minutes, reports];
    return `${kind}/${cacheKey(this.#commit.id, tree, settings)}.json`;
  }

  async #cached(name: string, run: (gate: Gate) => Promise<GateResult>): Promise<GateResult> {
    const known = this.#results.get(name) ?? (await this.#session.store.read(name, GateResult));
    if (known) return known;
    this.#workspaces ??= await this.#openWorkspaces();
    const result = await run(new Gate(this.#workspaces, null));
    this.#results.set(name, result);
    return result;
  }

  /** Runs `setup` and the gate on the tree as it is. */
  gate(tree: string): Promise<GateResult> {
    const { signal, source, store } = this.#session;
    return this.#cached(this.#fileOf('gates', tree), async (gate) => {
      const { result, tests } = await gate.runOnly(this.#contents(tree), gate.commands([]), signal);
      if (result.passed && tree === (await treeOf(source.repo, this.#commit.id))) {
        const reference = new BaseResults(tree);
        reference.add(tests);
        await store.write(this.#fileOf('tests', tree), reference.update ?? null);
      }
      return result;
    });
  }

  /**
   * Caches the results for later commands. Do not call this if the machine or the network may have caused a failure.
   */
  async keep(): Promise<void> {
    const { store, terminal } = this.#session;
    for (const [name, result] of this.#results) {
      await store.write(name, { ...result, log: redact(result.log, terminal.secrets) });
    }
  }

  /** The tree with the past commit's test files, so that tests which it adds or weakens do not count. */
  async withTests(tree: string): Promise<string> {
    const { repo } = this.#session.source;
    const tests = (await changesBetween(repo, tree, this.#commit.id)).filter(({ path }) => isTestFile(path));
    return applyChanges(repo, tree, tests);
  }

  /** Judges a tree as a pipeline judges a change, with the past commit in the place of the base. */
  async judge(given: string): Promise<GateResult> {
    const { signal, source, store } = this.#session;
    const change = this.#contents(await this.withTests(given));
    const base = this.#contents(await treeOf(source.repo, this.#commit.id));
    return this.#cached(this.#fileOf('trials', change.tree), async (gate) => {
      const baseResults = new BaseResults(base.tree, await store.read(this.#fileOf('tests', base.tree), BaseTests));
      const run = await gate.runOnly(change, gate.commands([]), signal);
      const proving = { gate, base, change, baseResults, added: [], documents: [], measures: false, signal };
      const { result } = await prove(proving, run);
      return { ...result, passed: result.passed && !result.proof?.changed.length };
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (!this.#workspaces) return;
    await this.#workspaces[Symbol.asyncDispose]();
    await removeDirectory(this.#workspaces.settings.scratch);
  }
}
