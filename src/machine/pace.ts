// Keeps a backlog within GitHub's limits on requests that create content: 80 a minute, and 500 an hour.
import type { Ledger } from './ledger.ts';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;

/** The requests of a pipeline that joins the queue, and of one that takes a place and goes on to its verdict. */
const REQUESTS = { joins: 2, starts: 16 };
/** Both leave room for the pipelines at work, and for the repository's other workflows. */
const JOINS_A_MINUTE = 25;
const REQUESTS_AN_HOUR = 450;

/** A run waits with its lease, which lasts ten minutes. */
const MAX_JOIN_PAUSE_MS = 8 * MINUTE_MS;

function lastHour(ledger: Ledger | null, time: number): Record<keyof typeof REQUESTS, number[]> {
  const { joins = [], starts = [] } = ledger?.pace ?? {};
  const isRecent = (at: number): boolean => at > time - HOUR_MS;
  return { joins: joins.filter(isRecent), starts: starts.filter(isRecent) };
}

export function noteStart(ledger: Ledger, now: Date): Ledger {
  const { joins, starts } = lastHour(ledger, now.getTime());
  return { ...ledger, pace: { joins, starts: [...starts, now.getTime()] } };
}

/** Notes the time at which the newcomer may show that it waits. */
export function noteJoin(ledger: Ledger, now: Date): Ledger {
  const { joins, starts } = lastHour(ledger, now.getTime());
  const at = Math.max(now.getTime(), (joins.at(-JOINS_A_MINUTE) ?? 0) + MINUTE_MS);
  return { ...ledger, pace: { ...ledger.pace, joins: [...joins, at], starts } };
}

/** How long the pipeline that joined last has to wait before it writes to GitHub. */
export function joinPauseMs(ledger: Ledger | null, now: Date): number {
  return Math.min(Math.max(0, (ledger?.pace?.joins.at(-1) ?? 0) - now.getTime()), MAX_JOIN_PAUSE_MS);
}

/** How many more pipelines the queue may start at that time. */
export function startsLeft(ledger: Ledger | null, time: number): number {
  const { joins, starts } = lastHour(ledger, time);
  const left = REQUESTS_AN_HOUR - joins.length * REQUESTS.joins - starts.length * REQUESTS.starts;
  return Math.max(0, Math.floor(left / REQUESTS.starts));
}

/** The first time at which the queue may start a pipeline again. */
export function nextStartAt(ledger: Ledger | null, now: Date): number {
  const { joins, starts } = lastHour(ledger, now.getTime());
  const times = [...joins, ...starts].map((at) => at + HOUR_MS).sort((one, other) => one - other);
  return times.find((time) => startsLeft(ledger, time) > 0) ?? now.getTime();
}
