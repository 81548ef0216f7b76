import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import http from 'node:http';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { company } from './company.ts';
import { directory, listen, open } from './harness.ts';

const online = (settings, spec = {}) => open(settings, { network: 'registries', ...spec });
const saying = (text) => listen(http.createServer((_, response) => response.end(text)));
const STATUS = "curl -s -o /dev/null -w '%{http_code} '";

describe('egress', () => {
  test('a session with no network reaches its own hosts, and nothing that the config allows', async () => {
    const [own, service] = await Promise.all(['own ', 'service '].map(saying));
    const settings = { sandbox: { ports: [service] }, network: { allow: [`127.0.0.1:${service}`] } };
    const { sh } = await open(settings, { hosts: [`127.0.0.1:${own}`] });
    const both = `127.0.0.1:${own} 127.0.0.1:${service}`;
    expect((await sh(`curl -sf ${both}; curl -sf --noproxy '' ${both}`)).stdout).toBe('own own ');
  });

  test("reaches the runner's loopback only on the ports that are named", async () => {
    const [service, allowed, other] = await Promise.all(['service ', 'allowed ', 'other '].map(saying));
    const settings = { sandbox: { ports: [service] }, network: { allow: [`127.0.0.1:${allowed}`] } };
    const direct = `curl -s localhost:${service} 127.0.0.1:${allowed} 127.0.0.1:${other}`;
    const { sh, session } = await online(settings);
    expect((await sh(direct)).stdout).toBe('service allowed ');
    const forced = await sh(
      `for how in -s -p; do for port in ${allowed} ${other}; do curl -sf $how --noproxy '' 127.0.0.1:$port; done; done`,
    );
    expect(forced.stdout).toBe('allowed allowed ');
    expect(session.blockedHosts()).toEqual([`127.0.0.1:${other}`]);
    expect(session.reachedHosts()).toEqual([`127.0.0.1:${allowed}`]);
    expect((await (await open(settings)).sh(direct)).stdout).toBe('');
  });

  test("leaves a command's own servers alone", async () => {
    const { sh } = await online();
    const script = `http.createServer((_, r) => r.end('own')).listen(3000, async () => {
      console.log(await (await fetch('http://localhost:3000')).text()); process.exit(); })`;
    expect(await sh('', { argv: ['node', '-e', script] })).toMatchObject({ stdout: 'own\n', stderr: '' });
  });

  test('names each refused host once, up to a limit, and no malformed one', async () => {
    const { sh, session } = await online();
    await sh(`curl -s https://A.invalid http://a.invalid/path https://a.invalid:8443
      curl -s --request-target 'http://a\`b.invalid/' http://a.invalid
      curl -s 'http://n[1-60].invalid'`);
    expect(session.blockedHosts().slice(0, 3)).toEqual(['a.invalid', 'a.invalid:8443', 'n1.invalid']);
    expect(session.blockedHosts()).toHaveLength(50);
  });

  test("goes through the runner's proxy and trusts its authority, with the secrets of both left outside", async () => {
    const env = await company('www.corp.invalid', (_, response) => response.end('secure '));
    const { sh } = await online({ env, network: { allow: ['*.corp.invalid'] } });
    const { stdout } = await sh(
      `curl -s https://www.corp.invalid http://www.corp.invalid/a; env | grep password; grep -r PRIVATE /run/baton`,
    );
    expect(stdout).toBe('secure proxied http://www.corp.invalid/a');
  });

  test('writes no settings through a link in a used home', async () => {
    const outside = directory();
    await online({}, { home: directory({ '.config': `->${outside}`, '.npmrc': `->${outside}/npmrc` }) });
    expect(readdirSync(outside)).toEqual([]);
  });
});

describe('private registries', () => {
  function npmRegistry(authorization) {
    const manifest = { name: '@corp/lib', version: '1.0.0' };
    const source = directory({
      'package/package.json': JSON.stringify(manifest),
      'package/index.js': 'console.log("private")',
    });
    const tarball = execFileSync('tar', ['-cz', '-C', source, 'package']);
    return (request, response) => {
      if (request.headers.authorization !== authorization) return response.writeHead(401).end();
      if (request.url.endsWith('.tgz')) return response.end(tarball);
      const dist = { tarball: `${request.socket.encrypted ? 'https' : 'http'}://${request.headers.host}/npm/lib.tgz` };
      return response.end(
        JSON.stringify({ ...manifest, 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': { ...manifest, dist } } }),
      );
    };
  }

  test('npm installs a scoped package under its real URL, with a token that it never sees', async () => {
    const url = 'https://npm.corp.invalid/npm/';
    const env = {
      ...(await company('npm.corp.invalid', npmRegistry('Bearer hidden-value'))),
      NPM_TOKEN: 'hidden-value\n',
    };
    const workspace = directory({
      'package.json': '{"dependencies": {"@corp/lib": "1"}}',
      '.npmrc': `@corp:registry=${url}\n//npm.corp.invalid/npm/:_authToken=\${NPM_TOKEN}`,
    });
    const network = { allow: ['npm.corp.invalid'], registries: [{ url, token_env: 'NPM_TOKEN' }] };
    const { sh } = await online({ env, network }, { workspace });
    const installed = await sh(
      'npm install -s --package-lock-only && npm ci -s && node -r @corp/lib -e 0; env | grep hidden-value',
    );
    expect(installed.stdout).toBe('private\n');
    expect(readFileSync(join(workspace, 'package-lock.json'), 'utf8')).toContain(`${url}lib.tgz`);

    const statuses =
      await sh(`${STATUS} -I ${url}a; ${STATUS} -X PUT ${url}a; ${STATUS} -H 'X-HTTP-Method-Override: PUT' ${url}a
      for path in ../api ..%2fapi ../npm-other; do ${STATUS} --path-as-is ${url}$path; done`);
    expect(statuses.stdout).toBe('200 405 405 401 401 401 ');
  });

  test("a password in the runner's own registry URL is added outside", async () => {
    const host = `127.0.0.1:${await listen(http.createServer(npmRegistry(`Basic ${btoa('me:hidden-value')}`)))}`;
    const HOME = directory({ '.npmrc': `registry=http://me:hidden-value@${host}/npm/` });
    const { sh } = await online({ env: { HOME, npm_config_registry: undefined } });
    const { stdout } = await sh(
      `npm view @corp/lib version; env | grep hidden-value; grep -r hidden-value ~; ${STATUS} --noproxy '' -X PUT ${host}/npm/a`,
    );
    expect(stdout).toBe('1.0.0\n405 ');
  });
});

test.each([
  [{}, [], '200 405 403 403 403 403 ', ['storage.googleapis.com']],
  [{}, ['storage.googleapis.com'], '200 200 200 200 200 200 ', []],
  [{ GOPROXY: 'https://go.invalid' }, [], '000 000 000 000 000 000 ', ['storage.googleapis.com']],
])("with %j and the hosts %j, Go's bucket and its neighbours answer %s", async (go, allow, statuses, blocked) => {
  const proxy = await company('storage.googleapis.com', (_, response) => response.end());
  const bucket = 'https://storage.googleapis.com/proxy-golang-org-prod';
  const owner = basename(bucket, '-prod').replaceAll('-', '.');
  const PATH = `${directory({ go: `#!/bin/sh\necho https://${owner},direct` })}:${process.env.PATH}`;
  const { sh, session } = await online({ env: { ...proxy, ...go, PATH }, network: { allow } });
  const { stdout } = await sh(`${STATUS} '${bucket}/a.zip?Signature=a%2Fb'; ${STATUS} -X PUT ${bucket}/a.zip
    for path in -other/a /../other/a /..%2fother/a /%2e%2e/other/a; do ${STATUS} --path-as-is ${bucket}$path; done`);
  expect([stdout, session.blockedHosts()]).toEqual([statuses, blocked]);
});

test('only a session for set-up reaches the known downloads, and it can only read them', async () => {
  const env = await company('files.corp.invalid', (_, response) => response.end());
  const origin = 'https://files.corp.invalid';
  const settings = { env, needs: { versions: {}, downloads: [`${origin}/browsers/`, `${origin}/dist/tool.zip`] } };
  const script = `for path in browsers/a.zip dist/tool.zip dist/other.zip; do ${STATUS} ${origin}/$path; done
    ${STATUS} -X PUT ${origin}/browsers/a.zip`;
  expect((await (await online(settings, { downloads: true })).sh(script)).stdout).toBe('200 200 403 405 ');
  expect((await (await online(settings)).sh(script)).stdout).toBe('000 000 000 000 ');
});
