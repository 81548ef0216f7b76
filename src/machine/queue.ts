// The queue: which pipelines hold a place, and whose turn it is. It is a part of the ledger, so it moves with the state.
import { isDeepStrictEqual } from 'node:util';
import { type Ledger, type Limits, type Need, onDay, type QueueEntry, shortageOf, type Use, usesOn } from './ledger.ts';
import { noteJoin, noteStep } from './pace.ts';
import { flowOf, isUnderWay, queuedOf } from './queries.ts';
import type { Queued } from './records.ts';
import type { State } from './state.ts';
import { unaskedRunOf } from './unasked.ts';

/** How long a pipeline may wait for a runner between two steps. After that it loses its place, and counts as stalled. */
export const BETWEEN_STEPS_MS = 60 * 60_000;

/** What is assumed of a step that no run has planned yet. */
const UNKNOWN_NEED: Need = { usd: 0, minutes: 0, runs: 0 };

/** Why a pipeline cannot begin its step. */
type Wait = Pick<Queued, 'reason' | 'limit'>;

const NO_PLACE: Wait = { reason: 'place', limit: 'concurrent' };

/** A place ends with its step's deadline, so a runner that died keeps nobody waiting for ever. */
function holdsPlace(entry: QueueEntry | undefined, now: Date): boolean {
  return Date.parse(entry?.place?.until ?? '') > now.getTime();
}

export function atWork(ledger: Ledger | null, now: Date): QueueEntry[] {
  return (ledger?.queue ?? []).filter((entry) => holdsPlace(entry, now));
}

/** Those who wait, in the order of their turns: questions, what maintainers asked for, and the rest, each oldest first. */
export function waiting(ledger: Ledger | null, now: Date): QueueEntry[] {
  const rank = ({ needs_place, unasked }: QueueEntry): number => (needs_place ? 1 + Number(unasked !== null) : 0);
  return (ledger?.queue ?? [])
    .filter((entry) => !holdsPlace(entry, now))
    .sort((a, b) => rank(a) - rank(b) || Date.parse(a.since) - Date.parse(b.since) || a.number - b.number);
}

function placeOf(state: State, known: QueueEntry | undefined, now: Date): QueueEntry['place'] {
  const { lease } = state.coordination;
  if (lease?.task) return { until: lease.expires_at, tasks: lease.members.map(({ task }) => task) };
  const isSameWork = known?.needs_place === !flowOf(state).needsNoPlace;
  if (!known?.place || !isSameWork || !holdsPlace(known, now) || queuedOf(state.progress)) return null;
  if (known.place.tasks.length === 0) return known.place;
  return { until: new Date(now.getTime() + BETWEEN_STEPS_MS).toISOString(), tasks: [] };
}

function entryOf(state: State, known: QueueEntry | undefined, now: Date): QueueEntry {
  return {
    number: state.subject.number,
    since: known?.since ?? state.commands.at(-1)?.at ?? now.toISOString(),
    unasked: unaskedRunOf(state),
    needs_place: !flowOf(state).needsNoPlace,
    need: queuedOf(state.progress)?.need ?? null,
    place: placeOf(state, known, now),
  };
}

export function entryIn(ledger: Ledger | null, number: number): QueueEntry | undefined {
  return ledger?.queue?.find((entry) => entry.number === number);
}

export function withoutEntry(ledger: Ledger, number: number): Ledger {
  return { ...ledger, queue: (ledger.queue ?? []).filter((entry) => entry.number !== number) };
}

function withEntry(ledger: Ledger | null, entry: QueueEntry, now: Date): Ledger {
  const others = withoutEntry(ledger ?? onDay(null, now), entry.number);
  return { ...others, queue: [...(others.queue ?? []), entry] };
}

/** The ledger with the pipeline's entry as its state calls for. It is the same object if nothing has to change. */
export function withPipeline(ledger: Ledger | null, state: State, now: Date): Ledger | null {
  const { number } = state.subject;
  const known = entryIn(ledger, number);
  if (!isUnderWay(state)) return ledger && known ? withoutEntry(ledger, number) : ledger;
  const entry = entryOf(state, known, now);
  if (isDeepStrictEqual(entry, known)) return ledger;
  const next = withEntry(ledger, entry, now);
  if (entry.place?.tasks.some((task) => !known?.place?.tasks.includes(task))) return noteStep(next, now);
  return entry.need && !known?.need ? noteJoin(next, now) : next;
}

/** The day's runs. One that no pipeline at work has any more, such as a lost one, will give nothing back. */
function usesOf(ledger: Ledger | null, now: Date): Use[] {
  const running = atWork(ledger, now).flatMap(({ place }) => place?.tasks ?? []);
  return usesOn(ledger, now, running);
}

/** Work that no maintainer asked for leaves one place free, unless there is only one. */
function hasPlace(holders: readonly QueueEntry[], entry: QueueEntry, { concurrent }: Limits): boolean {
  const placed = holders.filter(({ needs_place }) => needs_place);
  const unasked = placed.filter((holder) => holder.unasked).length;
  return (
    !entry.needs_place || (placed.length < concurrent && !(entry.unasked && unasked >= Math.max(1, concurrent - 1)))
  );
}

/**
 * What each waiting pipeline waits for, in their order. Null means that it is its turn. Nobody passes a pipeline that
 * waits for a place or for reserved budget. One that waits for a new day leaves what is left of this one to others.
 */
function turnsOf(ledger: Ledger | null, limits: Limits, now: Date): { entry: QueueEntry; wait: Wait | null }[] {
  const holders = atWork(ledger, now);
  const uses = usesOf(ledger, now);
  let ahead: Wait | null = null;
  return waiting(ledger, now).map((entry) => {
    const use = { ...(entry.need ?? UNKNOWN_NEED), isUnasked: entry.unasked !== null, isReserved: true };
    const shortage = shortageOf(uses, use, limits);
    if (shortage?.reason === 'day') return { entry, wait: shortage };
    ahead ??= hasPlace(holders, entry, limits) ? shortage : NO_PLACE;
    if (ahead) return { entry, wait: ahead };
    holders.push(entry);
    uses.push(use);
    return { entry, wait: null };
  });
}

/** Why the pipeline cannot begin a step with this need now. Null if it can. */
export function waitOf(stored: Ledger | null, state: State, need: Need, limits: Limits, now: Date): Queued | null {
  const entry = { ...entryOf(state, entryIn(stored, state.subject.number), now), need };
  const use = { ...need, isUnasked: entry.unasked !== null, isReserved: true };
  if (entry.place && !shortageOf(usesOf(withEntry(stored, entry, now), now), use, limits)) return null;
  const turns = turnsOf(withEntry(stored, { ...entry, place: null }, now), limits, now);
  const index = turns.findIndex((turn) => turn.entry.number === entry.number);
  const wait = turns[index]?.wait;
  return wait ? { ...wait, position: index + 1, need } : null;
}

/**
 * The pipelines to wake, in their order. Two kinds are woken out of turn: one whose step no run has planned, to show
 * that it waits, and a question that the day cannot pay for, to say so.
 */
export function dueNumbers(ledger: Ledger | null, limits: Limits, now: Date): number[] {
  return turnsOf(ledger, limits, now)
    .filter(({ entry, wait }) => !wait || !entry.need || (wait.reason === 'day' && !entry.needs_place))
    .map(({ entry }) => entry.number);
}

/** For a reader: the state with its position as it is now. The stored one is that of the pipeline's last run. */
export function withCurrentPosition(state: State, ledger: Ledger | null, now: Date): State {
  const { progress } = state;
  const position = waiting(ledger, now).findIndex(({ number }) => number === state.subject.number) + 1;
  if (progress.status !== 'AWAITING_EXECUTION' || !progress.queued || position === 0) return state;
  const isSameDay = state.updatedAt.slice(0, 10) === now.toISOString().slice(0, 10);
  const isAtWork = atWork(ledger, now).length > 0;
  const isStillTrue = progress.queued.reason === 'day' ? isSameDay : isAtWork;
  const current = isStillTrue ? null : isAtWork ? NO_PLACE : ({ reason: 'idle' } as const);
  return { ...state, progress: { ...progress, queued: { ...progress.queued, ...current, position } } };
}

/** Whether the pipeline needs a run that the queue will not give it: its lease has run out, or it has no entry. */
export function awaitsRecovery(state: State, ledger: Ledger | null, now: Date): boolean {
  const { lease } = state.coordination;
  if (lease) return Date.parse(lease.expires_at) <= now.getTime();
  return isUnderWay(state) && !entryIn(ledger, state.subject.number);
}
