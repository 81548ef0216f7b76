import { isIPv6 } from 'node:net';

/** `host` is in lower case, and an IPv6 address has no brackets. */
export interface Endpoint {
  host: string;
  port: number;
}

export function endpointOf(url: URL): Endpoint {
  return {
    host: url.hostname.replace(/^\[|\]$|\.$/g, ''),
    port: Number(url.port || (url.protocol === 'https:' ? 443 : 80)),
  };
}

export function hostAndPort({ host, port }: Endpoint): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

export function isLoopback(host: string): boolean {
  return /^(localhost|::1|127(\.\d+){3})$/.test(host);
}
