import type { Config } from '../config/schema.ts';
import { mergeCommits } from '../git/merge.ts';
import { fetchBranch, findBranch, isAncestor, knownBranch, mergeBase } from '../git/remote.ts';
import { flowOf, hasSavedOutcome, mainFlowOf, pendingSteps } from '../machine/queries.ts';
import { STAGES } from '../stages/registry.ts';
import { BatonError, remedyOf } from '../util/failure.ts';
import { codeSpan } from '../util/text.ts';
import { capitalisedHint, commandHint, type Part, perForge, wording } from '../util/wording.ts';
import { editedAt } from './edits.ts';
import type { Transaction } from './transaction.ts';

const START_OVER = wording`${commandHint('start')} ${perForge('to the issue ', '')}to start over`;

/** The branch's tip on the remote; null if it is not there. A person's pull request stays at the commit recorded. */
export function tipOf({ state, base }: Transaction): string | null {
  const { name, head, adopted } = state.branch;
  // The snapshot has the branch of a person's pull request only once the stored state names it.
  if (!name || (mainFlowOf(state).branch === 'theirs' && base.state?.branch.name !== name)) return head;
  return base.tips.get(`refs/heads/${name}`) ?? (adopted?.commit === head ? head : null);
}

/**
 * Makes the branch of an adopted pull request. If the base is to be merged in, that waits for the merge, because GitHub
 * refuses a new branch whose workflows are behind.
 */
export function pushAdopted(tx: Transaction): void {
  const { name, head, adopted, pendingMerge } = tx.state.branch;
  if (!name || adopted?.commit !== head || pendingMerge || tx.base.tips.has(`refs/heads/${name}`)) return;
  if (tx.branchRefusal) throw new BatonError('push_refused', tx.branchRefusal.reason, remedyOf(tx.branchRefusal));
  tx.branch = { name, commit: adopted.commit };
}

/** The branch's tip, and whether the branch still contains the last commit that Baton knows of. */
export async function inspectBranch(tx: Transaction): Promise<{ tip: string | null; isIntact: boolean }> {
  const { name: branch, head, baseCommit } = tx.state.branch;
  // A commit that this transaction is about to push is not on the remote yet.
  const tip = tx.branch?.name === branch ? tx.branch.commit : tipOf(tx);
  return { tip, isIntact: tip === head || (tip !== null && (await isAncestor(tx.repo, head ?? baseCommit, tip))) };
}

/** The command that restores a deleted branch. It fetches the commit first, since a clone may never have had it. */
function restoreCommand(branch: string, commit: string): Part {
  return perForge(
    `\`git fetch origin ${commit} && git push --force origin ${commit}:refs/heads/${branch}\``,
    `\`git branch --force ${branch} ${commit}\``,
  );
}

/** As {@link tipOf}, but throws if the branch was rewritten or deleted. */
export async function verifiedTip(tx: Transaction): Promise<string | null> {
  const { name: branch, head } = tx.state.branch;
  const { tip, isIntact } = await inspectBranch(tx);
  if (isIntact) return tip;
  const reason = `The branch \`${branch}\` was ${tip ? 'rewritten' : 'deleted'}, so it no longer has the commits that Baton judged.`;
  if (!head) throw new BatonError('branch_rewritten', reason, wording`Delete it, or ${START_OVER}.`);
  const remedy = tip
    ? wording`${capitalisedHint('retry')} to go on from the branch as it is now.`
    : wording`Put it back with ${restoreCommand(String(branch), head)}, or ${START_OVER}.`;
  throw new BatonError('branch_rewritten', reason, remedy);
}

/** A branch's tip, or null if there is no such branch. The default branch was already fetched with the state. */
export function branchTip({ engine, repo }: Transaction, branch: string): Promise<string | null> {
  return findBranch(branch === engine.project.branch ? knownBranch(repo, branch) : fetchBranch(repo, branch));
}

/** The pipeline's base branch, or the default branch if the base was renamed to it, or merged into it and deleted. */
export async function survivingBase(tx: Transaction): Promise<string> {
  const { base, baseCommit } = tx.state.branch;
  const { project } = tx.engine;
  if (base === project.branch || (await branchTip(tx, base))) return base;
  return (await mergeBase(tx.repo, baseCommit, await project.tip())) === baseCommit ? project.branch : base;
}

export async function forkPoint(tx: Transaction, head: string, baseBranch: string): Promise<string> {
  const found = await mergeBase(tx.repo, head, await fetchBranch(tx.repo, baseBranch));
  if (found) return found;
  throw new BatonError(
    'branch_rewritten',
    `The commit has no history in common with \`${baseBranch}\`.`,
    wording`Rebase it, or ${START_OVER}.`,
  );
}

/** The base branch's tip, if the branch lacks it. A rewritten branch is no error here: the next step stops for it. */
export async function missingBase(tx: Transaction): Promise<string | null> {
  const { repo, state } = tx;
  const { tip, isIntact } = await inspectBranch(tx);
  const base = await fetchBranch(repo, state.branch.base);
  const fork = isIntact ? tip && (await mergeBase(repo, tip, base)) : state.branch.baseCommit;
  return (isIntact && !tip) || fork === base ? null : base;
}

/** Has a pending spec or implementation start from the base as it is now. Candidates that have ended keep the start they had. */
export async function planMerge(tx: Transaction): Promise<void> {
  const { progress, branch, work } = tx.state;
  const [step] = pendingSteps(progress);
  const checks = step && !hasSavedOutcome(progress) ? STAGES[step.stage].checks : [];
  const mustBeClean = checks.includes('clean-merge');
  if (
    !(checks.includes('progress') || mustBeClean) ||
    flowOf(tx.state).branch !== 'own' ||
    !branch.head ||
    work.candidates.length > 0
  )
    return;
  const base = await findBranch(missingBase(tx));
  const conflicts = base && mustBeClean && (await mergeCommits(tx.repo, branch.head, base)).conflicts.length > 0;
  tx.apply({ type: 'observe', branch: { pendingMerge: conflicts ? null : base } });
}

/** Where work starts while there is no branch: the base branch as it is now. */
async function startingPoint(tx: Transaction, config: Config): Promise<{ base: string; baseCommit: string }> {
  const { startOptions, branch } = tx.state;
  const wanted = startOptions.base ? branch.base : (config.base ?? branch.base);
  const base = wanted === branch.base ? await survivingBase(tx) : wanted;
  const baseCommit = await branchTip(tx, base);
  if (baseCommit) return { base, baseCommit };
  const remedy =
    base === config.base ? `Create it, or correct \`base\` in ${codeSpan(config.path)}.` : 'Push a commit to it.';
  throw new BatonError('bad_config', `The repository has no branch ${codeSpan(base)} to start from.`, remedy);
}

/** Updates the state with the commits that people have pushed. */
export async function observeBranch(tx: Transaction, config: Config): Promise<void> {
  const { branch } = tx.state;
  const head = await verifiedTip(tx);
  if (!head) return void tx.apply({ type: 'observe', branch: await startingPoint(tx, config) });
  if (head === branch.head) return;
  const baseCommit = await forkPoint(tx, head, branch.base);
  const hasMerged = branch.pendingMerge && (await isAncestor(tx.repo, branch.pendingMerge, baseCommit));
  const pendingMerge = hasMerged ? null : branch.pendingMerge;
  const isEdited = await editedAt(tx, head, async () => baseCommit);
  tx.apply({ type: 'observe', branch: { head, baseCommit, pendingMerge, isEdited } });
}
