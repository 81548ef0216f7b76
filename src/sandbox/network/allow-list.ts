import { lookup } from 'node:dns';
import { BlockList, isIP, type LookupFunction } from 'node:net';
import { type Endpoint, endpointOf } from '../../host/endpoint.ts';
import { BatonError } from '../../util/failure.ts';

/** Parses `network.allow`: `host`, `host:port` or `*.host`. A host with no port is allowed on ports 80 and 443. */
export function parseAllowList(entries: readonly string[]): Endpoint[] {
  return entries.flatMap((entry) => {
    const urls = [`http://${entry}`, `https://${entry}`];
    if (!/^(\*\.)?[^\s/@*?#]+$/.test(entry) || !urls.every((url) => URL.canParse(url))) {
      throw new BatonError(
        'bad_config',
        `\`network.allow\` names \`${entry}\`, which is not a host.`,
        'Write it as `example.com`, `example.com:8443` or `*.example.com`.',
      );
    }
    return urls.map((url) => endpointOf(new URL(url)));
  });
}

/** `public` means that only a wildcard matches. The address must then be public, since anyone may own a subdomain. */
export function admission(allowed: readonly Endpoint[], { host, port }: Endpoint): 'named' | 'public' | null {
  const hosts = allowed.filter((rule) => rule.port === port).map((rule) => rule.host);
  if (hosts.includes(host)) return 'named';
  return !isIP(host) && hosts.some((rule) => rule.startsWith('*.') && host.endsWith(rule.slice(1))) ? 'public' : null;
}

const PRIVATE_RANGES = `0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
  192.168.0.0/16 198.18.0.0/15 224.0.0.0/3 ::/127 fc00::/7 fe80::/10 ff00::/8`.split(/\s+/);

export class PrivateAddressError extends Error {}

/**
 * A DNS look-up that drops private addresses. The connection itself uses it, so a name cannot change after the check.
 */
export function publicLookup(resolve: typeof lookup = lookup): LookupFunction {
  const family = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');
  const ranges = new BlockList();
  for (const [network = '', bits] of PRIVATE_RANGES.map((range) => range.split('/'))) {
    ranges.addSubnet(network, Number(bits), family(network));
  }
  return (host, options, done) =>
    resolve(host, { ...options, all: true }, (error, addresses) => {
      if (error) return done(error, []);
      const usable = addresses.filter(({ address }) => !ranges.check(address, family(address)));
      const [first] = usable;
      if (!first) return done(new PrivateAddressError(`${host} has a private address`), []);
      return options.all ? done(null, usable) : done(null, first.address, first.family);
    });
}
