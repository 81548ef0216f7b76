import { expect, test } from 'vitest';
import { proxyFor } from '../../src/host/proxy.ts';
import { unavailable } from '../../src/sandbox/install.ts';
import { admission, PrivateAddressError, parseAllowList, publicLookup } from '../../src/sandbox/network/allow-list.ts';
import { readRunnerRegistries } from '../../src/sandbox/package-managers.ts';
import { directory } from './harness.ts';

test.each([
  ['a.test', 443, 'named'],
  ['a.test', 22, null],
  ['x.a.test', 443, null],
  ['b.test', 80, 'named'],
  ['b.test', 443, null],
  ['x.y.c.test', 443, 'public'],
  ['c.test', 443, null],
  ['xc.test', 443, null],
  ['::1', 8080, 'named'],
])('the allow-list admits %s:%i as %s', (host, port, expected) => {
  expect(admission(parseAllowList(['A.test', 'b.test:80', '*.c.test', '[::1]:8080']), { host, port })).toBe(expected);
});

test.each([
  ['203.0.113.7', true],
  ['2001:db8::1', true],
  ['127.0.0.1', false],
  ['10.1.2.3', false],
  ['169.254.1.1', false],
  ['::ffff:192.168.0.1', false],
  ['fd00::1', false],
])('a wildcard may lead to %s: %s', async (address, usable) => {
  const lookup = publicLookup((_host, _options, done) => done(null, [{ address, family: 0 }]));
  const result = await new Promise((resolve) => lookup('x.test', {}, (error, found) => resolve(error ?? found)));
  expect(result).toEqual(usable ? address : expect.any(PrivateAddressError));
});

test.each([
  ['https://a.test', '', 'http://proxy.test:3128/'],
  ['http://a.test', '', undefined],
  ['https://localhost:1', '', undefined],
  ['https://x.a.test', 'b.test, .A.test', undefined],
  ['https://xa.test', 'a.test', 'http://proxy.test:3128/'],
  ['https://a.test', 'a.test:8443', 'http://proxy.test:3128/'],
  ['https://a.test', '*', undefined],
])('%s with NO_PROXY=%s goes through %s', (url, NO_PROXY, proxy) => {
  expect(proxyFor(new URL(url), { HTTPS_PROXY: 'proxy.test:3128', NO_PROXY })?.href).toBe(proxy);
});

test("reads the runner's registries, and asks npm for its default", async () => {
  const HOME = directory({
    'bin/npm': '#!/bin/sh\necho https://default.test/',
    '.npmrc': '\uFEFF@corp:registry = https://scope.test/\r\n; registry=https://comment.test\r\ncafile=/ca.pem\r\n',
    '.config/pip/pip.conf':
      '[global]\nindex_url = https://pip.test/simple\nextra-index-url =\n  https://one.test\n  https://two.test\n',
    '.config/uv/uv.toml': '[[index]]\nurl = "https://uv.test/simple"\ndefault = true',
    '.cargo/config.toml': '[source.crates-io]\nreplace-with = "m"\n[source.m]\nregistry = "sparse+https://cargo.test/"',
  });
  const found = await readRunnerRegistries({ HOME, PATH: `${HOME}/bin`, GOPROXY: 'https://go.test,direct' });
  const urls = found.flatMap(({ urls = [] }) => urls.map(String));
  expect(urls.filter((url) => url.includes('.test/')).toSorted()).toEqual(
    [
      'cargo.test/',
      'default.test/',
      'go.test/',
      'one.test/',
      'pip.test/simple',
      'scope.test/',
      'two.test/',
      'uv.test/simple',
    ].map((name) => `https://${name}`),
  );
  expect(urls.filter((url) => !url.includes('.test/'))).toEqual([]);
  expect(found.flatMap(({ certificateFiles = [] }) => certificateFiles)).toContain('/ca.pem');
});

test.each([
  ['python3', 'https://index.test/simple'],
  ['pip3', '-i, --index-url <url>  Base URL of the Python Package Index (default\n https://index.test/simple). This'],
  ['uv', 'The URL of the default package index (by default: <https://index.test/simple>)'],
])('asks Go and %s for their default registries', async (program, answer) => {
  const HOME = directory({
    'bin/go': '#!/bin/sh\necho https://modules.test,direct; echo sums.test',
    [`bin/${program}`]: `#!/bin/sh\necho '${answer}'`,
  });
  const found = await readRunnerRegistries({ HOME, PATH: `${HOME}/bin` });
  const hosts = new Set(found.flatMap(({ urls = [] }) => urls.map(({ host }) => host)));
  expect([...hosts].filter((host) => host.endsWith('.test'))).toEqual(['index.test', 'modules.test', 'sums.test']);
  expect(found.flatMap(({ downloads = [] }) => downloads)).toEqual([]);
});

test('names AppArmor only if its limit is on and fits the error', () => {
  const denied = 'bwrap: setting up uid map: Permission denied';
  expect(unavailable(denied, true).message).toMatch(/because AppArmor.*`- run: sudo sysctl -w .*=0`/);
  expect(unavailable(denied, false).message).not.toContain('AppArmor');
  expect(unavailable('bwrap: No space left on device', true).message).not.toContain('AppArmor');
});
