import { expect, test } from 'vitest';
import { withSetting } from '../../src/config/edit.ts';
import { diagnose } from '../../src/ecosystems/diagnose.ts';
import { onGitHub } from '../../src/util/wording.ts';

const env = { DATABASE_URL: 'postgres://db', API_TOKEN: 'secret' };
const causes = (log, run = {}) =>
  diagnose(
    { log, exitCode: 1, timedOut: false, blockedHosts: [], ...run },
    { configPath: 'c.yml', gateMinutes: 30, env },
  );

test.each([
  ['bash: line 1: go: command not found', 127, 'go', 'actions/setup-go'],
  ['> test\r\nsh: 1: deno: not found\r\n', 127, 'deno', 'apt-get install -y deno'],
  ['/usr/bin/env: ‘ruby’: No such file or directory', 127, 'ruby', 'ruby/setup-ruby'],
  ['make: cargo: No such file or directory\nmake: *** [Makefile:2: test] Error 127', 2, 'cargo', 'rust-toolchain'],
  ['sh: 1: java: not found\n ELIFECYCLE  Test failed.', 1, 'java', 'actions/setup-java'],
  ['command not found: dotnet', 127, 'dotnet', 'actions/setup-dotnet'],
])('%j names a missing program', (log, exitCode, name, step) => {
  const [cause] = causes(log, { exitCode });
  expect(cause).toMatchObject({ reason: `The program \`${name}\` was not found.`, isFatal: true });
  expect(onGitHub(cause.remedy)).toContain(step);
});

test.each([
  ['expected 1 to be 2', 1],
  ['the worker did not answer: expected a pong', 1],
  ['sh: 1: frob: not found\n1 test failed', 1],
  ['sh: 1: ./new-script.sh: not found', 127],
  ['bash: line 1: scripts/test: No such file or directory', 127],
  ['Error: user: not found\n ELIFECYCLE  Test failed.', 1],
  ['connect ECONNREFUSED 127.0.0.1:45123', 1],
  ["KeyError: 'API_TOKEN'\nKeyError: 'UNSET_OUTSIDE'", 1],
])('%j is merely red', (log, exitCode) => {
  expect(causes(log, { exitCode })).toEqual([]);
});

test.each([
  [
    '[ERROR] Detected Maven Version: 3.8.7 is not in the allowed range [3.9,).',
    {},
    /another version of Maven/,
    undefined,
  ],
  ['error: release version 21 not supported', {}, /another version of Java/, undefined],
  ['Cannot connect to the Docker daemon at unix:///var/run/docker.sock', {}, /Docker/, undefined],
  ['', { timedOut: true }, /30 minutes/, 'limits: { gate_minutes: 60 }'],
  [
    'GET https://a.test failed',
    { blockedHosts: ['telemetry.test', 'a.test'] },
    /blocked a\.test\.$/,
    'network: { allow: [a.test] }',
  ],
  ['', { blockedHosts: ['[::2]:81'] }, /blocked/, 'network: { allow: ["[::2]:81"] }'],
  [
    'connection to server at "localhost" (127.0.0.1), port 5432 failed: Connection refused',
    {},
    /5432/,
    'sandbox: { ports: [5432] }',
  ],
  ['Error: connect ECONNREFUSED ::1:6379', {}, /6379/, 'sandbox: { ports: [6379] }'],
  ['Failed to establish a new connection: [Errno 101] Network is unreachable', {}, /did not use the proxy/, undefined],
  ['dial tcp 192.0.2.1:80: connect: network is unreachable', {}, /did not use the proxy/, undefined],
  ['Error: connect ENETUNREACH 192.0.2.1:80', {}, /did not use the proxy/, undefined],
  ["502 body 'https://cdn.a.test did not answer: getaddrinfo ENOTFOUND", {}, /allows `cdn\.a\.test`, but/, undefined],
  ['a.test:8443 did not answer: connect ETIMEDOUT 192.0.2.1:8443', {}, /allows `a\.test`, but/, undefined],
  ["KeyError: 'DATABASE_URL'", {}, /DATABASE_URL/, 'sandbox: { env: [DATABASE_URL] }'],
])('%j with %j has a cause outside the code', (log, run, reason, line) => {
  const [cause, ...others] = causes(log, run);
  expect([cause.reason, cause.isFatal, others]).toEqual([
    expect.stringMatching(reason),
    /version/.test(cause.reason) || undefined,
    [],
  ]);
  expect(cause.setting && /set `(.*?)` in/.exec(cause.remedy)[1]).toBe(line);
});

test.each([
  ['', 'network:\n  allow: [b.test]\n'],
  ['# Ours\ngate: make # fast\n', '# Ours\ngate: make # fast\nnetwork:\n  allow: [b.test]\n'],
  ['network:\r\n  allow:\r\n    - a.test # why\r\n', 'network:\r\n  allow:\r\n    - a.test # why\r\n    - b.test\r\n'],
  ['network:\n  allow: a.test\n', 'network:\n  allow: [a.test, b.test]\n'],
  ['network:\n  allow: [b.test]\n', 'network:\n  allow: [b.test]\n'],
  ['network:\n', 'network:\n  allow: [b.test]\n'],
])('a host is added to the config %j', (text, expected) => {
  expect(withSetting(text, ['network', 'allow'], ['b.test'])).toBe(expected);
});

test('a pipe that `head` cut short is named', () => {
  const run = { log: '$ git log | head -1\n', exitCode: 141, timedOut: false, blockedHosts: [] };
  expect(diagnose(run, { configPath: 'pipeline.yml', gateMinutes: 1, env: {} })).toEqual([
    { reason: expect.stringContaining('`head`'), remedy: expect.stringContaining('set +o pipefail') },
  ]);
});

test.each([
  ['deno', 'deno'],
  ['composer', 'php'],
])('for a missing %s, the remedy is the action with which CI installs it', (name, program) => {
  const run = { log: `bash: ${name}: command not found`, exitCode: 127, timedOut: false, blockedHosts: [] };
  const actions = [{ program, version: '2', uses: 'acme/setup@v2', with: { version: '2.10', cache: 'true' } }];
  const remedy = JSON.stringify(diagnose(run, { configPath: 'pipeline.yml', gateMinutes: 1, env: {}, actions }));
  expect(remedy).toContain(JSON.stringify('- uses: acme/setup@v2\n  with:\n    version: "2.10"\n```').slice(1, -1));
  expect(remedy).not.toContain('apt-get');
});
