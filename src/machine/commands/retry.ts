import { isObjection } from '../../util/failure.ts';
import { notesAsRequests } from '../conversation.ts';
import { DOCUMENT } from '../documents.ts';
import { edgeOf, follow, resetCounts, resume, setSteps } from '../follow.ts';
import { resumePlan } from '../plan/parent.ts';
import { flowOf, hasSideTask, pendingSteps, stopOf } from '../queries.ts';
import type { CommandDefinition } from './definition.ts';
import { needsUnmerged } from './needs.ts';
import { type PullPosition, prepareReview, startReview } from './review.ts';
import { amendTaskAndFeedback, notesSection } from './task-text.ts';

/** On a pull request that Baton only reviews, `/retry` is the same as `/review`. */
export const retry: CommandDefinition<PullPosition> = {
  summary: 'Goes on from where the pipeline stopped or was cancelled.',
  when: { none: 'ignore', running: 'if-lease-expired', 'human-needed': 'now', cancelled: 'now' },
  catchesUp: 'base-and-head',
  mergesBase: true,
  conversation: 'new',
  // A plain comment before `/retry` is usually about the stop, so it does not become a request.
  requests: (command, brought) => [...brought.filter(({ from }) => from === 'review'), ...notesAsRequests(command)],
  refuse: (state) => (flowOf(state).branch === 'unused' ? null : needsUnmerged(state)),

  async prepare(lookups, command) {
    const flow = flowOf(lookups.state);
    if (flow.branch === 'read-only') return prepareReview(lookups, command);
    if (flow.advancesTask) return { facts: null, documents: await amendTaskAndFeedback(lookups, command) };
    const relay = (await lookups.document(DOCUMENT.relay)) + notesSection(command);
    return { facts: null, documents: relay ? { [DOCUMENT.relay]: relay } : undefined };
  },

  apply(state, command, pull) {
    if (pull) return startReview(state, pull);
    resetCounts(state);
    const { plan, approval } = state.work;
    if (plan && approval && !hasSideTask(state)) return resumePlan(state, plan, command);
    // An agent has to run if there are notes for it, or if it stopped to ask a question.
    if (!command.notes && !isObjection(stopOf(state.progress)?.failure)) resume(state);
    else if (edgeOf(state, 'needsAgent')) follow(state, 'needsAgent');
    else setSteps(state, pendingSteps(state.progress));
  },
};
