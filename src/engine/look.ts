// Looks at what has happened to a reviewed commit since: to its branch, its base, its CI and people's reviews.
import { mergeCommits } from '../git/merge.ts';
import { changesBetween } from '../git/objects.ts';
import { fetchBranch, findBranch, isAncestor, mergeBase } from '../git/remote.ts';
import type { Repository } from '../git/repository.ts';
import type { Observation } from '../machine/observation.ts';
import { mainFlowOf, mainProgress, ownsPullRequest } from '../machine/queries.ts';
import { isFromTerminal } from '../machine/standing.ts';
import type { State } from '../machine/state.ts';
import { committedDocuments } from '../machine/task.ts';
import { view } from '../machine/view.ts';
import { inspectBranch } from './branch.ts';
import type { Transaction } from './transaction.ts';

const KEPT_CONFLICTS = 100;

/** A commit, and the base that it is reviewed against. */
interface Reviewed {
  commit: string;
  base: string;
  baseCommit: string;
}

/** Where the branch and the pull request's base are now. */
interface Tips {
  tip: string | null;
  base: string;
  baseTip: string | null;
}

/** What the last review was about, or the review that is under way. */
function reviewedIn(state: State): Reviewed {
  const { review, branch } = state;
  const round = mainProgress(state).status === 'COMPLETED' ? review.lastRound : null;
  return {
    commit: round?.commit ?? branch.head ?? branch.baseCommit,
    base: round?.base ?? branch.base,
    baseCommit: round?.base_commit ?? branch.baseCommit,
  };
}

/** A base that was renamed, or was merged into another branch and deleted, is still the base that was reviewed. */
async function isOtherBase(repo: Repository, reviewed: Reviewed, base: string, baseTip: string): Promise<boolean> {
  if (base !== reviewed.base && (await findBranch(fetchBranch(repo, reviewed.base)))) return true;
  if (baseTip === reviewed.baseCommit) return false;
  const fork = await mergeBase(repo, reviewed.commit, baseTip);
  return !fork || !(await isAncestor(repo, reviewed.baseCommit, fork));
}

/**
 * The state's observation with what git shows now. Merging here takes no waiting, whereas GitHub's `mergeable` lags
 * behind a push.
 */
export async function observeGit(repo: Repository, state: State, { tip, base, baseTip }: Tips): Promise<Observation> {
  const reviewed = reviewedIn(state);
  const { commit } = reviewed;
  const { observed: earlier } = state.branch;
  const unchanged: Observation = {
    ...{ commit, tip, base_tip: baseTip, new_base: null, conflicts: [], needs_agent: false, is_redundant: false },
    is_fork: earlier?.is_fork ?? false,
    checks: earlier?.commit === commit ? earlier.checks : null,
    change_requests: earlier?.change_requests ?? [],
  };
  if (tip !== commit || !baseTip) return unchanged;
  if (await isOtherBase(repo, reviewed, base, baseTip)) return { ...unchanged, new_base: base };
  if (baseTip === reviewed.baseCommit || !ownsPullRequest(state)) return unchanged;

  const { tree, conflicts, unions } = await mergeCommits(repo, commit, baseTip);
  const documents = committedDocuments(state);
  const changes = conflicts.length === 0 ? await changesBetween(repo, baseTip, tree) : null;
  return {
    ...unchanged,
    conflicts: [...conflicts, ...(isFromTerminal(state) ? [] : unions)].slice(0, KEPT_CONFLICTS),
    needs_agent: conflicts.length > 0,
    is_redundant: changes?.every(({ path }) => documents.includes(path)) ?? false,
  };
}

/** Records what git and the forge show now. What the forge could not read stays as it was last seen. */
export async function look(tx: Transaction): Promise<void> {
  const { state, repo, engine } = tx;
  const { commit } = reviewedIn(state);
  const isOnlyRead = mainFlowOf(state).branch === 'read-only';
  // A commit that this transaction is about to push has no checks yet.
  const hasChecks = tx.branch?.commit !== commit;
  const pull = await engine.forge.inspectPull({ ...view(state, ''), head: hasChecks ? commit : null });
  const tip = isOnlyRead ? (pull.head ?? commit) : (await inspectBranch(tx)).tip;
  const base = pull.base ?? state.branch.base;
  const seen = await observeGit(repo, state, { tip, base, baseTip: await findBranch(fetchBranch(repo, base)) });
  const observed = {
    ...seen,
    is_fork: pull.isFork ?? seen.is_fork,
    checks: pull.checks ?? seen.checks,
    change_requests: pull.changeRequests ?? seen.change_requests,
  };
  tx.apply({ type: 'look', observed, isClosed: pull.isClosed, isMerged: pull.isMerged });
}
