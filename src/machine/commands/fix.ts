import { notesAsRequests } from '../conversation.ts';
import { DOCUMENT } from '../documents.ts';
import type { KeyIn } from '../flows/index.ts';
import { endAllSideTasks, enter, resetCounts } from '../follow.ts';
import { hasProblem } from '../problems.ts';
import { mainProgress, phaseOf } from '../queries.ts';
import { openRequests } from '../requests.ts';
import type { State } from '../state.ts';
import { type CommandDefinition, WHEN_IDLE } from './definition.ts';
import { needsApproval, needsOwnBranch, needsUnmerged } from './needs.ts';
import { amendTaskAndFeedback } from './task-text.ts';

interface FixFacts {
  missingBase: string | null;
  /** True if nobody asks for a change and no work is left from an earlier round. */
  isBare: boolean;
  mustMove: boolean;
}

/** A merge or a person's commit needs an implementer only if it conflicts, or fails the gate or the review. */
function entryFor(state: State, { missingBase, isBare, mustMove }: FixFacts): KeyIn<'entries'> {
  const { branch, review } = state;
  if (isBare && missingBase) return 'fix with only a merge';
  const isUnreviewed = mustMove || review.lastRound?.commit !== branch.head || hasProblem(state, 'retargeted');
  return isBare && isUnreviewed ? 'fix with only new commits' : 'fix';
}

function hasWorkLeft(state: State): boolean {
  const isUnfinished = phaseOf(mainProgress(state)) === 'IMPLEMENTATION';
  return isUnfinished || !state.branch.head || openRequests(state).length > 0;
}

export const fix: CommandDefinition<FixFacts> = {
  summary: 'Merges the base branch in, then runs [another round](#another-round).',
  when: { none: 'ignore', running: 'after-step', ...WHEN_IDLE },
  catchesUp: 'base-and-head',
  conversation: 'new',
  requests: (command, brought) => [...brought, ...notesAsRequests(command)],
  refuse: (state) => needsUnmerged(state) ?? needsOwnBranch(state) ?? needsApproval(state),

  async prepare(lookups, command) {
    const [missingBase, failedChecks] = await Promise.all([lookups.missingBase(), lookups.failedChecks()]);
    const documents = await amendTaskAndFeedback(lookups, command, failedChecks);
    const isBare = !documents[DOCUMENT.feedback] && !hasWorkLeft(lookups.state);
    const { mustMove } = lookups;
    // Rebasing the branch replaces the merge.
    return { facts: { missingBase: isBare && mustMove ? null : missingBase, isBare, mustMove }, documents };
  },

  apply(state, _command, facts) {
    endAllSideTasks(state);
    resetCounts(state);
    state.branch.pendingMerge = facts.missingBase;
    // A person finished the work without the failed attempt, so that attempt must not be applied on top.
    if (state.progress.status === 'COMPLETED' || facts.isBare) state.work.attempt = null;
    enter(state, entryFor(state, facts));
  },
};
