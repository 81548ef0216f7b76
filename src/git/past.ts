// Past commits, and copies of a repository as it was before one of them.
import { existsSync } from 'node:fs';
import { appendFile, mkdir, mkdtemp, rename, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { removeDirectory } from '../host/directories.ts';
import { withoutCredentials } from './address.ts';
import { describeClone } from './checkout.ts';
import { asSetting, type GitSetting } from './environment.ts';
import { listFiles, MODE, splitZ } from './objects.ts';
import { deepen, fetchObjects } from './remote.ts';
import { Repository } from './repository.ts';

export interface PastCommit {
  id: string;
  parent: string;
  /** The commit time, in seconds since 1970. */
  time: number;
  message: string;
}

/** The only branch of a copy. */
export const PAST_BRANCH = 'main';

const VERSION = /\d\.\d/;

/** The commits with exactly one parent among the `count` newest commits of `tip`, newest first. */
export async function pastCommits(repo: Repository, tip: string, count: number): Promise<PastCommit[]> {
  await deepen(repo, count + 1, [tip]);
  const rows = splitZ(await repo.run(['log', '-z', `-${count}`, '--encoding=UTF-8', '--format=%H%n%P%n%ct%n%B', tip]));
  return rows.flatMap((row) => {
    const [id = '', parent = '', time, ...lines] = row.split('\n');
    return /^\w+$/.test(parent) ? { id, parent, time: Number(time), message: lines.join('\n') } : [];
  });
}

/** Keeps the version tags that builds read. Any other tag, or any made later, could reveal what came next. */
async function earlierVersions(repo: Repository, { parent, time }: PastCommit): Promise<string[]> {
  const format = '--format=%(creatordate:unix) %(objectname) %(refname)';
  const rows = (await repo.text(['for-each-ref', `--merged=${parent}`, format, 'refs/tags/'])).split('\n');
  return rows.flatMap((row) => {
    const [made, id, ref = ''] = row.split(' ');
    return Number(made) <= time && VERSION.test(ref) ? `+${id}:${ref}` : [];
  });
}

/** Links each submodule to the user's clone of it, from which workspaces fetch only the commit that the tree names. */
async function linkSubmodules(copy: Repository, root: string, commit: string): Promise<void> {
  for (const [path, { mode }] of await listFiles(copy, commit, [])) {
    if (mode !== MODE.gitlink || path.split('/').includes('..') || !existsSync(join(root, path, '.git'))) continue;
    const link = join(dirname(copy.directory), path);
    await mkdir(dirname(link), { recursive: true });
    await symlink(join(root, path), link);
  }
}

async function fill(directory: string, root: string, commit: PastCommit, env: NodeJS.ProcessEnv): Promise<void> {
  const branch = `refs/heads/${PAST_BRANCH}`;
  const wanted = `+${commit.parent}:${branch}`;
  // A fetch brings the history's tags along, so they are filtered in a temporary repository that the copy fetches from.
  const unfiltered = await Repository.create(join(directory, 'unfiltered'), { remote: root, env });
  await fetchObjects(unfiltered, ['--update-shallow'], [wanted]);
  const copy = await Repository.create(join(directory, '.git'), { remote: unfiltered.directory, env });
  await fetchObjects(copy, ['--no-tags', '--update-shallow'], [wanted, ...(await earlierVersions(unfiltered, commit))]);
  await removeDirectory(unfiltered.directory);
  await copy.run(['symbolic-ref', 'HEAD', branch]);
  await linkSubmodules(copy, root, commit.parent);

  // Submodules may have addresses relative to the origin, and LFS files are taken from the store one by one.
  const { origin, lfsStore } = await describeClone(root);
  const settings: GitSetting[] = [
    ['core.bare', 'false'],
    ['lfs.storage', lfsStore],
    ['remote.origin.url', withoutCredentials(origin) ?? ''],
  ];
  await appendFile(join(copy.directory, 'config'), settings.map(asSetting).join(''));
}

/**
 * Atomically creates `directory` as a repository with the history of the commit's parent, and nothing else from the
 * clone at `root`. No file is checked out.
 */
export async function copyPast(
  directory: string,
  root: string,
  commit: PastCommit,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  await mkdir(dirname(directory), { recursive: true });
  const draft = await mkdtemp(`${directory}.`);
  try {
    await fill(draft, root, commit, env);
    await rename(draft, directory);
  } finally {
    await removeDirectory(draft);
  }
}
