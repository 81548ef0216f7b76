import { z } from 'zod';
import type { Config } from '../config/schema.ts';
import { BatonError } from '../util/failure.ts';
import { parseJson } from '../util/json.ts';
import { parseStored } from '../util/parse-stored.ts';
import { deleteRef, wording } from '../util/wording.ts';

const Charge = z.object({ usd: z.number(), minutes: z.number() });
export type Charge = z.infer<typeof Charge>;

/** One UTC day's agent runs, by task. A run that never reports back stays charged with all it reserved. */
const Ledger = z.object({ version: z.literal(1), day: z.string(), runs: z.record(z.string(), Charge) });
export type Ledger = z.infer<typeof Ledger>;

export const LEDGER_REF = 'refs/baton/ledger';
export const LEDGER_FILE = 'ledger.json';

/** The smallest budget worth starting an agent with. */
const USEFUL: Charge = { usd: 0.05, minutes: 1 };

export function parseLedger(text: string): Ledger {
  const ifDamaged = wording`To forget today's spending, delete it: ${deleteRef(LEDGER_REF)}.`;
  return parseStored(Ledger, parseJson(text), { name: `\`${LEDGER_REF}\``, version: 1, ifDamaged });
}

/**
 * Reserves as much of `wanted` as the day has left, or an equal share of that if `sharers` tasks are about to start.
 */
export function reserve(
  stored: Ledger | null,
  request: { task: string; wanted: Charge; now: Date; limits: Config['limits']; sharers?: number },
): { ledger: Ledger; granted: Charge } {
  const { wanted, limits, sharers = 1 } = request;
  const day = request.now.toISOString().slice(0, 10);
  const runs = stored && stored.day >= day ? stored.runs : {};
  const charges = Object.values(runs);
  const spent = (key: string, value: number): BatonError =>
    new BatonError(
      'daily_limit',
      `Today's \`limits.${key}\` of ${value} is used up, or reserved by agents that are running.`,
      `Wait for them or for midnight UTC, or raise \`limits.${key}\`.`,
    );
  const grant = (unit: keyof Charge): number => {
    const key = `daily_${unit}` as const;
    const left = Math.max(0, limits[key] - charges.reduce((sum, charge) => sum + charge[unit], 0));
    if (left < Math.min(wanted[unit], USEFUL[unit], limits[key]) || (left === 0 && wanted[unit] > 0)) {
      throw spent(key, limits[key]);
    }
    return Math.min(wanted[unit], left / sharers);
  };
  if (charges.length >= limits.daily_runs) throw spent('daily_runs', limits.daily_runs);
  const granted = { usd: grant('usd'), minutes: grant('minutes') };
  const latest = stored && stored.day > day ? stored.day : day;
  return { ledger: { ...stored, version: 1, day: latest, runs: { ...runs, [request.task]: granted } }, granted };
}

/** Replaces a reservation with what was used. `used` is null if no agent ran. */
export function settle(ledger: Ledger | null, task: string, used: Charge | null): Ledger | null {
  if (!ledger?.runs[task]) return ledger;
  const { [task]: _reserved, ...others } = ledger.runs;
  return { ...ledger, runs: used ? { ...others, [task]: used } : others };
}
