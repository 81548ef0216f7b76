import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { describeGate } from '../../src/formats/gate.ts';
import { commitTree, projectFiles, writeFiles } from '../../src/git/objects.ts';
import { Repository } from '../../src/git/repository.ts';
import { startSandbox } from '../../src/sandbox/bubblewrap.ts';
import { CommandTools } from '../../src/worker/command-tools.ts';
import { Script } from '../../src/worker/commands.ts';
import { Gate } from '../../src/worker/gate.ts';
import { HostLog } from '../../src/worker/hosts.ts';
import { refuseBrokenBase } from '../../src/worker/readiness.ts';
import { WorkspaceFactory } from '../../src/worker/workspace-factory.ts';
import { digest, npmPackage, run, serveFiles } from '../e2e/projects-services.ts';
import { directory, options } from '../sandbox/harness.ts';

const { signal } = new AbortController();
const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';
const INSTALL = 'npm install --no-package-lock';
/** A copy keeps the time at which the original was installed. */
const STAMP = 'stat -c "installed %y" node_modules/greeter/index.js';

const manifest = (scripts = {}) => ({ 'package.json': JSON.stringify({ scripts, dependencies: { greeter: '1' } }) });
const stampOf = ({ log }) => /^installed .+/m.exec(log)[0];

async function project(files, settings, { greeter = {}, PATH = process.env.PATH, limits = {}, env = {} } = {}) {
  const registry = await serveFiles();
  Object.assign(registry.files, await npmPackage(registry.origin, 'greeter', greeter));
  const scratch = directory();
  const repo = await Repository.create(join(scratch, 'repository'), {
    remote: join(scratch, 'repository'),
    env: process.env,
  });
  const { tarball, integrity } = JSON.parse(registry.files['/greeter']).versions['1.0.0'].dist;
  const locked = { version: '1.0.0', resolved: tarball, integrity, hasInstallScript: 'scripts' in greeter };
  const packages = { '': { dependencies: { greeter: '1' } }, 'node_modules/greeter': locked };
  const lockfile = settings.setup === 'npm ci' && {
    'package-lock.json': JSON.stringify({ lockfileVersion: 3, packages }),
  };
  const all = {
    ...manifest(),
    ...lockfile,
    '.github/pipeline.yml': JSON.stringify({ setup: INSTALL, ...settings }),
    ...files,
  };
  const baseTree = await writeFiles(repo, EMPTY_TREE, all);
  const base = await commitTree(repo, baseTree, [], 'Base');
  const config = await loadConfig(await projectFiles(repo, base), { path: '.github/pipeline.yml', vendors: [] });
  const host = options({ env: { PATH, npm_config_registry: registry.origin } });
  const workspaces = new WorkspaceFactory({
    repo,
    sandbox: await startSandbox({ ...host, limits }),
    config,
    scratch,
    log: host.log,
    env,
  });
  onTestFinished(() => workspaces[Symbol.asyncDispose]());
  const contents = async (edits) => ({ commit: base, base, tree: await writeFiles(repo, baseTree, edits) });
  const gate = async (edits) => workspaces.gate(await contents(edits), signal);
  return { workspaces, contents, gate, registry };
}

test('what an agent or a gate does to the dependencies and the home reaches no later gate', async () => {
  const tamper = 'echo "module.exports = 0" > node_modules/greeter/index.js; echo x | tee ~/.npm/left >> ~/.npmrc';
  const untouched = 'grep -q hello node_modules/greeter/index.js; test ! -e ~/.npm/left; ! grep -x x ~/.npmrc';
  const { workspaces, contents, gate } = await project({}, { gate: [STAMP, untouched, tamper] });
  const first = await gate({});
  await using prepared = await workspaces.openForEditing(await contents({}), new Script(5, signal));
  await using session = await workspaces.session(prepared);
  expect(await session.run({ argv: ['sh', '-ec', tamper], timeoutMs: 60_000 })).toMatchObject({ code: 0 });
  const [second, changed] = [await gate({}), await gate({ 'a.js': '2' })];
  expect([first.passed, second.passed, changed.passed], changed.log).toEqual([true, true, true]);
  expect(stampOf(second)).toBe(stampOf(first));
});

test('a changed tree gets a private copy of an `npm ci` that read only manifests, unless it would overwrite it', async () => {
  const tamper = 'echo "module.exports = 0" > node_modules/greeter/index.js';
  const gates = [STAMP, 'grep -q hello node_modules/greeter/index.js', tamper];
  const { workspaces, contents, gate, registry } = await project({}, { setup: 'npm ci', gate: gates });
  await using prepared = await workspaces.openForEditing(await contents({}), new Script(5, signal));
  await workspaces.copyAhead(await contents({}), signal);
  await using session = await workspaces.session(prepared);
  expect(await session.run({ argv: ['sh', '-ec', tamper], timeoutMs: 60_000 })).toMatchObject({ code: 0 });

  const [first, second] = [await gate({ 'a.js': '1' }), await gate({ 'a.js': '2' })];
  const overwriting = await gate({ 'node_modules/greeter/index.js': 'module.exports = 0' });
  const otherManifest = await gate({ '.npmrc': 'fund=false' });

  expect([first, second, overwriting, otherManifest].filter(({ passed }) => !passed)).toEqual([]);
  expect(stampOf(second)).toBe(stampOf(first));
  expect(registry.requests).toEqual(['GET /package.tgz']);
});

test.each([
  ['the locked package', { intact: true, restricted: false }, []],
  ['no file with another hash', { intact: false, restricted: false }, ['GET /package.tgz']],
  ['nothing to a restricted run', { intact: true, restricted: true }, ['GET /package.tgz']],
])("the runner's npm cache gives %s", async (_, { intact, restricted }, requests) => {
  const cache = directory({ '_cacache/content-v2/sha512/aa/bb/cc': 'private' });
  const settings = { setup: 'npm ci', gate: '! grep -rx -e private -e planted ~/.npm' };
  const { workspaces, gate, registry } = await project({}, settings, { env: { npm_config_cache: cache } });
  workspaces.settings.config.restricted = restricted;
  const bytes = registry.files['/package.tgz'];
  const file = join(cache, '_cacache/content-v2/sha512', digest('sha512', bytes).replace(/(..)(..)/, '$1/$2/'));
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, intact ? bytes : 'planted');

  expect(await gate({})).toMatchObject({ passed: true });
  expect(registry.requests).toEqual(requests);
});

test("a gate can write to the project's own `.pipeline/`, and `setup`, whose files an agent gets, cannot", async () => {
  const settings = { setup: '! touch .pipeline/feedback.md', gate: 'touch .pipeline/report.xml' };
  const { gate } = await project({ '.pipeline/config.yml': '' }, settings);
  const { commands, log } = await gate({});
  expect(
    commands.map(({ exit_code }) => exit_code),
    log,
  ).toEqual([0, 0]);
});

test('dependencies that are installed ahead serve the gate, which can stop waiting for them', async () => {
  const { workspaces, contents, gate } = await project({}, { gate: STAMP });
  const base = await contents({});
  const ahead = workspaces.installAhead(base, signal);
  await workspaces.open(base);
  await expect(workspaces.gate(base, AbortSignal.abort(new Error('cancelled')))).rejects.toThrow('cancelled');
  await ahead;
  const installedBy = Date.now();
  expect(Date.parse(stampOf(await gate({})).slice('installed '.length))).toBeLessThanOrEqual(installedBy);
});

test('a reader gets the dependencies and nothing else of an installation, with no copy set up for it', async () => {
  const files = manifest({ postinstall: 'touch built.txt ~/planted' });
  const { workspaces, contents } = await project(files, { gate: 'true' });
  const setUp = () => Promise.reject(new Error('needless'));
  await using view = await workspaces.openWithDependencies(await contents({ 'a.js': '1' }), signal, setUp);
  expect(existsSync(join(view.directory, 'node_modules/greeter/index.js'))).toBe(true);
  expect([existsSync(join(view.directory, 'built.txt')), readdirSync(view.home)]).toEqual([false, []]);
});

test('a reader gets what the rest of `setup` adds to the dependencies', async () => {
  const { workspaces, contents } = await project({}, { setup: `${INSTALL} && touch node_modules/generated built.txt` });
  const tree = await contents({});
  const setUp = () => workspaces.openInstalled(tree, new Script(5, signal));
  await using view = await workspaces.openWithDependencies(tree, signal, setUp);
  const has = (path) => existsSync(join(view.directory, path));
  expect([has('node_modules/generated'), has('built.txt')]).toEqual([true, false]);
});

test('an install script that one attempt adds leaves nothing for the next, which drops it', async () => {
  const { gate } = await project({}, { gate: 'test -e node_modules/planted || test -e ~/planted' });
  const planting = { ...manifest({ postinstall: 'sh plant.sh' }), 'plant.sh': 'touch node_modules/planted ~/planted' };
  expect((await gate(planting)).passed).toBe(true);
  expect((await gate({ ...planting, 'plant.sh': '' })).commands.at(-1)).toMatchObject({ phase: 'gate', exit_code: 1 });
  expect((await gate(manifest({ postinstall: 'touch node_modules/planted ~/planted' }))).passed).toBe(true);
  expect((await gate({ 'a.js': '1' })).commands.at(-1)).toMatchObject({ phase: 'gate', exit_code: 1 });
});

test("other manifests get the base's downloads, and nothing that the base installed in the home", async () => {
  const files = manifest({ postinstall: 'touch ~/installed' });
  const { workspaces, contents, gate, registry } = await project(files, { gate: 'test -e ~/installed' });
  const base = await contents({});
  await workspaces.keepHome(base, await workspaces.homeFor(base, signal), signal);
  expect((await gate(manifest())).commands.at(-1)).toMatchObject({ phase: 'gate', exit_code: 1 });
  expect(registry.requests.filter((request) => request.endsWith('.tgz'))).toHaveLength(1);
});

test.each(['built.txt', 'node_modules/built.txt', 'tracked.txt'])('`prepare` builds %s anew', async (product) => {
  const files = { ...manifest({ prepare: `cp source.txt ${product}` }), 'source.txt': 'old', 'tracked.txt': '' };
  const { gate, registry } = await project(files, { gate: `cmp source.txt ${product}` });
  for (const edits of [{}, { 'source.txt': 'new' }]) expect(await gate(edits)).toMatchObject({ passed: true });
  expect(registry.requests.filter((request) => request.endsWith('.tgz'))).toHaveLength(1);
});

test('a build after the installer runs for each tree, on dependencies that are downloaded once', async () => {
  const setup = `${INSTALL} && cp source.txt built.txt`;
  const { gate, registry } = await project({}, { setup, gate: 'cmp source.txt built.txt' });
  const [first, second] = await Promise.all([gate({ 'source.txt': '1' }), gate({ 'source.txt': '2' })]);
  expect([first.passed, second.passed], second.log).toEqual([true, true]);
  expect(registry.requests.filter((request) => request.endsWith('.tgz'))).toHaveLength(1);
});

test("a workspace package's new `bin` is linked, as by a plain install", async () => {
  const tool = (fields) => ({ 'tool/package.json': JSON.stringify({ name: 'tool', version: '1.0.0', ...fields }) });
  const files = { 'package.json': JSON.stringify({ workspaces: ['tool'] }), ...tool({}) };
  const { gate } = await project(files, { gate: 'node_modules/.bin/tool' });
  const result = await gate({ ...tool({ bin: 'cli.js' }), 'tool/cli.js': '#!/usr/bin/env node\n' });
  expect(result.passed, result.log).toBe(true);
});

test.each([INSTALL, 'npm ci', 'pnpm install --no-lockfile'])(
  "`%s` runs a dependency's `postinstall` on the changed files",
  async (setup) => {
    const files = { 'schema.txt': 'valid', 'pnpm-workspace.yaml': 'allowBuilds: { greeter: true }' };
    const scripts = { postinstall: 'grep -x valid "$INIT_CWD/schema.txt" > generated.txt' };
    const tools = directory();
    if (setup.startsWith('pnpm')) await run('npm', ['install', '--prefix', tools, 'pnpm@10.34.5']);
    const PATH = `${tools}/node_modules/.bin:${process.env.PATH}`;
    const { gate } = await project(
      files,
      { setup, gate: 'true' },
      { greeter: { scripts, hasInstallScript: true }, PATH },
    );
    expect(await gate({})).toMatchObject({ passed: true });
    const { commands, log } = await gate({ 'schema.txt': 'broken' });
    expect(commands, log).toEqual([{ phase: 'setup', command: setup, exit_code: 1 }]);
  },
);

test('a failed installation is tried again, and a host that a passing one was refused is reported', async () => {
  const files = manifest({ postinstall: 'curl -s --noproxy "" http://127.0.0.1:$(cat port) >/dev/null' });
  const other = await serveFiles();
  const { port, host } = new URL(other.origin);
  const { gate, registry } = await project({ ...files, port }, { gate: 'true' });
  expect(await gate({})).toMatchObject({ passed: true, blocked_hosts: [host] });

  const metadata = registry.files['/greeter'];
  delete registry.files['/greeter'];
  expect((await gate(manifest())).commands).toEqual([{ phase: 'setup', command: INSTALL, exit_code: 1 }]);
  registry.files['/greeter'] = metadata;
  expect((await gate(manifest())).passed).toBe(true);
});

test("a limit of the sandbox is named for the gate, for `setup` and for a reviewer's command", async () => {
  const files = { 'many.sh': 'for n in $(seq 40); do sleep 10 & done; wait', 'setup.sh': '' };
  const settings = { setup: 'sh setup.sh', gate: 'sh many.sh' };
  const { workspaces, contents, gate } = await project(files, settings, { limits: { processes: 20 } });
  const cause = 'because it ran more than 20 processes at once';
  expect(describeGate(await gate({}))).toBe(`\`sh many.sh\` failed ${cause}`);

  const inSetup = await gate({ 'setup.sh': 'sh many.sh' });
  expect(() => refuseBrokenBase(inSetup, workspaces.settings.config, {})).toThrow(
    new RegExp(`\`sh setup.sh\` failed ${cause}.*larger machine`, 's'),
  );

  await using tools = new CommandTools(new Gate(workspaces, null), await contents({}), new HostLog(), signal);
  const { run_command } = tools.toolsFor(await workspaces.open(await contents({})));
  expect(await run_command.call({ command: 'sh many.sh' })).toContain(`The command failed ${cause}.`);
});
