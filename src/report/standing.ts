// A pipeline's standing and when it began, as the report and `baton status` both show them.

import { labelOf } from '../machine/labels.ts';
import { hasSideTask, isUnderWay, type State } from '../machine/state.ts';
import type { View } from '../machine/view.ts';

export const STANDINGS = {
  stalled: 'Stalled',
  stopped: 'Stopped',
  approval: 'Awaiting approval',
  ready: 'Ready to merge',
  running: 'Running',
  done: 'Done',
  merged: 'Merged',
  cancelled: 'Cancelled',
  replaced: 'Replaced',
} as const;
export type Standing = keyof typeof STANDINGS;

/** Facts about a local pipeline that the clone knows and the pipeline's state does not. */
export interface CloneFacts {
  /** The process that holds the lease has died. */
  isOrphaned: boolean;
  branch: 'open' | 'merged' | 'deleted';
}

/** How long a pipeline may have no lease before it counts as stalled. Its next run may be waiting for a runner. */
const QUEUE_MS = 60 * 60_000;

/** A pipeline that `baton run` began takes its commands from a terminal, wherever its state is read. */
export function isFromTerminal({ id }: State): boolean {
  return id.startsWith('pipe_local_');
}

function isStalled(state: State, now: Date, clone?: CloneFacts): boolean {
  const { lease, inbox } = state.coordination;
  if (!lease) return isUnderWay(state) && Date.parse(state.updatedAt) + QUEUE_MS <= now.getTime();
  // A run that died with no work left does not stall the pipeline.
  const hasWork = isUnderWay(state) || inbox.length > 0 || state.forge.outbox.length > 0;
  return hasWork && (clone?.isOrphaned || Date.parse(lease.expires_at) <= now.getTime());
}

export function standingOf(state: State, view: View, now: Date, clone?: CloneFacts): Standing {
  const { status } = state.progress;
  const isMerged = state.branch.merged || (status === 'COMPLETED' && clone?.branch === 'merged');
  if (isMerged && !hasSideTask(state)) return 'merged';
  if (status === 'HUMAN_INTERVENTION_REQUIRED') return 'stopped';
  if (isStalled(state, now, clone)) return 'stalled';
  if (isUnderWay(state)) return 'running';
  if (status === 'AWAITING_APPROVAL') return 'approval';
  if (status === 'CANCELLED') return 'cancelled';
  return view.pull.ready && !state.branch.closed && clone?.branch !== 'deleted' ? 'ready' : 'done';
}

/** When the pipeline reached its current standing. `updatedAt` is no use for that, since even `/status` changes it. */
export function sinceOf(state: State): string {
  if (isUnderWay(state)) return state.updatedAt;
  const merge = state.commands.findLast(({ name }) => name === 'merge');
  if (merge && !hasSideTask(state)) return merge.at;
  const label = labelOf(state);
  const changes = state.forge.labelChanges;
  let last = changes.findLastIndex((change) => change.label === label);
  // A side task that has ended does not restart the wait.
  while (!hasSideTask(state) && changes[last - 1]?.label === 'pipeline:relay' && changes[last - 2]?.label === label)
    last -= 2;
  return changes[last]?.at ?? state.updatedAt;
}

/** Why a stalled pipeline does not go on. */
export function stallReason({ coordination: { lease } }: State): string {
  return lease
    ? 'The run that worked on it ended before it had finished.'
    : 'No run has started its next step for over an hour.';
}
