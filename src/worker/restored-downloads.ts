// Gives an installer the packages that the runner has downloaded before. Other workflows can write to the runner's
// caches, which also hold other projects' packages, so a file is taken only if it has a hash that the base has locked.
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { copyFile, mkdir, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pLimit from 'p-limit';
import type { CachedDownload } from '../ecosystems/ecosystem.ts';
import { ECOSYSTEMS } from '../ecosystems/registry.ts';
import { Folder } from '../ecosystems/shared/folder.ts';
import { Runner } from '../ecosystems/shared/runner.ts';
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

/** Nothing may have run in `home` yet. A file that cannot be copied is left for the installer to download. */
export async function restoreDownloads(base: ProjectFiles, env: NodeJS.ProcessEnv, home: string): Promise<void> {
  const [root, runner] = [new Folder(base.names, base.read), new Runner(env)];
  const lists = await Promise.all(ECOSYSTEMS.map(({ cachedDownloads }) => cachedDownloads?.(root, runner) ?? []));
  await pLimit(FILES_AT_ONCE).map(lists.flat(), (download) => restore(download, home).catch(() => undefined));
}
