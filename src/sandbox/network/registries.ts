// The package registries that the sandbox may read, and which of them a request belongs to.
import { unescape as percentDecode } from 'node:querystring';
import { type Endpoint, endpointOf, isLoopback } from '../../host/endpoint.ts';
import { basicAuthorization } from '../../host/proxy.ts';
import { BatonError } from '../../util/failure.ts';
import { perForge, wording } from '../../util/wording.ts';
import type { SandboxOptions } from '../sandbox.ts';

export interface Registry {
  /** The host may start with `*.`, which stands for one label. */
  url: URL;
  /** The runner's login, which is added outside the sandbox. */
  authorization?: string;
  /** Only the paths under `url` may be read, since anyone can publish to the rest of the host. */
  pathOnly?: boolean;
}

export function configuredRegistries({ config, env }: SandboxOptions): Registry[] {
  return config.network.registries.map(({ url, token_env }) => {
    if (!token_env) return withEmbeddedLogin(new URL(url));
    const token = env[token_env]?.trim() ?? '';
    if (!/^[ -~]+$/.test(token)) {
      throw new BatonError(
        'bad_config',
        `\`network.registries\` takes a token from \`${token_env}\`, which is ${token ? 'not one line of ASCII' : 'not set'}.`,
        wording`Set \`${token_env}\` ${perForge("from a secret, under `env:` in the workflow's Baton step", 'in your environment')}.`,
      );
    }
    const authorization = token.includes(':') ? `Basic ${Buffer.from(token).toString('base64')}` : `Bearer ${token}`;
    return { url: new URL(url), authorization };
  });
}

export function withEmbeddedLogin(url: URL): Registry {
  return { url, authorization: url.username || url.password ? basicAuthorization(url) : undefined };
}

/** Whether `host` is the registry's host. All names of loopback count as one. */
export function isHostOf({ url }: Registry, { host }: Endpoint): boolean {
  const own = endpointOf(url).host;
  return own === host || own === host.replace(/^[^.]+/, '*') || (isLoopback(own) && isLoopback(host));
}

/**
 * The registries whose path contains the URL, longest first. A token goes only there, since it may open other APIs too.
 */
export function registriesOver(url: URL, registries: readonly Registry[]): Registry[] {
  if (/[/\\]\.\.([/\\;]|$)/.test(percentDecode(url.pathname))) return [];
  // A Python index keeps its files beside `simple`, not under it.
  const scope = (registry: Registry): string => `${registry.url.pathname.replace(/(\/\+?simple)?\/?$/, '')}/`;
  return registries
    .filter((registry) => registry.url.protocol === url.protocol && `${url.pathname}/`.startsWith(scope(registry)))
    .toSorted((a, b) => scope(b).length - scope(a).length);
}
