// What can make an approval untrue after the verdict.

import { withoutInvisible } from '../util/invisible.ts';
import { codeSpan, listSome } from '../util/text.ts';
import type { Observation } from './observation.ts';
import type { State } from './state.ts';

const NAMED = 5;

/** For each problem, the end of the sentence "The gate passed and the review approves, but …". */
export const PROBLEMS = {
  pushed: 'the branch has changed since',
  retargeted: 'the base has changed since',
  redundant: 'nothing is left to merge',
  conflict: 'the branch conflicts with its base',
  ci: 'CI fails',
  'changes-requested': 'a maintainer requests changes',
} as const;

export interface Problem {
  kind: keyof typeof PROBLEMS;
  /** Markdown that may quote others' text. */
  reason: string;
}

function named(names: readonly string[]): string {
  return listSome(
    names.map((name) => codeSpan(withoutInvisible(name))),
    NAMED,
  );
}

/** Whether the gate and the last review have passed the branch's head, against the base that it has now. */
export function isApproved({ review: { lastRound }, branch }: State): boolean {
  if (lastRound?.verdict !== 'APPROVE' || lastRound.commit !== branch.head) return false;
  const { base = branch.base, base_commit = branch.baseCommit } = lastRound;
  return base === branch.base && base_commit === branch.baseCommit;
}

/** The last observation, unless it is about another commit than the last review. */
export function observationOf({ review, branch: { observed } }: State): Observation | null {
  return observed && observed.commit === review.lastRound?.commit ? observed : null;
}

function problemWithCommit(state: State, reviewed: string, seen: Observation | null): Problem | null {
  const base = codeSpan(seen?.new_base ?? state.branch.base);
  const newer = [seen?.tip, state.branch.head].find((commit) => commit && commit !== reviewed);
  if (newer) {
    const reason = `Baton reviewed ${reviewed.slice(0, 7)}, and the branch is now at ${newer.slice(0, 7)}.`;
    return { kind: 'pushed', reason };
  }
  if (seen?.new_base) {
    const isSame = seen.new_base === (state.review.lastRound?.base ?? state.branch.base);
    const change = isSame ? `${base} was rewritten` : `The pull request now aims at ${base}`;
    return { kind: 'retargeted', reason: `${change}, so its changes may differ from those that were reviewed.` };
  }
  if (seen?.is_redundant) return { kind: 'redundant', reason: `${base} already has all of this change.` };
  if (!seen?.conflicts.length) return null;
  return { kind: 'conflict', reason: `The change conflicts with ${base} in ${named(seen.conflicts)}.` };
}

/** Why the last approval does not make the change ready to merge. Empty if it does, or if there is no approval. */
export function problemsOf(state: State): Problem[] {
  const { lastRound } = state.review;
  if (lastRound?.verdict !== 'APPROVE') return [];
  const seen = observationOf(state);
  const ofCommit = problemWithCommit(state, lastRound.commit, seen);
  const failed = ofCommit?.kind === 'pushed' ? undefined : seen?.checks?.names.failed;
  const people = (seen?.change_requests ?? []).filter(({ id }) => !lastRound.answered?.includes(id));
  const problems: (Problem | null | undefined | false)[] = [
    ofCommit,
    failed && { kind: 'ci', reason: `CI fails: ${named(failed)}.` },
    people.length > 0 && {
      kind: 'changes-requested',
      reason: `Changes are requested by ${named(people.map(({ by }) => by))}.`,
    },
  ];
  return problems.flatMap((problem) => problem || []);
}

export function hasProblem(state: State, ...kinds: Problem['kind'][]): boolean {
  return problemsOf(state).some(({ kind }) => kinds.includes(kind));
}
