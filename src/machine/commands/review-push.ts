// The review that `auto.review_pulls: all` starts when CI has ended on a new head of a person's pull request.
import type { Command } from '../command.ts';
import { enter } from '../follow.ts';
import { hasPipeline, isUnderWay, mainProgress, ownsPullRequest } from '../queries.ts';
import type { State } from '../state.ts';
import { reviewStatus } from '../statuses.ts';
import { enqueueMessage } from '../updates.ts';
import type { CommandDefinition } from './definition.ts';
import { type PullPosition, positionOf, prepareReview, review, startReview } from './review.ts';

/** A maintainer has taken the pull request over, or has told Baton to stop. */
function isLeftToMaintainer(state: State): boolean {
  const isFixUnfinished = state.branch.name !== null && mainProgress(state).status !== 'COMPLETED';
  const isCancelled = mainProgress(state).status === 'CANCELLED' && state.commands.at(-1)?.name === 'cancel';
  return ownsPullRequest(state) || isCancelled || (isFixUnfinished && !isUnderWay(state));
}

/** A question notes the head too, and reviews nothing. */
export function hasTakenHead(state: State, commit: string | undefined): boolean {
  return hasPipeline(state) && state.branch.head === commit;
}

function isOutdatedBy(waiting: Command, { commit }: Command): boolean {
  return waiting.name === 'review' && waiting.commit !== undefined && waiting.commit !== commit;
}

export const reviewPush: CommandDefinition<{ pull: PullPosition; isRebase: boolean }> = {
  summary: review.summary,
  when: review.when,
  looks: true,
  conversation: 'new',
  refuse: review.refuse,

  timing(state, { commit }) {
    if (!state) return undefined;
    if (hasTakenHead(state, commit) || isLeftToMaintainer(state)) return 'ignore';
    // The gate of an older head is then not followed by a paid review.
    return isUnderWay(state) && state.commands.at(-1)?.unasked?.automatic ? 'after-step' : undefined;
  },

  record({ coordination }, command) {
    coordination.inbox = coordination.inbox.filter((waiting) => !isOutdatedBy(waiting, command));
  },

  async prepare(lookups, command) {
    if (((await lookups.pullHead()) ?? command.commit) !== command.commit) return { refusal: 'The head has moved on.' };
    const pull = command.subject?.pull && (await positionOf(lookups, command.subject.pull));
    const isSameBase = pull?.base === lookups.state.review.lastRound?.base;
    if (!pull?.head || !isSameBase || !(await lookups.isRebase(pull.head, pull.baseCommit))) {
      const prepared = await prepareReview(lookups, command);
      return 'facts' in prepared ? { ...prepared, facts: { pull: prepared.facts, isRebase: false } } : prepared;
    }
    // A rebase runs the author's code too. It has a count of its own, so that it uses up no review.
    const limit = command.unasked?.has_role === false && (await lookups.admit(command, 'rebase'));
    return limit ? { refusal: limit } : { facts: { pull, isRebase: true } };
  },

  apply(state, _command, { pull, isRebase }) {
    const round = isRebase && state.review.lastRound;
    startReview(state, pull);
    if (!round || !pull?.head) return;
    state.review.lastRound = { ...round, commit: pull.head, base_commit: pull.baseCommit };
    enqueueMessage(state, { kind: 'status', ...reviewStatus(state.review.lastRound) });
    enter(state, 'review', 'pull-rebase');
  },
};
