import type { Inventory } from './inventory.ts';
import { MODE, readGitConfig } from './objects.ts';
import type { Repository } from './repository.ts';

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
