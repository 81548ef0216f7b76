import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { asSetting, type GitSetting } from './environment.ts';
import type { History } from './history.ts';

export interface GitDirectory {
  history: History;
  head: string;
  /** With `base`, HEAD is on a branch of its own. Without it, HEAD is detached, as in a submodule. */
  base?: { branch: string | null; commit: string };
  settings: readonly GitSetting[];
  excluded: readonly string[];
}

export function ignoreRules(paths: readonly string[]): string {
  return paths.map((path) => `/${path.replace(/[\\*?[\]! #]/g, '\\$&').replaceAll('\n', '?')}\n`).join('');
}

function refFiles({ head, base }: GitDirectory): Record<string, string> {
  if (!base) return { HEAD: `${head}\n` };
  const { branch, commit } = base;
  const own = branch?.split('/')[0] === 'work' ? 'baton' : 'work';
  return {
    HEAD: `ref: refs/heads/${own}\n`,
    [`refs/heads/${own}`]: `${head}\n`,
    ...(branch && {
      [`refs/heads/${branch}`]: `${commit}\n`,
      [`refs/remotes/origin/${branch}`]: `${commit}\n`,
      'refs/remotes/origin/HEAD': `ref: refs/remotes/origin/${branch}\n`,
    }),
  };
}

function configFile({ history: { address, repo }, settings }: GitDirectory): string {
  const all = Object.entries({
    'core.repositoryformatversion': '0',
    'core.bare': 'false',
    'user.name': repo.author.name,
    'user.email': repo.author.email,
    ...(address && { 'remote.origin.url': address, 'remote.origin.fetch': '+refs/heads/*:refs/remotes/origin/*' }),
  });
  return [...all, ...settings].map(asSetting).join('');
}

/** Gives a workspace a repository of its own, which borrows the objects of the history. Baton never reads it back. */
export async function writeGitDirectory(workspace: string, contents: GitDirectory): Promise<void> {
  const directory = join(workspace, '.git');
  const shallow = await contents.history.shallow();
  const files = Object.entries({
    ...refFiles(contents),
    ...(shallow && { shallow }),
    'packed-refs': contents.history.tags,
    config: configFile(contents),
    'info/exclude': ignoreRules(contents.excluded),
    'objects/info/alternates': `${contents.history.objects}\n`,
  });
  const folders = new Set([
    'hooks',
    'refs/heads',
    'refs/tags',
    'objects/pack',
    ...files.map(([name]) => dirname(name)),
  ]);
  await Promise.all([...folders].map((folder) => mkdir(join(directory, folder), { recursive: true })));
  await Promise.all(files.map(([name, content]) => writeFile(join(directory, name), content)));
}
