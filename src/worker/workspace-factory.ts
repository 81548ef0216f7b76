import { addAbortListener } from 'node:events';
import { rename } from 'node:fs/promises';
import pLimit from 'p-limit';
import type { Config } from '../config/schema.ts';
import { isDependencyDirectory, isManifest, splitSetup } from '../ecosystems/manifests.ts';
import type { Pin } from '../ecosystems/pins.ts';
import type { GateResult } from '../formats/results.ts';
import type { History } from '../git/history.ts';
import { inventoryOf } from '../git/inventory.ts';
import { applyChanges, changesBetween, treeOf } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import { snapshot } from '../git/snapshot.ts';
import { Sources } from '../git/sources.ts';
import {
  type CheckoutOptions,
  type Contents,
  checkOut,
  modifiedPaths,
  restoreTracked,
  untrackedPaths,
  type Workspace,
} from '../git/workspace.ts';
import { copyPaths, movePaths, type ScratchDirectories } from '../host/directories.ts';
import type { CommandTests } from '../runners/runner.ts';
import type { Sandbox, SandboxSession } from '../sandbox/sandbox.ts';
import type { FileChange } from '../util/file-change.ts';
import type { Log } from '../util/log.ts';
import { Script } from './commands.ts';
import { DirectorySupply, type Original } from './directory-supply.ts';
import { setupFor } from './setup.ts';
import type { WatchRequest } from './test-watch.ts';

/** A fresh checkout with a home of its own, for one use. */
export interface PreparedWorkspace extends ScratchDirectories {
  workspace: Workspace;
  /** The paths that `setup` created, which are not part of the change. */
  installed: string[];
}

export type { Contents };

/** The result of `setup`'s installers. Nothing runs in its directories again: it is only copied from. */
interface Installation extends Original {
  tree: string;
  result: GateResult;
  /**
   * Whether `tree` itself may use a copy instead of installing. Any other tree gets only the download caches, since an
   * installer, or a dependency's script, can read any file of the project.
   */
  isReusable: boolean;
}

/** How to set up a tree: which installation to copy, and which commands to run. */
interface Plan {
  shared: Installation | null;
  /** The shared installation, if a copy of it takes the place of the installers. */
  reused: Installation | null;
  /** What follows the installers in `setup`. */
  rest: string[];
  commands: string[];
}

export interface WorkspaceSettings {
  repo: Repository;
  sandbox: Sandbox;
  config: Config;
  /** The directory for workspaces. The caller removes it. */
  scratch: string;
  log: Log;
}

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

/** Waits for work that was started earlier under another signal, and rejects if this signal aborts. */
function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const listener = addAbortListener(signal, () => reject(signal.reason));
    work.then(resolve, reject).finally(() => listener[Symbol.dispose]());
  });
}

/** Makes workspaces, and downloads the dependencies of each distinct set of manifests once. */
export class WorkspaceFactory implements AsyncDisposable {
  readonly settings: WorkspaceSettings;
  /** What the sandbox and the workspaces lack, as Markdown sentences. */
  readonly warnings = new Set<string>();
  readonly #sources: Sources;
  readonly #supply: DirectorySupply;
  readonly #installations = new Map<string, Promise<Installation>>();
  readonly #servicesQueue = pLimit(1);
  /** A copy of the home of `installation`, with all that CI's jobs then downloaded and compiled on the base. */
  #warm: { home: string; installation: Installation | null } | undefined;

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
  ): Promise<SandboxSession> {
    return this.settings.sandbox.open({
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
  async open(contents: Contents, signal?: AbortSignal, committed = false): Promise<PreparedWorkspace> {
    return this.#checkOut(await this.#supply.empty(), contents, { committed, excluded: [], signal });
  }

  /**
   * Checks out the files with only the dependency directories from `setup`. They are only read, so those of any tree
   * with the same manifests will do. If `setup` has to run, it runs in the workspace that `setUp` returns.
   */
  async openWithDependencies(
    contents: Contents,
    signal: AbortSignal,
    setUp: () => Promise<PreparedWorkspace>,
  ): Promise<PreparedWorkspace> {
    const { shared, rest } = await this.#plan(contents, signal);
    const directories = await this.#supply.empty();
    let excluded: string[];
    // Copy before the checkout, whose symlinks could redirect the dependencies.
    if (shared?.result.passed && rest.length === 0) {
      await using copy = await this.#supply.takeCopy(shared);
      excluded = shared.paths.filter(isDependencyDirectory);
      await movePaths(copy.directory, directories.directory, excluded);
    } else {
      const source = await setUp();
      excluded = source.installed.filter(isDependencyDirectory);
      await copyPaths(source.directory, directories.directory, excluded);
    }
    return this.#checkOut(directories, contents, { committed: false, excluded, signal });
  }

  /** Checks out the files and runs `setup`. `script` records its result. */
  async openInstalled(contents: Contents, script: Script, committed = true): Promise<PreparedWorkspace> {
    const plan = await this.#plan(contents, script.signal);
    const { reused, commands } = plan;
    // Copy before the checkout, whose symlinks could redirect the copy.
    const directories = await this.#directoriesFor(plan);
    const prepared = await this.#checkOut(directories, contents, {
      committed,
      excluded: reused?.paths ?? [],
      signal: script.signal,
    });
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

  /** Installs a commit's dependencies, for a stage that is still to come. */
  async installAhead(source: Omit<Contents, 'tree'>, signal: AbortSignal): Promise<void> {
    await this.#plan({ ...source, tree: await treeOf(this.settings.repo, source.commit) }, signal);
  }

  /** A home with the downloads that Baton has made so far, for commands that do their own set-up. */
  async homeFor(contents: Contents, signal: AbortSignal): Promise<ScratchDirectories> {
    return this.#directoriesFor({ ...(await this.#plan(contents, signal)), reused: null });
  }

  /** Keeps a home for later workspaces to copy. Only the base's code may have run there, and nothing may run again. */
  async keepHome(base: Contents, { home }: ScratchDirectories, signal: AbortSignal): Promise<void> {
    this.#warm = { home, installation: (await this.#plan(base, signal)).shared };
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

  async #plan(contents: Contents, signal: AbortSignal): Promise<Plan> {
    const setup = await setupFor(this.settings.repo, this.settings.config, contents);
    const { installs, rest } = splitSetup(setup);
    const shared = (await this.#canShare(contents.tree, installs))
      ? await this.#installation(contents, installs, signal)
      : null;
    const reused = shared?.isReusable && shared.tree === contents.tree ? shared : null;
    return { shared, reused, rest, commands: reused ? rest : setup };
  }

  #directoriesFor({ shared, reused }: Plan): Promise<ScratchDirectories> {
    if (this.#warm && (!reused || reused === this.#warm.installation)) {
      const directories = { directory: reused?.directories.directory ?? '', home: this.#warm.home };
      return this.#supply.copy({ directories, paths: reused?.paths ?? [] });
    }
    if (reused) return this.#supply.takeCopy(reused);
    return shared ? this.#supply.copy({ directories: shared.directories, paths: [] }) : this.#supply.empty();
  }

  async #checkOut(
    directories: ScratchDirectories,
    contents: Contents,
    options: CheckoutOptions,
  ): Promise<PreparedWorkspace> {
    const workspace = await checkOut(this.#sources, directories.directory, contents, options);
    return { ...directories, workspace, installed: [...options.excluded] };
  }

  /** Whether an installation can be shared. A copy would lack what an installer puts inside a submodule. */
  async #canShare(tree: string, installs: readonly string[]): Promise<boolean> {
    const { repo, config } = this.settings;
    return installs.length > 0 && !(config.checkout.submodules && (await repo.object(`${tree}:.gitmodules`)));
  }

  /**
   * The shared installation for a tree. It is made from the base's code plus the tree's manifests, so no other file of
   * an attempt, which a later attempt might remove unseen, can have tampered with it.
   */
  async #installation(
    { tree, base, baseBranch }: Contents,
    commands: string[],
    signal: AbortSignal,
  ): Promise<Installation> {
    const { repo } = this.settings;
    const manifests = (await changesBetween(repo, base, tree)).filter(({ path }) => isManifest(path));
    const installed = await applyChanges(repo, await treeOf(repo, base), manifests);
    const key = [installed, ...commands].join('\n');
    const begun = this.#installations.get(key);
    if (begun) return unlessAborted(begun, signal);
    const installation = this.#install({ commit: base, tree: installed, base, baseBranch }, commands, signal);
    this.#installations.set(key, installation);
    return installation.catch((error: unknown) => {
      this.#installations.delete(key);
      throw error;
    });
  }

  async #install(contents: Contents, commands: string[], signal: AbortSignal): Promise<Installation> {
    const { config, log } = this.settings;
    const prepared = await this.open(contents, signal, true);
    const script = new Script(config.limits.gate_minutes, signal);
    await using session = await this.session(prepared, 'setup');
    await script.run(session, 'setup', commands);
    const { result } = script;
    if (result.exceeded) {
      // The installer's files may fill the disk, and another try would only do the same.
      await prepared[Symbol.asyncDispose]();
      return { directories: await this.#supply.empty(), tree: contents.tree, paths: [], result, isReusable: true };
    }
    const paths = await untrackedPaths(prepared.workspace);
    const installation = { directories: prepared, tree: contents.tree, paths, result };
    // A failure may be due to the network, so the installers run again, unless they timed out.
    if (!result.passed) return { ...installation, isReusable: result.timed_out };
    log.info(`Installed the dependencies in ${result.seconds.toFixed(1)} s.`);
    return { ...installation, isReusable: !(await this.#rewroteSource(prepared, contents.tree, paths)) };
  }

  /**
   * Whether the installers changed a tracked file other than a manifest. A copy has only new files, so would lack that.
   */
  async #rewroteSource({ workspace }: PreparedWorkspace, tree: string, excluded: string[]): Promise<boolean> {
    const { repo } = this.settings;
    const changes = await changesBetween(repo, tree, await snapshot(workspace, { excluded }));
    return changes.some(({ path }) => !isManifest(path));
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
