import { existsSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit, { type LimitFunction } from 'p-limit';
import { BatonError, messageOf } from '../util/failure.ts';
import { memo } from '../util/memo.ts';
import { codeSpan } from '../util/text.ts';
import { downloadAddress } from './address.ts';
import type { RepositorySettings } from './environment.ts';
import { type Extent, History } from './history.ts';
import type { Inventory } from './inventory.ts';
import { downloadLfs, isStored, type LfsFile } from './lfs.ts';
import { MODE, readGitConfig } from './objects.ts';
import type { Repository } from './repository.ts';

const DEFAULT_EXTENT = { depth: 10_000, allTags: true };
const VERY_LARGE = { files: 20_000, bytes: 500 * 1024 * 1024, extent: { depth: 50, allTags: false } };

export interface Submodule {
  path: string;
  commit: string;
  /** Null if `.gitmodules` does not list the path. */
  entry: { name: string; url: string } | null;
}

/**
 * The submodules among the files, except those that `update = none` opts out. Their addresses are those of the
 * commit `trusted`: Baton fetches outside the sandbox, so an agent must not be able to choose where from.
 */
export async function findSubmodules(repo: Repository, files: Inventory, trusted: string): Promise<Submodule[]> {
  const links = [...files.values()].filter(({ mode }) => mode === MODE.gitlink);
  if (links.length === 0) return [];
  const settings = await readGitConfig(repo, trusted, '.gitmodules');
  const names = new Map(
    [...settings].map(([key, value]) => [`${key.split('.').at(-1)}=${value.replace(/\/$/, '')}`, key]),
  );
  return links.flatMap(({ path, id }) => {
    const name = /^submodule\.(.+)\.path$/.exec(names.get(`path=${path}`) ?? '')?.[1];
    const url = name && settings.get(`submodule.${name}.url`);
    if (settings.get(`submodule.${name}.update`) === 'none') return [];
    return [{ path, commit: id, entry: name && url ? { name, url } : null }];
  });
}

export interface SourceSettings {
  /** The directory for the shared repositories. */
  directory: string;
  checkout: { history?: 'full' | number | undefined; submodules: boolean; lfs: boolean };
  /** Called with a Markdown warning about what a workspace lacks. */
  warn(text: string): void;
}

/** The last line of git's error, or Baton's own advice. */
function causeOf(error: unknown): string {
  const text = error instanceof BatonError ? error.failure.reason : messageOf(error);
  const line = (text.trim().split('\n').at(-1) ?? '').slice(0, 300);
  return /`.*\.$/.test(line) ? line : `Git said: ${codeSpan(line)}.`;
}

/** Downloads what workspaces are made from, once per job. A failed download causes a warning, and is not retried. */
export class Sources {
  readonly repo: Repository;
  readonly settings: SourceSettings;
  readonly #history = memo(async (_key: string, settings: RepositorySettings) =>
    History.create(await mkdtemp(join(this.settings.directory, 'history-')), settings),
  );
  readonly #turns = new Map<History, LimitFunction>();
  readonly #attempts = new Map<string, boolean>();
  #extent: Extent | undefined;

  constructor(repo: Repository, settings: SourceSettings) {
    this.repo = repo;
    this.settings = settings;
  }

  /** Workspaces are opened concurrently, so their fetches are queued and each sees what the previous one fetched. */
  #inTurn<T>(history: History, work: () => Promise<T>): Promise<T> {
    const inTurn = this.#turns.get(history) ?? pLimit(1);
    this.#turns.set(history, inTurn);
    return inTurn(work);
  }

  /** Tries a download once, and returns whether it worked. `lack` is the warning to give if it did not. */
  async #attempt(key: string, lack: string, download: () => Promise<void>, signal?: AbortSignal): Promise<boolean> {
    if (!this.#attempts.has(key)) {
      try {
        await download();
        this.#attempts.set(key, true);
      } catch (error) {
        signal?.throwIfAborted();
        this.settings.warn(`${lack} ${causeOf(error)}`);
        this.#attempts.set(key, false);
      }
    }
    return this.#attempts.get(key) ?? false;
  }

  #configuredExtent(): Extent | undefined {
    const depth = this.settings.checkout.history;
    return depth === undefined ? undefined : { depth, allTags: depth === 'full' };
  }

  /** The project's history, with these commits of Baton's own repository in it. Parents go before their children. */
  async project(commits: readonly string[], files: Inventory, signal?: AbortSignal): Promise<History> {
    const history = await this.#history('', this.repo.settings);
    await this.#inTurn(history, async () => {
      const missing: string[] = [];
      for (const commit of new Set(commits)) {
        const isThere = this.#extent && ((await history.has(commit)) || (await history.extend(this.repo, commit)));
        if (!isThere) missing.push(commit);
      }
      if (missing.length > 0) await this.#fetchProject(history, missing, files, signal);
    });
    return history;
  }

  async #fetchProject(history: History, commits: string[], files: Inventory, signal?: AbortSignal): Promise<void> {
    const configured = this.#configuredExtent();
    const bytes = [...files.values()].reduce((sum, { size }) => sum + size, 0);
    const isVeryLarge = files.size > VERY_LARGE.files || bytes > VERY_LARGE.bytes;
    const extent = this.#extent ?? configured ?? (isVeryLarge ? VERY_LARGE.extent : DEFAULT_EXTENT);
    const download = async (): Promise<void> => {
      if (history.clone?.isPartial) throw new Error('Your clone was made with `--filter`, so it lacks the old files.');
      await history.fetch(commits, extent, signal);
    };
    const lack = 'The history could not be fetched, so workspaces lack older commits and tags.';
    if (!(await this.#attempt(commits.join(), lack, download, signal))) {
      for (const commit of commits) await history.addAlone(this.repo, commit);
    } else if (!configured && !history.clone?.isShallow && (await history.shallow())) {
      this.settings.warn(
        `This repository is very large, so workspaces have only the last ${extent.depth} commits. Set \`checkout.history\` to \`full\` or to a number.`,
      );
    }
    this.#extent = extent;
  }

  /** The history that has a submodule's commit, or null if it is unavailable. `shown` is its path in the workspace. */
  async submodule(
    parent: History,
    { path, commit, entry }: Submodule,
    shown: string,
    signal?: AbortSignal,
  ): Promise<History | null> {
    const lack = `The submodule ${codeSpan(shown)} could not be fetched, so it is empty in workspaces.`;
    const { env, token, remote: server } = this.repo.settings;
    const extent = this.#configuredExtent() ?? { depth: 1, allTags: false };
    const clone = parent.clone && join(parent.clone.root, path);
    const remote = entry && downloadAddress(entry.url, parent.address);
    const isCloned = clone && existsSync(join(clone, '.git'));
    const advice = parent.clone ? ' Run `git submodule update --init --recursive`.' : '';
    // Fetching a submodule that is not cloned would send the user's git logins to an address that the repository chose.
    if (clone && !isCloned) {
      this.settings.warn(`${lack} Your clone does not have it.${advice}`);
      return null;
    }
    const source = isCloned ? { remote: clone, clone, env } : remote && { remote, env, token, server, httpOnly: true };
    if (!source) {
      const cause = entry
        ? 'Its address is not that of a server.'
        : 'The `.gitmodules` of the base branch does not list it.';
      this.settings.warn(`${lack} ${cause}`);
      return null;
    }
    const history = await this.#history(source.remote, source);
    const download = (): Promise<void> => history.fetch([commit], extent, signal);
    const attempt = (): Promise<boolean> =>
      this.#attempt(`${source.remote} ${commit}`, lack + advice, download, signal);
    return (await this.#inTurn(history, attempt)) ? history : null;
  }

  /** Downloads a commit's LFS files, and returns those whose content is available. */
  async lfs(
    history: History,
    files: LfsFile[],
    from: { commit: string; trusted: string },
    signal?: AbortSignal,
  ): Promise<LfsFile[]> {
    await this.#inTurn(history, async () => {
      const missing = files.filter((file) => !isStored(file));
      const [first] = missing;
      if (!first) return;
      const lack = `Git LFS files such as ${codeSpan(first.path)} could not be fetched, so workspaces have pointers in their place.`;
      const download = (): Promise<void> => downloadLfs(history, from.commit, from.trusted, signal);
      await this.#attempt(missing.map(({ sha256 }) => sha256).join(), lack, download, signal);
    });
    return files.filter(isStored);
  }
}
