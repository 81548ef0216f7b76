// Compares two versions of a pull request, whose author may have rebased it in between.

import { diffBetween } from './diffs.ts';
import { mergeCommits } from './merge.ts';
import { treeOf } from './objects.ts';
import { fetchCommits, isAncestor, mergeBase } from './remote.ts';
import type { Repository } from './repository.ts';
import { changesBetween } from './trees.ts';

/** A head, and where it meets the base branch. */
interface Version {
  commit: string;
  base: string;
}

/** The old version's tree with another base merged in. Null if they conflict. */
async function onBase(repo: Repository, old: Version, base: string): Promise<string | null> {
  await fetchCommits(repo, [old.commit]);
  if (old.base === base) return treeOf(repo, old.commit);
  if (!(await mergeBase(repo, old.commit, base))) return null;
  const { tree, conflicts } = await mergeCommits(repo, old.commit, base);
  return conflicts.length === 0 ? tree : null;
}

/** Whether the files are exactly those that git gets by merging a newer base into the old version. */
export async function isRebased(repo: Repository, old: Version, current: Version): Promise<boolean> {
  const tree = await onBase(repo, old, current.base);
  return tree === (await treeOf(repo, current.commit)) && isAncestor(repo, old.base, current.base);
}

/** What the author has changed, without what came from the base. Null if the old version conflicts with the new base. */
export async function interdiff(repo: Repository, old: Version, current: Version): Promise<string | null> {
  const before = await onBase(repo, old, current.base);
  return before && diffBetween(repo, before, current.commit);
}

/** Whether someone changed a file, other than those that are ignored, or resolved a conflict with the base. */
export async function isEditedSince(
  repo: Repository,
  old: Version,
  current: Version,
  ignored: readonly string[],
): Promise<boolean> {
  await fetchCommits(repo, [current.commit]);
  const before = await onBase(repo, old, current.base);
  return !before || (await changesBetween(repo, before, current.commit)).some(({ path }) => !ignored.includes(path));
}
