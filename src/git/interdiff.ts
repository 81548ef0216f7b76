// Compares two versions of a pull request, whose author may have rebased it in between.
import { diffBetween } from './diffs.ts';
import { mergeCommits } from './merge.ts';
import { treeOf } from './objects.ts';
import { fetchCommits, isAncestor, mergeBase } from './remote.ts';
import type { Repository } from './repository.ts';

/** A head, and where it meets the base branch. */
interface Version {
  commit: string;
  base: string;
}

/** The old version's tree on the current base. Null if they conflict. */
async function onNewBase(repo: Repository, old: Version, current: Version): Promise<string | null> {
  await fetchCommits(repo, [old.commit]);
  if (old.base === current.base) return treeOf(repo, old.commit);
  if (!(await mergeBase(repo, old.commit, current.base))) return null;
  const { tree, conflicts } = await mergeCommits(repo, old.commit, current.base);
  return conflicts.length === 0 ? tree : null;
}

/** Whether the files are exactly those that git gets by merging a newer base into the old version. */
export async function isRebased(repo: Repository, old: Version, current: Version): Promise<boolean> {
  const tree = await onNewBase(repo, old, current);
  return tree === (await treeOf(repo, current.commit)) && isAncestor(repo, old.base, current.base);
}

/** What the author has changed, without what came from the base. Null if the old version conflicts with the new base. */
export async function interdiff(repo: Repository, old: Version, current: Version): Promise<string | null> {
  const tree = await onNewBase(repo, old, current);
  return tree && diffBetween(repo, tree, current.commit);
}
