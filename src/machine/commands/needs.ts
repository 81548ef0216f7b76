// Preconditions that several commands share. Each returns a reason to refuse, or null.

import { capitalisedHint, type Wording, wording } from '../../util/wording.ts';
import { ownsPullRequest } from '../queries.ts';
import { ADVICE, adviceFor } from '../situation.ts';
import type { State } from '../state.ts';

/** A reason, and then what the maintainer can do instead. */
export function withAdvice(state: State, reason: string): Wording {
  return wording`${reason} ${adviceFor(state)}`;
}

export function needsUnmerged(state: State): Wording | null {
  return state.branch.merged ? ADVICE.merged : null;
}

export function needsOwnBranch(state: State): Wording | null {
  if (!ownsPullRequest(state)) {
    return wording`Baton did not open this pull request. ${capitalisedHint('review')} to have it reviewed.`;
  }
  return state.branch.name ? null : ADVICE.none;
}

export function needsApproval(state: State): Wording | null {
  if (state.work.plan) return withAdvice(state, 'A plan has no pull request of its own.');
  return state.work.approval ? null : withAdvice(state, 'Nothing is implemented before a spec is approved.');
}
