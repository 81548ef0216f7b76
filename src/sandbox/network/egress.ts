import { once } from 'node:events';
import { type Agent, createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { connect, type LookupFunction, type Socket } from 'node:net';
import { type Endpoint, endpointOf, hostAndPort } from '../../host/endpoint.ts';
import { agentFor, proxyFor, tunnelThrough } from '../../host/proxy.ts';
import { messageOf } from '../../util/failure.ts';
import { isChromiumService } from '../chromium.ts';
import type { SessionSpec } from '../sandbox.ts';
import { admission, PrivateAddressError, publicLookup } from './allow-list.ts';
import { forwardTo, type SocketHandler, splice } from './bridge.ts';
import { forwardRequest, refuseRequest } from './forward.ts';
import type { Fronts, RefusalListener } from './front.ts';

export interface EgressPolicy {
  allowed: readonly Endpoint[];
  /** A registry's host is reached only through its read-only front, even if it is also in `allowed`. */
  frontFor: Fronts['frontFor'];
  env: NodeJS.ProcessEnv;
  onRefusedWrite?: SessionSpec['onRefusedWrite'];
}

export interface Egress extends Disposable {
  accept: SocketHandler;
  /** The handler for a port of the runner's loopback, which commands reach without the proxy. */
  direct(target: Endpoint): SocketHandler;
  blockedHosts(): string[];
  reachedHosts(): string[];
}

const MAX_HOSTS = 50;
const HANDSHAKE_DELAY_MS = 20;
const ESTABLISHED = 'HTTP/1.1 200 Connection Established\r\n\r\n';

class NotAllowedError extends Error {}

/** An HTTP proxy that admits only what the policy allows, and records the hosts that it allowed and blocked. */
export function createEgress({ allowed, frontFor, env, onRefusedWrite }: EgressPolicy): Egress {
  const blocked = new Set<string>();
  const reached = new Set<string>();
  const agents = new Map<string, Agent>();
  const onlyPublic = publicLookup();

  /** Throws for a target that is not allowed, before a DNS look-up could leak its name. */
  function admit(target: Endpoint): LookupFunction | undefined {
    const admitted = admission(allowed, target);
    if (!admitted) throw new NotAllowedError();
    remember(reached, target);
    return admitted === 'public' ? onlyPublic : undefined;
  }

  function explain(target: Endpoint, error: unknown, request?: IncomingMessage): [status: number, reason: string] {
    const name = shortName(target);
    if (!(error instanceof NotAllowedError || error instanceof PrivateAddressError)) {
      return [502, `${name} did not answer: ${messageOf(error)}`];
    }
    if (error instanceof PrivateAddressError) reached.delete(name);
    if (!isChromiumService(target.host, request?.headers['user-agent'])) remember(blocked, target);
    const remedy = 'A maintainer can add it to network.allow or, if it is a package registry, to network.registries.';
    return [403, `The sandbox does not allow ${name}. ${remedy}`];
  }

  function refusalsAt(target: Endpoint): RefusalListener {
    return {
      closedPath: () => explain(target, new NotAllowedError())[1],
      write: (method) => onRefusedWrite?.(`${method} ${shortName(target)}`),
    };
  }

  function direct(target: Endpoint): SocketHandler {
    const front = frontFor(target);
    return front ? (socket) => front.connect(socket, refusalsAt(target)) : forwardTo(target);
  }

  async function forward(request: IncomingMessage, response: ServerResponse, url: URL): Promise<void> {
    const target = endpointOf(url);
    const front = frontFor(target);
    if (front) {
      remember(reached, target);
      return front.request(request, response, url.pathname + url.search, refusalsAt(target));
    }
    const lookup = admit(target);
    const agent = agents.get(url.origin) ?? agentFor(url, env);
    agents.set(url.origin, agent);
    await forwardRequest(request, response, url, { agent, lookup });
  }

  async function tunnel(socket: Socket, url: URL): Promise<void> {
    const target = endpointOf(url);
    const front = frontFor(target);
    if (front) {
      remember(reached, target);
      socket.write(ESTABLISHED);
      await delayHandshake(socket);
      if (socket.destroyed) return;
      return front.connect(socket, refusalsAt(target));
    }
    const outside = await dial(url, admit(target), env);
    if (socket.destroyed) return void outside.destroy();
    socket.write(ESTABLISHED);
    splice(socket, outside, delayHandshake(socket));
  }

  const server = createServer((request, response) => {
    const url = parseTarget(request.url ?? '');
    if (!url) return refuseRequest(response, 400, 'This is a proxy: it needs a whole HTTP URL.');
    forward(request, response, url).catch((error) =>
      refuseRequest(response, ...explain(endpointOf(url), error, request)),
    );
  }).on('connect', (request, socket: Socket, head) => {
    const decline = (status: number, reason: string): void =>
      void socket.resume().end(`HTTP/1.1 ${status} Not Connected\r\nConnection: close\r\n\r\n${reason}\n`);
    const url = parseTarget(`https://${request.url}`);
    if (!url) return decline(400, 'CONNECT needs a host and a port.');
    socket.unshift(head);
    tunnel(socket, url).catch((error) => decline(...explain(endpointOf(url), error, request)));
  });

  return {
    accept: (socket) => server.emit('connection', socket),
    direct,
    blockedHosts: () => [...blocked],
    reachedHosts: () => [...reached],
    [Symbol.dispose]: () => {
      for (const agent of agents.values()) agent.destroy();
    },
  };
}

/**
 * Resolves shortly after the client's first bytes. Node 24.24 treats a TLS answer that arrives before its next tick as
 * stray data, and fails the request with "socket hang up". A front or a nearby mirror can be that fast.
 */
function delayHandshake(socket: Socket): Promise<void> {
  return new Promise((resolve) => socket.once('readable', () => setTimeout(resolve, HANDSHAKE_DELAY_MS)));
}

function shortName(target: Endpoint): string {
  return hostAndPort(target).replace(/:(80|443)$/, '');
}

function remember(hosts: Set<string>, target: Endpoint): void {
  if (hosts.size < MAX_HOSTS) hosts.add(shortName(target));
}

/** Blocked hosts are shown to people, so a host may contain only the characters of a host name. */
function parseTarget(text: string): URL | null {
  const url = /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text) : null;
  return url && /^[\w.:-]{1,253}$/.test(endpointOf(url).host) ? url : null;
}

async function dial(url: URL, lookup: LookupFunction | undefined, env: NodeJS.ProcessEnv): Promise<Socket> {
  const proxy = proxyFor(url, env);
  if (proxy) return tunnelThrough(proxy, endpointOf(url));
  const socket = connect({ ...endpointOf(url), lookup, allowHalfOpen: true, noDelay: true });
  await once(socket, 'connect');
  return socket;
}
