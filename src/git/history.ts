import { existsSync } from 'node:fs';
import { appendFile, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { withoutCredentials } from './address.ts';
import { describeClone, type LocalClone } from './checkout.ts';
import type { RepositorySettings } from './environment.ts';
import { fetchObjects } from './remote.ts';
import { Repository } from './repository.ts';

export interface Extent {
  depth: number | 'full';
  /** If false, only the tags of the fetched commits are fetched. */
  allTags: boolean;
}

/** Writes the objects of a commit or a tree, without any history and without those of `known`, to an object directory. */
export async function copyObjects(
  from: Repository,
  objects: string,
  what: { commit: string } | { tree: string },
  known?: string,
): Promise<void> {
  const wanted = 'commit' in what ? `--shallow ${what.commit}\n${what.commit}\n` : `${what.tree}\n`;
  const input = wanted + (known ? `^${known}^{tree}\n` : '');
  await from.run(['pack-objects', '--quiet', '--revs', '--window=0', join(objects, 'pack', 'pack')], { input });
}

/**
 * The commits and tags of a project or a submodule, which all workspaces of a job share read-only. It is separate from
 * Baton's own repository, because that also holds the state of pipelines.
 */
export class History {
  readonly repo: Repository;
  readonly objects: string;
  /** The address of `origin`, without credentials. */
  readonly address: string | null;
  /** The user's own clone, if that is where the commits come from. */
  readonly clone: LocalClone | null;
  /** The tags, in the format of `packed-refs`. */
  tags: Buffer = Buffer.alloc(0);

  private constructor(repo: Repository, clone: LocalClone | null) {
    this.repo = repo;
    this.objects = join(repo.directory, 'objects');
    this.address = withoutCredentials(clone ? clone.origin : repo.remote);
    this.clone = clone;
  }

  static async create(directory: string, settings: RepositorySettings): Promise<History> {
    const [repo, clone] = await Promise.all([
      Repository.create(directory, { ...settings, remote: settings.clone ?? settings.remote }),
      settings.clone ? describeClone(settings.clone) : null,
    ]);
    return new History(repo, clone);
  }

  async has(commit: string): Promise<boolean> {
    return (await this.repo.object(commit)) !== null;
  }

  async fetch(commits: readonly string[], { depth, allTags }: Extent, signal?: AbortSignal): Promise<void> {
    const options = [depth === 'full' ? '--update-shallow' : `--depth=${depth}`, ...(allTags ? ['--tags'] : [])];
    const refspecs = commits.map((commit) => `+${commit}:refs/wanted/${commit}`);
    await fetchObjects(this.repo, ['--keep', ...options], refspecs, signal);
    this.tags = await this.repo.run(['for-each-ref', '--format=%(objectname) %(refname)', 'refs/tags/']);
  }

  /** Copies a commit from Baton's own repository, without a fetch. Returns false if its parents are missing. */
  async extend(from: Repository, commit: string): Promise<boolean> {
    const [header = ''] = String((await from.object(commit))?.content).split('\n\n');
    const parents = [...header.matchAll(/^parent (\w+)$/gm)].map(([, parent = '']) => parent);
    for (const parent of parents) if (!(await this.has(parent)) || !(await from.object(parent))) return false;
    await copyObjects(from, this.objects, { commit }, parents[0]);
    return true;
  }

  /** Copies a commit from Baton's own repository as a shallow commit, without its parents. */
  async addAlone(from: Repository, commit: string): Promise<void> {
    await copyObjects(from, this.objects, { commit });
    await appendFile(join(this.repo.directory, 'shallow'), `${commit}\n`);
  }

  /** The content of git's `shallow` file, which lists the commits whose parents were not fetched. */
  async shallow(): Promise<string> {
    const file = join(this.repo.directory, 'shallow');
    return existsSync(file) ? readFile(file, 'utf8') : '';
  }
}
