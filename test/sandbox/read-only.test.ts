// Each registry here is a loopback server that accepts anything, and records what reached it.
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { company } from './company.ts';
import { directory, listen, open } from './harness.ts';

const STATUS = "curl -s -o /dev/null -w '%{http_code} '";
const JSON_POST = `${STATUS} -H 'Content-Type: application/json' -d '{}'`;
const HOST = 'npm.corp.invalid';

function recorder() {
  const arrived = [];
  async function handler(request, response) {
    arrived.push({ line: `${request.method} ${request.url}`, headers: request.headers, body: await text(request) });
    if (request.url.endsWith('/moved')) response.writeHead(307, { location: 'https://other.invalid/' });
    else response.setHeader('set-cookie', 'session=outside');
    response.end('{}');
  }
  return { handler, arrived, lines: () => arrived.map(({ line }) => line) };
}

/** A sandbox whose runner has the registry, over HTTPS and behind a company's proxy. */
async function secure(network = {}, spec = {}) {
  const registry = recorder();
  const url = `https://${HOST}/npm`;
  const env = { ...(await company(HOST, registry.handler)), npm_config_registry: url };
  return { ...registry, url, ...(await open({ env, network }, { network: 'registries', ...spec })) };
}

describe("the runner's registry", () => {
  test('can be read, and refuses every way to write', async () => {
    const { sh, url, lines, session } = await secure();
    const { stdout } = await sh(`${STATUS} ${url}/a; ${STATUS} -I ${url}/a; echo
      for method in PUT POST PATCH DELETE MKCOL GET; do ${STATUS} -X $method -d source ${url}/a; done; echo
      ${STATUS} -X GET -H 'Transfer-Encoding: chunked' -d source ${url}/a
      ${STATUS} -H 'X-HTTP-Method-Override: PUT' ${url}/a; ${STATUS} '${url}/a?%5Fmethod=PUT'`);
    expect(stdout).toBe('200 200 \n405 405 405 405 405 405 \n405 405 405 ');
    expect(lines()).toEqual(['GET /npm/a', 'HEAD /npm/a']);
    expect(session.blockedHosts()).toEqual([]);
  });

  test('gets no login from inside, and sets no cookie there', async () => {
    const { sh, arrived } = await secure();
    const headers = ['Cookie', 'Private-Token', 'X-JFrog-Art-Api', 'X-NuGet-ApiKey', 'npm-otp', 'X-Unheard-Of'];
    const { stdout } = await sh(`curl -si ${headers.map((name) => `-H '${name}: mine'`).join(' ')} -r 0-1 \
      'https://me:mine@${HOST}/npm/a?private_token=mine&Signature=a%2Fb+c'`);
    expect(arrived).toMatchObject([{ line: 'GET /npm/a?Signature=a%2Fb+c', headers: { range: 'bytes=0-1' } }]);
    expect(JSON.stringify(arrived)).not.toMatch(/mine|authorization/);
    expect(stdout).not.toContain('session=');
  });

  test('is not left by a Host header, an upgrade or a redirect', async () => {
    const { sh, url, arrived, session } = await secure();
    await sh(`curl -s -H 'Host: other.invalid' -H 'Connection: Upgrade' -H 'Upgrade: websocket' ${url}/a
      curl -s --request-target https://other.invalid/a ${url}; curl -sL ${url}/moved`);
    expect(arrived.map(({ line, headers }) => [line, headers.host, headers.upgrade])).toEqual([
      ['GET /npm/a', HOST, undefined],
      ['GET /npm/moved', HOST, undefined],
    ]);
    expect(session.blockedHosts()).toEqual(['other.invalid']);
  });

  test('answers an audit, and no other POST that resembles one', async () => {
    const { sh, url, arrived } = await secure();
    const audit = '-/npm/v1/security/advisories/bulk';
    const { stdout } = await sh(`${JSON_POST} ${url}/${audit}; ${JSON_POST} ${url}/-/npm/v1/security/audits/quick
      for path in a/${audit} ${audit}/a '${audit}?a' 'a?/${audit}' ${audit}/../../../../../../a; do
        ${JSON_POST} --path-as-is "${url}/$path"
      done
      ${STATUS} -F content=source ${url}/${audit}; ${JSON_POST} -X PUT ${url}/${audit}`);
    expect(stdout).toBe('200 200 405 405 405 405 405 405 405 ');
    expect(arrived.map(({ body }) => body)).toEqual(['{}', '{}']);
  });

  test.each([HOST, '*.corp.invalid'])('stays read-only with %s in network.allow, where git can fetch', async (host) => {
    const { sh, lines } = await secure({ allow: [host] });
    const git = (service) =>
      `${STATUS} -H 'Content-Type: application/x-git-${service}-request' -d 0000 https://${HOST}/a.git/git-${service}`;
    const { stdout } = await sh(`for origin in https://${HOST} https://${HOST.toUpperCase()}. http://${HOST}; do
      ${STATUS} -X PUT $origin/a; done; ${git('receive-pack')}; ${git('upload-pack')}`);
    expect(stdout).toBe('405 405 405 405 200 ');
    expect(lines()).toEqual(['POST /a.git/git-upload-pack']);
  });

  test('on loopback stays read-only under its other name, and in sandbox.ports', async () => {
    const { handler, lines } = recorder();
    const port = await listen(http.createServer(handler));
    const { sh } = await open(
      {
        env: { PIP_INDEX_URL: `http://127.0.0.1:${port}/simple` },
        network: { allow: [`localhost:${port}`] },
        sandbox: { ports: [port] },
      },
      { network: 'registries', hosts: [`localhost:${port}`] },
    );
    const put = `${STATUS} -X PUT localhost:${port}`;
    const { stdout } = await sh(`${put}; ${put} --noproxy ''; ${put} --noproxy '' -p; ${STATUS} localhost:${port}/a`);
    expect([stdout, lines()]).toEqual(['405 405 405 200 ', ['GET /a']]);
  });

  test('refuses `npm publish`, which prints the reason, and answers `npm audit`', async () => {
    const workspace = directory({
      'package.json': '{"name": "source", "version": "1.0.0"}',
      'package-lock.json': '{"lockfileVersion": 3, "packages": {"": {}, "node_modules/ms": {"version": "2.1.3"}}}',
      '.npmrc': `//${HOST}/:_authToken=mine`,
    });
    const { sh, lines } = await secure({}, { workspace });
    const { stdout, stderr } = await sh('npm audit; npm publish');
    expect(stdout).toContain('found 0 vulnerabilities');
    expect(stderr).toMatch(/405 This registry is read-only in the sandbox/);
    expect(lines().filter((line) => !line.startsWith('GET'))).toEqual(['POST /npm/-/npm/v1/security/advisories/bulk']);
  });

  test('is asked again when it has closed a connection that was kept open', async () => {
    const used = new WeakSet();
    const port = await listen(
      http.createServer(({ socket }, response) =>
        used.has(socket) ? socket.destroy() : used.add(socket) && response.end(),
      ),
    );
    const { sh } = await open({ env: { npm_config_registry: `http://127.0.0.1:${port}` } }, { network: 'registries' });
    expect((await sh(`for n in 1 2; do ${STATUS} 127.0.0.1:${port}; done`)).stdout).toBe('200 200 ');
  });
});

test("a Maven wrapper's repository stays read-only in network.allow", async () => {
  const { handler, lines } = recorder();
  const env = await company(HOST, handler);
  const needs = { versions: {}, repositories: [`https://${HOST}/maven/`] };
  const { sh } = await open({ env, needs, network: { allow: [HOST] } }, { network: 'registries' });
  const { stdout } = await sh(`${STATUS} https://${HOST}/other; ${STATUS} -X PUT https://${HOST}/maven/a`);
  expect([stdout, lines()]).toEqual(['200 405 ', ['GET /other']]);
});

test("the hosts of Gradle's plugins are read-only", async () => {
  const { handler, lines } = recorder();
  const env = { ...(await company('any.gradle.org', handler)), PATH: '/usr/bin:/bin', JAVA_HOME: '/none' };
  const { sh } = await open({ env, needs: { ecosystems: ['gradle'], versions: {} } }, { network: 'registries' });
  const { stdout } = await sh(`${STATUS} https://any.gradle.org/a; ${STATUS} -X PUT https://any.gradle.org/a`);
  expect([stdout, lines()]).toEqual(['200 405 ', ['GET /a']]);
});

test("no item of NO_PROXY is an address in brackets, which httpx cannot parse, yet Node's fetch reaches [::1]", async () => {
  const { sh } = await open({}, { network: 'registries' });
  const items = (await sh('echo "$NO_PROXY,$no_proxy"')).stdout.trim().split(',');
  // httpx makes a URL of each item, so brackets do no harm after a slash.
  expect(items.filter((item) => /^[^/]*\[/.test(item))).toEqual([]);
  const script = `http.createServer((_, r) => r.end('own')).listen(3000, '::1', async () => {
    console.log(await (await fetch('http://[::1]:3000')).text()); process.exit(); })`;
  expect((await sh('', { argv: ['node', '-e', script] })).stdout).toBe('own\n');
});

test("Chromium's own calls to Google are refused, and are not reported as hosts that the project needs", async () => {
  const { sh, session } = await open({}, { network: 'registries' });
  const chromium = `${STATUS} -A 'Mozilla/5.0 HeadlessChrome/156.0.0.0 Safari/537.36'`;
  const { stdout } = await sh(`${chromium} https://accounts.google.com; ${chromium} http://clients2.google.com/time
    ${chromium} https://fonts.googleapis.com; ${STATUS} https://www.google.com`);
  expect(stdout).toBe('000 403 000 000 ');
  expect(session.blockedHosts()).toEqual(['fonts.googleapis.com', 'www.google.com']);
});
