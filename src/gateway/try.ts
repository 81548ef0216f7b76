// Reads a vendor's reply to its end before the CLI sees any of it, so that a broken reply can be retried.

import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import { BatonError, messageOf } from '../util/failure.ts';
import { readAtMost } from '../util/limits.ts';
import { redact } from '../util/redact.ts';
import { type VendorError, vendorError } from './errors.ts';
import { Meter } from './meter.ts';
import type { ProtocolApi } from './protocol.ts';
import { errorReply, type Reply } from './reply.ts';
import type { ModelRequest } from './request.ts';
import { Stall, type Timeouts, type Upstream } from './upstream.ts';

const ABOUT_REQUEST = /invalid_request|invalid_prompt|context_length|context_window/;

export interface UpstreamConnection {
  api: ProtocolApi;
  upstream: Upstream;
  timeouts: Timeouts;
  /** Aborts when the run has ended. */
  closing: AbortSignal;
}

/** The result of sending a request once. */
export interface Try {
  meter: Meter;
  /** The vendor may have worked on the request, and so may bill it. */
  worked: boolean;
  error: VendorError | null;
  /** Null if there is no complete reply to pass on. */
  reply: Reply | null;
}

/** The attempt continues if the CLI disconnects, because the vendor may still work on it and bill it. */
export async function tryOnce(
  request: ModelRequest,
  { api, upstream, timeouts, closing }: UpstreamConnection,
): Promise<Try> {
  const { secrets } = upstream;
  const meter = new Meter(api, request.body);
  let status = 0;
  // A reply that is not streamed has no headers until it is complete.
  const holdsHeaders = !request.streams || Boolean(api.holdsHeaders);
  try {
    const incoming = await upstream.send(request, holdsHeaders ? timeouts.silenceMs : timeouts.headersMs, closing);
    status = incoming.statusCode ?? 0;
    const headers = passedHeaders(incoming, secrets);
    if (status >= 300) {
      const error = vendorError(
        status,
        await receiveError(incoming, timeouts),
        secrets,
        incoming.headers['retry-after'],
      );
      return { meter, worked: false, error, reply: errorReply(status, error.body, headers) };
    }
    const reply = { status: 200, headers, body: redactBytes(await readReply(incoming, meter, timeouts), secrets) };
    if (!meter.error) return { meter, worked: true, error: null, reply };
    const said = JSON.stringify(meter.error);
    // An error in the middle of a reply counts as a broken connection, unless it blames the request.
    const error = vendorError(meter.contentEvents > 0 && !ABOUT_REQUEST.test(said) ? 0 : 200, said, secrets);
    return { meter, worked: meter.contentEvents > 0 || meter.counted, error, reply };
  } catch (thrown) {
    if (closing.aborted)
      return { meter, worked: status < 300 && !(thrown instanceof BatonError), error: null, reply: null };
    if (thrown instanceof BatonError) {
      return { meter, worked: false, error: { status: 0, body: '', failure: thrown.failure }, reply: null };
    }
    const stalled = thrown instanceof Stall;
    if (stalled) meter.forgetSilence();
    const worked = status === 200 || (stalled && status === 0 && holdsHeaders);
    return { meter, worked, error: { ...vendorError(0, messageOf(thrown), secrets), stalled }, reply: null };
  }
}

/** Latin-1 keeps all other bytes unchanged. A reply is large, so it is decoded only if it holds a secret. */
function redactBytes(bytes: Buffer, secrets: readonly string[]): Buffer {
  const found = secrets.filter((secret) => bytes.includes(secret));
  return found.length > 0 ? Buffer.from(redact(bytes.toString('latin1'), found), 'latin1') : bytes;
}

const PASSED_HEADERS = [
  ...['content-type', 'request-id', 'x-request-id', 'x-codex-turn-state'],
  // Grok uses these headers to decide when to compact its conversation.
  ...['x-grok-context-window', 'x-grok-max-completion-tokens'],
];
const MAX_REPLY_BYTES = 128 * 2 ** 20;
const MAX_ERROR_BYTES = 64 * 2 ** 10;
/** After its last event, a stream gets a moment to end, so that its connection can be used again. */
const LINGER_MS = 1000;

function passedHeaders(reply: IncomingMessage, secrets: readonly string[]): OutgoingHttpHeaders {
  const names = PASSED_HEADERS.filter((name) => name in reply.headers);
  return Object.fromEntries(names.map((name) => [name, redact(String(reply.headers[name]), secrets)]));
}

function endAfter(reply: IncomingMessage, ms: number, what: string): NodeJS.Timeout {
  return setTimeout(() => reply.destroy(new Stall(what, ms)), ms);
}

export async function receiveError(reply: IncomingMessage, { headersMs }: Timeouts): Promise<string> {
  const deadline = endAfter(reply, headersMs, 'an unfinished error');
  try {
    // A long body is dropped whole, since a cut inside the key would defeat its redaction.
    return (await readAtMost(reply, MAX_ERROR_BYTES))?.toString() ?? '';
  } finally {
    clearTimeout(deadline);
  }
}

/** Throws if the reply breaks, stalls or ends early. A reply that reports an error ends at that error. */
async function readReply(reply: IncomingMessage, meter: Meter, timeouts: Timeouts): Promise<Buffer> {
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
