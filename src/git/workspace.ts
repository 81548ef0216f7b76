import { randomUUID } from 'node:crypto';
import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { codeSpan } from '../util/text.ts';
import { withoutCredentials } from './address.ts';
import type { GitSetting } from './environment.ts';
import { type GitDirectory, writeGitDirectory } from './git-directory.ts';
import { copyObjects, type History } from './history.ts';
import { encodeName, type Inventory, inventoryOf, joinNames } from './inventory.ts';
import { findLfsFiles, type LfsFile, writeLfsFiles } from './lfs.ts';
import { commitTree, MODE, splitZ, treeOf } from './objects.ts';
import { branchFetchedAt } from './remote.ts';
import type { GitOptions, Repository } from './repository.ts';
import { findSubmodules, type Sources } from './sources.ts';

export const INPUTS_DIRECTORY = '.pipeline';

const MAX_NESTING = 5;

/** A checked-out directory, with the index and file list that Baton keeps outside it to detect changes. */
export interface Workspace {
  repo: Repository;
  directory: string;
  index: string;
  files: Inventory;
  lfs: LfsFile[];
  submodules: Workspace[];
  /** The object directories that its `.git` borrows from, which a sandbox has to show. */
  mounts: string[];
}

export interface Contents {
  commit: string;
  tree: string;
  /** A commit of the base branch. Its code and its submodule addresses are trusted. */
  base: string;
  baseBranch?: string | undefined;
  /** A commit that the tree merges into `commit`. */
  merge?: string | null;
  /**
   * `commits` lead up to `commit`, oldest first, and exist only in Baton's repository. The remote has their `parents`.
   */
  copies?: { parents: string[]; commits: string[] } | undefined;
}

export interface CheckoutOptions {
  /** Whether the tree looks like a commit on top of `commit`, or like staged changes. */
  committed: boolean;
  /** Paths that git ignores inside the workspace. */
  excluded: readonly string[];
  signal?: AbortSignal | undefined;
}

/** A project or a submodule whose files have been written. */
interface Layer extends Pick<Workspace, 'repo' | 'directory' | 'index' | 'files'> {
  history: History;
  commit: string;
  tree: string;
  trusted: string;
  /** The paths of the submodules that lead here. */
  parents: string[];
}

export function isInput(path: string): boolean {
  return `${path}/`.startsWith(`${INPUTS_DIRECTORY}/`);
}

export function inside({ directory, index }: Pick<Workspace, 'directory' | 'index'>): GitOptions {
  return { cwd: directory, env: { GIT_WORK_TREE: directory, GIT_INDEX_FILE: index } };
}

/** Writes the tree's files over whatever is there. Git follows no symlink and runs no filter while it does. */
async function writeTree(repo: Repository, directory: string, index: string, tree: string): Promise<void> {
  await repo.run(['read-tree', '--reset', '-u', tree], inside({ directory, index }));
}

async function addSubmodules(
  sources: Sources,
  parent: Layer,
  signal?: AbortSignal,
): Promise<{ submodules: Workspace[]; settings: GitSetting[] }> {
  const { checkout, warn } = sources.settings;
  const wanted = checkout.submodules ? await findSubmodules(parent.repo, parent.files, parent.trusted) : [];
  const settings: GitSetting[] = [];
  const submodules: Workspace[] = [];
  for (const submodule of wanted) {
    const { path, commit, entry } = submodule;
    const parents = [...parent.parents, path];
    if (parents.length > MAX_NESTING) {
      warn(
        `The submodule ${codeSpan(parents.join('/'))} is more than ${MAX_NESTING} levels deep, so it is empty in workspaces.`,
      );
      continue;
    }
    const history = await sources.submodule(parent.history, submodule, parents.join('/'), signal);
    if (!history) continue;
    const { repo } = history;
    const [directory, index] = [join(parent.directory, path), `${parent.index}-${randomUUID().slice(0, 8)}`];
    const [files] = await Promise.all([inventoryOf(repo, commit), writeTree(repo, directory, index, commit)]);
    const layer = { repo, directory, index, files, history, commit, tree: commit, trusted: commit, parents };
    submodules.push(await complete(sources, layer, { head: commit, excluded: [] }, signal));
    if (entry)
      settings.push([`submodule.${entry.name}.url`, history.address ?? withoutCredentials(entry.url) ?? entry.url]);
  }
  return { submodules, settings };
}

/** Adds the submodules, the LFS files and the `.git`. */
async function complete(
  sources: Sources,
  layer: Layer,
  git: Omit<GitDirectory, 'history' | 'settings'>,
  signal?: AbortSignal,
): Promise<Workspace> {
  const { repo, directory, index, files, history } = layer;
  const pointers = sources.settings.checkout.lfs ? await findLfsFiles(repo, layer.tree, files, history) : [];
  const lfs = await sources.lfs(history, pointers, layer, signal);
  await writeLfsFiles(directory, lfs);
  const { submodules, settings } = await addSubmodules(sources, layer, signal);
  await writeGitDirectory(directory, { ...git, history, settings });

  const ownIndex = join(directory, '.git', 'index');
  await copyFile(index, ownIndex);
  // Git inside the workspace must skip these files, because it has no LFS filter and `.pipeline/` is read-only.
  const fixed = [...lfs.map(({ path }) => encodeName(path)), ...[...files.keys()].filter(isInput)];
  if (fixed.length > 0) {
    const options = { ...inside({ directory, index: ownIndex }), input: joinNames(fixed) };
    await repo.run(['update-index', '--skip-worktree', '-z', '--stdin'], options);
  }
  const mounts = [...new Set([history.objects, ...submodules.flatMap((submodule) => submodule.mounts)])];
  return { repo, directory, index, files, lfs, submodules, mounts };
}

/** Checks the contents out into the directory, so that it looks like a contributor's clone. */
export async function checkOut(
  sources: Sources,
  directory: string,
  { commit, tree, base, baseBranch, merge, copies }: Contents,
  { committed, excluded, signal }: CheckoutOptions,
): Promise<Workspace> {
  const { repo } = sources;
  const index = `${directory}.index`;
  const isChanged = tree !== (await treeOf(repo, commit));
  const listing = inventoryOf(repo, tree);
  const [files, history, head, branch] = await Promise.all([
    listing,
    listing.then(async (found) => {
      if (copies) await sources.project([base, ...copies.parents], found, signal);
      return sources.project([base, ...(copies?.commits ?? []), commit], found, signal);
    }),
    committed && (isChanged || merge)
      ? commitTree(repo, tree, [commit, ...(merge ? [merge] : [])], 'chore: apply the change\n')
      : commit,
    baseBranch ?? branchFetchedAt(repo, base),
    writeTree(repo, directory, index, tree),
  ]);
  const layer = { repo, directory, index, files, history, commit, tree, trusted: base, parents: [] };
  const git = { head, base: { branch, commit: base }, excluded: [INPUTS_DIRECTORY, ...excluded] };
  const workspace = await complete(sources, layer, git, signal);
  // An attempt's own objects are not shared, or a later gate could read what no reviewer sees.
  if (isChanged || head !== commit)
    await copyObjects(repo, join(directory, '.git', 'objects'), head === commit ? { tree } : { commit: head }, commit);
  return workspace;
}

/** Reopens, for a snapshot, a directory into which another process checked out `tree`. It builds a new index. */
export async function reopenWorkspace(
  repo: Repository,
  directory: string,
  tree: string,
  lfs: LfsFile[],
): Promise<Workspace> {
  const [index, files] = [join(repo.directory, `index-${randomUUID()}`), await inventoryOf(repo, tree)];
  const workspace = { repo, directory, index, files, lfs, submodules: [], mounts: [] };
  await resetIndex(workspace, tree);
  return workspace;
}

/** The untracked paths in the workspace, including ignored ones. An untracked directory is listed as one path. */
export async function untrackedPaths(workspace: Workspace, only?: 'not ignored'): Promise<string[]> {
  const args = [
    'ls-files',
    '--others',
    '--directory',
    '-z',
    ...(only ? ['--exclude-standard', '--no-empty-directory'] : []),
  ];
  const paths = splitZ(await workspace.repo.run(args, inside(workspace)));
  return paths.map((path) => path.replace(/\/$/, ''));
}

/** The checked-out files that git calls changed. Unlike a snapshot, this leaves the workspace fit for more commands. */
export async function modifiedPaths(workspace: Workspace): Promise<string[]> {
  return splitZ(await workspace.repo.run(['ls-files', '--modified', '-z'], inside(workspace)));
}

/** Every file that is not as it was checked out, including ignored ones. Git follows no symlink to find them. */
export async function writtenFiles(workspace: Workspace): Promise<string[]> {
  return splitZ(await workspace.repo.run(['ls-files', '--others', '--modified', '-z'], inside(workspace)));
}

/**
 * Replaces the checked-out files with those of another tree, and keeps all others. Returns null if that tree has other
 * submodules or LFS files. Call it only once no process runs in the workspace.
 */
export async function switchTree(workspace: Workspace, tree: string): Promise<Workspace | null> {
  const { repo, directory, index, lfs } = workspace;
  const files = await inventoryOf(repo, tree);
  const large = new Set(lfs.map(({ path }) => path));
  const fetched = (inventory: Inventory): string =>
    [...inventory.values()]
      .flatMap(({ path, mode, id }) => (mode === MODE.gitlink || large.has(path) ? id : []))
      .join();
  if (fetched(files) !== fetched(workspace.files)) return null;
  await writeTree(repo, directory, index, tree);
  await writeLfsFiles(directory, lfs);
  return { ...workspace, files };
}

/** Restores every checked-out file. Call it only once no process runs in the workspace. */
export async function restoreTracked(workspace: Workspace): Promise<void> {
  await workspace.repo.run(['checkout-index', '--all', '--force', '--index'], inside(workspace));
  await writeLfsFiles(workspace.directory, workspace.lfs);
}

/** Forgets a snapshot, so that another can be taken. No file is touched. */
export async function resetIndex(workspace: Workspace, tree: string): Promise<void> {
  await workspace.repo.run(['read-tree', '--reset', tree], inside(workspace));
}
