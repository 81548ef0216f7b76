// Which requests only read from a registry, and which parts of such a request are passed on.
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { isBodilessRead } from './forward.ts';
import type { Registry } from './registries.ts';

/** npm, pnpm, Yarn and Bun post a list of packages to these paths under their registry, and get advisories back. */
const AUDIT_PATHS = ['advisories/bulk', 'audits', 'audits/quick'].map((name) => `/-/npm/v1/security/${name}`);

/** Registries take logins in custom headers, so every header that is not listed here is dropped. */
const READING_HEADER =
  /^(accept(-encoding|-language)?|user-agent|cache-control|pragma|range|if-(range|(none-)?match|(un)?modified-since)|git-protocol)$/;
const BODY_HEADER = /^content-(type|length|encoding)$/;

const LOGIN_PARAMETER = /^((private|job|access)[_-]?token|api[_-]?key)$/i;

/** A GET or HEAD that has no body, and does not ask the server to treat it as another method. */
export function isPlainRead(request: IncomingMessage, url: URL): boolean {
  const overridesMethod =
    Object.keys(request.headers).some((name) => /^x-(http-)?method/.test(name)) || url.searchParams.has('_method');
  return isBodilessRead(request) && !overridesMethod;
}

export function isAudit(request: IncomingMessage, url: URL, registries: readonly Registry[]): boolean {
  const bases = registries.filter(({ pathOnly }) => !pathOnly).map(({ url }) => url.pathname.replace(/\/$/, ''));
  // Some clients join the registry's URL and the audit path with two slashes.
  const path = url.pathname.replace('//-/', '/-/');
  return (
    isPostOf('application/json', request, url) && bases.some((base) => AUDIT_PATHS.some((end) => path === base + end))
  );
}

/** In git's protocol, `upload-pack` is the server's side of a fetch. A push goes to `receive-pack`. */
export function isGitFetch(request: IncomingMessage, url: URL): boolean {
  return isPostOf('application/x-git-upload-pack-request', request, url) && url.pathname.endsWith('/git-upload-pack');
}

function isPostOf(type: string, { method, headers }: IncomingMessage, url: URL): boolean {
  return method === 'POST' && url.search === '' && headers['content-type']?.split(';')[0] === type;
}

export function readingHeaders({ method, headers }: IncomingMessage): IncomingHttpHeaders {
  const isKept = (name: string): boolean => READING_HEADER.test(name) || (method === 'POST' && BODY_HEADER.test(name));
  return Object.fromEntries(Object.entries(headers).filter(([name]) => isKept(name)));
}

/** The other parameters keep their exact spelling, because a download's address may be signed. */
export function withoutLoginParameters(url: URL): URL {
  const isLogin = (pair: string): boolean =>
    [...new URLSearchParams(pair).keys()].some((key) => LOGIN_PARAMETER.test(key));
  const kept = url.search
    .slice(1)
    .split('&')
    .filter((pair) => !isLogin(pair));
  return Object.assign(new URL(url), { search: kept.join('&') });
}
