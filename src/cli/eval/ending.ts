import { type State, stopOf } from '../../machine/state.ts';
import type { FailureCode } from '../../util/failure.ts';

/** Stops that no other try fixes, and that the config's agents or limits brought about. */
const OWN_DOING: readonly FailureCode[] = [
  'no_progress',
  'question',
  'no_change',
  'refused',
  'pipeline_budget',
  'daily_limit',
];

/** Whether a pipeline has had its chance. A bad key, an outage or Ctrl-C says nothing of a config, and is not scored. */
export function hasEnded(state: State | null): boolean {
  if (!state) return false;
  const failure = stopOf(state.progress)?.failure;
  if (!failure) return state.progress.status === 'COMPLETED';
  return failure.retryable ? failure.code !== 'overloaded' : OWN_DOING.includes(failure.code);
}
