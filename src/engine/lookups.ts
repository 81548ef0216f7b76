import { randomBytes } from 'node:crypto';
import { isRebased } from '../git/interdiff.ts';
import { latestMessages } from '../git/log.ts';
import { applyPatch, changesBetween, listFiles, patchBetween, readBlobs, treeOf } from '../git/objects.ts';
import { fetchCommits } from '../git/remote.ts';
import type { Command } from '../machine/command.ts';
import type { Lookups } from '../machine/commands/definition.ts';
import { definitionOf } from '../machine/commands/index.ts';
import { type Conversation, NO_CONVERSATION } from '../machine/conversation.ts';
import { admitUnasked } from '../machine/ledger.ts';
import { ownsPullRequest } from '../machine/queries.ts';
import { costOf } from '../machine/records.ts';
import { withRefusedNotes } from '../machine/refused-notes.ts';
import type { PipelineStart } from '../machine/state.ts';
import { unaskedRunAt } from '../machine/unasked.ts';
import { type View, view } from '../machine/view.ts';
import { protectedMatcher } from '../stages/start.ts';
import { branchName } from '../store/state-store.ts';
import { BatonError, messageOf } from '../util/failure.ts';
import { codeSpan, head } from '../util/text.ts';
import { redactTokens } from '../util/tokens.ts';
import { branchTip, forkPoint, missingBase, tipOf, verifiedTip } from './branch.ts';
import type { Engine } from './engine.ts';
import { costsMoney, documentsOf, protectedPaths } from './task.ts';
import type { Transaction } from './transaction.ts';

export async function originOf({ project, store }: Engine, kind: 'issue' | 'pr'): Promise<PipelineStart> {
  const suffix = randomBytes(3).toString('hex').slice(0, 5);
  const id = `pipe_${kind === 'issue' ? store.series : kind}_${store.number}_${suffix}`;
  return { id, base: project.branch, baseCommit: await project.tip() };
}

async function givenBase(tx: Transaction, base: string): Promise<Omit<PipelineStart, 'id'>> {
  const baseCommit = await branchTip(tx, base);
  if (baseCommit) return { base, baseCommit };
  const remedy = 'Check the name after `--base`, in which the case of letters counts.';
  throw new BatonError('bad_config', `The repository has no branch ${codeSpan(base)}.`, remedy);
}

export async function conversationFor({ engine, state, base }: Transaction, command: Command): Promise<Conversation> {
  const { conversation } = definitionOf(state, command);
  if (!conversation) return NO_CONVERSATION;
  // The task of a person's pull request is written anew for each review.
  const seen = conversation === 'all' || !ownsPullRequest(state) ? [] : state.conversation.seen;
  const earlier = { seen, applied: state.commands, waiting: state.coordination.inbox };
  return withRefusedNotes(
    await engine.forge.conversation(view(state, base.commit ?? ''), command, earlier),
    state,
    command,
  );
}

/** Implements the queries that a command's `prepare` can make. */
export function lookupsFor(tx: Transaction, conversation: Conversation, mustMove: boolean): Lookups {
  const { engine, repo, state, base } = tx;
  const shown = (): View => view(state, base.commit ?? '');
  return {
    state,
    mustMove,
    conversation,
    document: tx.document,
    defaultBranch: engine.project.branch,
    config: engine.project.config,
    hasFile: async (path) => (await repo.object(`${await engine.project.tip()}:${path}`)) !== null,
    revertOfChange: () => revertOfChange(tx),
    surroundings: async (title) =>
      (await engine.forge.surroundings?.(state.subject.number, title)) ?? { related: '', labels: [] },
    missingBase: () => missingBase(tx),
    forkPoint: (commit, branch) => forkPoint(tx, commit, branch),
    // Read the checks of the commit that the forge has, not of one that this transaction is about to push.
    failedChecks: (commit) => engine.forge.failedChecks({ ...shown(), head: commit ?? tipOf(tx) }),
    pullHead: async () => (await engine.forge.inspectPull({ ...shown(), head: null })).head,
    isRebase: (commit, base) => isRebase(tx, commit, base),
    protectedChanges: (base, commit) => protectedChanges(tx, base, commit),
    admit: (command, kind) => admit(tx, command, kind),
    specCommentEdit: async () =>
      conversation.specCommentEdit === undefined ? engine.forge.specCommentEdit(shown()) : conversation.specCommentEdit,

    async newPipeline(given) {
      const { number, series } = engine.store;
      let namesUsed = state.branch.namesUsed + 1;
      while (base.tips.has(`refs/heads/${branchName(number, namesUsed, series)}`)) namesUsed += 1;
      const origin = { ...(await originOf(engine, 'issue')), ...(given && (await givenBase(tx, given))) };
      return { ...origin, branch: branchName(number, namesUsed, series), namesUsed };
    },

    async branchFile(path, maxBytes) {
      const commit = (await verifiedTip(tx)) ?? state.branch.baseCommit;
      const blob = (await listFiles(repo, commit, [path])).get(path)?.blob;
      if (!blob) return null;
      const [content] = await readBlobs(repo, [blob]);
      return { commit, blob, content: content && content.length <= maxBytes ? content : null };
    },
  };
}

/** A reviewed commit that a force-push has taken away cannot be compared, so the new head gets a review. */
async function isRebase({ repo, state, engine }: Transaction, commit: string, base: string): Promise<boolean> {
  const round = state.review.lastRound;
  if (!round?.base_commit) return false;
  return isRebased(repo, { commit: round.commit, base: round.base_commit }, { commit, base }).catch(
    (error: unknown) => {
      engine.log.warn(`Could not compare the head with the reviewed commit: ${messageOf(error)}`);
      return false;
    },
  );
}

async function protectedChanges(tx: Transaction, base: string, commit: string): Promise<string[]> {
  const config = await tx.engine.project.config();
  const patterns = protectedPaths(tx.state, config, (await documentsOf(tx, config)).spec);
  const changes = await changesBetween(tx.repo, base, commit);
  return changes.map(({ path }) => path).filter(protectedMatcher({ protected: patterns }));
}

/** The gate runs before the reviewer's budget is reserved, so the command is counted when it is taken. */
async function admit(tx: Transaction, command: Command, kind: 'review' | 'rebase'): Promise<string | null> {
  const { state, now } = tx;
  const { limits, agents, stages } = await tx.engine.project.config();
  const origin = unaskedRunAt(state, state.commands.length, command);
  if (!origin) return null;
  const unasked = { ...origin, ...(kind === 'rebase' && { kind }) };
  const isPaid = stages.review.agents.some((name) => costsMoney({ agent: agents[name] ?? null }));
  if (isPaid && costOf(state.history) >= limits.max_usd) return 'This pull request has used up `limits.max_usd`.';
  try {
    tx.ledger = admitUnasked(tx.ledger, unasked, limits, now);
    return null;
  } catch (error) {
    if (error instanceof BatonError) return error.failure.reason;
    throw error;
  }
}

const LOG_BYTES = 8 * 1024;
const LOGGED_PATHS = 100;

/** Finds out whether a merged change was reverted. It goes by the files, since a revert can have any message. */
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
function revertOfChange(tx: Transaction): Promise<string | null> {
  return findRevert(tx).catch((error: unknown) => {
    tx.engine.log.warn(`Could not check whether the merged change was reverted: ${messageOf(error)}`);
    return null;
  });
}
