// Projects of each kind, with detected commands and real package managers.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { directory } from '../sandbox/harness.ts';
import { IS_SPLIT } from '../support/runner.ts';
import { byRetry, handover, say } from '../support/sample.ts';
import { startWorld } from '../support/world.ts';
import { digest, need, PATH, run, serveFiles, tarball } from './projects-services.ts';

const DETECTED = { gate: undefined };

const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const write = (path, text) => `${say(text)} > ${path}`;
const installs = (log) => log.match(/Installed the dependencies/g)?.length ?? 0;
/** With one runner per stage, each job installs its own. */
const expectOneInstall = (log) => IS_SPLIT || expect(installs(log)).toBe(1);
const commands = (world) => world.state().gate.result.commands.map(({ command }) => command);
const changed = (world) => world.github.git.run(['diff', '--name-only', 'main', world.branch]).trim().split('\n');

test('an npm project is installed once, formatted and tested, and nothing that setup made is committed', async () => {
  const manifest = json({
    name: 'widgets',
    scripts: { test: 'node --test' },
    dependencies: { ms: '2.1.3' },
    devDependencies: { prettier: '3.3.3' },
  });
  // A lockfile names its registry, so it is made here.
  const cwd = directory({ 'package.json': manifest });
  await run('npm', ['install', '--package-lock-only', '--no-audit'], { cwd });
  const untidy = 'exports.a   =   1\n';
  await using world = await startWorld({
    files: {
      'package.json': manifest,
      'package-lock.json': readFileSync(join(cwd, 'package-lock.json')),
      'untidy.js': untidy,
    },
    config: { ...DETECTED, format: 'node_modules/.bin/prettier --write .', docs: { specs: 'plans/agreed' } },
    agents: {
      spec: say(handover({ scope: '`hour.js`, `hour.test.js`' }).replace('Add no dependencies.', 'Add    none.')),
      implement: [
        write('hour.js', `module.exports   =   require('ms')('1h')`),
        write('hour.test.js', `require('node:assert').equal(require('./hour.js'), 3600000)`),
        'node --test',
        'echo "module.exports = () => 0" > node_modules/ms/index.js',
      ].join(' && '),
    },
  });
  const { log, outputs } = await world.runThrough();
  expect(outputs.outcome, log).toBe('done');
  expect(commands(world)).toEqual(['npm ci', 'npm test']);
  expectOneInstall(log);
  expect(changed(world)).toEqual(['hour.js', 'hour.test.js', 'plans/agreed/issue-1.md']);
  const read = (path) => world.github.git.readFile(world.branch, path);
  expect(read('hour.js')).toBe('module.exports = require("ms")("1h");\n');
  expect(read('plans/agreed/issue-1.md')).toContain('- Add none.');
});

/** With its hash, as `corepack use` writes it: a registry's mirror may have no signatures to check it by. */
const PNPM =
  'pnpm@10.18.0+sha512.e804f889f1cecc40d572db084eec3e4881739f8dec69c0ff10d2d1beff9a4e309383ba27b5b750059d7f4c149535b6cd0d2cb1ed3aeb739239a4284a68f40cfa';
const PNPM_LOCK = `lockfileVersion: '9.0'
settings: { autoInstallPeers: true, excludeLinksFromLockfile: false }
importers:
  .: {}
  packages/app:
    dependencies:
      clock: { specifier: 'workspace:*', version: 'link:../clock' }
  packages/clock:
    dependencies:
      ms: { specifier: 2.1.3, version: 2.1.3 }
packages:
  ms@2.1.3:
    resolution: { integrity: sha512-6FlzubTLZG3J2a/NVCAleEhjzq5oxgHyaCU9yYXvcLsvoVaHJq/s5xXI6/XXP6tz7R9xAOtHnSO/tXtF3WRTlA== }
snapshots:
  ms@2.1.3: {}
`;

test("a pnpm workspace with no test script at its root is gated by its packages' tests", async (context) => {
  await need(context, 'corepack', 'command -v pnpm || command -v corepack');
  await using world = await startWorld({
    files: {
      'package.json': json({ private: true, packageManager: PNPM }),
      'pnpm-workspace.yaml': 'packages: [packages/*]\n',
      'pnpm-lock.yaml': PNPM_LOCK,
      'packages/clock/package.json': json({ name: 'clock', dependencies: { ms: '2.1.3' } }),
      'packages/clock/index.js': 'exports.hour = 0;\n',
      'packages/app/package.json': json({
        name: 'app',
        scripts: { test: 'node check.js' },
        dependencies: { clock: 'workspace:*' },
      }),
      'packages/app/check.js': `require('node:assert').equal(require('clock').hour, 3600000);\n`,
    },
    config: DETECTED,
    agents: {
      implement: byRetry(
        ...['1m', '1h'].map((span) => write('packages/clock/index.js', `exports.hour = require('ms')('${span}');`)),
      ),
    },
  });
  const { log } = await world.label('pipeline:quick');
  expect(world.history(), log).toEqual(['implement:gate_failed', 'implement:COMPLETED', 'review:COMPLETED']);
  expect(log).toContain('60000 == 3600000');
  expect(commands(world)).toEqual(['pnpm install --frozen-lockfile', 'pnpm --recursive test']);
  expectOneInstall(log);
  expect(changed(world)).toEqual(['packages/clock/index.js']);
});

test("a Rust project gets its crate from the runner's mirror, and never sees the runner's login", async (context) => {
  await need(context, 'cargo', 'cargo --version');
  const cargoToml = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`;
  const crate = await tarball('greeter-1.0.0', {
    'Cargo.toml': cargoToml('greeter'),
    'src/lib.rs': 'pub const WORD: &str = "hello";\n',
  });
  const mirror = await serveFiles();
  const entry = { name: 'greeter', vers: '1.0.0', deps: [], features: {}, cksum: digest('sha256', crate) };
  Object.assign(mirror.files, {
    '/config.json': json({ dl: `${mirror.origin}/crates` }),
    '/gr/ee/greeter': JSON.stringify(entry),
    '/crates/greeter/1.0.0/download': crate,
  });
  const CARGO_HOME = directory({
    'config.toml': `[source.crates-io]\nreplace-with = "ours"\n[source.ours]\nregistry = "sparse+${mirror.origin}/"\n`,
    'credentials.toml': '[registry]\ntoken = "a-publishing-token"\n',
  });
  await using world = await startWorld({
    files: {
      'Cargo.toml': `${cargoToml('widgets')}[dependencies]\ngreeter = "1"\n`,
      'src/lib.rs': '#[test]\nfn greets() { assert_eq!(include_str!("../greeting.txt").trim(), greeter::WORD); }\n',
    },
    config: DETECTED,
    agents: { implement: `test ! -e ${CARGO_HOME}/credentials.toml && echo hello > greeting.txt && echo Done.` },
    run: { env: { PATH, CARGO_HOME, RUSTUP_HOME: process.env.RUSTUP_HOME } },
  });
  const { log, outputs } = await world.label('pipeline:quick');
  expect(outputs.outcome, log).toBe('done');
  expect(commands(world)).toEqual(['cargo fetch', 'cargo test --workspace']);
  expect(world.state().gate.result.log).toContain('test greets ... ok');
  expect(mirror.requests.filter((request) => request.endsWith('/download'))).toHaveLength(installs(log));
  expectOneInstall(log);
  expect(changed(world)).toEqual(['greeting.txt']);
});

test("a Python project installs from the runner's index, whose password stays outside", async (context) => {
  await need(context, 'python3-venv', 'python3 -c "import ensurepip"');
  const cwd = directory({
    'greeter.py': 'WORD = "hello"\n',
    'greeter-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: greeter\nVersion: 1.0\n',
    'greeter-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'greeter-1.0.dist-info/RECORD': '',
  });
  const wheel = 'greeter-1.0-py3-none-any.whl';
  await run('python3', ['-m', 'zipfile', '-c', wheel, 'greeter.py', 'greeter-1.0.dist-info'], { cwd });
  const index = await serveFiles(`Basic ${btoa('ci:index-password')}`);
  index.files['/simple/greeter/'] = `<!DOCTYPE html><a href="/files/${wheel}">${wheel}</a>`;
  index.files[`/files/${wheel}`] = readFileSync(join(cwd, wheel));
  await using world = await startWorld({
    files: {
      'requirements.txt': 'greeter==1.0\n',
      'check.py': 'import greeter\nassert open("greeting.txt").read().strip() == greeter.WORD\n',
    },
    config: { gate: ['.venv/bin/python check.py', 'env', 'cat ~/.config/pip/pip.conf'] },
    run: { env: { PIP_INDEX_URL: `${index.origin.replace('//', '//ci:index-password@')}/simple` } },
  });
  const { log, outputs } = await world.label('pipeline:quick');
  expect(outputs.outcome, log).toBe('done');
  expect(commands(world).slice(0, 2)).toEqual(['python3 -m venv .venv', '.venv/bin/pip install -r requirements.txt']);
  expect(world.state().gate.result.log).toContain(`index-url = ${index.origin}/simple`);
  expect(log + world.document('pipeline_state.json')).not.toContain('index-password');
  expectOneInstall(log);
  expect(changed(world)).toEqual(['greeting.txt']);
});

test("a project's first dependency is installed for the gate, which the change cannot remove", async () => {
  const manifest = { name: 'widgets', scripts: { test: 'node check.js' } };
  await using world = await startWorld({
    files: {
      'package.json': json(manifest),
      'check.js': `require('node:assert').equal(require('./hour.js'), 3600000);\n`,
    },
    config: DETECTED,
    agents: {
      implement: byRetry(
        'npm pkg delete scripts && echo Done.',
        `npm pkg set scripts.test='node check.js' && npm install -s ms@2.1.3 && ${write('hour.js', `module.exports = require('ms')('1h');`)}`,
      ),
    },
  });
  const { log } = await world.label('pipeline:quick');
  expect(world.history(), log).toEqual(['implement:gate_failed', 'implement:COMPLETED', 'review:COMPLETED']);
  expect(commands(world)).toEqual(['npm ci', 'npm test']);
  expect(changed(world)).toEqual(['hour.js', 'package-lock.json', 'package.json']);
});
