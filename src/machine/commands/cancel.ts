// The commands that stop the work: `/cancel`, and closing or merging.

import type { Command } from '../command.ts';
import { endSideTask, setStatus } from '../follow.ts';
import { stopPlan } from '../plan/parent.ts';
import {
  flowOf,
  hasSavedOutcome,
  hasSideTask,
  isUnderWay,
  mainProgress,
  ownsPullRequest,
  pendingSteps,
} from '../queries.ts';
import { dropInbox } from '../replies.ts';
import type { State } from '../state.ts';
import { isInTriage } from '../triage.ts';
import { type CommandDefinition, WHEN_IDLE } from './definition.ts';

/** Whether ending the side task would resume a paused pipeline. An issue may have a relay and no pipeline. */
export function hasPausedPipeline(state: State | null): boolean {
  if (!state || !hasSideTask(state)) return false;
  return flowOf(state).onFailure !== 'wait' || state.branch.name !== null || state.branch.head !== null;
}

/** Cancels the pipeline and any side task. A pipeline that is done stays done. */
function cancelPipeline(state: State, command: Command): undefined {
  while (hasPausedPipeline(state)) endSideTask(state);
  const { progress } = state;
  if (progress.status === 'COMPLETED') return;
  dropInbox(state);
  stopPlan(state, command);
  setStatus(state, { status: 'CANCELLED', steps: pendingSteps(progress), hasSavedOutcome: hasSavedOutcome(progress) });
}

export const cancel: CommandDefinition = {
  summary:
    'Stops, and kills a running agent with its children. Its work so far is kept. During a side task, it ends only that.',
  when: { none: 'ignore', running: 'now', 'awaiting-approval': 'now', 'human-needed': 'now' },
  timing: (state) => (hasPausedPipeline(state) ? 'now' : undefined),
  interrupts: true,

  apply(state, command) {
    if (!hasPausedPipeline(state)) return cancelPipeline(state, command);
    dropInbox(state);
    endSideTask(state);
  },
};

/** Closing or merging a person's pull request matters only while Baton works on it. */
function ignoreOnIdlePull(state: State | null): 'ignore' | undefined {
  return state && !ownsPullRequest(state) && !isUnderWay(state) ? 'ignore' : undefined;
}

export const close: CommandDefinition = {
  summary: 'Cancels the pipeline, unless it is done.',
  when: {
    none: 'ignore',
    running: 'now',
    'awaiting-approval': 'now',
    done: 'ignore',
    'human-needed': 'now',
    cancelled: 'ignore',
  },
  // A finished pipeline has to stop saying that its pull request is ready, or needs a person.
  timing: (state, { thread }) =>
    ignoreOnIdlePull(state) ?? (state?.branch.closed && thread === state.branch.pullRequest ? 'now' : undefined),
  interrupts: true,
  apply: cancelPipeline,

  record(state, { thread, at }) {
    if (thread === (state.branch.pullRequest ?? state.subject.number)) state.branch.closedAt = at;
    const isDone = mainProgress(state).status === 'COMPLETED';
    if (isDone && ownsPullRequest(state) && thread === state.branch.pullRequest) state.branch.closed = true;
  },
};

export const merge: CommandDefinition = {
  summary: 'Stops all work on the pull request for good.',
  when: { none: 'ignore', running: 'now', 'awaiting-approval': 'now', ...WHEN_IDLE },
  // A triage has no pull request.
  timing: (state) => (isInTriage(state) ? 'ignore' : ignoreOnIdlePull(state)),
  interrupts: true,

  // Readers have to know that an idle pull request of a person's needs nobody any more.
  record(state) {
    if (ignoreOnIdlePull(state)) state.branch.merged = true;
  },

  apply(state, command) {
    const { at, merged } = command;
    state.branch.merged = true;
    if (merged) state.branch.merge = { at, commit: merged.commit };
    cancelPipeline(state, command);
  },
};
