/** Parses a remote's address, including the form `git@host:path`. Null for a local path or anything else. */
function parse(address: string): URL | null {
  const url = address.replace(/^([^@/:]+@)?([^@/:]+):(?!:|\/\/)\/?/, 'ssh://$1$2/');
  return /^(https?|ssh|git):\/\/[^/]/i.test(url) && URL.canParse(url) ? new URL(url) : null;
}

/** The address as a workspace may see it: with no password or token. Null for a local path. */
export function withoutCredentials(address: string): string | null {
  const url = parse(address);
  if (!url) return null;
  if (!address.includes('://')) return address;
  Object.assign(url, { password: '', search: '', username: url.protocol === 'ssh:' ? url.username : '' });
  return url.href;
}

/**
 * The URL to download from, for an address that a repository's own files name. It is always HTTP or HTTPS, so it can
 * reach no local file and use no SSH key. A relative address is resolved against `parent`.
 */
export function downloadAddress(address: string, parent: string | null): string | null {
  const home = parent === null ? null : parse(parent);
  const url = /^\.\.?\//.test(address) ? home && new URL(address, `${home.href.replace(/\/$/, '')}/`) : parse(address);
  if (!url) return null;
  if (url.protocol.startsWith('http')) return url.href;
  const isHome = home?.protocol.startsWith('http') && home.hostname === url.hostname.toLowerCase();
  return `${isHome ? home?.origin : `https://${url.hostname}`}${url.pathname}`;
}

/** The page of a repository, from its HTTP or SSH address. */
export function webUrlOf(address: string): string | null {
  const url = parse(address);
  if (!url) return null;
  const origin = url.protocol.startsWith('http') ? url.origin : `https://${url.hostname}`;
  return origin + url.pathname.replace(/(\.git)?\/*$/, '');
}
