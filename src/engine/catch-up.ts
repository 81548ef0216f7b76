// People can change the branch and the pull request at any time. Baton reads their changes before a command acts.

import { commitsMissingFrom } from '../git/log.ts';
import { fetchBranch, mergeBase } from '../git/remote.ts';
import { mainFlowOf } from '../machine/queries.ts';
import { view } from '../machine/view.ts';
import { BatonError, type Failure, failure } from '../util/failure.ts';
import { codeBlock, codeSpan, count, shellWord } from '../util/text.ts';
import { commandHint, wording } from '../util/wording.ts';
import { branchTip, forkPoint, inspectBranch, survivingBase } from './branch.ts';
import { editedAt } from './edits.ts';
import type { Transaction } from './transaction.ts';

const NAMED_COMMITS = 10;

/** Returns a failure if moving to the pull request's new base would bring along commits of the old base. */
async function strayCommits(tx: Transaction, head: string, base: string): Promise<Failure | null> {
  const { base: old, baseCommit, name } = tx.state.branch;
  const fork = await mergeBase(tx.repo, head, (await branchTip(tx, old)) ?? baseCommit);
  const strays = fork ? await commitsMissingFrom(tx.repo, fork, await fetchBranch(tx.repo, base)) : [];
  if (strays.length === 0) return null;
  const listed = [...strays.slice(0, NAMED_COMMITS), ...(strays.length > NAMED_COMMITS ? ['…'] : [])];
  const [branch, onto] = [String(name), `origin/${base}`].map(shellWord);
  const commands = [
    'git fetch origin',
    `git switch --detach ${shellWord(`origin/${name}`)}`,
    `git rebase --onto ${onto} ${fork}`,
    `git push --force-with-lease origin HEAD:${branch}`,
  ];
  return failure(
    'branch_moved',
    `The pull request now aims at ${codeSpan(base)}, and would bring ${strays.length > NAMED_COMMITS ? 'many commits' : count(strays.length, 'commit')} of ${codeSpan(old)} there:\n\n${codeBlock(listed.join('\n'), 'text')}`,
    wording`Change its base back, or move the branch as follows. Then ${commandHint('retry')}.\n\n${codeBlock(commands.join('\n'), 'sh')}`,
  );
}

/**
 * Follows a base that was changed or renamed and, with `adopts`, takes a rewritten branch as it is.
 * Returns a reason to stop once the command has been carried out, so that its notes are kept.
 */
export async function catchUp(tx: Transaction, { adopts }: { adopts: boolean }): Promise<Failure | null> {
  const { state, engine } = tx;
  if (!state.branch.head || mainFlowOf(state).branch === 'read-only') return null;
  const [{ tip: head, isIntact }, aimedAt] = await Promise.all([
    inspectBranch(tx),
    engine.forge.pullBase(view(state, '')),
  ]);
  if (!head || !(isIntact || adopts)) return null;
  const wanted = aimedAt ?? (await survivingBase(tx));
  const stop = wanted === state.branch.base ? null : await strayCommits(tx, head, wanted);
  const base = stop ? state.branch.base : wanted;
  if (head === state.branch.head && base === state.branch.base && !state.branch.observed?.new_base) return stop;
  const baseCommit = await forkPoint(tx, head, base);
  const newest = state.branch.pendingMerge && (await fetchBranch(tx.repo, base));
  const isEdited = await editedAt(tx, head, async () => baseCommit);
  tx.apply({
    type: 'observe',
    branch: { head, base, baseCommit, pendingMerge: newest === baseCommit ? null : newest, isEdited },
  });
  return stop;
}

/** After a review that a push or a change of base has outdated, takes the pull request as it is now. */
export async function adoptForReview(tx: Transaction): Promise<void> {
  const { observed, base: old } = tx.state.branch;
  if (!observed?.tip) return;
  try {
    const stop = await catchUp(tx, { adopts: true });
    if (stop) return void tx.apply({ type: 'stop', failure: stop });
    if (mainFlowOf(tx.state).branch !== 'read-only') return;
    const [head, base] = [observed.tip, observed.new_base ?? old];
    tx.apply({ type: 'observe', branch: { head, base, baseCommit: await forkPoint(tx, head, base) } });
  } catch (error) {
    if (!(error instanceof BatonError)) throw error;
    tx.apply({ type: 'stop', failure: error.failure });
  }
}
