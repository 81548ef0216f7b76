import { BatonError, messageOf } from '../util/failure.ts';
import { redact } from '../util/redact.ts';
import { type VendorError, vendorError } from './errors.ts';
import { Meter } from './meter.ts';
import type { ProtocolApi } from './protocol.ts';
import { passedHeaders, readReply, receiveError } from './receive.ts';
import { errorReply, type Reply } from './reply.ts';
import type { ModelRequest } from './request.ts';
import type { Timeouts, Upstream } from './upstream.ts';
import { Stall } from './upstream.ts';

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
