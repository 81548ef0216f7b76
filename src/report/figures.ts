import { costOf, type HistoryEntry, isUnmetered } from '../machine/records.ts';
import type { State } from '../machine/state.ts';
import type { ShownCost } from './html.ts';

export interface Share extends ShownCost {
  name: string;
  runs: number;
}

export function median(values: readonly number[]): number | null {
  const sorted = values.toSorted((first, second) => first - second);
  const [lower, upper] = [sorted[Math.ceil(sorted.length / 2) - 1], sorted[Math.floor(sorted.length / 2)]];
  return lower === undefined || upper === undefined ? null : (lower + upper) / 2;
}

export function totalOf(runs: readonly HistoryEntry[]): ShownCost {
  const estimates = runs.filter((run) => run.estimated);
  const unmetered = runs.filter(isUnmetered).length;
  return { usd: costOf(runs), estimatedUsd: costOf(estimates), estimated: estimates.length > 0, unmetered };
}

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): [string, T[]][] {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item)) ?? [];
    group.push(item);
    groups.set(keyOf(item), group);
  }
  return [...groups];
}

/** Rounds the parts so that they add up to the rounded total. Those with the largest remainders are rounded up. */
export function roundToTotal<T extends { usd: number }>(
  parts: readonly T[],
  total: number,
  digits = 2,
): { parts: T[]; total: number } {
  const scale = 10 ** digits;
  const units = Math.round(total * scale);
  const rounded = parts.map((part) => ({ part, down: Math.floor(part.usd * scale), rest: (part.usd * scale) % 1 }));
  const missing = units - rounded.reduce((sum, { down }) => sum + down, 0);
  const raised = new Set(rounded.toSorted((first, second) => second.rest - first.rest).slice(0, Math.max(missing, 0)));
  return {
    parts: rounded.map((each) => ({ ...each.part, usd: (each.down + (raised.has(each) ? 1 : 0)) / scale })),
    total: units / scale,
  };
}

/** Parts of the cost of `runs`, as the page shows them. A total of less than a cent has four decimals. */
export function asShown<T extends { usd: number }>(
  exact: readonly T[],
  runs: readonly HistoryEntry[],
): { parts: T[]; total: ShownCost } {
  const whole = totalOf(runs);
  const { parts, total } = roundToTotal(exact, whole.usd, whole.usd < 0.01 ? 4 : 2);
  return { parts, total: { ...whole, usd: total } };
}

/** Groups the runs' costs by name, the most expensive first. */
export function sharesOf(runs: readonly HistoryEntry[], nameOf: (run: HistoryEntry) => string): Share[] {
  return groupBy(runs, nameOf)
    .map(([name, group]) => ({ name, runs: group.length, ...totalOf(group) }))
    .sort((first, second) => second.usd - first.usd);
}

export const FIRST_PASS =
  'A pipeline passes first time if its first round of review approves and no implementation failed before it. ' +
  'Not counted: pipelines that have not been judged yet, pull requests that Baton only reviews, ' +
  'and failures that say nothing of the work, such as an outage, a quota or an interruption.';

function isFailureOfWork({ step, failure }: HistoryEntry): boolean {
  if (step !== 'implement' || !failure) return false;
  return failure.code === 'no_progress' || (failure.retryable && failure.code !== 'overloaded');
}

/** Null until the first round of review is complete, unless the work has already failed. */
function passedFirstTime({ history, review }: State): boolean | null {
  if (!history.some(({ step }) => step === 'implement')) return null;
  const approvers = new Set<string>();
  for (const run of history) {
    // The first round is over once the implementer runs again or a reviewer gives a second verdict.
    const isLater = run.verdict ? approvers.has(run.agent) : run.step === 'implement' && approvers.size > 0;
    if (isLater && review.lastRound) break;
    if (isFailureOfWork(run) || run.verdict === 'CHANGES_REQUESTED') return false;
    if (run.verdict) approvers.add(run.agent);
  }
  return review.lastRound ? true : null;
}

export function firstPass(states: readonly State[]): { passed: number; judged: number } {
  const results = states.map(passedFirstTime).filter((result) => result !== null);
  return { passed: results.filter(Boolean).length, judged: results.length };
}
