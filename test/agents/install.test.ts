import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { PLATFORM } from '../../src/agents/cli.ts';
import { installCli } from '../../src/agents/install.ts';
import { CLIS } from '../../src/agents/registry.ts';
import { recordingLog } from './workbench.ts';

const NEVER = new AbortController().signal;
const UNPACK = 'd=node_modules/@google/gemini-cli/bundle; mkdir -p $d; echo ours > $d/gemini.js';

/** The conformance suite installs with the real npm. This one is a script, so that it can stall, fail and be watched. */
function hostWithNpm(script: string) {
  const root = mkdtempSync(join(tmpdir(), 'baton-install-'));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  mkdirSync(join(root, 'bin'));
  const record = `env > ${root}/env; echo "$@" >> ${root}/calls`;
  writeFileSync(join(root, 'bin/npm'), `#!/bin/sh\n${record}\n${script}\n`, { mode: 0o755 });
  const env: NodeJS.ProcessEnv = { PATH: `${root}/bin:/usr/bin:/bin`, HOME: root };
  const host = { toolCache: join(root, 'tools'), env, log: recordingLog() };
  return { host, root, read: (name: string) => readFileSync(join(root, name), 'utf8') };
}

test('installs once for all callers, with no scripts and no secrets', async () => {
  const { host, read } = hostWithNpm(UNPACK);
  Object.assign(host.env, { 'INPUT_GITHUB-TOKEN': 'secret', GITHUB_TOKEN: 'secret', OPENAI_API_KEY: 'secret' });
  host.env.npm_config_registry = 'https://npm.example.com';
  const [first, second] = await Promise.all([installCli(host, 'gemini', NEVER), installCli(host, 'gemini', NEVER)]);
  expect([second, await installCli(host, 'gemini', NEVER)]).toEqual([first, first]);
  expect(read('calls')).toMatch(/^ci .*--ignore-scripts .*\n$/);
  expect(JSON.parse(readFileSync(join(first.directory, 'package-lock.json'), 'utf8'))).toEqual(CLIS.gemini.lock);
  expect(read('env')).toContain('npm.example.com');
  expect(read('env')).not.toContain('secret');
});

test.each(Object.entries(CLIS))('the lockfile of %s has a hash of each package, and no address', (name, cli) => {
  const { '': _root, ...packages } = cli.lock.packages;
  const unchecked = Object.entries(packages).filter(([, one]) => one.resolved || !one.integrity?.startsWith('sha512-'));
  expect(unchecked).toEqual([]);
  expect(packages[`node_modules/${cli.package}`].version).toBe(cli.version);
  const optional = Object.values(cli.lock.packages).flatMap((one) => Object.keys(one.optionalDependencies ?? {}));
  expect(optional.filter((one) => !packages[`node_modules/${one}`])).toEqual([]);
  // Grok's lockfile has its build for x64 only.
  for (const platform of name === 'grok' ? ['linux-x64'] : ['linux-x64', 'linux-arm64']) {
    const executable = `node_modules/${cli.executable.replace(PLATFORM, platform)}`;
    expect(Object.keys(packages).filter((path) => executable.startsWith(`${path}/`))).toHaveLength(1);
  }
});

test('another version gets a directory of its own, and one that does not exist is blamed', async () => {
  const { host, read } = hostWithNpm(`grep -q 9.9.9 package.json && exit 1; ${UNPACK}`);
  const { directory } = await installCli(host, 'gemini', NEVER, '0.1.0');
  expect(directory).toContain('gemini-0.1.0-');
  expect(read('calls')).toMatch(/^install .*--ignore-scripts /);
  expect(readFileSync(join(directory, 'package.json'), 'utf8')).toContain('"@google/gemini-cli":"0.1.0"');
  await expect(installCli(host, 'gemini', NEVER, '9.9.9')).rejects.toThrow(/9\.9\.9.*`agents.NAME.version`/s);
});

test('keeps the copy of another process that finished first', async () => {
  const rival = `(r=\${PWD%.partial-*}; mkdir $r; cd $r; ${UNPACK.replace('ours', 'theirs')})`;
  const { host } = hostWithNpm(`${rival}\n${UNPACK}`);
  const { executable } = await installCli(host, 'gemini', NEVER);
  expect(readFileSync(executable, 'utf8')).toBe('theirs\n');
  expect(readdirSync(host.toolCache)).toHaveLength(1);
});

test.each([
  [`${UNPACK}; echo 'npm error code E404' >&2; exit 1`, 'npm error code E404'],
  ['true', 'no build for'],
])('a failed install leaves nothing, and is tried afresh: %s', async (script, reason) => {
  const { host } = hostWithNpm(`if [ -e ~/tried ]; then ${UNPACK}; exit; fi; touch ~/tried; ${script}`);
  await expect(installCli(host, 'gemini', NEVER)).rejects.toMatchObject({
    failure: { code: 'install_failed', reason: expect.stringContaining(reason) },
  });
  expect(readdirSync(host.toolCache)).toEqual([]);
  expect(existsSync((await installCli(host, 'gemini', NEVER)).executable)).toBe(true);
});

test('an install that npm left a companion out of has failed', async () => {
  const executable = `node_modules/${CLIS.opencode.executable}`;
  const { host } = hostWithNpm(`mkdir -p $(dirname ${executable}); touch ${executable}`);
  await expect(installCli(host, 'opencode', NEVER)).rejects.toThrow('no build for');
});

test('says so when there is no npm', async () => {
  const { host, root } = hostWithNpm('');
  host.env.PATH = root;
  await expect(installCli(host, 'gemini', NEVER)).rejects.toThrow(/`npm` is not on PATH.*`npm` on its `PATH`/);
});

test('one caller that aborts does not end the install for another', async () => {
  const { host, root } = hostWithNpm(`until [ -e ~/go ]; do sleep 0.05; done; ${UNPACK}`);
  const controller = new AbortController();
  const [leaving, staying] = [installCli(host, 'gemini', controller.signal), installCli(host, 'gemini', NEVER)];
  controller.abort();
  await expect(leaving).rejects.toThrow('aborted');
  writeFileSync(join(root, 'go'), '');
  expect(existsSync((await staying).executable)).toBe(true);
});

test('the last caller that aborts ends the install', async () => {
  const { host, root } = hostWithNpm('exec sleep 600');
  const controller = new AbortController();
  const installing = installCli(host, 'gemini', controller.signal);
  await vi.waitUntil(() => existsSync(join(root, 'calls')), 60_000);
  controller.abort();
  await expect(installing).rejects.toThrow('aborted');
  await expect.poll(() => readdirSync(host.toolCache), { timeout: 60_000 }).toEqual([]);
});
