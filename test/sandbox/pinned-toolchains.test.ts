import { expect, test } from 'vitest';
import { RunnerToolchains } from '../../src/ecosystems/installed.ts';
import { toolchainsUsed, unmetPins } from '../../src/formats/gate.ts';
import { startSandbox } from '../../src/sandbox/bubblewrap.ts';
import { startUnconfined } from '../../src/sandbox/unconfined.ts';
import { Script } from '../../src/worker/commands.ts';
import { directory, open } from './harness.ts';

const prints = (text) => `#!/bin/sh\necho "${text}"`;
const pin = (program, version) => ({ program, version, source: '.tool-versions' });
const needing = (...toolchains) => ({ ecosystems: [], versions: {}, downloads: [], repositories: [], toolchains });

function runner() {
  const usual = directory({ 'bin/node': prints('v24.1.0'), 'bin/rustc': prints('rustc $RUSTUP_TOOLCHAIN') });
  return {
    PATH: `${usual}/bin:/usr/bin:/bin`,
    RUNNER_TOOL_CACHE: directory({
      [`node/18.9.0/${process.arch}/bin/node`]: prints('v18.9.0'),
      [`node/18.20.4/${process.arch}/bin/node`]: prints('v18.20.4'),
      [`Java_Zulu_jdk/11.0.2-9/${process.arch}/bin/java`]: `#!/bin/sh\n[ -d "$JAVA_HOME" ] && echo 'openjdk version "11.0.2"' >&2`,
    }),
    HOME: directory({
      '.nvm/versions/node/v16.1.0/bin/node': prints('v16.1.0'),
      '.pyenv/versions/3.1.4/bin/python3': prints('Python 3.1.4'),
      '.pyenv/versions/3.10.2/bin/python3': prints('Python 3.10.2'),
      '.rustup/toolchains/1.80.1-x86_64-unknown-linux-gnu/bin/cargo': prints(''),
    }),
  };
}

async function gateIn(session) {
  const script = new Script(1, new AbortController().signal);
  await script.run(session, 'gate', ['true']);
  return script.result;
}

test.each([
  ['with', startSandbox],
  ['without', startUnconfined],
])('commands get the pinned versions that the runner has, %s the sandbox', async (_, start) => {
  const needs = needing(pin('node', '18.x'), pin('python3', '3.1'), pin('java', '11'), pin('cargo', '1.80'));
  const result = await gateIn((await open({ env: runner(), needs }, {}, start)).session);
  expect(toolchainsUsed(result)).toBe('Node.js 18.20.4, Python 3.1.4, Java 11.0.2, Rust 1.80.1');
  expect(unmetPins(result)).toEqual([]);
});

test.each([
  ['22', '24.1.0'],
  ['18.17.0', '18.20.4'],
])('the gate says that a project which pins Node %s ran on %s', async (version, ran) => {
  const { session } = await open({ env: runner(), needs: needing(pin('node', version)) });
  expect(unmetPins(await gateIn(session))).toEqual([
    expect.stringContaining(`The gate ran on Node.js ${ran}, but \`.tool-versions\` asks for \`${version}\`.`),
  ]);
});

test.each([
  [[pin('node', '16')], 'v16.1.0\n'],
  ['none', 'v24.1.0\n'],
])("a session's pins %j overrule the project's", async (pins, version) => {
  const { sh } = await open({ env: runner(), needs: needing(pin('node', '18')) }, { pins });
  expect((await sh('node --version')).stdout).toBe(version);
});

test('the runner says which versions it has', () => {
  const { isInstalled } = new RunnerToolchains(runner());
  const versions = ['24.x', '18', '16.1.0', 'lts/*', '20', '1', '18.9.1'];
  expect(versions.filter((version) => isInstalled('node', version))).toEqual(['24.x', '18', '16.1.0', 'lts/*']);
  expect([isInstalled('sh', '9'), isInstalled('absent', null), isInstalled('python3', 'pypy3.10')]).toEqual([
    true,
    false,
    false,
  ]);
});

test('a Node that the runner lacks comes from the npm registry, with its npm', { timeout: 300_000 }, async () => {
  const env = { ...process.env, npm_config_registry: process.env.npm_config_registry };
  const toolCache = directory();
  const start = (options) => startSandbox({ ...options, toolCache });
  const workspace = directory({ 'package.json': '{"scripts": {"test": "node --version"}}' });
  const { sh } = await open({ env, needs: needing(pin('node', '16.20.2')) }, { workspace }, start);
  expect(await sh('npm test --silent')).toMatchObject({ stdout: 'v16.20.2\n', stderr: '' });
});
