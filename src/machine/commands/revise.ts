import { endAllSideTasks, enter, resetCounts, setSteps } from '../follow.ts';
import { begunCount } from '../plan/parts.ts';
import { comingStages, pendingSteps } from '../queries.ts';
import { closeRequests } from '../requests.ts';
import { setWarnings } from '../updates.ts';
import { type CommandDefinition, WHEN_IDLE } from './definition.ts';
import { needsOwnBranch, needsUnmerged } from './needs.ts';
import { amendTaskAndFeedback } from './task-text.ts';

export const revise: CommandDefinition = {
  summary: 'Has the spec rewritten in place, with your notes and comments. It withdraws an approval.',
  when: { none: 'ignore', running: 'after-step', 'awaiting-approval': 'now', ...WHEN_IDLE },
  catchesUp: 'base-and-head',
  conversation: 'new',
  refuse: (state) => needsUnmerged(state) ?? needsOwnBranch(state),

  prepare: async (lookups, command) => ({
    facts: undefined,
    documents: await amendTaskAndFeedback(lookups, command, await lookups.failedChecks()),
  }),

  apply(state) {
    const { work, branch } = state;
    endAllSideTasks(state);
    resetCounts(state);
    if (work.plan) work.plan.fixed = begunCount(work.plan);
    if (work.approval) {
      // The open requests are part of the task by now, and the new spec has to cover them.
      closeRequests(state);
      work.approval = null;
      setWarnings(state, 'approval', []);
      work.attempt = null;
      branch.pendingMerge = null;
    }
    // Research that is still to come stays ahead of the spec.
    if (comingStages(state.progress).includes('spec')) setSteps(state, pendingSteps(state.progress));
    else enter(state, 'revise');
  },
};
