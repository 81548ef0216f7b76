// Since when a pipeline has stood as it does, and why it is stalled, as the report and `baton status` both show it.

import { standingOf } from '../machine/standing.ts';
import { hasSideTask, isUnderWay, type State } from '../machine/state.ts';

/** When the pipeline reached its current standing. `updatedAt` is no use for that, since even `/status` changes it. */
export function sinceOf(state: State): string {
  if (isUnderWay(state)) return state.updatedAt;
  const merge = state.commands.findLast(({ name }) => name === 'merge');
  if (merge && !hasSideTask(state)) return merge.at;
  const { label } = standingOf(state);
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
