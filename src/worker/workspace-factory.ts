import { rename } from 'node:fs/promises';
import pLimit from 'p-limit';
import { isDependencyDirectory } from '../ecosystems/manifests.ts';
import type { Pin } from '../ecosystems/pins.ts';
import type { GateResult } from '../formats/results.ts';
import type { History } from '../git/history.ts';
import { inventoryOf } from '../git/inventory.ts';
import { changesBetween, treeOf } from '../git/objects.ts';
import { snapshot } from '../git/snapshot.ts';
import { Sources } from '../git/sources.ts';
import {
  type CheckoutOptions,
  type Contents,
  checkOut,
  modifiedPaths,
  restoreTracked,
  untrackedPaths,
} from '../git/workspace.ts';
import { copyPaths, linkPaths, type ScratchDirectories } from '../host/directories.ts';
import type { CommandTests } from '../runners/runner.ts';
import type { SandboxSession, SessionSpec } from '../sandbox/sandbox.ts';
import type { FileChange } from '../util/file-change.ts';
import { Script } from './commands.ts';
import { DirectorySupply, type Original } from './directory-supply.ts';
import { Installations, originalOf } from './installations.ts';
import type { PreparedWorkspace, WorkspaceSettings } from './prepared-workspace.ts';
import type { WatchRequest } from './test-watch.ts';

export type { Contents, PreparedWorkspace };

interface GateOptions {
  /** The commands to run instead of the config's gate. */
  commands?: readonly string[];
  /** Whether the commands after one that failed still run. */
  keepGoing?: boolean;
  /** What the commands do to tracked files is added to this list. */
  edits?: FileChange[];
  /** Each command's tests are added to this list. */
  tests?: CommandTests[];
  /** Gets the workspace if the commands passed and edited no tracked file. */
  afterPass?: ((prepared: PreparedWorkspace) => Promise<void>) | undefined;
}

/** Makes workspaces, and runs commands in them. */
export class WorkspaceFactory implements AsyncDisposable {
  readonly settings: WorkspaceSettings;
  /** What the sandbox and the workspaces lack, as Markdown sentences. */
  readonly warnings = new Set<string>();
  readonly installations = new Installations(this);
  readonly #sources: Sources;
  readonly #supply: DirectorySupply;
  readonly #servicesQueue = pLimit(1);

  constructor(settings: WorkspaceSettings) {
    this.settings = settings;
    const { repo, scratch, config } = settings;
    this.#sources = new Sources(repo, {
      directory: scratch,
      checkout: config.checkout,
      warn: (text) => this.warn(text),
    });
    this.#supply = new DirectorySupply(scratch);
    // The sandbox has logged these already.
    for (const text of settings.sandbox.warnings) this.warnings.add(text);
  }

  warn(text: string): void {
    if (!this.warnings.has(text)) this.settings.log.warn(text);
    this.warnings.add(text);
  }

  /**
   * Opens a sandbox session. Only `setup` may fetch the known downloads. Only the gate may write to `.pipeline/`,
   * because no agent gets the files that it leaves.
   */
  session(
    { directory, home, workspace }: PreparedWorkspace,
    phase?: 'setup' | 'gate',
    pins?: Pin[],
    listeners?: Pick<SessionSpec, 'onEnd'>,
  ): Promise<SandboxSession> {
    return this.settings.sandbox.open({
      ...listeners,
      workspace: directory,
      home,
      mounts: workspace.mounts,
      access: 'write',
      network: 'registries',
      downloads: phase === 'setup',
      withoutInputs: phase === 'gate',
      pins,
    });
  }

  /** Where to look for the results of tests that run in a workspace. */
  watchOf({ home, workspace }: PreparedWorkspace): WatchRequest {
    return { home, workspace, reports: this.settings.config.reports };
  }

  /** The history that workspaces share, with that of this commit in it. */
  async history(commit: string, signal: AbortSignal): Promise<History> {
    return this.#sources.project([commit], await inventoryOf(this.settings.repo, commit), signal);
  }

  /** Runs work that may use the job's services, one at a time. */
  inTurn<T>(work: () => Promise<T>): Promise<T> {
    if (this.settings.config.sandbox.ports.length === 0) return work();
    return this.#servicesQueue(work);
  }

  /** Checks out the files, without running `setup`. */
  async open(contents: Contents, signal?: AbortSignal): Promise<PreparedWorkspace> {
    return this.#checkOut(await this.#supply.empty(), contents, { committed: false, excluded: [], signal });
  }

  /** Checks out the files over a copy of `original`. It runs nothing. */
  async openCopy(
    original: Original,
    contents: Contents,
    signal: AbortSignal,
    committed = true,
  ): Promise<PreparedWorkspace> {
    // Copy before the checkout, whose symlinks could redirect the copy.
    const directories = await this.#supply.copy(original);
    const excluded = original.files.flatMap(({ paths }) => paths);
    return this.#checkOut(directories, contents, { committed, excluded, signal });
  }

  /** Checks out the files for commands that do their own set-up, in a home from {@link homeFor}. */
  async openInHome(home: string, contents: Contents, signal: AbortSignal): Promise<PreparedWorkspace> {
    const { built } = await this.installations.plan(contents, signal);
    return { ...(await this.openCopy({ home: null, files: built }, contents, signal)), home };
  }

  /**
   * Checks out the files with only the dependency directories from `setup`, for sessions that cannot write to them. So
   * those of any tree with the same manifests will do. If `setup` has to run, it runs in the workspace that `setUp`
   * returns.
   */
  async openWithDependencies(
    contents: Contents,
    signal: AbortSignal,
    setUp: () => Promise<PreparedWorkspace>,
  ): Promise<PreparedWorkspace> {
    const { shared, rest } = await this.installations.plan(contents, signal);
    const directories = await this.#supply.empty();
    let excluded: string[];
    // Copy before the checkout, whose symlinks could redirect the dependencies.
    if (shared?.result.passed && rest.length === 0) {
      excluded = shared.paths.filter(isDependencyDirectory);
      await linkPaths(shared.directory, directories.directory, excluded, signal);
    } else {
      const source = await setUp();
      excluded = source.installed.filter(isDependencyDirectory);
      await copyPaths(source.directory, directories.directory, excluded);
    }
    return this.#checkOut(directories, contents, { committed: false, excluded, signal });
  }

  /** Checks out the files and runs `setup`. `script` records its result. */
  async openInstalled(contents: Contents, script: Script, committed = true): Promise<PreparedWorkspace> {
    const plan = await this.installations.plan(contents, script.signal);
    const { reused, commands } = plan;
    const prepared = await this.openCopy(originalOf(plan), contents, script.signal, committed);
    if (reused) script.adopt(reused.result);
    if (commands.length === 0 || !script.result.passed) return prepared;
    await using session = await this.session(prepared, 'setup');
    await script.run(session, 'setup', commands);
    return { ...prepared, installed: await untrackedPaths(prepared.workspace) };
  }

  /**
   * Like {@link openInstalled}, for a workspace whose changes are collected: it restores files that `setup` rewrote.
   */
  async openForEditing(contents: Contents, script: Script): Promise<PreparedWorkspace> {
    const prepared = await this.openInstalled(contents, script, false);
    if (script.result.commands.length > 0) await restoreTracked(prepared.workspace);
    return prepared;
  }

  /** Starts the copy that the gate will need if a change to these contents leaves the manifests alone. */
  async copyAhead(contents: Contents, signal: AbortSignal): Promise<void> {
    const plan = await this.installations.plan(contents, signal);
    if (plan.reused?.inputs) this.#supply.copyAhead(originalOf(plan));
  }

  /** Installs a commit's dependencies, for a stage that is still to come. */
  async installAhead(source: Omit<Contents, 'tree'>, signal: AbortSignal): Promise<void> {
    await this.installations.plan({ ...source, tree: await treeOf(this.settings.repo, source.commit) }, signal);
  }

  /** A home with the downloads that Baton has made so far, for commands that do their own set-up. */
  async homeFor(contents: Contents, signal: AbortSignal): Promise<ScratchDirectories> {
    const { home } = await this.installations.plan(contents, signal);
    return this.#supply.copy({ home, files: [] });
  }

  /** Keeps a home for later workspaces to copy. Only the base's code may have run there, and nothing may run again. */
  async keepHome(base: Contents, { home }: ScratchDirectories, signal: AbortSignal): Promise<void> {
    await this.installations.keep(base, { home, built: [] }, signal);
  }

  /**
   * Moves a workspace and its home out of their owner's reach, for a new owner. Null if they cannot be moved, because
   * commands or submodules know them by their paths on the host.
   */
  async takeOver(prepared: PreparedWorkspace): Promise<PreparedWorkspace | null> {
    if (!this.settings.sandbox.confined || prepared.workspace.submodules.length > 0) return null;
    const to = await this.#supply.empty();
    const workspace = { ...prepared.workspace, directory: to.directory, index: `${to.directory}.index` };
    await rename(prepared.directory, to.directory);
    await rename(prepared.home, to.home);
    await rename(prepared.workspace.index, workspace.index);
    return { ...prepared, ...to, workspace };
  }

  /** How these tracked files differ from the tree that was checked out. No command can use the workspace afterwards. */
  async editsOf({ workspace }: PreparedWorkspace, tree: string, paths: readonly string[]): Promise<FileChange[]> {
    if (paths.length === 0) return [];
    const changes = await changesBetween(
      this.settings.repo,
      tree,
      await snapshot(workspace, { excluded: [], only: paths }),
    );
    return changes.filter(({ status }) => status === 'modified');
  }

  async #checkOut(
    directories: ScratchDirectories,
    contents: Contents,
    options: CheckoutOptions,
  ): Promise<PreparedWorkspace> {
    const workspace = await checkOut(this.#sources, directories.directory, contents, options);
    return { ...directories, workspace, installed: [...options.excluded] };
  }

  /** Runs `setup` and the gate on exactly this tree. With `afterSetup`, `setup` runs even if there is no gate. */
  async gate(
    contents: Contents,
    signal: AbortSignal,
    afterSetup?: (session: SandboxSession) => Promise<void>,
    { commands = this.settings.config.gate ?? [], keepGoing, edits, tests, afterPass }: GateOptions = {},
  ): Promise<GateResult> {
    const { config } = this.settings;
    const script = new Script(config.limits.gate_minutes, signal);
    if (commands.length === 0 && !(afterSetup && config.setup.length > 0)) return script.result;
    await using prepared = await this.openInstalled(contents, script);
    if (!script.result.passed) return script.result;
    await using session = await this.session(prepared, 'gate');
    await afterSetup?.(session);
    const editedBySetup = new Set(edits && (await modifiedPaths(prepared.workspace)));
    await script.run(session, 'gate', commands, { keepGoing, ...(tests && { watch: this.watchOf(prepared) }) });
    tests?.push(...script.tests);
    if (edits && !script.wasStopped) {
      const paths = (await modifiedPaths(prepared.workspace)).filter((path) => !editedBySetup.has(path));
      edits.push(...(await this.editsOf(prepared, contents.tree, paths)));
      if (script.result.passed && paths.length === 0) await afterPass?.(prepared);
    }
    return script.result;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#supply[Symbol.asyncDispose]();
  }
}
