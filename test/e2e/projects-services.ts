// What real projects depend on, on loopback: package registries, a database and a company's proxy.
import { execFile, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, readdirSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { createServer } from 'node:net';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { findProgram } from '../../src/host/exec.ts';
import { issueCertificate } from '../../src/sandbox/network/certificates.ts';
import { forwardRequest, refuseRequest } from '../../src/sandbox/network/forward.ts';
import { directory, listen } from '../sandbox/harness.ts';
import { until } from '../support/world.ts';

export const run = promisify(execFile);

const POSTGRES = '/usr/lib/postgresql';

/** With the places where .ci/install-projects puts tools. */
export const PATH = [
  process.env.PATH,
  ...['rust', 'go', 'gradle'].map((name) => join(import.meta.dirname, `../../node_modules/.cache/${name}/bin`)),
  ...(existsSync(POSTGRES) ? readdirSync(POSTGRES).map((version) => join(POSTGRES, version, 'bin')) : []),
].join(delimiter);

/** Skips the test unless the shell command succeeds. In CI nothing may be missing. */
export async function need(context, tool, probe = `command -v ${tool}`) {
  await run('sh', ['-c', probe], { env: { ...process.env, PATH } }).catch(() => {
    const reason = `${tool} is missing; .ci/install-projects installs it.`;
    if (process.env.CI) throw new Error(reason);
    context.skip(reason);
  });
}

export async function tarball(root, files) {
  const cwd = directory(Object.fromEntries(Object.entries(files).map(([path, text]) => [`${root}/${path}`, text])));
  return (await run('tar', ['-cz', root], { cwd, encoding: 'buffer' })).stdout;
}

export function digest(algorithm, bytes, encoding: 'hex' | 'base64' = 'hex') {
  return createHash(algorithm).update(bytes).digest(encoding);
}

/** Serves `files` by path, which may be filled in later; with `authorization`, only to requests that carry it. */
export async function serveFiles(authorization?: string) {
  const files: Record<string, string | Buffer> = {};
  const requests: string[] = [];
  const server = http.createServer((request, response) => {
    const path = decodeURIComponent(request.url ?? '');
    requests.push(`${request.method} ${path}`);
    if (authorization && request.headers.authorization !== authorization)
      return refuseRequest(response, 401, 'Log in.');
    if (!(path in files)) return refuseRequest(response, 404, 'Not found.');
    response.writeHead(200, { 'content-type': path.endsWith('/') ? 'text/html' : 'application/json' }).end(files[path]);
  });
  return { files, requests, origin: `http://127.0.0.1:${await listen(server)}` };
}

/** The files of an npm registry at `origin` that has one package, whose export is the string `hello`. */
export async function npmPackage(origin, name, fields = {}) {
  const manifest = { name, version: '1.0.0', ...fields };
  const bytes = await tarball('package', {
    'package.json': JSON.stringify(manifest),
    'index.js': 'module.exports = "hello";\n',
  });
  const dist = { tarball: `${origin}/package.tgz`, integrity: `sha512-${digest('sha512', bytes, 'base64')}` };
  const versions = { '1.0.0': { ...manifest, dist } };
  return { '/package.tgz': bytes, [`/${name}`]: JSON.stringify({ name, 'dist-tags': { latest: '1.0.0' }, versions }) };
}

/** Starts PostgreSQL, and returns the URL of its database. */
export async function startPostgres() {
  const data = directory();
  // It refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : {};
  if (user.uid) chownSync(data, user.uid, user.gid);
  const options = { ...user, cwd: data, env: { LC_ALL: 'C' } };
  const program = (name) => findProgram(name, { PATH }) ?? name;
  await run(program('initdb'), ['-D', data, '-U', 'app', '-A', 'trust', '--no-sync'], options);
  const probe = createServer();
  const port = await listen(probe);
  await once(probe.close(), 'close');
  const server = spawn(program('postgres'), ['-D', data, '-h', '127.0.0.1', '-p', port, '-k', '', '-F'], options);
  const exited = once(server, 'exit');
  onTestFinished(async () => {
    server.kill('SIGINT');
    await exited;
  });
  let log = '';
  server.stderr.on('data', (text) => (log += text));
  await until(() => log.includes('ready to accept connections') || server.exitCode !== null);
  if (server.exitCode !== null) throw new Error(log);
  return { port, url: `postgres://app@127.0.0.1:${port}/postgres` };
}

export const PROXY_PASSWORD = 'proxy-password-7c1e';

/**
 * A network whose hosts exist only behind a proxy with a login, under certificates of its own authority.
 * `hosts` maps each name to the loopback origin that answers for it. The proxy leads nowhere else.
 */
export async function startCompany(hosts: Record<string, string>) {
  const { authority, cert, key } = await issueCertificate(Object.keys(hosts), process.env);
  const seen = new Set<string>();
  const inner = https.createServer({ cert, key }, (request, response) => {
    const url = new URL(hosts[request.headers.host?.replace(/:443$/, '') ?? ''] + request.url);
    forwardRequest(request, response, url, {}).catch((error) => refuseRequest(response, 502, String(error)));
  });
  const login = `Basic ${btoa(`runner:${PROXY_PASSWORD}`)}`;
  const proxy = http.createServer((_, response) => refuseRequest(response, 403, 'HTTPS only.'));
  proxy.on('connect', (request, socket) => {
    socket.on('error', () => socket.destroy());
    if (request.headers['proxy-authorization'] !== login) {
      return socket.end('HTTP/1.1 407 Log In\r\nProxy-Authenticate: Basic\r\nConnection: close\r\n\r\n');
    }
    const host = request.url?.replace(/:443$/, '') ?? '';
    seen.add(host);
    if (!(host in hosts)) return socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    inner.emit('connection', socket);
  });
  const url = `http://runner:${PROXY_PASSWORD}@127.0.0.1:${await listen(proxy)}`;
  const file = join(directory({ 'company.pem': authority }), 'company.pem');
  const proxies = { HTTPS_PROXY: url, https_proxy: url, HTTP_PROXY: url, http_proxy: url, NO_PROXY: '', no_proxy: '' };
  return { seen, env: { ...proxies, NODE_EXTRA_CA_CERTS: file, GIT_SSL_CAINFO: file } };
}
