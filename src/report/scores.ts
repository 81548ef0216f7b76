// What `baton eval` found, as it is printed with `--json` and kept for the report.

import { z } from 'zod';
import { median } from './figures.ts';

/** `low` and `high` bound the 95% interval. With nothing counted, `share` is null and the bounds are 0 and 1. */
const Rate = z.object({
  count: z.int(),
  of: z.int(),
  share: z.number().nullable(),
  low: z.number(),
  high: z.number(),
});
export type Rate = z.infer<typeof Rate>;

/** One pipeline that ran to its end on one task. */
const Trial = z.object({
  commit: z.string(),
  resolved: z.boolean(),
  approved: z.boolean(),
  /** The code of the failure at which the pipeline stopped. */
  failure: z.string().nullable(),
  cost_usd: z.number(),
  estimated: z.boolean(),
  seconds: z.number(),
  directory: z.string(),
});
export type Trial = z.infer<typeof Trial>;

const Score = z.object({
  config: z.string(),
  resolved: Rate,
  /** The share of approved changes that were not resolved. */
  wrongly_approved: Rate,
  cost_usd: z.number(),
  estimated: z.boolean(),
  median_seconds: z.number().nullable(),
  trials: z.array(Trial),
});
export type Score = z.infer<typeof Score>;

export const Evaluation = z.object({
  outcome: z.enum(['done', 'planned', 'capped', 'stopped']),
  at: z.iso.datetime(),
  tasks: z.array(z.object({ commit: z.string(), title: z.string() })),
  /** The most that the pipelines could cost when the command began, with what they had cost already. */
  max_usd: z.number(),
  configs: z.array(Score),
});
export type Evaluation = z.infer<typeof Evaluation>;

const Z_95 = 1.959964;

/** Uses Wilson's interval, which unlike the normal one is valid for few tasks and for shares of 0 and 1. */
export function rateOf(count: number, of: number): Rate {
  if (of === 0) return { count, of, share: null, low: 0, high: 1 };
  const square = Z_95 ** 2;
  const centre = (count + square / 2) / (of + square);
  const margin = (Z_95 * Math.sqrt((count * (of - count)) / of + square / 4)) / (of + square);
  return {
    count,
    of,
    share: count / of,
    low: count === 0 ? 0 : centre - margin,
    high: count === of ? 1 : centre + margin,
  };
}

export function scoreOf(config: string, trials: readonly Trial[]): Score {
  const approved = trials.filter((trial) => trial.approved);
  return {
    config,
    resolved: rateOf(trials.filter(({ resolved }) => resolved).length, trials.length),
    wrongly_approved: rateOf(approved.filter(({ resolved }) => !resolved).length, approved.length),
    cost_usd: trials.reduce((sum, { cost_usd }) => sum + cost_usd, 0),
    estimated: trials.some(({ estimated }) => estimated),
    median_seconds: median(trials.map(({ seconds }) => seconds)),
    trials: [...trials],
  };
}

/** As in "3 of 4, 75% (30–95%)". */
export function describeRate({ count, of, share, low, high }: Rate): string {
  const percent = (part: number): number => Math.round(100 * part);
  return share === null ? '–' : `${count} of ${of}, ${percent(share)}% (${percent(low)}–${percent(high)}%)`;
}

export function describeTrial({ resolved, approved, failure }: Trial): string {
  if (approved) return resolved ? 'resolved' : 'wrong, but approved';
  return `${resolved ? 'resolved, but' : 'not resolved,'} stopped at ${failure}`;
}

/** Caveats that keep a reader from making too much of the figures. */
export function caveatsOf({ tasks, configs }: Evaluation): string[] {
  const [best, next] = configs.toSorted((first, second) => (second.resolved.share ?? 0) - (first.resolved.share ?? 0));
  const open = configs.reduce((sum, { trials }) => sum + tasks.length - trials.length, 0);
  return [
    'In brackets is the 95% Wilson interval. "Wrongly approved" counts the approved changes that fail the hidden tests.',
    ...(best && next && best.resolved.low <= next.resolved.high
      ? ['The intervals of the best two configs overlap, so their order may be chance.']
      : []),
    ...(open > 0 ? [`Not finished, and not counted: ${open} of ${tasks.length * configs.length} pipelines.`] : []),
  ];
}
