import { z } from 'zod';
import type { Config } from '../config/schema.ts';
import { BatonError } from '../util/failure.ts';
import { parseJson } from '../util/json.ts';
import { parseStored } from '../util/parse-stored.ts';
import { deleteRef, wording } from '../util/wording.ts';

export type Limits = Config['limits'];

const Charge = z.object({ usd: z.number(), minutes: z.number() });
export type Charge = z.infer<typeof Charge>;

/** What all agents of a step would reserve. */
export const Need = Charge.extend({ runs: z.int() });
export type Need = z.infer<typeof Need>;

/** Marks a run that no maintainer asked for. The runs of one command share a `cause`. `outsider` is a login with no role. */
const UnaskedRun = z.object({
  cause: z.string(),
  outsider: z.string().nullable(),
  kind: z.literal('rebase').optional(),
});
export type UnaskedRun = z.infer<typeof UnaskedRun>;

const Entry = Charge.extend({ unasked: UnaskedRun.optional() });
type Entry = z.infer<typeof Entry>;

/** A pipeline that is under way. Without a `place`, it waits. */
const QueueEntry = z.object({
  number: z.int(),
  /** When the work was asked for. */
  since: z.string(),
  unasked: UnaskedRun.nullable(),
  needs_place: z.boolean(),
  need: Need.nullable(),
  place: z.object({ until: z.string(), tasks: z.array(z.string()) }).nullable(),
});
export type QueueEntry = z.infer<typeof QueueEntry>;

const Ledger = z.object({
  version: z.literal(1),
  day: z.string(),
  /** That UTC day's agent runs, by task. A run that never reports back stays charged with all it reserved. */
  runs: z.record(z.string(), Entry),
  queue: z.array(QueueEntry).optional(),
  /** When pipelines joined the queue or began a step in the last hour, in milliseconds. See pace.ts. */
  pace: z
    .object({ joins: z.array(z.number()), steps: z.array(z.number()), paused_until: z.number().optional() })
    .optional(),
});
export type Ledger = z.infer<typeof Ledger>;

export const LEDGER_REF = 'refs/baton/ledger';
export const LEDGER_FILE = 'ledger.json';

/** The smallest budget worth starting an agent with. */
const USEFUL: Charge = { usd: 0.05, minutes: 1 };
/** Sums of dollars are not exact. */
const ROUNDING = 1e-9;

export function parseLedger(text: string): Ledger {
  const ifDamaged = wording`To forget today's spending and the queue, delete it: ${deleteRef(LEDGER_REF)}.`;
  return parseStored(Ledger, parseJson(text), { name: `\`${LEDGER_REF}\``, version: 1, ifDamaged });
}

export function usedUp(key: string): BatonError {
  return new BatonError(
    'daily_limit',
    `Today's \`limits.${key}\` is used up, or reserved by agents that are running.`,
    `Wait for them or for midnight UTC, or raise \`limits.${key}\`.`,
  );
}

/** The ledger as it is on that day. */
export function onDay(stored: Ledger | null, now: Date): Ledger {
  const day = now.toISOString().slice(0, 10);
  return stored && stored.day >= day ? stored : { ...stored, version: 1, day, runs: {} };
}

/** A charge against the day's limits. If it `isReserved`, an agent is at work that may give some of it back. */
export interface Use extends Need {
  isUnasked: boolean;
  isReserved: boolean;
}

export function usesOn(ledger: Ledger | null, now: Date, running: readonly string[] = []): Use[] {
  return Object.entries(onDay(ledger, now).runs).map(([task, { usd, minutes, unasked }]) => ({
    ...{ usd, minutes, runs: Number(task !== unasked?.cause) },
    ...{ isUnasked: unasked !== undefined, isReserved: running.includes(task) },
  }));
}

/** One of the day's limits, with the uses that count against it. */
interface Allowance {
  key: string;
  unit: keyof Need;
  limit: number;
  uses: readonly Use[];
}

/** Work that no maintainer asked for has money of its own, and leaves half of the runs and minutes to maintainers. */
function allowancesOf(limits: Limits, uses: readonly Use[], isUnasked: boolean): Allowance[] {
  const all: Allowance[] = [
    { key: 'daily_runs', unit: 'runs', limit: limits.daily_runs, uses },
    { key: 'daily_usd', unit: 'usd', limit: limits.daily_usd, uses },
    { key: 'daily_minutes', unit: 'minutes', limit: limits.daily_minutes, uses },
  ];
  if (!isUnasked) return all;
  const unasked = uses.filter((use) => use.isUnasked);
  return [
    ...all,
    { key: 'daily_runs', unit: 'runs', limit: Math.ceil(limits.daily_runs / 2), uses: unasked },
    { key: 'outsiders.daily_usd', unit: 'usd', limit: limits.outsiders.daily_usd, uses: unasked },
    { key: 'daily_minutes', unit: 'minutes', limit: limits.daily_minutes / 2, uses: unasked },
  ];
}

function total(uses: readonly Use[], unit: keyof Need): number {
  return uses.reduce((sum, use) => sum + use[unit], 0);
}

/**
 * Which limit a step has to wait for. An agent that gets less than its budget may be cut off, so a step waits for all
 * of it. A step that wants more than half of a limit could then run only once a day, so it goes on with that half.
 */
export function shortageOf(
  all: readonly Use[],
  wanted: Omit<Use, 'isReserved'>,
  limits: Limits,
): { reason: 'day' | 'reserved'; limit: string } | null {
  const shortages = allowancesOf(limits, all, wanted.isUnasked).flatMap(({ key, unit, limit, uses }) => {
    const left = limit - total(uses, unit) + ROUNDING;
    if (wanted[unit] === 0 || left >= wanted[unit]) return [];
    if (unit === 'runs') return { reason: 'day', limit: key } as const;
    const reserved = total(
      uses.filter(({ isReserved }) => isReserved),
      unit,
    );
    if (left + reserved < Math.min(wanted[unit], limit / 2)) return { reason: 'day', limit: key } as const;
    return reserved > 0 ? ({ reason: 'reserved', limit: key } as const) : [];
  });
  return shortages.find(({ reason }) => reason === 'day') ?? shortages[0] ?? null;
}

/** Throws if the step does not fit even into a day on which nothing else runs. */
export function requireRoomInAnyDay(need: Need, limits: Limits, isUnasked: boolean): void {
  const key = shortageOf([], { ...need, isUnasked }, limits)?.limit;
  if (!key) return;
  const share = isUnasked ? 'half of ' : '';
  const reason = `The step has ${need.runs} agents, which is more than ${share}\`limits.${key}\` allows on any day.`;
  throw new BatonError('daily_limit', reason, `Raise \`limits.${key}\`, or name fewer agents.`);
}

/** Throws if a new command that no maintainer gave is one too many, among today's and those that still wait. */
export function requireRoomForUnasked(ledger: Ledger | null, unasked: UnaskedRun, limits: Limits, now: Date): void {
  const entries = [...(ledger?.queue ?? []), ...Object.values(onDay(ledger, now).runs)];
  const causes = new Map(entries.flatMap((entry) => (entry.unasked ? [[entry.unasked.cause, entry.unasked]] : [])));
  if (causes.has(unasked.cause)) return;
  const own = [...causes.values()].filter(
    ({ outsider, kind }) => outsider === unasked.outsider && kind === unasked.kind,
  );
  if (unasked.outsider && own.length >= limits.outsiders.runs_each) throw usedUp('outsiders.runs_each');
  if (causes.size >= limits.daily_runs) throw usedUp('daily_runs');
}

function withEntry(stored: Ledger | null, task: string, entry: Entry, now: Date): Ledger {
  const ledger = onDay(stored, now);
  return { ...ledger, runs: { ...ledger.runs, [task]: entry } };
}

/** Counts a command whose first step has no agent. Its entry is named after its cause, and is no run. */
export function admitUnasked(stored: Ledger | null, unasked: UnaskedRun, limits: Limits, now: Date): Ledger {
  requireRoomForUnasked(stored, unasked, limits, now);
  return withEntry(stored, unasked.cause, { usd: 0, minutes: 0, unasked }, now);
}

interface Reservation {
  task: string;
  wanted: Charge;
  now: Date;
  limits: Limits;
  sharers?: number;
  unasked?: UnaskedRun | null;
}

/**
 * Reserves as much of `wanted` as the day has left, or an equal share of that if `sharers` tasks are about to start.
 */
export function reserve(stored: Ledger | null, request: Reservation): { ledger: Ledger; granted: Charge } {
  const { task, wanted, now, limits, sharers = 1, unasked } = request;
  if (unasked) requireRoomForUnasked(stored, unasked, limits, now);
  const granted = { ...wanted };
  for (const { key, unit, limit, uses } of allowancesOf(limits, usesOn(stored, now), Boolean(unasked))) {
    const left = Math.max(0, limit - total(uses, unit));
    if (left + ROUNDING < (unit === 'runs' ? 1 : Math.min(wanted[unit], USEFUL[unit], limit / 2))) throw usedUp(key);
    if (unit !== 'runs') granted[unit] = Math.min(granted[unit], left / sharers);
  }
  return { ledger: withEntry(stored, task, { ...granted, ...(unasked && { unasked }) }, now), granted };
}

/** Replaces a reservation with what was used. `used` is null if no agent ran. */
export function settle(ledger: Ledger | null, task: string, used: Charge | null): Ledger | null {
  if (!ledger?.runs[task]) return ledger;
  const { [task]: reserved, ...others } = ledger.runs;
  return { ...ledger, runs: used ? { ...others, [task]: { ...reserved, ...used } } : others };
}
