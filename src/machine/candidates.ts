// Several implementers can each propose a change. The state keeps finished candidates until they are compared.
import type { FailureCode } from '../util/failure.ts';
import type { Candidate } from './records.ts';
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
