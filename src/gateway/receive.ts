// Reads a vendor's reply to its end before the CLI sees any of it, so that a broken reply can be retried.
import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { redact } from '../util/redact.ts';
import type { Meter } from './meter.ts';
import type { Timeouts } from './upstream.ts';
import { Stall } from './upstream.ts';

const PASSED_HEADERS = [
  ...['content-type', 'request-id', 'x-request-id', 'x-codex-turn-state'],
  // Grok uses these headers to decide when to compact its conversation.
  ...['x-grok-context-window', 'x-grok-max-completion-tokens'],
];
const MAX_REPLY_BYTES = 128 * 2 ** 20;
const MAX_ERROR_BYTES = 64 * 2 ** 10;
/** After its last event, a stream gets a moment to end, so that its connection can be used again. */
const LINGER_MS = 1000;

export function passedHeaders(reply: IncomingMessage, secrets: readonly string[]): OutgoingHttpHeaders {
  const names = PASSED_HEADERS.filter((name) => name in reply.headers);
  return Object.fromEntries(names.map((name) => [name, redact(String(reply.headers[name]), secrets)]));
}

function endAfter(reply: IncomingMessage, ms: number, what: string): NodeJS.Timeout {
  return setTimeout(() => reply.destroy(new Stall(what, ms)), ms);
}

export async function receiveError(reply: IncomingMessage, { headersMs }: Timeouts): Promise<string> {
  const deadline = endAfter(reply, headersMs, 'an unfinished error');
  let bytes = Buffer.alloc(0);
  try {
    for await (const chunk of reply) {
      bytes = Buffer.concat([bytes, chunk]);
      // The whole body is dropped, since a cut inside the key would defeat its redaction.
      if (bytes.length > MAX_ERROR_BYTES) return '';
    }
    return bytes.toString();
  } finally {
    clearTimeout(deadline);
  }
}

/** Throws if the reply breaks, stalls or ends early. A reply that reports an error ends at that error. */
export async function readReply(reply: IncomingMessage, meter: Meter, timeouts: Timeouts): Promise<Buffer> {
  const type = reply.headers['content-type'] ?? '';
  const framed = /amazon\.eventstream/i.test(type);
  const streamed = framed || /event-stream/i.test(type);
  const source: AsyncIterable<Uint8Array> = framed
    ? (await import('./event-stream.ts')).framesOf(reply, (event) => meter.feedEvent(event))
    : reply;
  const silence = endAfter(reply, timeouts.silenceMs, 'nothing');
  const pings = endAfter(reply, timeouts.pingsMs, 'no content');
  let linger: NodeJS.Timeout | undefined;
  const chunks: Uint8Array[] = [];
  let size = 0;
  let contentEvents = 0;
  try {
    for await (const chunk of source) {
      size += chunk.length;
      if (size > MAX_REPLY_BYTES) throw new Error('the reply is too large');
      chunks.push(chunk);
      if (!framed) meter.feed(chunk, streamed);
      silence.refresh();
      if (meter.contentEvents > contentEvents) pings.refresh();
      contentEvents = meter.contentEvents;
      if (meter.over) linger ??= endAfter(reply, LINGER_MS, 'nothing');
    }
  } catch (error) {
    if (!meter.over) throw error;
  } finally {
    for (const timer of [silence, pings, linger]) clearTimeout(timer);
  }
  meter.flush();
  if (size === 0) throw new Error('the reply is empty');
  if (streamed && !meter.final && !meter.over) throw new Error('the reply broke off');
  return Buffer.concat(chunks);
}
