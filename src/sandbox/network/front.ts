// A front is a read-only proxy that answers in a registry's name, so that lockfiles and package metadata keep the real
// URL. It terminates the client's TLS connection, passes on reads and refuses everything else.
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import { createSecureContext } from 'node:tls';
import { type Endpoint, endpointOf, hostAndPort } from '../../host/endpoint.ts';
import { agentFor } from '../../host/proxy.ts';
import { messageOf } from '../../util/failure.ts';
import { admission, publicLookup } from './allow-list.ts';
import { issueCertificate } from './certificates.ts';
import { forwardRequest, refuseRequest } from './forward.ts';
import { isAudit, isGitFetch, isPlainRead, readingHeaders, withoutLoginParameters } from './read-only.ts';
import { isHostOf, type Registry, registriesOver } from './registries.ts';

/** How a front reports a refused request to its session. */
export interface RefusalListener {
  /** Called for a path that is not allowed. Returns the message to refuse the request with. */
  closedPath(): string;
  write(method: string): void;
}

export interface Front {
  connect(socket: Socket, refusals: RefusalListener): void;
  request(request: IncomingMessage, response: ServerResponse, path: string, refusals: RefusalListener): void;
}

export interface Fronts {
  /** Undefined unless `target` is a registry's host. */
  frontFor(target: Endpoint): Front | undefined;
  /** The certificate that commands must trust, in PEM. */
  authority: string;
}

/** The host behind a front. */
interface Upstream {
  origin: string;
  registries: Registry[];
  /** The host is also in `network.allow`, as a code host that has a package registry would be. */
  isAllowed: boolean;
  options: https.RequestOptions;
}

const WEB_PORTS = [80, 443];
const READ_ONLY = 'This registry is read-only in the sandbox';

/** `allowed` is `network.allow`, and `trusted` has the certificates that the runner trusts. */
export async function createFronts(
  all: readonly Registry[],
  allowed: readonly Endpoint[],
  trusted: string[],
  env: NodeJS.ProcessEnv,
): Promise<Fronts> {
  const hosts = new Set(all.map(({ url }) => endpointOf(url).host));
  const { authority, cert, key } = await issueCertificate([...hosts], env);
  const secureContext = createSecureContext({ ca: trusted });
  const agents = new Map<string, http.Agent>();

  function upstreamOf(target: Endpoint): Upstream | undefined {
    const isAllowed = admission(allowed, target) !== null;
    const onHost = all.filter((registry) => isHostOf(registry, target));
    const onPort = onHost.filter(({ url }) => endpointOf(url).port === target.port);
    // `network.allow` opens a host on ports 80 and 443, and the same registry may answer on both.
    const isOtherPort = onPort.length === 0 && isAllowed && WEB_PORTS.includes(target.port);
    const registries = isOtherPort ? onHost.filter(({ url }) => url.port === '') : onPort;
    const [first] = registries;
    if (!first) return undefined;
    const isWildcard = first.url.hostname.startsWith('*.');
    const protocol = isOtherPort ? (target.port === 443 ? 'https:' : 'http:') : first.url.protocol;
    const url = isWildcard || isOtherPort ? new URL(`${protocol}//${hostAndPort(target)}`) : first.url;
    const agent = agents.get(url.origin) ?? agentFor(url, env);
    agents.set(url.origin, agent);
    const options = { agent, secureContext, lookup: isWildcard ? publicLookup() : undefined };
    return { origin: url.origin, registries, isAllowed, options };
  }

  function frontFor(target: Endpoint): Front | undefined {
    const upstream = upstreamOf(target);
    if (!upstream) return undefined;
    const request: Front['request'] = (incoming, response, path, refusals) =>
      void answer(upstream, incoming, response, path, refusals).catch((error) =>
        refuseRequest(response, 502, `${upstream.origin} did not answer: ${messageOf(error)}`),
      );
    const connect: Front['connect'] = (socket, refusals) => {
      const server = upstream.origin.startsWith('https:') ? https.createServer({ cert, key }) : http.createServer();
      // If the front closed an idle connection just as the client reused it, a download would fail.
      server.keepAliveTimeout = 0;
      server.on('request', (incoming, response) => request(incoming, response, incoming.url ?? '', refusals));
      server.emit('connection', socket);
    };
    return { connect, request };
  }

  return { frontFor, authority };
}

async function answer(
  { origin, registries, isAllowed, options }: Upstream,
  request: IncomingMessage,
  response: ServerResponse,
  path: string,
  refusals: RefusalListener,
): Promise<void> {
  if (!path.startsWith('/')) return refuseRequest(response, 400, 'The path must start with a slash.');
  const url = new URL(origin + path);
  if (!isPlainRead(request, url) && !isAudit(request, url, registries) && !(isAllowed && isGitFetch(request, url))) {
    refusals.write(request.method ?? '');
    // npm, twine and Maven print the status line, and not the body.
    response.statusMessage = READ_ONLY;
    return refuseRequest(response, 405, `${READ_ONLY}. Baton passes on only downloads and audits.`);
  }
  const matching = registriesOver(url, registries);
  if (matching.length === 0 && registries.every(({ pathOnly }) => pathOnly)) {
    return refuseRequest(response, 403, refusals.closedPath());
  }
  const authorization = matching.find((registry) => registry.authorization)?.authorization;
  const headers = { ...readingHeaders(request), ...(authorization && { authorization }) };
  // A session cookie would be as good as the runner's login.
  await forwardRequest(request, response, withoutLoginParameters(url), { ...options, headers }, ['set-cookie']);
}
