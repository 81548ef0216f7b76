// Gives an installer the packages that have been downloaded before. Nothing may have run in its home yet.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { copyFile, mkdir, realpath, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pLimit from 'p-limit';
import type { CachedDownload } from '../ecosystems/ecosystem.ts';
import { ECOSYSTEMS } from '../ecosystems/registry.ts';
import { Folder } from '../ecosystems/shared/folder.ts';
import { Runner } from '../ecosystems/shared/runner.ts';
import { copyPaths } from '../host/directories.ts';
import type { ProjectFiles } from '../util/project-files.ts';

const FILES_AT_ONCE = 8;

async function restore({ file, inHome, algorithm, hex }: CachedDownload, home: string): Promise<void> {
  if (!(await stat(file)).isFile()) return;
  const hash = createHash(algorithm);
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  if (hash.digest('hex') !== hex) return;
  await mkdir(dirname(join(home, inHome)), { recursive: true });
  await copyFile(file, join(home, inHome));
}

/**
 * Other workflows can write to the runner's caches, which also hold other projects' packages. So a file is taken only
 * if it has a hash that the base has locked. One that cannot be copied is left for the installer to download.
 */
export async function restoreDownloads(base: ProjectFiles, env: NodeJS.ProcessEnv, home: string): Promise<void> {
  const [root, runner] = [new Folder(base.names, base.read), new Runner(env)];
  const lists = await Promise.all(ECOSYSTEMS.map(({ cachedDownloads }) => cachedDownloads?.(root, runner) ?? []));
  await pLimit(FILES_AT_ONCE).map(lists.flat(), (download) => restore(download, home).catch(() => undefined));
}

/** Copies only the downloads of another home. The rest may hold installed packages that other manifests have dropped. */
export async function copyDownloads(from: string, home: string, signal: AbortSignal): Promise<void> {
  const root = await realpath(from);
  for (const path of ECOSYSTEMS.flatMap(({ downloadCaches = [] }) => downloadCaches)) {
    // An install script may have left a symlink that leads anywhere on the host.
    const real = await realpath(join(root, path)).catch(() => null);
    if (real === join(root, path)) await copyPaths(root, home, [path], signal);
  }
}
