import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Registries } from '../../ecosystems/ecosystem.ts';
import { type Endpoint, endpointOf } from '../../host/endpoint.ts';
import { type Environment, pick } from '../../host/exec.ts';
import { configurePackageManagers, registriesFor, type ToolSettings } from '../package-managers.ts';
import { HOME, SUPPORT } from '../paths.ts';
import type { SandboxOptions, SessionSpec } from '../sandbox.ts';
import { admission, parseAllowList } from './allow-list.ts';
import { forwardTo, type SocketHandler } from './bridge.ts';
import { BUNDLE_VARIABLES, trustedCertificates, unknownToNode } from './certificates.ts';
import { createEgress, type EgressPolicy } from './egress.ts';
import { createFronts } from './front.ts';
import { configuredRegistries, type Registry, withEmbeddedLogin } from './registries.ts';

/** The network access of one session. */
export interface Network extends Disposable, ToolSettings {
  ports: Map<number, SocketHandler>;
  /** Each service's origin inside the sandbox. */
  services: Record<string, string>;
  blockedHosts(): string[];
  reachedHosts(): string[];
}

interface Survey extends EgressPolicy {
  runner: Registries[];
  /** The certificates that commands trust: the runner's and the fronts'. */
  certificates: string[];
  /** Ports of the runner's loopback, which get the same number inside since loopback bypasses the proxy. */
  local: Endpoint[];
}

/** Above the ports that the kernel hands out, and that projects tend to choose. */
const FIRST_OWN_PORT = 61_901;
const FIRST_UNPRIVILEGED_PORT = 1024;

const DIRECT = ['localhost', '127.0.0.1', '0.0.0.0', '::1', '[::1]', 'sandbox'];

const CLOSED: Pick<Survey, 'allowed' | 'frontFor' | 'local'> = { allowed: [], frontFor: () => undefined, local: [] };

/**
 * Validates the config, and starts reading the runner's settings in the background. An error in those is thrown only by
 * a session that needs them. `support` is a host directory.
 */
export function planNetwork(options: SandboxOptions): (spec: SessionSpec, support: string) => Promise<Network> {
  const allowed = parseAllowList(options.config.network.allow);
  const registries = configuredRegistries(options);
  const { downloads = [] } = options.config.needs ?? {};
  const runner = registriesFor(options);
  const surveyWith = async (downloads: string[]): Promise<Survey> =>
    survey(options, await runner, allowed, registries, downloads);
  const surveyed = surveyWith([]);
  surveyed.catch(() => undefined);
  let forSetup = downloads.length > 0 ? undefined : surveyed;

  function surveyFor(spec: SessionSpec): Promise<Survey> {
    if (!spec.downloads) return surveyed;
    forSetup ??= surveyWith(downloads);
    return forSetup;
  }

  return async (spec, support) => {
    const hosts = parseAllowList(spec.hosts ?? []);
    if (spec.network === 'none' && hosts.length === 0) {
      const ports = new Map<number, SocketHandler>();
      return {
        ports,
        env: {},
        replaced: {},
        path: [],
        services: addServices(spec, ports),
        blockedHosts: () => [],
        reachedHosts: () => [],
        [Symbol.dispose]() {},
      };
    }
    const found = { ...(await surveyFor(spec)), ...(spec.network === 'none' && CLOSED) };
    const egress = createEgress({
      ...found,
      allowed: [...found.allowed, ...hosts],
      onRefusedWrite: spec.onRefusedWrite,
    });
    const ports = new Map(
      [...hosts.filter(isLocal), ...found.local].map((target) => [target.port, egress.direct(target)]),
    );
    const services = addServices(spec, ports);
    const proxy = { url: new URL(addPort(ports, egress.accept)), direct: DIRECT, certificates: found.certificates };
    const tools = configurePackageManagers(found.runner, spec.home, { home: HOME, proxy });
    const env = {
      ...tokenPlaceholders(options),
      ...tools.env,
      ...pick(options.env, options.config.sandbox.env),
      ...(await installCertificates(found.certificates, support)),
      ...proxyVariables(proxy.url.origin),
    };
    return { ...egress, ...tools, ports, env, services };
  };
}

async function survey(
  { env, config }: SandboxOptions,
  runner: Registries[],
  allowed: Endpoint[],
  configured: Registry[],
  downloads: string[],
): Promise<Survey> {
  const isAllowed = (url: URL): boolean => admission(allowed, endpointOf(url)) !== null;
  const repositories = (config.needs?.repositories ?? []).map((text) => new URL(text));
  const directories = [...runner.flatMap((found) => found.downloads ?? []), ...downloads.map((text) => new URL(text))];
  const registries: Registry[] = [
    ...configured,
    // The runner's login is what makes its registry a private one.
    ...runner.flatMap((found) => found.urls ?? []).map((url) => (config.restricted ? { url } : withEmbeddedLogin(url))),
    ...repositories.map((url) => ({ url, pathOnly: !isAllowed(url) })),
    // A download's host is not a registry, so it is unrestricted if a maintainer lists it in `network.allow`.
    ...directories.filter((url) => !isAllowed(url)).map((url) => ({ url, pathOnly: true })),
  ];
  const files = runner.flatMap(({ certificateFiles = [] }) => certificateFiles);
  const trusted = await trustedCertificates(env, files, runner.map(({ certificates }) => certificates).join('\n'));
  const { frontFor, authority } = await createFronts(registries, allowed, trusted, env);
  const local = [
    ...config.sandbox.ports.map((port) => ({ host: 'localhost', port })),
    ...allowed,
    ...registries.map(({ url }) => endpointOf(url)),
  ].filter(isLocal);
  return { runner, allowed, frontFor, env, local, certificates: [...trusted, authority] };
}

function isLocal({ host, port }: Endpoint): boolean {
  return ['localhost', '127.0.0.1'].includes(host) && port >= FIRST_UNPRIVILEGED_PORT;
}

function addServices(spec: SessionSpec, ports: Map<number, SocketHandler>): Record<string, string> {
  const services = Object.entries(spec.services ?? {});
  return Object.fromEntries(services.map(([name, path]) => [name, addPort(ports, forwardTo({ path }))]));
}

/** Assigns a free port to the handler, and returns its origin inside the sandbox. */
function addPort(ports: Map<number, SocketHandler>, handler: SocketHandler): string {
  let port = FIRST_OWN_PORT;
  while (ports.has(port)) port++;
  ports.set(port, handler);
  return `http://127.0.0.1:${port}`;
}

/** Yarn and pnpm reject an `.npmrc` that names an unset variable. */
function tokenPlaceholders({ config }: SandboxOptions): Environment {
  const names = config.network.registries.flatMap((registry) => registry.token_env ?? []);
  return Object.fromEntries(names.map((name) => [name, 'added-outside-the-sandbox']));
}

async function installCertificates(certificates: string[], support: string): Promise<Environment> {
  await mkdir(join(support, 'certificates'));
  await writeFile(join(support, 'certificates/all.pem'), `${certificates.join('\n')}\n`);
  await writeFile(join(support, 'certificates/extra.pem'), `${unknownToNode(certificates).join('\n')}\n`);
  return {
    ...Object.fromEntries(BUNDLE_VARIABLES.map((name) => [name, `${SUPPORT}/certificates/all.pem`])),
    NODE_EXTRA_CA_CERTS: `${SUPPORT}/certificates/extra.pem`,
  };
}

function proxyVariables(proxy: string): Environment {
  // Node's fetch needs the IPv6 address in brackets, and Python's httpx fails on such an item. Node splits the list at
  // spaces too, while httpx takes what follows the slash for a path, and ignores it.
  const direct = [...DIRECT.filter((host) => host !== '[::1]'), 'sandbox/ [::1]'].join();
  const names = ['HTTP_PROXY', 'HTTPS_PROXY', 'http_proxy', 'https_proxy'];
  return {
    ...Object.fromEntries(names.map((name) => [name, proxy])),
    NO_PROXY: direct,
    no_proxy: direct,
    NODE_USE_ENV_PROXY: '1',
  };
}
