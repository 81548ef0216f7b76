import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import { unescape as percentDecode } from 'node:querystring';
import { TLSSocket } from 'node:tls';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { BatonError } from '../util/failure.ts';
import { type Endpoint, endpointOf, hostAndPort, isLoopback } from './endpoint.ts';

/** Waits for the TLS handshake. Node drops a socket that has unread bytes, as it can behind a fast proxy. */
class TunnelAgent extends HttpsProxyAgent<string> {
  override async connect(...args: Parameters<HttpsProxyAgent<string>['connect']>): Promise<Socket> {
    const socket = await super.connect(...args);
    if (socket instanceof TLSSocket) await once(socket, 'secureConnect');
    return socket;
  }
}

/** A new keep-alive agent that reaches `url` as the runner would: through its proxy, if it has one. */
export function agentFor(url: URL, env: NodeJS.ProcessEnv): http.Agent {
  const proxy = proxyFor(url, env);
  const options = { keepAlive: true };
  if (url.protocol === 'https:') return proxy ? new TunnelAgent(proxy, options) : new https.Agent(options);
  return proxy ? new HttpProxyAgent(proxy, options) : new http.Agent(options);
}

export function proxyFor(url: URL, env: NodeJS.ProcessEnv): URL | null {
  const name = url.protocol === 'https:' ? 'https_proxy' : 'http_proxy';
  const setting = env[name] || env[name.toUpperCase()];
  if (!setting || isExempt(endpointOf(url), env.no_proxy || env.NO_PROXY || '')) return null;
  const address = setting.includes('://') ? setting : `http://${setting}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  // The value is not quoted: it may hold a password.
  throw new BatonError(
    'bad_config',
    `The variable \`${name.toUpperCase()}\` is not an HTTP or HTTPS URL.`,
    'Set it to one such as `http://proxy.example.com:3128`.',
  );
}

function isExempt({ host, port }: Endpoint, noProxy: string): boolean {
  if (isLoopback(host)) return true;
  return noProxy
    .toLowerCase()
    .split(/[\s,]+/)
    .map((entry) => entry.replace(/^\*?\./, '').replace(new RegExp(`:${port}$`), ''))
    .some((domain) => domain === '*' || host === domain || host.endsWith(`.${domain}`));
}

export function tunnelThrough(proxy: URL, target: Endpoint): Promise<Socket> {
  const headers: http.OutgoingHttpHeaders = { host: hostAndPort(target) };
  if (proxy.username) headers['proxy-authorization'] = basicAuthorization(proxy);
  const client = proxy.protocol === 'https:' ? https : http;
  return new Promise((resolve, reject) => {
    client
      .request(proxy.origin, { method: 'CONNECT', path: hostAndPort(target), headers, agent: false })
      .on('connect', (response, socket, head) => {
        if (response.statusCode === 200) {
          socket.unshift(head);
          resolve(socket);
        } else {
          socket.destroy();
          reject(new Error(`the proxy answered ${response.statusCode}`));
        }
      })
      .on('error', reject)
      .end();
  });
}

export function basicAuthorization({ username, password }: URL): string {
  return `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString('base64')}`;
}
