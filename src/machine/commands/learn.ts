import { DOCUMENT } from '../documents.ts';
import { endAllSideTasks, startSideTask } from '../follow.ts';
import { setOutcomeAside } from '../saved-outcome.ts';
import { givesFeedback } from '../stages.ts';
import type { State } from '../state.ts';
import { type CommandDefinition, WHEN_IDLE } from './definition.ts';
import { needsOwnBranch } from './needs.ts';

/** Whether `failures.md` has anything in it. */
function hasLessons({ history }: State): boolean {
  return history.some(
    ({ step, failure, verdict }) => (failure?.retryable && givesFeedback(step)) || verdict === 'CHANGES_REQUESTED',
  );
}

export const learn: CommandDefinition = {
  summary:
    "[Proposes lines](../guide/day-to-day.md#lessons) for `AGENTS.md` from this pipeline's failures, as a pull request of their own.",
  when: { none: 'ignore', running: 'when-idle', ...WHEN_IDLE },
  refuse: (state) =>
    needsOwnBranch(state) ?? (hasLessons(state) ? null : 'This pipeline has no failures to learn from.'),
  prepare: async (lookups, { notes }) => ({
    facts: undefined,
    documents: { ...(await setOutcomeAside(lookups, lookups.state)), [DOCUMENT.learnNotes]: notes || null },
  }),

  apply(state) {
    endAllSideTasks(state);
    startSideTask(state, 'learn', [{ agents: [] }]);
  },
};
