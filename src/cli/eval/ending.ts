import { type State, stopOf } from '../../machine/state.ts';
import type { FailureCode } from '../../util/failure.ts';

/** The failures that are not retryable and that the config's own agents or limits caused. */
const OWN_DOING: readonly FailureCode[] = [
  'no_progress',
  'question',
  'no_change',
  'refused',
  'pipeline_budget',
  'daily_limit',
];

/** Whether a pipeline has a result to score. A bad key, an outage or Ctrl-C says nothing about a config. */
export function hasEnded(state: State | null): boolean {
  if (!state) return false;
  const failure = stopOf(state.progress)?.failure;
  if (!failure) return state.progress.status === 'COMPLETED';
  return failure.retryable ? failure.code !== 'overloaded' : OWN_DOING.includes(failure.code);
}
