import { mergeCommits } from '../git/merge.ts';
import { editTree, listFiles, treeOf, writeFiles } from '../git/objects.ts';
import { fetchCommits, mergeBase } from '../git/remote.ts';
import type { Repository } from '../git/repository.ts';
import type { TreeEntry } from '../git/trees.ts';
import type { Task } from '../machine/task.ts';
import { BatonError } from '../util/failure.ts';
import { pathMatcher } from '../util/paths.ts';
import { capitalisedHint, wording } from '../util/wording.ts';

/** The tree that a task's patch applies to. Worker and publisher each work it out for themselves. */
export interface Start {
  tree: string;
  /** The tree of the task's commit, before any merge and without the documents that the step removes. */
  headTree: string;
  conflicts: string[];
  /** The tree of git's own merge of the base, if the task has a merge and it has no conflict. */
  cleanMerge: string | null;
  /** The documents that the step removes, as the task's commit has them. */
  removed: Map<string, TreeEntry>;
}

/** Matches protected paths in any letter case, because some file systems ignore case. */
export function protectedMatcher(task: Pick<Task, 'protected'>): (path: string) => boolean {
  const matches = pathMatcher(task.protected.map((pattern) => pattern.toLowerCase()));
  return (path) => matches(path.toLowerCase());
}

/** Replaces these paths in the tree with the commit's versions, and deletes those that the commit lacks. */
async function withFilesOf(repo: Repository, tree: string, commit: string, paths: string[]): Promise<string> {
  if (paths.length === 0) return tree;
  const versions = await listFiles(repo, commit, paths);
  return editTree(
    repo,
    tree,
    paths.map((path) => [path, versions.get(path) ?? null]),
  );
}

async function merged(
  repo: Repository,
  task: Task,
  theirs: string,
): Promise<Pick<Start, 'tree' | 'conflicts' | 'cleanMerge'>> {
  if (!(await mergeBase(repo, task.commit, theirs))) {
    const reason = 'The branch and its base branch have no history in common.';
    throw new BatonError('branch_rewritten', reason, wording`${capitalisedHint('start')} to start over.`);
  }
  const { tree, conflicts } = await mergeCommits(repo, task.commit, theirs);
  // No agent may touch a protected file, so there the base branch wins.
  const isProtected = protectedMatcher(task);
  return {
    tree: await withFilesOf(repo, tree, theirs, [...conflicts.filter(isProtected), ...task.removed_documents]),
    conflicts: conflicts.filter((path) => !isProtected(path)),
    cleanMerge: conflicts.length === 0 ? tree : null,
  };
}

export async function startOf(repo: Repository, task: Task): Promise<Start> {
  await fetchCommits(repo, [task.commit, task.base, task.merge, task.attempt?.base, task.rules_commit]);
  const paths = task.removed_documents;
  const removed = paths.length > 0 ? await listFiles(repo, task.commit, paths) : new Map<string, TreeEntry>();
  const headTree = await withFilesOf(repo, await treeOf(repo, task.commit), task.base, paths);
  const { tree, ...merge } = task.merge
    ? await merged(repo, task, task.merge)
    : { tree: headTree, conflicts: [], cleanMerge: null };
  const artifacts = Object.entries(task.artifacts).map(([path, content]) => [path, Buffer.from(content, 'base64')]);
  return { tree: await writeFiles(repo, tree, Object.fromEntries(artifacts)), headTree, ...merge, removed };
}
