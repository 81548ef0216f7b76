import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { agentFor } from '../host/proxy.ts';
import { BatonError } from '../util/failure.ts';
import { duration } from '../util/text.ts';
import type { Provider, Sign } from './provider.ts';
import type { ModelRequest } from './request.ts';

type Request = Pick<ModelRequest, 'endpoint' | 'headers' | 'body'>;

const OWN_HEADERS = { 'content-type': 'application/json', 'accept-encoding': 'identity' };

/** How long the gateway waits for a vendor. */
export interface Timeouts {
  /** The delay before each retry, unless the vendor names one. */
  retryDelaysMs: readonly number[];
  /** The wait for the headers of a stream. */
  headersMs: number;
  /** The wait for the next byte. */
  silenceMs: number;
  /** The wait for the next content, in a stream that sends only keep-alives. */
  pingsMs: number;
}

/**
 * A model may think for minutes with no output, and giving up loses that work. docs/reference/costs.md states these.
 */
export const TIMEOUTS: Timeouts = {
  retryDelaysMs: [1000, 2000, 4000, 8000, 15_000, 30_000, 30_000, 30_000],
  headersMs: 5 * 60_000,
  silenceMs: 10 * 60_000,
  pingsMs: 20 * 60_000,
};

/** The gateway timed out waiting for the vendor. */
export class Stall extends Error {
  constructor(what: string, ms: number) {
    super(`it sent ${what} for ${duration(ms / 1000)}`);
  }
}

/** The provider's API, called with the real credential. Redirects are not followed, since they would leak it. */
export interface Upstream {
  readonly secrets: readonly string[];
  /** Throws a Stall if no headers have come after `waitMs`, and a BatonError if signing in fails. */
  send(request: Request, waitMs: number, signal: AbortSignal): Promise<IncomingMessage>;
  close(): void;
}

/** Stops waiting for a sign-in when the run ends, because the clouds' libraries take no abort signal. */
async function unlessAborted<T>(signing: Promise<T>, signal: AbortSignal): Promise<T> {
  const done = new AbortController();
  const ended = once(signal, 'abort', { signal: done.signal }).then(() => {
    throw new BatonError('interrupted', 'The run ended while Baton signed in.', 'Check the network.');
  });
  return Promise.race([signing, ended]).finally(() => done.abort());
}

export function openUpstream({ url: address, access }: Provider, env: NodeJS.ProcessEnv): Upstream {
  const base = new URL(address);
  const transport = base.protocol === 'https:' ? https : http;
  const agent = agentFor(base, env);
  const prefix = base.pathname.replace(/\/+$/, '');

  async function post(given: Request, sign: Sign, waitMs: number, signal: AbortSignal): Promise<IncomingMessage> {
    const { endpoint, body } = given;
    const path = prefix + endpoint.path + (endpoint.path.includes('?') ? base.search.replace('?', '&') : base.search);
    const headers = { ...given.headers, ...OWN_HEADERS };
    const signed = await unlessAborted(sign({ url: new URL(base.origin + path), headers, body }), signal);
    const request = transport.request(base, {
      method: 'POST',
      path,
      headers: { ...headers, ...signed },
      agent,
      signal,
    });
    let deadline: NodeJS.Timeout | undefined;
    return new Promise<IncomingMessage>((resolve, reject) => {
      deadline = setTimeout(() => {
        // A request that still waits for a proxy's tunnel reports no error of its own.
        reject(new Stall('no reply', waitMs));
        request.destroy();
      }, waitMs);
      request.on('response', resolve).on('error', reject).setNoDelay();
      request.end(body);
    }).finally(() => clearTimeout(deadline));
  }

  async function send(request: Request, waitMs: number, signal: AbortSignal): Promise<IncomingMessage> {
    const again = access.secondTry?.();
    const reply = await post(request, access.sign, waitMs, signal);
    if (reply.statusCode !== 401 || !again) return reply;
    const second = await post(request, again.sign, waitMs, signal).catch((error: unknown) => {
      reply.destroy();
      throw error;
    });
    // If both are refused, the first refusal is the one that says what is wrong with the key.
    const isRefused = second.statusCode === 401 || second.statusCode === 403;
    (isRefused ? second : reply).destroy();
    if (second.statusCode === 200) again.onAccepted?.();
    return isRefused ? reply : second;
  }
  return { secrets: access.secrets, send, close: () => agent.destroy() };
}
