import { globSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Script } from '../../src/worker/commands.ts';
import { compileAhead } from '../../src/worker/compile-ahead.ts';
import { digest, need, PATH, serveFiles, tarball } from '../e2e/projects-services.ts';
import { project } from '../runners/project.ts';
import { until } from '../support/world.ts';

const MACHINE = { PATH, HOME: process.env.HOME, RUSTUP_HOME: process.env.RUSTUP_HOME };
const { signal } = new AbortController();

/** An agent runs `script`, and works until the file `built` exists in some workspace. */
async function afterAgent(files, settings, built, script = 'true') {
  const opened = await project(files, settings, MACHINE);
  const { workspaces } = opened.checks;
  const contents = await opened.edited({});
  await using prepared = await workspaces.openForEditing(contents, new Script(5, signal));
  await using _compiling = compileAhead(opened.checks, contents, signal);
  await until(() => globSync(`*/${built}`, { cwd: workspaces.settings.scratch }).length > 0);
  await using session = await workspaces.session(prepared);
  expect(await session.run({ argv: ['sh', '-ec', script], timeoutMs: 60_000 })).toMatchObject({ code: 0 });
  return async (edits) => (await opened.gate(edits)).result;
}

const crate = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`;
const DEPENDENCY = { 'Cargo.toml': crate('dep'), 'src/lib.rs': 'pub fn one() {}\n' };
const APP = { 'Cargo.toml': `${crate('app')}[dependencies]\ndep = "1"\n`, 'src/main.rs': 'fn main() { dep::one() }\n' };
const replacedWith = (source) => `[source.crates-io]\nreplace-with = "own"\n[source.own]\n${source}\n`;

async function registryOf(dependency) {
  const registry = await serveFiles();
  const bytes = await tarball('dep-1.0.0', dependency);
  Object.assign(registry.files, {
    '/config.json': JSON.stringify({ dl: `${registry.origin}/{crate}` }),
    '/3/d/dep': JSON.stringify({ name: 'dep', vers: '1.0.0', deps: [], features: {}, cksum: digest('sha256', bytes) }),
    '/dep': bytes,
  });
  return registry;
}

test("Cargo's gate gets the base's dependencies compiled, and nothing of the project, an agent or another gate", async (context) => {
  await need(context, 'cargo');
  const registry = await registryOf(DEPENDENCY);
  const plant = 'mkdir -p target; touch target/planted ~/planted';
  const gate = await afterAgent(
    { ...APP, '.cargo/config.toml': replacedWith(`registry = "sparse+${registry.origin}/"`) },
    {
      gate: ['test ! -e target/debug/app; test ! -e target/planted; test ! -e ~/planted', 'cargo build', plant],
      sandbox: { ports: [Number(new URL(registry.origin).port)] },
    },
    'workspace/target/debug/app',
    plant,
  );

  const [first, second] = [await gate({ 'a.txt': '' }), await gate({ 'src/main.rs': 'broken' })];
  expect([first.passed, /Compiling dep/.test(first.log)], first.log).toEqual([true, false]);
  expect(second.commands.map(({ exit_code }) => exit_code)).toEqual([0, 0, 101, 0]);
  expect((await gate({ 'target/debug/deps/libdep.rlib': '' })).log).toContain('Compiling dep');
});

test("a dependency that is told where the project is builds again, since it may read the project's files", async (context) => {
  await need(context, 'cargo');
  const script = 'fn main() { assert!(std::fs::read(env!("SETTINGS")).unwrap().is_empty(), "bad settings") }';
  const { origin } = await registryOf({ ...DEPENDENCY, 'build.rs': script });
  const config = `${replacedWith(`registry = "sparse+${origin}/"`)}[env]\nSETTINGS = { value = "a.txt", relative = true }\n`;
  const settings = { gate: 'cargo build', sandbox: { ports: [Number(new URL(origin).port)] } };
  const gate = await afterAgent(
    { ...APP, '.cargo/config.toml': config, 'a.txt': '' },
    settings,
    'workspace/target/debug/app',
  );
  expect((await gate({ 'a.txt': 'bad' })).log).toContain('bad settings');
});

test('a vendored crate is compiled again, since Cargo would not notice a change to it', async (context) => {
  await need(context, 'cargo');
  const vendored = Object.entries({ ...DEPENDENCY, '.cargo-checksum.json': '{"files":{}}' });
  const files = {
    ...APP,
    ...Object.fromEntries(vendored.map(([path, text]) => [`vendor/dep/${path}`, text])),
    '.cargo/config.toml': replacedWith('directory = "vendor"'),
  };
  const gate = await afterAgent(files, { gate: 'cargo build' }, 'workspace/target/debug/app');
  expect((await gate({ 'vendor/dep/src/lib.rs': '' })).log).toContain('cannot find function `one`');
});

test("Go's gate gets the base's build cache, unless a C header has changed", async (context) => {
  await need(context, 'go');
  const files = { 'go.mod': 'module app\n\ngo 1.21\n', 'a.go': 'package app\n' };
  const settings = { gate: ['test -e ~/.cache/go-build', 'go build ./...'] };
  const gate = await afterAgent(files, settings, 'home/.cache/go-build/README');
  expect((await gate({ 'b.go': 'package app\n' })).passed).toBe(true);
  expect((await gate({ 'include/a.h': '' })).commands[1]).toMatchObject({ phase: 'gate', exit_code: 1 });
});
