import { expect, test } from 'vitest';
import { detectProject } from '../../src/ecosystems/detect.ts';
import { pinsOfJob, wantedVersion } from '../../src/ecosystems/pins.ts';
import { toolchainOf } from '../../src/ecosystems/toolchains.ts';

async function wantedBy(files) {
  const read = async (path) => (path in files ? new TextEncoder().encode(files[path]) : null);
  const { needs } = await detectProject({ names: [], read }, Object.keys(files));
  return needs.toolchains.map(({ program, version }) => `${program} ${wantedVersion(version, toolchainOf(program))}`);
}

test.each([
  [{ '.nvmrc': '\uFEFF# ours\r\n\r\nv18.17.0 \r\n', '.node-version': '20' }, ['node 18.17.0']],
  [{ '.nvmrc': 'lts/Hydrogen' }, ['node 18']],
  [{ '.nvmrc': 'lts/*' }, ['node undefined']],
  [{ '.nvmrc': '$(id)`' }, []],
  [{ '.python-version': '3.10\n3.9\n', '.ruby-version': 'ruby-3.3.0' }, ['python3 3.10', 'ruby 3.3.0']],
  [{ '.tool-versions': 'nodejs 22.1.0\r\njava temurin-21.0.2+13\r\n' }, ['node 22.1.0', 'java 21.0.2']],
  [{ '.java-version': '1.8' }, ['java 8']],
  [{ '.java-version': 'openjdk64-11.0.2' }, ['java 11.0.2']],
  [{ 'go.mod': 'module a\r\ngo 1.22\r\ntoolchain go1.23.4\r\n' }, ['go 1.23.4']],
  [{ 'rust-toolchain.toml': '[toolchain]\nchannel = "nightly-2025-01-02"' }, ['cargo nightly-2025-01-02']],
  [{ 'rust-toolchain': '1.80\n' }, ['cargo 1.80']],
  [
    { 'web/package.json': '{"scripts":{"test":"a"}}', 'web/.nvmrc': '20', 'examples/a/.python-version': '2.7' },
    ['node 20'],
  ],
])('%j pins %j', async (files, wanted) => {
  expect(await wantedBy(files)).toEqual(wanted);
});

test("a job's last set-up step of each known toolchain is its pin", () => {
  const toolchains = [
    { program: 'node', version: '18' },
    { program: 'node', version: '20.x' },
    { program: 'go', version: null },
    { program: 'uv', version: '0.9.1', with: { 'python-version': '3.10' } },
    { program: 'php', version: '8.3' },
  ];
  expect(pinsOfJob({ name: 'ci.yml: test', toolchains })).toEqual([
    { program: 'python3', version: '3.10', source: 'ci.yml: test' },
    { program: 'node', version: '20.x', source: 'ci.yml: test' },
  ]);
});
