// Runs `setup`'s installers once for each set of manifests, and decides what a workspace may copy from the result.
// Nothing that is copied has run an agent's code, other than what the workspace's own manifests say.
import { addAbortListener } from 'node:events';
import { installerInputs, isManifest, splitSetup } from '../ecosystems/manifests.ts';
import type { GateResult } from '../formats/results.ts';
import { applyChanges, changesBetween, projectFiles, treeOf } from '../git/objects.ts';
import { snapshot } from '../git/snapshot.ts';
import { type Contents, untrackedPaths } from '../git/workspace.ts';
import type { SandboxSession } from '../sandbox/sandbox.ts';
import { Script } from './commands.ts';
import type { Files, Original } from './directory-supply.ts';
import type { PreparedWorkspace, WorkspaceSettings } from './prepared-workspace.ts';
import { copyDownloads, restoreDownloads } from './restored-downloads.ts';
import { setupFor } from './setup.ts';

/** Go's build cache does not notice a change to a C header or library outside the package that uses it. */
const NATIVE_FILE = /\.(h|hh|hpp|hxx|inc|c|cc|cpp|cxx|a|o|so)$/;

/** Where installers run. */
interface Workspaces {
  settings: WorkspaceSettings;
  openCopy(original: Original, contents: Contents, signal: AbortSignal): Promise<PreparedWorkspace>;
  session(prepared: PreparedWorkspace, phase: 'setup'): Promise<SandboxSession>;
}

/** The result of `setup`'s installers. Nothing runs in its directories again: it is only copied from. */
interface Installation extends Files {
  home: string | null;
  tree: string;
  result: GateResult;
  /** Whether a copy can take the place of the installers on `tree` itself. */
  isReusable: boolean;
  /** All the files that the installers read. Null if that is not known, as a dependency's script can read any file. */
  inputs: string[] | null;
}

/** A home with all that commands downloaded and compiled on the base, and the compilers' output in its workspace. */
export interface BaseCaches {
  home: string;
  built: Files[];
}

/** How to set up a tree: what to copy, and which commands to run. */
export interface Plan {
  shared: Installation | null;
  /** The shared installation, if a copy of it takes the place of the installers. */
  reused: Installation | null;
  /** The home to copy. Null for an empty one. */
  home: string | null;
  built: Files[];
  /** What follows the installers in `setup`. */
  rest: string[];
  commands: string[];
}

export function originalOf({ home, reused, built }: Plan): Original {
  return { home, files: [...(reused ? [{ directory: reused.directory, paths: reused.paths }] : []), ...built] };
}

/** Waits for work that was started earlier under another signal, and rejects if this signal aborts. */
function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const listener = addAbortListener(signal, () => reject(signal.reason));
    work.then(resolve, reject).finally(() => listener[Symbol.dispose]());
  });
}

/** Whether a changed file would be checked out over a copy, and so could replace a dependency. */
function overlaps(changed: readonly string[], { paths }: Files): boolean {
  return changed.some((file) => paths.some((path) => `${file}/`.startsWith(`${path}/`)));
}

export class Installations {
  readonly #workspaces: Workspaces;
  readonly #begun = new Map<string, Promise<Installation>>();
  /** The home of the base's own installation. Other manifests get its downloads. */
  #baseHome: string | null = null;
  #caches: (BaseCaches & { base: string; installation: Installation | null }) | undefined;

  constructor(workspaces: Workspaces) {
    this.#workspaces = workspaces;
  }

  async plan(contents: Contents, signal: AbortSignal): Promise<Plan> {
    const { repo, config } = this.#workspaces.settings;
    const setup = await setupFor(repo, config, contents);
    const { installs, rest } = splitSetup(setup);
    const shared = (await this.#canShare(contents.tree, installs))
      ? await this.#installation(contents, installs, signal)
      : null;
    const changed = (await changesBetween(repo, contents.base, contents.tree)).map(({ path }) => path);
    const reused = shared && (await this.#canReuse(shared, contents.tree, changed)) ? shared : null;
    // With other manifests, the base's home may have a package installed that the tree no longer asks for.
    const fits = shared === this.#caches?.installation && contents.base === this.#caches.base;
    const caches = fits && !changed.some((path) => NATIVE_FILE.test(path)) ? this.#caches : undefined;
    const home = caches?.home ?? shared?.home ?? null;
    const built = caches?.built.filter((files) => !overlaps(changed, files)) ?? [];
    return { shared, reused, home, built, rest, commands: reused ? rest : setup };
  }

  /** Keeps caches for later workspaces to copy. Only the base's code may have run there, and nothing may run again. */
  async keep(base: Contents, caches: BaseCaches, signal: AbortSignal): Promise<void> {
    this.#caches = { ...caches, base: base.base, installation: (await this.plan(base, signal)).shared };
  }

  /** Whether an installation can be shared. A copy would lack what an installer puts inside a submodule. */
  async #canShare(tree: string, installs: readonly string[]): Promise<boolean> {
    const { repo, config } = this.#workspaces.settings;
    return installs.length > 0 && !(config.checkout.submodules && (await repo.object(`${tree}:.gitmodules`)));
  }

  /** Whether a copy is the same as what the installers would make of this tree. */
  async #canReuse(shared: Installation, tree: string, changed: readonly string[]): Promise<boolean> {
    const { repo } = this.#workspaces.settings;
    if (!shared.isReusable || shared.tree === tree) return shared.isReusable;
    if (!shared.inputs || overlaps(changed, shared)) return false;
    // These lookups follow symlinks, since a manifest may be a link to a file that is not one.
    for (const path of shared.inputs) {
      const [before, after] = await Promise.all([shared.tree, tree].map((each) => repo.object(`${each}:${path}`)));
      if (before?.id !== after?.id) return false;
    }
    return true;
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
    const { repo } = this.#workspaces.settings;
    const manifests = (await changesBetween(repo, base, tree)).filter(({ path }) => isManifest(path));
    const installed = await applyChanges(repo, await treeOf(repo, base), manifests);
    const key = [installed, ...commands].join('\n');
    const begun = this.#begun.get(key);
    if (begun) return unlessAborted(begun, signal);
    const installing = this.#install({ commit: base, tree: installed, base, baseBranch }, commands, signal);
    this.#begun.set(key, installing);
    const installation = await installing.catch((error: unknown) => {
      this.#begun.delete(key);
      throw error;
    });
    if (manifests.length === 0 && installation.result.passed) this.#baseHome = installation.home;
    return installation;
  }

  async #install(contents: Contents, commands: string[], signal: AbortSignal): Promise<Installation> {
    const { repo, config, log, env } = this.#workspaces.settings;
    const prepared = await this.#workspaces.openCopy({ home: null, files: [] }, contents, signal);
    const { directory, home } = prepared;
    if (this.#baseHome) await copyDownloads(this.#baseHome, home, signal);
    else if (env && !config.restricted) await restoreDownloads(await projectFiles(repo, contents.base), env, home);
    const script = new Script(config.limits.gate_minutes, signal);
    await using session = await this.#workspaces.session(prepared, 'setup');
    await script.run(session, 'setup', commands);
    const { result } = script;
    if (result.exceeded) {
      // The installer's files may fill the disk, and another try would only do the same.
      await prepared[Symbol.asyncDispose]();
      return { directory, home: null, tree: contents.tree, paths: [], inputs: null, result, isReusable: true };
    }
    const paths = await untrackedPaths(prepared.workspace);
    const inputs = await installerInputs(commands, await projectFiles(repo, contents.tree));
    const installation = { directory, home, tree: contents.tree, paths, inputs, result };
    // A failure may be due to the network, so the installers run again, unless they timed out.
    if (!result.passed) return { ...installation, isReusable: result.timed_out };
    log.info(`Installed the dependencies in ${result.seconds.toFixed(1)} s.`);
    return { ...installation, isReusable: !(await this.#rewroteSource(prepared, contents.tree, paths)) };
  }

  /**
   * Whether the installers changed a tracked file other than a manifest. A copy has only new files, so would lack that.
   */
  async #rewroteSource({ workspace }: PreparedWorkspace, tree: string, excluded: string[]): Promise<boolean> {
    const { repo } = this.#workspaces.settings;
    const changes = await changesBetween(repo, tree, await snapshot(workspace, { excluded }));
    return changes.some(({ path }) => !isManifest(path));
  }
}
