// Keeps a backlog within GitHub's limits on requests that create content: 80 a minute, and 500 an hour.
import type { Ledger } from './ledger.ts';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;

/** The requests of a pipeline that joins the queue, and of a step. */
const REQUESTS = { joins: 2, steps: 6 };
const STEPS_OF_A_START = 2;

/** Both leave room for the pipelines at work, and for the repository's other workflows. */
const JOINS_A_MINUTE = 20;
const REQUESTS_AN_HOUR = 450;

/** A run waits with its lease, which lasts ten minutes. */
const MAX_JOIN_PAUSE_MS = 8 * MINUTE_MS;

function lastHour(ledger: Ledger | null, time: number): Record<keyof typeof REQUESTS, number[]> {
  const { joins = [], steps = [] } = ledger?.pace ?? {};
  const isRecent = (at: number): boolean => at > time - HOUR_MS;
  return { joins: joins.filter(isRecent), steps: steps.filter(isRecent) };
}

export function noteStep(ledger: Ledger, now: Date): Ledger {
  const { joins, steps } = lastHour(ledger, now.getTime());
  return { ...ledger, pace: { ...ledger.pace, joins, steps: [...steps, now.getTime()] } };
}

/** Notes the time at which the newcomer may show that it waits. */
export function noteJoin(ledger: Ledger, now: Date): Ledger {
  const { joins, steps } = lastHour(ledger, now.getTime());
  const at = Math.max(now.getTime(), (joins.at(-JOINS_A_MINUTE) ?? 0) + MINUTE_MS);
  return { ...ledger, pace: { ...ledger.pace, joins: [...joins, at], steps } };
}

/** How long the pipeline that joined last has to wait before it writes to GitHub. */
export function joinPauseMs(ledger: Ledger | null, now: Date): number {
  return Math.min(Math.max(0, (ledger?.pace?.joins.at(-1) ?? 0) - now.getTime()), MAX_JOIN_PAUSE_MS);
}

/** How many more pipelines the queue may start at that time. */
export function startsLeft(ledger: Ledger | null, time: number): number {
  const { joins, steps } = lastHour(ledger, time);
  const left = REQUESTS_AN_HOUR - joins.length * REQUESTS.joins - steps.length * REQUESTS.steps;
  return Math.max(0, Math.floor(left / REQUESTS.steps / STEPS_OF_A_START));
}

/** The first time at which the queue may start a pipeline again. */
export function nextStartAt(ledger: Ledger | null, now: Date): number {
  const { joins, steps } = lastHour(ledger, now.getTime());
  const times = [...joins, ...steps].map((at) => at + HOUR_MS).sort((one, other) => one - other);
  return times.find((time) => startsLeft(ledger, time) > 0) ?? now.getTime();
}
