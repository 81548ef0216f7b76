// An implementer may find that an approved change should stay as it is, as when CI fails for a reason outside the code.
import { failure, isObjection } from '../util/failure.ts';
import { commandHint, wording } from '../util/wording.ts';
import { edgeOf, follow } from './follow.ts';
import { hasProblem, isApproved } from './problems.ts';
import type { StepFailure } from './records.ts';
import { closeRequests, openRequests } from './requests.ts';
import type { State } from './state.ts';
import { enqueueMessage } from './updates.ts';

const REMEDY = wording`The change stays as it was reviewed. If you disagree, ${commandHint('fix')} with your reasons.`;

/** Changing nothing without saying so counts too, unless a maintainer asked for a change. */
export function isDeclined(state: State, { failure: { code } }: StepFailure): boolean {
  const isSilent = code === 'no_progress' && !state.work.attempt && openRequests(state).length === 0;
  // The approval of a new spec clears the gate's result, and the old verdict says nothing of that spec.
  const hasVerdict = isApproved(state) && state.work.gate !== null;
  return (code === 'no_change' || isSilent) && hasVerdict && edgeOf(state, 'declined') !== undefined;
}

/** Returns to the verdict, and posts the agent's reasons. Whatever called for the round still shows as a problem. */
export function declineRound(state: State, { failure: given, log = '' }: StepFailure): void {
  state.work.attempt = null;
  state.branch.pendingMerge = null;
  if (!hasProblem(state, 'changes-requested')) closeRequests(state);
  const reason = isObjection(given) ? given.reason : 'The implementer changed nothing.';
  enqueueMessage(state, { kind: 'stop', failure: failure('no_change', reason, REMEDY), log });
  follow(state, 'declined');
}
