import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { inShell } from '../../agents/command.ts';
import type { Config } from '../../config/schema.ts';
import { isManifest } from '../../ecosystems/manifests.ts';
import { isBuildConfig } from '../../formats/evidence.ts';
import { GateResult } from '../../formats/results.ts';
import { applyChanges, changesBetween, treeOf } from '../../git/objects.ts';
import { PAST_BRANCH, type PastCommit } from '../../git/past.ts';
import { removeDirectory } from '../../host/directories.ts';
import { isTestFile } from '../../util/paths.ts';
import { redact } from '../../util/redact.ts';
import { WorkspaceFactory } from '../../worker/workspace-factory.ts';
import { openSandbox } from '../local/machine.ts';
import { LogFile } from './log-file.ts';
import type { Session } from './session.ts';
import { cacheKey } from './store.ts';

/** The history depth of a workspace. With a number, it gets no tags of later commits for an agent's code to find. */
const HISTORY = 10_000;

export function failedInSetup({ passed, commands }: GateResult): boolean {
  return !passed && commands.at(-1)?.phase === 'setup';
}

/** Whether a file that is not a test decides how the tests are run. */
export function runsTests(path: string, gate: readonly string[]): boolean {
  const words = gate.flatMap((command) => command.split(/[\s;&|()'"]+/));
  return isManifest(path) || isBuildConfig(path) || words.some((word) => word.replace(/^\.\//, '') === path);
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

  /** Runs `setup` and the gate on the tree as it is. */
  async gate(tree: string): Promise<GateResult> {
    const { store, signal } = this.#session;
    const { setup, gate, sandbox, network, checkout, limits } = this.#config;
    const { parent } = this.#commit;
    // A result holds only for the shell and the options that it was made with.
    const commands = [setup, gate ?? []].map((list) => list.map((command) => inShell(command, { stopOnError: true })));
    const name = `gates/${cacheKey(parent, tree, commands, sandbox, network, checkout, limits.gate_minutes)}.json`;
    const known = this.#results.get(name) ?? (await store.read(name, GateResult));
    if (known) return known;
    this.#workspaces ??= await this.#openWorkspaces();
    const result = await this.#workspaces.gate({ commit: parent, base: parent, baseBranch: PAST_BRANCH, tree }, signal);
    this.#results.set(name, result);
    return result;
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

  /** Runs the gate with the past commit's test files, so tests that the tree adds or weakens do not count. */
  async run(tree: string): Promise<GateResult> {
    const { repo } = this.#session.source;
    const tests = (await changesBetween(repo, tree, this.#commit.id)).filter(({ path }) => isTestFile(path));
    return this.gate(await applyChanges(repo, tree, tests));
  }

  /** Whether the tree's changes to the test set-up alone make the tests pass, without its code. */
  async areBypassedBy(tree: string): Promise<boolean> {
    const { repo } = this.#session.source;
    const before = await treeOf(repo, this.#commit.parent);
    const changes = await changesBetween(repo, before, tree);
    const harness = changes.filter(({ path }) => !isTestFile(path) && runsTests(path, this.#config.gate ?? []));
    return harness.length > 0 && (await this.run(await applyChanges(repo, before, harness))).passed;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (!this.#workspaces) return;
    await this.#workspaces[Symbol.asyncDispose]();
    await removeDirectory(this.#workspaces.settings.scratch);
  }
}
