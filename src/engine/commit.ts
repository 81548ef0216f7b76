// Turns a verified tree into the commit that the transaction pushes.

import { applyPatch, commitTree, differsAt, treeOf } from '../git/objects.ts';
import { fetchBranch } from '../git/remote.ts';
import type { Task } from '../machine/task.ts';
import { mergeSubject } from '../stages/implement/commit-message.ts';
import { stageOf } from '../stages/registry.ts';
import type { StepReport } from '../stages/stage.ts';
import { BatonError, remedyOf } from '../util/failure.ts';
import { verifiedTip } from './branch.ts';
import { agentNameOf } from './history.ts';
import { signed } from './signing.ts';
import type { Transaction } from './transaction.ts';
import type { Verified } from './verify.ts';

/** Thrown if the branch has a newer commit, and the result cannot be committed on top of it as it is. */
export class BranchMoved extends Error {}

function commitMessage(task: Task, text: string, handoverTo: string): string {
  const trailers = {
    'Pipeline-ID': task.pipeline_id,
    'Pipeline-Stage': stageOf(task).commitsAs ?? task.step.stage,
    'Pipeline-Agent': agentNameOf(task),
    'Handover-To': handoverTo,
  };
  const lines = Object.entries(trailers).map(([key, value]) => `${key}: ${value}`);
  return `${text}\n\n${[...lines, ...task.config.pull_request.trailers].join('\n')}\n`;
}

/**
 * Where a branch that does not exist yet begins. GitHub refuses a new branch whose workflows differ from the default
 * branch's, so one that has fallen behind on them begins at the newest commit instead.
 */
async function rootOfNewBranch({ repo }: Transaction, task: Task): Promise<string> {
  const newest = await fetchBranch(repo, task.base_branch);
  return (await differsAt(repo, task.commit, newest, '.github/workflows')) ? newest : task.commit;
}

/**
 * The parents of the step's commit. A merge that needs no resolving gets a commit of its own, so that people can read
 * the change by itself, and "Rebase and merge", which drops merges, keeps it.
 */
async function parentsOf(tx: Transaction, task: Task, { start, tree }: Verified, parent: string): Promise<string[]> {
  if (!task.merge) return [parent];
  if (!start.cleanMerge || start.cleanMerge === tree) return [parent, task.merge];
  const { base, name } = tx.state.branch;
  const byBaton = { ...task, step: { ...task.step, agent: null }, attempt: null };
  const message = commitMessage(byBaton, mergeSubject(base, name ?? ''), agentNameOf(task));
  return [await signed(tx, task, await commitTree(tx.repo, start.cleanMerge, [parent, task.merge], message))];
}

export function committer(tx: Transaction, task: Task, verified: Verified): StepReport['commit'] {
  const { repo, state } = tx;
  return async (text, { handoverTo, branch = state.branch.name }) => {
    if (!branch) throw new Error('The pipeline has no branch to commit to.');
    if (task.config.restricted) throw new Error('A run in the narrower sandbox cannot commit.');
    const isOwn = branch === state.branch.name;
    if (!isOwn && tx.base.tips.has(`refs/heads/${branch}`)) {
      throw new BatonError('push_refused', `The branch \`${branch}\` exists already.`, 'Delete it.');
    }
    const tip = isOwn ? await verifiedTip(tx) : null;
    const parent = tip ?? (await rootOfNewBranch(tx, task));
    let tree: string | null = verified.tree;
    if (parent !== task.commit) {
      // The gate has not run on the combined tree, so that tree must not be committed as passing.
      if (stageOf(task).checks.includes('gate')) throw new BranchMoved();
      tree = await applyPatch(repo, await treeOf(repo, parent), verified.patch, { merge: true });
      if (!tree) throw new BranchMoved();
    }
    if (tx.branchRefusal) throw new BatonError('push_refused', tx.branchRefusal.reason, remedyOf(tx.branchRefusal));
    const parents = await parentsOf(tx, task, verified, parent);
    const commit = await signed(tx, task, await commitTree(repo, tree, parents, commitMessage(task, text, handoverTo)));
    tx.branch = { name: branch, commit };
    if (isOwn && !tip && parent !== task.commit) tx.movedBase = parent;
    return commit;
  };
}
