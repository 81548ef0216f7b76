import { DESK_LIMITS, type Desk, type DeskMessage, DeskRefusal, isPast, secondsAfter } from './desk.ts';
import { ANYONE, isAddressed, isReviewer, isShared, isStage, mayRead, showIdentity } from './identity.ts';
import type { Input } from './tools.ts';

/** Who calls, and when. */
export interface Caller {
  identity: string;
  now: Date;
  /** The id for the message, if the call creates one. */
  id: string;
  /** When a stage's `read_inbox` is replayed: the ids of the messages that it originally received. */
  only?: readonly string[];
}

export interface Effect {
  desk: Desk;
  answer: object;
  /** What the audit trail records. Null if the call changed nothing. */
  subject: string | null;
  delivered?: string[];
}

export function isOpen({ state }: DeskMessage): boolean {
  return state === 'queued' || state === 'delivered';
}

function timesRead({ readers }: DeskMessage, reader: string | undefined): number {
  return readers.filter((other) => other === reader).length;
}

/** Ends a message's lease: it is queued again, unless it has had all its deliveries. */
export function release(message: DeskMessage): DeskMessage {
  const { readers, to } = message;
  const spent =
    readers.length >= DESK_LIMITS.deliveries ||
    (!isShared(to) && timesRead(message, readers.at(-1)) >= DESK_LIMITS.deliveriesPerReader);
  if (!spent) return { ...message, state: 'queued', leased_until: null };
  const reason = `It was delivered ${readers.length} times and never acknowledged.`;
  return { ...message, state: 'undeliverable', leased_until: null, reason };
}

/** The message with its lease and lifetime applied at `now`. It does not expire while a reader holds its lease. */
export function messageAt(message: DeskMessage, now: Date): DeskMessage {
  const free = message.state === 'delivered' && isPast(message.leased_until, now) ? release(message) : message;
  return free.state === 'queued' && isPast(free.expires_at, now) ? { ...free, state: 'expired' } : free;
}

export function inboxOf(desk: Desk, reader: string, now: Date): DeskMessage[] {
  return desk.messages
    .map((message) => messageAt(message, now))
    .filter(
      (message) =>
        message.state === 'queued' &&
        isAddressed(message.to, reader) &&
        mayRead(reader, message.from) &&
        !(message.to === ANYONE && message.from === reader) &&
        timesRead(message, reader) < DESK_LIMITS.deliveriesPerReader,
    );
}

export function showMessage({ id, from, to, at, state, readers, reason }: DeskMessage): object {
  return { messageId: id, from: showIdentity(from), to, at, state, deliveries: readers.length, reason };
}

function replaced(desk: Desk, changed: readonly DeskMessage[]): Desk {
  return { ...desk, messages: desk.messages.map((message) => changed.find(({ id }) => id === message.id) ?? message) };
}

export function sendMessage(desk: Desk, input: Input<'send_message'>, { identity, now, id }: Caller): Effect {
  if (desk.messages.filter(isOpen).length >= DESK_LIMITS.messages) {
    throw new DeskRefusal(`${DESK_LIMITS.messages} messages are waiting. Have some read and acknowledged first.`);
  }
  const barred = isReviewer(input.to) && isStage(identity) && input.to !== identity.toLowerCase();
  const message: DeskMessage = {
    id,
    from: identity,
    to: input.to,
    text: input.text,
    at: now.toISOString(),
    expires_at: secondsAfter(now, input.ttlSeconds),
    state: barred ? 'undeliverable' : 'queued',
    readers: [],
    leased_until: null,
    reason: barred ? "A reviewer reads nothing from another stage's agent." : null,
  };
  return {
    desk: { ...desk, messages: [...desk.messages, message] },
    answer: showMessage(message),
    subject: `${id} to ${input.to}`,
  };
}

export function readInbox(desk: Desk, input: Input<'read_inbox'>, { identity, now, only }: Caller): Effect {
  const waiting = inboxOf(desk, identity, now).filter(({ id }) => only?.includes(id) ?? true);
  const leasedUntil = secondsAfter(now, input.leaseSeconds);
  const taken = waiting.slice(0, input.limit).map(
    (message): DeskMessage => ({
      ...message,
      state: 'delivered',
      readers: [...message.readers, identity],
      leased_until: leasedUntil,
    }),
  );
  const delivered = taken.map(({ id }) => id);
  const messages = taken.map((message) => ({ ...showMessage(message), leasedUntil, text: message.text }));
  return {
    desk: replaced(desk, taken),
    answer: { messages, more: waiting.length > taken.length },
    subject: delivered.join(' ') || null,
    delivered,
  };
}

/** The last reader may settle a message, even after its lease. A person's agent may settle an undeliverable one. */
export function acknowledge(desk: Desk, input: Input<'acknowledge'>, { identity }: Caller): Effect {
  const message = desk.messages.find(({ id }) => id === input.messageId);
  if (!message) throw new DeskRefusal('There is no such message. Give a `messageId` from read_inbox.');
  const { id, state, readers } = message;
  if (readers.at(-1) !== identity && (state !== 'undeliverable' || isStage(identity))) {
    throw new DeskRefusal(`Only the last to read ${id} can acknowledge it. Take it with read_inbox first.`);
  }
  if (state === input.status) return { desk, answer: showMessage(message), subject: null };
  if (!isOpen(message) && state !== 'undeliverable') throw new DeskRefusal(`${id} is already settled as ${state}.`);
  const settled = { ...message, state: input.status, leased_until: null, reason: input.reason ?? null };
  return { desk: replaced(desk, [settled]), answer: showMessage(settled), subject: `${id} ${input.status}` };
}

/** A message that cannot be delivered, for people to see. `text` is its author's, and unverified. */
export interface Undeliverable {
  id: string;
  from: string;
  to: string;
  text: string;
  reason: string;
}

export function undeliverable(desk: Desk | null | undefined, pipelineId: string, now: Date): Undeliverable[] {
  return (desk?.pipeline_id === pipelineId ? desk.messages : [])
    .map((message) => messageAt(message, now))
    .filter(({ state }) => state === 'undeliverable')
    .map(({ id, from, to, text, reason }) => ({ id, from: showIdentity(from), to, text, reason: reason ?? '' }));
}
