import { constants, existsSync } from 'node:fs';
import { chmod, copyFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { downloadAddress } from './address.ts';
import type { History } from './history.ts';
import { encodeName, type Inventory } from './inventory.ts';
import { lfsPaths, MODE, readBlobs, readGitConfig } from './objects.ts';
import type { Repository } from './repository.ts';

const POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d+)\s*$/;
const POINTER_BYTES = 1024;

/** A file whose blob is a pointer to its content. */
export interface LfsFile {
  path: string;
  executable: boolean;
  sha256: string;
  size: number;
  /** Where the content is on this machine, once it has been downloaded. */
  stored: string;
}

function storeOf({ clone, repo }: History): string {
  return clone?.lfsStore ?? join(repo.directory, 'lfs');
}

export async function findLfsFiles(
  repo: Repository,
  tree: string,
  files: Inventory,
  history: History,
): Promise<LfsFile[]> {
  const regular = [...files.values()].filter(({ mode }) => mode === MODE.file || mode === MODE.executable);
  const attributes = regular.filter(({ path }) => path.endsWith('.gitattributes')).map(({ id }) => id);
  if (!(await readBlobs(repo, attributes)).some((content) => content?.includes('lfs'))) return [];
  const small = regular.filter(({ path, size }) => size < POINTER_BYTES && files.has(encodeName(path)));
  const inLfs = new Set(
    await lfsPaths(
      repo,
      tree,
      small.map(({ path }) => path),
    ),
  );
  const candidates = small.filter(({ path }) => inLfs.has(path));
  const pointers = await readBlobs(
    repo,
    candidates.map(({ id }) => id),
  );
  return candidates.flatMap(({ path, mode }, index) => {
    const [, sha256, size] = POINTER.exec(String(pointers[index])) ?? [];
    if (!sha256) return [];
    const stored = join(storeOf(history), 'objects', sha256.slice(0, 2), sha256.slice(2, 4), sha256);
    return [{ path, executable: mode === MODE.executable, sha256, size: Number(size), stored }];
  });
}

export function isStored({ stored }: LfsFile): boolean {
  return existsSync(stored);
}

/** Downloads the LFS files of a commit, or throws. Only the `.lfsconfig` of `trusted` can name another server. */
export async function downloadLfs(
  history: History,
  commit: string,
  trusted: string,
  signal?: AbortSignal,
): Promise<void> {
  if (history.clone) throw new Error('Your clone does not have them. Run `git lfs fetch`.');
  const { repo } = history;
  const own = await readGitConfig(repo, trusted, '.lfsconfig');
  const named = own.get('lfs.url') ?? own.get('remote.origin.lfsurl');
  const server = named && downloadAddress(named, history.address);
  if (server === null) throw new Error('The address in `.lfsconfig` is not that of a server.');
  const settings = {
    'remote.origin.url': repo.remote,
    'lfs.storage': storeOf(history),
    'lfs.fetchinclude': own.get('lfs.fetchinclude') ?? '',
    'lfs.fetchexclude': own.get('lfs.fetchexclude') ?? '',
    'lfs.fetchrecentalways': 'false',
    ...(server && { 'lfs.url': server }),
  };
  const options = Object.entries(settings).flatMap(([key, value]) => ['-c', `${key}=${value}`]);
  const { code, stderr } = await repo.transfer([...options, 'lfs', 'fetch', 'origin', commit], signal);
  if (code === 0) return;
  throw new Error(stderr.includes('is not a git command') ? 'Install `git-lfs` on the runner.' : stderr);
}

/** Replaces the pointer files with their content. Git has just written them, so no symlink is in their paths. */
export async function writeLfsFiles(directory: string, files: readonly LfsFile[]): Promise<void> {
  for (const { path, stored, executable } of files) {
    const file = join(directory, path);
    await rm(file);
    await copyFile(stored, file, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    await chmod(file, executable ? 0o755 : 0o644);
  }
}
