// Several implementers can each propose a change. The state keeps finished candidates until they are compared.
import type { FailureCode } from '../util/failure.ts';
import type { Candidate, HistoryEntry, Selection } from './records.ts';
import type { State } from './state.ts';

/** Failures that are not caused by the agent's work, and that a person can fix. */
const SETUP_FAILURES: readonly FailureCode[] = [
  ...(['interrupted', 'bad_outcome', 'internal', 'install_failed', 'sandbox_unavailable', 'setup_failed'] as const),
  ...(['bad_config', 'missing_key', 'bad_key', 'quota'] as const),
];

/** True if the candidate failed because of the set-up, so it should run again. */
export function hasSetupFailure({ failure }: Candidate): boolean {
  return failure !== null && SETUP_FAILURES.includes(failure.code);
}

export function addCandidate({ work }: State, candidate: Candidate): void {
  work.candidates = [...work.candidates.filter(({ agent }) => agent !== candidate.agent), candidate];
}

export function hasProposed({ work }: State, agent: string): boolean {
  return work.candidates.some((candidate) => candidate.agent === agent && !hasSetupFailure(candidate));
}

/**
 * How the run fared in the comparison, and why. Null if it proposed no candidate, or they have not been compared. Only a
 * candidate's run ends well without a commit.
 */
export function candidateResult(
  { history, selection }: { history: readonly HistoryEntry[]; selection: Selection | null },
  run: HistoryEntry,
): { hasWon: boolean; result: string; reason: string } | null {
  const standing = selection?.standings.find(({ agent }) => agent === run.agent);
  const proposal = history.find(
    ({ step, agent, commit, failure }) => step === 'implement' && agent === run.agent && !commit && !failure,
  );
  if (!selection || !standing || proposal?.task !== run.task) return null;
  const { winner, reason } = selection;
  if (winner !== run.agent) return { hasWon: false, result: `lost to ${winner}`, reason: standing.dropped ?? reason };
  if (standing.dropped) return { hasWon: false, result: 'did not pass', reason: `${standing.dropped} ${reason}` };
  return { hasWon: true, result: 'won', reason };
}
