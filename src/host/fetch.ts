import { fetch, ProxyAgent, type RequestInit } from 'undici';
import { basicAuthorization, proxyFor } from './proxy.ts';

const TIMEOUT_MS = 30_000;

/** A `fetch` that reaches `address` as the runner would: through its proxy, if it has one. */
export function fetchFor(address: string, env: NodeJS.ProcessEnv): typeof globalThis.fetch {
  const proxy = proxyFor(new URL(address), env);
  const token = proxy?.username ? basicAuthorization(proxy) : undefined;
  const dispatcher = proxy ? new ProxyAgent({ uri: proxy.origin, token, proxyTunnel: false }) : undefined;
  const send = (url: string, init?: RequestInit): Promise<unknown> =>
    fetch(url, { ...init, dispatcher, signal: AbortSignal.timeout(TIMEOUT_MS) });
  // Node's types for `fetch` come from another version of undici, so they need a cast.
  return send as typeof globalThis.fetch;
}
