// The figures in words. Each has its count beside it, so that a few cases do not look like a trend.
import { count } from '../util/text.ts';
import { money } from './html.ts';
import type { Figures, Money, Tally, Worth } from './worth.ts';

interface Figure {
  name: string;
  value: string;
  /** The cases that the value rests on. */
  basis: string;
}

export const NO_CASE = '–';
const UNKNOWN = 'unknown';

function amount({ usd, estimated, unmetered_runs: unmetered }: Money): string {
  return money({ usd: usd ?? 0, estimated, unmetered });
}

function elapsed(seconds: number): string {
  const hours = seconds / 3600;
  if (seconds < 60) return `${Math.round(seconds)} s`;
  if (hours < 1) return `${Math.round(seconds / 60)} min`;
  return hours < 48 ? `${Number(hours.toFixed(1))} h` : `${Number((hours / 24).toFixed(1))} days`;
}

/** A figure over `cases`, of which only `of` may be known. */
function partlyKnown(
  name: string,
  { count: value, of }: Tally,
  cases: number,
  basis: string,
  show: (value: number) => string = String,
): Figure {
  if (cases === 0) return { name, value: NO_CASE, basis: 'no case yet' };
  if (value === null) return { name, value: UNKNOWN, basis: `not recorded for ${cases}` };
  return { name, value: show(value), basis: of < cases ? `${basis}, ${UNKNOWN} for ${cases - of} more` : basis };
}

export function describeFigures(figures: Figures): Figure[] {
  const { merged, not_merged: lost, open, unedited, reverted, interventions, seconds_to_merge: time } = figures;
  const spent = (name: string, cost: Money, cases: number, basis: string): Figure =>
    cases > 0 ? { name, value: amount(cost), basis } : { name, value: NO_CASE, basis: 'no case yet' };
  return [
    partlyKnown('Merged', { count: merged, of: merged + lost }, merged + lost, `of ${merged + lost} that ended`),
    partlyKnown("With no person's edit", unedited, merged, `of ${unedited.of} merged`),
    partlyKnown('Reverted', reverted, merged, `of ${reverted.of} merged`),
    partlyKnown('Time to a merge', { count: time.median, of: time.of }, merged, `median of ${time.of}`, elapsed),
    spent('Cost of a merge', figures.cost_per_merge, merged, `mean of ${merged}`),
    spent('Spent, not merged', figures.cost_not_merged, lost, `on ${count(lost, 'pipeline')}`),
    spent('Spent, still open', figures.cost_open, open, `on ${count(open, 'pipeline')}`),
    partlyKnown('Interventions', interventions, merged + lost, `in ${interventions.of} that ended`),
  ];
}

/** Null if nothing else was spent. */
export function describeOtherCost({ cost_other: cost }: Worth): string | null {
  if (cost.usd === 0) return null;
  return `Spent apart from these, on triages, questions, lessons and other people's pull requests: ${amount(cost)}.`;
}

export const NO_IMPLEMENTER = 'Not implemented';

/** A row for each figure, with a cell for all pipelines and then one for each agent of `by_agent`. */
export function worthRows(worth: Worth): string[][] {
  const columns = [worth, ...worth.by_agent].map(describeFigures);
  return describeFigures(worth).map(({ name }, row) => [
    name,
    ...columns.map((column) => {
      const { value = '', basis = '' } = column[row] ?? {};
      return value === NO_CASE ? value : `${value} (${basis})`;
    }),
  ]);
}
