import { isUnderWay, mainProgress, ownsPullRequest, type State } from '../state.ts';
import { cancelPipeline } from './cancel.ts';
import type { CommandDefinition } from './definition.ts';

/** Closing or merging a person's pull request matters only while Baton works on it. */
export function ignoreOnIdlePull(state: State | null): 'ignore' | undefined {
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
  timing: ignoreOnIdlePull,
  interrupts: true,
  apply: cancelPipeline,

  record(state, { thread }) {
    const isDone = mainProgress(state).status === 'COMPLETED';
    if (isDone && ownsPullRequest(state) && thread === state.branch.pullRequest) state.branch.closed = true;
  },
};
