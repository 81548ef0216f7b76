import { z } from 'zod';
import type { Config } from '../config/schema.ts';
import { BatonError } from '../util/failure.ts';
import { parseJson } from '../util/json.ts';
import { parseStored } from '../util/parse-stored.ts';
import { deleteRef, wording } from '../util/wording.ts';

const Charge = z.object({ usd: z.number(), minutes: z.number() });
export type Charge = z.infer<typeof Charge>;

/** Marks a run that no maintainer asked for. The runs of one command share a `cause`. `outsider` is a login with no role. */
const UnaskedRun = z.object({
  cause: z.string(),
  outsider: z.string().nullable(),
  kind: z.literal('rebase').optional(),
});
export type UnaskedRun = z.infer<typeof UnaskedRun>;

const Entry = Charge.extend({ unasked: UnaskedRun.optional() });
type Entry = z.infer<typeof Entry>;

/** One UTC day's agent runs, by task. A run that never reports back stays charged with all it reserved. */
const Ledger = z.object({ version: z.literal(1), day: z.string(), runs: z.record(z.string(), Entry) });
export type Ledger = z.infer<typeof Ledger>;

export const LEDGER_REF = 'refs/baton/ledger';
export const LEDGER_FILE = 'ledger.json';

/** The smallest budget worth starting an agent with. */
const USEFUL: Charge = { usd: 0.05, minutes: 1 };

export function parseLedger(text: string): Ledger {
  const ifDamaged = wording`To forget today's spending, delete it: ${deleteRef(LEDGER_REF)}.`;
  return parseStored(Ledger, parseJson(text), { name: `\`${LEDGER_REF}\``, version: 1, ifDamaged });
}

function usedUp(key: string, value: number): BatonError {
  return new BatonError(
    'daily_limit',
    `Today's \`limits.${key}\` of ${value} is used up, or reserved by agents that are running.`,
    `Wait for them or for midnight UTC, or raise \`limits.${key}\`.`,
  );
}

/** How many commands of this kind an outsider has caused today, besides this one. */
function otherCauses(entries: readonly Entry[], { cause, outsider, kind }: UnaskedRun): number {
  const causes = entries.flatMap(({ unasked }) =>
    unasked?.outsider === outsider && unasked.kind === kind ? unasked.cause : [],
  );
  return new Set(causes.filter((other) => other !== cause)).size;
}

interface Reservation {
  task: string;
  wanted: Charge;
  now: Date;
  limits: Config['limits'];
  sharers?: number;
  unasked?: UnaskedRun | null;
}

/**
 * Reserves as much of `wanted` as the day has left, or an equal share of that if `sharers` tasks are about to start.
 */
export function reserve(stored: Ledger | null, request: Reservation): { ledger: Ledger; granted: Charge } {
  const { wanted, limits, sharers = 1, unasked } = request;
  const day = request.now.toISOString().slice(0, 10);
  const runs = stored && stored.day >= day ? stored.runs : {};
  const entries = Object.values(runs);
  const grant = (unit: keyof Charge, key: string, limit: number, charges: readonly Charge[]): number => {
    const left = Math.max(0, limit - charges.reduce((sum, charge) => sum + charge[unit], 0));
    if (left < Math.min(wanted[unit], USEFUL[unit], limit) || (left === 0 && wanted[unit] > 0))
      throw usedUp(key, limit);
    return Math.min(wanted[unit], left / sharers);
  };
  if (entries.length >= limits.daily_runs) throw usedUp('daily_runs', limits.daily_runs);
  const granted = {
    usd: grant('usd', 'daily_usd', limits.daily_usd, entries),
    minutes: grant('minutes', 'daily_minutes', limits.daily_minutes, entries),
  };
  if (unasked) {
    const { daily_usd, runs_each } = limits.outsiders;
    if (unasked.outsider && otherCauses(entries, unasked) >= runs_each) throw usedUp('outsiders.runs_each', runs_each);
    const charges = entries.filter((entry) => entry.unasked);
    granted.usd = Math.min(granted.usd, grant('usd', 'outsiders.daily_usd', daily_usd, charges));
  }
  const latest = stored && stored.day > day ? stored.day : day;
  const entry = { ...granted, ...(unasked && { unasked }) };
  return { ledger: { ...stored, version: 1, day: latest, runs: { ...runs, [request.task]: entry } }, granted };
}

/** Replaces a reservation with what was used. `used` is null if no agent ran. */
export function settle(ledger: Ledger | null, task: string, used: Charge | null): Ledger | null {
  if (!ledger?.runs[task]) return ledger;
  const { [task]: reserved, ...others } = ledger.runs;
  return { ...ledger, runs: used ? { ...others, [task]: { ...reserved, ...used } } : others };
}
