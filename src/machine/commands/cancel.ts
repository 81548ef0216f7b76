import { endSideTask, setStatus } from '../follow.ts';
import { dropInbox } from '../replies.ts';
import { flowOf, hasSavedOutcome, hasSideTask, pendingSteps, type State } from '../state.ts';
import type { CommandDefinition } from './definition.ts';

/** Whether a side task has paused something that ending it brings back. A relay may be all that a thread has. */
export function coversPipeline(state: State | null): boolean {
  if (!state || !hasSideTask(state)) return false;
  return flowOf(state).onFailure !== 'wait' || state.branch.name !== null || state.branch.head !== null;
}

/** Cancels the pipeline and any side task. A pipeline that is done stays done. */
export function cancelPipeline(state: State): undefined {
  while (coversPipeline(state)) endSideTask(state);
  const { progress } = state;
  if (progress.status === 'COMPLETED') return;
  dropInbox(state);
  setStatus(state, { status: 'CANCELLED', steps: pendingSteps(progress), hasSavedOutcome: hasSavedOutcome(progress) });
}

export const cancel: CommandDefinition = {
  summary:
    'Stops, and kills a running agent with its children. Its work so far is kept. During a side task, it ends only that.',
  when: { none: 'ignore', running: 'now', 'awaiting-approval': 'now', 'human-needed': 'now' },
  timing: (state) => (coversPipeline(state) ? 'now' : undefined),
  interrupts: true,

  apply(state) {
    if (!coversPipeline(state)) return cancelPipeline(state);
    dropInbox(state);
    endSideTask(state);
  },
};
