// Finds out whether a merged change was reverted. It goes by the files, since a revert can have any message.
import { latestMessages } from '../git/log.ts';
import { applyPatch, changesBetween, patchBetween, treeOf } from '../git/objects.ts';
import { fetchCommits } from '../git/remote.ts';
import { messageOf } from '../util/failure.ts';
import { head } from '../util/shorten.ts';
import { redactTokens } from '../util/tokens.ts';
import { branchTip } from './branch.ts';
import type { Transaction } from './transaction.ts';

const LOG_BYTES = 8 * 1024;
const LOGGED_PATHS = 100;

async function findRevert(tx: Transaction): Promise<string | null> {
  const { repo, state, engine } = tx;
  const { base, baseCommit, head: merged } = state.branch;
  if (!merged) return null;
  const tip = (await branchTip(tx, base)) ?? (await engine.project.tip());
  await fetchCommits(repo, [baseCommit, merged]);
  const tree = await treeOf(repo, tip);
  const again = await applyPatch(repo, tree, await patchBetween(repo, baseCommit, merged), { merge: true });
  if (again === tree) return null;
  const paths = (await changesBetween(repo, baseCommit, merged)).map(({ path }) => path);
  const log = await latestMessages(repo, tip, paths.slice(0, LOGGED_PATHS));
  if (log === '') return null;
  // If later work conflicts with the change, only a message can tell a revert from progress.
  return again || /\brevert/i.test(log) ? head(redactTokens(log), LOG_BYTES) : null;
}

/** The latest commits to the change's files, or null if it still stands. A commit that is gone does not stop a start. */
export function revertOfChange(tx: Transaction): Promise<string | null> {
  return findRevert(tx).catch((error: unknown) => {
    tx.engine.log.warn(`Could not check whether the merged change was reverted: ${messageOf(error)}`);
    return null;
  });
}
