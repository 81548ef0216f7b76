// The results of running the candidates' tests on each other, and the ranking that follows from them.
import { z } from 'zod';
import { codeSpan, count } from '../util/text.ts';
import { GateResult } from './results.ts';

/** `not_loaded` means that no test ran, for example because a test imports a module that only its author has. */
const SuiteResult = z.enum(['passed', 'failed', 'not_loaded']);
export type SuiteResult = z.infer<typeof SuiteResult>;

export const CrossTests = z.object({
  /** The gate's result on each candidate, by agent. */
  gates: z.record(z.string(), GateResult),
  /** One candidate's new tests, run on each other survivor and on the base. */
  suites: z.array(
    z.object({ owner: z.string(), results: z.record(z.string(), SuiteResult), passes_on_base: z.boolean() }),
  ),
});
export type CrossTests = z.infer<typeof CrossTests>;

/** The agents whose suites had this result on the candidate. Suites that also pass on the base are ignored. */
export function suitesOf({ suites }: CrossTests, agent: string, result: SuiteResult): string[] {
  return suites.filter((suite) => !suite.passes_on_base && suite.results[agent] === result).map(({ owner }) => owner);
}

/**
 * Counts the test suites that this candidate passes, ignoring those that also pass on the base. Its own suite counts
 * only if it loaded for another candidate.
 */
export function countPassedSuites(crossTests: CrossTests, agent: string): number {
  const own = crossTests.suites.find(({ owner, passes_on_base }) => owner === agent && !passes_on_base);
  const isShared = Object.values(own?.results ?? {}).some((result) => result !== 'not_loaded');
  return suitesOf(crossTests, agent, 'passed').length + Number(isShared);
}

interface Ranked {
  changed_tests?: number | undefined;
  passed: number;
  flags: number;
  lines: number;
}

const CRITERIA: [(candidate: Ranked) => number, string][] = [
  [({ changed_tests = 0 }) => changed_tests, 'It breaks the fewest of the old tests.'],
  [({ passed }) => -passed, "It does best on the other candidates' tests."],
  [({ flags }) => flags, 'The tests do not decide, and it has the fewest flags in its evidence.'],
  [({ lines }) => lines, 'Neither the tests nor the evidence decide, and it has the smallest diff.'],
];

/** Picks the best of the candidates that passed the gate. Returns null if there are none. */
export function chooseWinner<T extends Ranked>(survivors: readonly T[]): { winner: T; reason: string } | null {
  let best = survivors;
  let reason = 'No other change passes the gate.';
  for (const [measure, why] of CRITERIA) {
    if (best.length < 2) break;
    const least = Math.min(...best.map(measure));
    best = best.filter((candidate) => measure(candidate) === least);
    reason = best.length > 1 ? 'Nothing sets it apart, and it is listed first.' : why;
  }
  return best[0] ? { winner: best[0], reason } : null;
}

interface StandingRow {
  agent: string;
  dropped?: string | undefined;
  changed_tests?: number | undefined;
  passes: string[];
  fails: string[];
}

/** What a candidate's row says of the gate and of the others' tests. */
export function describeStanding({ dropped, changed_tests, passes, fails }: StandingRow): string {
  const tests = (verb: string, owners: string[]): string[] =>
    owners.length > 0 ? [`${verb} the tests of ${owners.map(codeSpan).join(', ')}.`] : [];
  const breaks = changed_tests ? [`Breaks ${count(changed_tests, 'old test')}.`] : [];
  return dropped ?? ['Passes the gate.', ...breaks, ...tests('Passes', passes), ...tests('Fails', fails)].join(' ');
}
