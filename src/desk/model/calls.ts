import { formatBytes } from '../../util/limits.ts';
import { currentVersions, publishContext, readContext, searchContext, versionAt } from './context.ts';
import { type AuditEntry, DESK_LIMITS, type Desk, DeskRefusal, jsonBytes } from './desk.ts';
import { showIdentity } from './identity.ts';
import {
  acknowledge,
  type Caller,
  type Effect,
  isOpen,
  messageAt,
  readInbox,
  sendMessage,
  showMessage,
} from './messages.ts';
import type { DeskToolCall } from './tools.ts';

const RECENT = 20;
const PREVIEW_LENGTH = 300;

/** The calls that need nothing but the desk. */
export type DeskCall = Exclude<DeskToolCall, { tool: 'list_pipelines' | 'get_pipeline' }>;

/** Nothing runs between calls, so leases and lifetimes expire when the desk is next read. */
function deskAt(desk: Desk, now: Date): Desk {
  return {
    ...desk,
    messages: desk.messages.map((message) => messageAt(message, now)),
    context: desk.context.map((version) => versionAt(version, now)),
  };
}

/** Makes room by dropping the oldest items that are settled, superseded or expired. Undeliverable messages go last. */
function fitted(desk: Desk): Desk {
  const current = currentVersions(desk);
  const settled = desk.messages.filter((message) => !isOpen(message) && message.state !== 'undeliverable');
  const undeliverable = desk.messages.filter(({ state }) => state === 'undeliverable');
  const superseded = desk.context.filter((version) => current.get(version.key) !== version);
  // The newest version is kept even if it has expired, since cursors continue from its position.
  const expired = desk.context.slice(0, -1).filter((version) => version.expired && !superseded.includes(version));
  const surplus = Math.max(0, settled.length + undeliverable.length - DESK_LIMITS.messages);
  const forgotten = new Set<object>([...settled, ...undeliverable].slice(0, surplus));
  const kept = <Item extends object>(items: Item[]): Item[] => items.filter((item) => !forgotten.has(item));

  let excess = jsonBytes([kept(desk.messages), desk.context]) - DESK_LIMITS.deskBytes;
  for (const item of kept([...settled, ...superseded, ...expired, ...undeliverable])) {
    if (excess <= 0) break;
    forgotten.add(item);
    excess -= jsonBytes(item);
  }
  if (excess <= 0) return { ...desk, messages: kept(desk.messages), context: kept(desk.context) };
  throw new DeskRefusal(
    `The desk is full at ${formatBytes(DESK_LIMITS.deskBytes)}. Acknowledge messages, or replace large values with small ones.`,
  );
}

export function audited(desk: Desk, { identity, now }: Caller, entry: Omit<AuditEntry, 'at' | 'by'>): Desk {
  const audit = [...desk.audit, { at: now.toISOString(), by: identity, ...entry, tool: entry.tool.slice(0, 100) }];
  return { ...desk, audit: audit.slice(-DESK_LIMITS.auditEntries) };
}

function effectOf(desk: Desk, call: DeskCall, caller: Caller): Effect {
  switch (call.tool) {
    case 'send_message':
      return sendMessage(desk, call.input, caller);
    case 'read_inbox':
      return readInbox(desk, call.input, caller);
    case 'acknowledge':
      return acknowledge(desk, call.input, caller);
    case 'publish_context':
      return publishContext(desk, call.input, caller);
    case 'read_context':
      return readContext(desk, call.input);
    case 'search_context':
      return searchContext(desk, call.input);
  }
}

/** Throws a {@link DeskRefusal}. A call that changes nothing returns the same desk object that it was given. */
export function applyCall(desk: Desk, call: DeskCall, caller: Caller): Effect {
  const effect = effectOf(deskAt(desk, caller.now), call, caller);
  const { subject } = effect;
  if (subject === null) return { ...effect, desk };
  // A full desk can still be read and emptied.
  const adds = call.tool === 'send_message' || call.tool === 'publish_context';
  const next = adds ? fitted(effect.desk) : effect.desk;
  return { ...effect, desk: audited(next, caller, { tool: call.tool, subject, error: null }) };
}

/** A summary of recent activity. A message's text is shown only if it is undeliverable. */
export function overview(stored: Desk, now: Date): object {
  const desk = deskAt(stored, now);
  return {
    messages: desk.messages.slice(-RECENT).map((message) => ({
      ...showMessage(message),
      ...(message.state === 'undeliverable' && { text: message.text.slice(0, PREVIEW_LENGTH) }),
    })),
    keys: [...currentVersions(desk).values()].filter(({ expired }) => !expired).map(({ key }) => key),
    audit: desk.audit.slice(-RECENT).map((entry) => ({ ...entry, by: showIdentity(entry.by) })),
  };
}
