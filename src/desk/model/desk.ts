import { z } from 'zod';
import { parseJson } from '../../util/json.ts';
import { parseStored } from '../../util/parse-stored.ts';
import { deleteRef, wording } from '../../util/wording.ts';

const DESK_VERSION = 1;
export const DESK_FILE = 'desk.json';

export const DESK_LIMITS = {
  /** The size of a message's text, or of a value as JSON. */
  itemBytes: 16 * 1024,
  valueDepth: 32,
  /** The size of all messages and context together. */
  deskBytes: 1024 * 1024,
  messages: 200,
  deliveriesPerReader: 3,
  deliveries: 5,
  keys: 100,
  versionsPerKey: 10,
  auditEntries: 500,
  waitSeconds: 25,
  /** The calls and bytes that one run of a stage may leave in its outcome. */
  stageCalls: 200,
  stageBytes: 256 * 1024,
} as const;

const Time = z.iso.datetime();

/** In a message or a version, `from`, `by` and `readers` are identities: see identity.ts. */
const DeskMessage = z.object({
  id: z.string(),
  from: z.string(),
  to: z.string(),
  text: z.string(),
  at: Time,
  expires_at: Time,
  state: z.enum(['queued', 'delivered', 'handled', 'failed', 'expired', 'undeliverable']),
  /** The reader of each delivery, oldest first. */
  readers: z.array(z.string()),
  leased_until: Time.nullable(),
  reason: z.string().nullable(),
});
export type DeskMessage = z.infer<typeof DeskMessage>;

/** One version of one key. An expired one keeps its number and loses its value. */
const Version = z.object({
  /** The position among all of the desk's versions, which is what a cursor points at. */
  position: z.int(),
  key: z.string(),
  version: z.int(),
  value: z.unknown(),
  by: z.string(),
  at: Time,
  expires_at: Time.nullable(),
  expired: z.boolean(),
});
export type Version = z.infer<typeof Version>;

const AuditEntry = z.object({
  at: Time,
  by: z.string(),
  tool: z.string(),
  subject: z.string(),
  error: z.string().nullable(),
});
export type AuditEntry = z.infer<typeof AuditEntry>;

export const Desk = z.object({
  version: z.literal(DESK_VERSION),
  pipeline_id: z.string(),
  messages: z.array(DeskMessage),
  context: z.array(Version),
  audit: z.array(AuditEntry),
  /** The nonces of the tasks whose calls have been applied. */
  published: z.array(z.string()),
});
export type Desk = z.infer<typeof Desk>;

/** A call by a stage's agent, as it is stored in the outcome. Its author is taken from the task. */
const StageCall = z.object({
  tool: z.string().max(100),
  arguments: z.unknown(),
  at: Time,
  /** The ids of the messages that the call delivered. */
  delivered: z.array(z.string().max(100)).max(DESK_LIMITS.messages),
  error: z.string().max(1000).nullable(),
});
export type StageCall = z.infer<typeof StageCall>;
export const StageCalls = z.array(StageCall).max(DESK_LIMITS.stageCalls);

/** A call that the desk refuses. `details` go back to the caller, and not into the audit trail. */
export class DeskRefusal extends Error {
  readonly details: object;

  constructor(message: string, details: object = {}) {
    super(message);
    this.details = details;
  }
}

export function deskRef(number: number): string {
  return `refs/baton/desk/${number}`;
}

/** The pipeline's desk. It is a new, empty one if the stored desk belongs to a pipeline that was replaced. */
export function deskOf(stored: Desk | null | undefined, pipeline_id: string): Desk {
  if (stored?.pipeline_id === pipeline_id) return stored;
  return { version: DESK_VERSION, pipeline_id, messages: [], context: [], audit: [], published: [] };
}

/** Null if there is no desk or it cannot be read, for callers that can do without one. */
export function readableDesk(file: Buffer | null | undefined): Desk | null {
  return file ? (Desk.safeParse(parseJson(file.toString())).data ?? null) : null;
}

export function parseDesk(file: Buffer | null | undefined, ref: string): Desk {
  const ifDamaged = wording`To clear the desk, delete it: ${deleteRef(ref)}.`;
  return parseStored(Desk, parseJson(String(file)), { name: `\`${ref}\``, version: DESK_VERSION, ifDamaged });
}

export function secondsAfter(now: Date, seconds: number): string {
  return new Date(now.getTime() + seconds * 1000).toISOString();
}

export function isPast(time: string | null, now: Date): boolean {
  return time !== null && Date.parse(time) <= now.getTime();
}

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value) ?? '');
}
