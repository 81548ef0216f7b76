// Compares two versions of a pull request, whose author may have rebased it in between.
import { createHash } from 'node:crypto';
import { diffBetween, patchBetween } from './diffs.ts';
import { mergeCommits } from './merge.ts';
import { fetchCommits, mergeBase } from './remote.ts';
import type { Repository } from './repository.ts';

/** A head, and where it meets the base branch. */
interface Version {
  commit: string;
  base: string;
}

/** A digest of the change that ignores only its line numbers. Unlike `git patch-id`, it counts white space. */
export async function changeDigest(repo: Repository, { commit, base }: Version): Promise<string> {
  await fetchCommits(repo, [commit, base]);
  const patch = (await patchBetween(repo, base, commit)).toString('latin1');
  const content = patch.replace(/(?<=\n)(index [0-9a-f]+\.\.[0-9a-f]+|@@ [-+\d, ]+ @@)/g, '');
  return createHash('sha256').update(content, 'latin1').digest('hex');
}

/** What the author has changed, without what came from the base. Null if the old version conflicts with the new base. */
export async function interdiff(repo: Repository, old: Version, current: Version): Promise<string | null> {
  await fetchCommits(repo, [old.commit]);
  if (old.base === current.base) return diffBetween(repo, old.commit, current.commit);
  if (!(await mergeBase(repo, old.commit, current.base))) return null;
  const { tree, conflicts } = await mergeCommits(repo, old.commit, current.base);
  return conflicts.length === 0 ? diffBetween(repo, tree, current.commit) : null;
}
