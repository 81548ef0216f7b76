import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { loadConfig } from '../../src/config/load.ts';
import { gateOfCi } from '../../src/config/schema.ts';
import {
  describeGate,
  describeUncovered,
  describeUnmetChecks,
  toolchainsUsed,
  unmetPins,
} from '../../src/formats/gate.ts';
import {
  changesBetween,
  commitTree,
  listFiles,
  projectFiles,
  readBlobs,
  readFile,
  writeFiles,
} from '../../src/git/objects.ts';
import { Repository } from '../../src/git/repository.ts';
import { startSandbox } from '../../src/sandbox/bubblewrap.ts';
import { refuseUnusable } from '../../src/worker/base-gate.ts';
import { tryBase } from '../../src/worker/ci-base.ts';
import { Gate } from '../../src/worker/gate.ts';
import { gateUntilStable } from '../../src/worker/settle.ts';
import { WorkspaceFactory } from '../../src/worker/workspace-factory.ts';
import { directory, options } from '../sandbox/harness.ts';

const { signal } = new AbortController();
const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';
const TESTS = 'sh test.sh';

const expr = (text) => `$\{{ ${text} }}`;
function workflow(jobs, on = 'pull_request' as unknown) {
  const stepsOf = (steps) => steps.map((step) => (typeof step === 'string' ? { run: step } : step));
  const entries = Object.entries(jobs).map(([id, steps]) => [
    id,
    { 'runs-on': 'ubuntu-latest', steps: stepsOf(steps) },
  ]);
  return stringify({ on, jobs: Object.fromEntries(entries) });
}

async function project(jobs, files = {}, settings = {}, env = {}) {
  const scratch = directory();
  const repo = await Repository.create(join(scratch, 'git'), { remote: join(scratch, 'git'), env: process.env });
  const baseTree = await writeFiles(repo, EMPTY_TREE, {
    '.github/workflows/ci.yml': workflow(jobs),
    '.github/pipeline.yml': stringify(settings),
    'test.sh': '! grep -q bug code.txt',
    'code.txt': 'fine\n',
    ...files,
  });
  const base = await commitTree(repo, baseTree, [], 'Base');
  const tree = { entries: await listFiles(repo, base, []), readBlobs: (ids) => readBlobs(repo, ids) };
  const load = { path: '.github/pipeline.yml', vendors: [], tree, ci: { base: 'main' } };
  const config = await loadConfig(await projectFiles(repo, base), load);
  const host = options({ env: { PATH: process.env.PATH, ...env } });
  host.config.needs = config.needs;
  host.config.sandbox = config.sandbox;
  const workspaces = new WorkspaceFactory({ repo, sandbox: await startSandbox(host), config, scratch, log: host.log });
  onTestFinished(() => workspaces[Symbol.asyncDispose]());
  const at = (of) => ({ commit: base, base, baseBranch: 'main', tree: of });
  const plan = gateOfCi(config);
  const trial = plan && (await tryBase({ workspaces, plan, contents: at(baseTree), key: '', env: {}, signal }));
  const gate = new Gate(workspaces, trial?.checks ?? null);
  const warnings = [];
  return {
    ...{ trial, config, gate, warnings },
    run: async (edits) => (await gate.run(at(await writeFiles(repo, baseTree, edits)), signal)).result,
    /** The result, and the text of each file that would be committed. */
    async settle(edits) {
      const settling = {
        repo,
        run: (of, mayFormat) => gate.run(at(of), signal, { mayFormat }),
        isOnBase: async ({ path, after }) => trial?.checks.rewrites[path] === after.blob,
        mayTake: () => true,
        warn: (text) => warnings.push(text),
      };
      const settled = await gateUntilStable(settling, await writeFiles(repo, baseTree, edits));
      const changes = await changesBetween(repo, baseTree, settled.tree);
      const texts = changes.map(async ({ path }) => [path, String(await readFile(repo, settled.tree, path))]);
      return { passed: settled.result.passed, files: Object.fromEntries(await Promise.all(texts)) };
    },
  };
}

test("steps get their job's values, folder, shell and servers as on GitHub", async () => {
  const server = `node -e "require('http').createServer((q, r) => r.end('up')).listen(8123)" &`;
  const { trial, run } = await project(
    {
      test: [
        `mkdir tools; printf '#!/bin/sh\\necho mine' > tools/mine; chmod +x tools/mine; echo "$PWD/tools" >> $GITHUB_PATH`,
        {
          id: 'first',
          run: `echo "word=a&b" >> $GITHUB_OUTPUT; printf 'TEXT<<END\\none\\ntwo\\nEND\\n' >> $GITHUB_ENV`,
        },
        server,
        'curl --retry 20 --retry-connrefused --retry-delay 1 -s localhost:8123',
        { run: `[ '${expr('steps.first.outputs.word')}' = 'a&b' -a "$TEXT" = $'one\\ntwo' -a "$(mine)" = mine ]` },
        {
          run: '[ -f here -a "$WHO" = me -a -z "$KEY$UV_PYTHON_PREFERENCE" ]',
          'working-directory': 'sub',
          env: { WHO: 'me', KEY: expr('secrets.KEY'), UV_PYTHON_PREFERENCE: 'only-managed' },
        },
        'grep -q absent code.txt | cat',
        { run: 'grep -q missing code.txt | cat', shell: 'bash' },
        `curl -s localhost:8123 | grep up && ${TESTS}`,
      ],
    },
    { 'sub/here': '' },
  );
  expect(trial.result.passed).toBe(true);
  const result = await run({ 'code.txt': 'better\n' });
  expect(result.passed, result.log).toBe(true);
  expect(
    result.commands.filter(({ phase }) => phase === 'gate'),
    JSON.stringify(result.left_out),
  ).toHaveLength(4);
  expect(result.left_out.map(({ command }) => command)).toEqual(['grep -q missing code.txt | cat']);
});

test('every check that a change fails is reported', async () => {
  const { run } = await project({
    test: ['cp code.txt built.txt', TESTS],
    lint: ['if grep ugly code.txt; then exit 3; fi', 'if grep typo code.txt; then exit 4; fi'],
  });
  const result = await run({ 'code.txt': 'ugly line\ntypo line\nbug\n' });
  expect(
    describeGate(result)
      .match(/exited with \d/g)
      .toSorted(),
  ).toEqual(['exited with 1', 'exited with 3', 'exited with 4']);
  expect(result.log).toMatch(/ugly line[\s\S]*typo line/);
});

test('a check that fails on the base is left out with its cause, as is one that passes only for that reason', async () => {
  const { run } = await project(
    {
      generated: ['no-such-tool generate', 'git diff --exit-code'],
      lint: ['[ -z "$(no-such-linter .)" ]'],
      test: ['sh partly.sh', 'grep -q made product', TESTS],
    },
    { 'partly.sh': 'echo made > product; exit 1' },
  );
  const result = await run({ 'code.txt': 'better\n' });
  expect(result.passed, result.log).toBe(true);
  expect(describeUnmetChecks(result)[0]?.lines).toEqual([
    expect.stringContaining('The program `no-such-tool` was not found.'),
    expect.stringContaining('It checks the result of `no-such-tool generate`'),
    expect.stringContaining('It passes although the program `no-such-linter` was not found'),
    expect.stringContaining('`sh partly.sh` in `ci.yml: test`: It fails on the base'),
  ]);
});

test('a linter that fails on the base still fails a change that adds a complaint', async () => {
  const lint = 'if grep -Hn ugly *.txt; then exit 3; fi';
  const { run } = await project({ all: [lint, TESTS, 'false'] }, { 'old.txt': 'ugly\n' });
  const moved = await run({ 'old.txt': 'new line\nugly\n' });
  expect(describeGate(moved)).toBe('`sh test.sh` passed');
  expect(describeUnmetChecks(moved)).toEqual([
    { heading: "Baton did not run 1 check of the project's CI", lines: [expect.stringContaining('`false`')] },
    {
      heading: "Baton only compared 1 check of the project's CI with the base",
      lines: [expect.stringContaining('`old.txt:1:ugly`. Baton only checks that a change adds no complaint')],
    },
  ]);
  const worse = await run({ 'code.txt': 'ugly\n' });
  expect(describeGate(worse)).toBe(`\`${lint}\` exited with 3`);
  expect(worse.log).toContain('On the base, this check has 1 complaint.');
});

test('a step that can fill a service only once does not fail the change', async () => {
  const databases = new Set();
  const service = createServer(({ url }, response) => {
    response.writeHead(databases.has(url) ? 409 : 201).end();
    databases.add(url);
  }).listen(0, '127.0.0.1');
  onTestFinished(() => service.close());
  await once(service, 'listening');
  const { port } = service.address();
  const files = { 'createdb.sh': `grep -q . code.txt && curl -fsS http://127.0.0.1:${port}/$1` };
  const steps = ['sh createdb.sh app', 'grep -v ugly code.txt', TESTS];
  const { run } = await project({ test: steps }, files, { sandbox: { ports: [port] } });
  const result = await run({ 'code.txt': 'better\n' });
  expect(describeGate(result)).toBe('`grep -v ugly code.txt`, `sh test.sh` passed');
  expect(describeUnmetChecks(result)[0]?.lines).toEqual([expect.stringContaining('It fails on a second run')]);
});

test('a check that is too slow is left out, and a workflow runs only for its paths', async () => {
  const web = workflow({ web: ['grep -q ok web/page.txt'] }, { pull_request: { paths: ['web/**'] } });
  const files = { '.github/workflows/web.yml': web, 'web/page.txt': 'ok' };
  const { run } = await project({ test: [TESTS], slow: ['tail -f /dev/null'] }, files, {
    limits: { gate_minutes: 0.6 },
  });
  const result = await run({ 'code.txt': 'better\n' });
  expect(describeGate(result)).toBe('`sh test.sh` passed');
  expect(describeUnmetChecks(result)[0]?.lines).toEqual([expect.stringContaining('to fit `limits.gate_minutes`')]);
  expect(describeGate(await run({ 'web/page.txt': 'bad' }))).toBe('`grep -q ok web/page.txt` exited with 1');
});

test('on the base, the main tests run first, then the checks, the other tests and the benchmarks', async () => {
  const noted = (name) => `echo ${name} >> ~/order`;
  const { trial } = await project({
    bench: [`${noted('bench')} && grep -qx 'main lint other bench' <(xargs < ~/order)`],
    other: [`${noted('other')} && ${TESTS}`],
    lint: ['mkdir own-setup', `${noted('lint')} && grep -q . code.txt`],
    test: [`${noted('main')} && ${TESTS}`],
  });
  expect(trial.checks.jobs.flat().map(({ use }) => use)).toEqual(Array(5).fill('counts'));
});

test('the complaints of a compiler that gave up are not compared', async () => {
  const fatal = 'a.c:1:1: fatal error: b.h: No such file or directory\n';
  const jobs = { test: [TESTS], one: ['! grep . one.txt'], two: ['! grep . two.txt'] };
  const { run } = await project(jobs, { 'one.txt': fatal, 'two.txt': 'a.c:1:1: error: unused\n' });
  const result = await run({ 'code.txt': 'better\n' });
  expect(result).toMatchObject({
    passed: true,
    left_out: [{ source: 'ci.yml: one' }],
    compared: [{ source: 'ci.yml: two' }],
  });
  expect((await run({ 'two.txt': fatal })).passed).toBe(false);
});

test('the tests are never left out', async () => {
  const broken = { lint: ['grep -q . code.txt'], test: ['sh test.sh --needs-docker && false'] };
  const detected = await project(broken, { 'package.json': JSON.stringify({ scripts: { test: TESTS } }) });
  expect(detected.trial.checks.passed).toBe(true);
  expect(describeGate(await detected.run({ 'code.txt': 'bug\n' }))).toBe('`npm test` exited with 1');

  const red = await project({ test: [TESTS] }, { 'code.txt': 'bug\n' });
  expect(red.trial.checks.passed).toBe(false);
  expect([(await red.run({ a: '' })).passed, (await red.run({ 'code.txt': 'fixed\n' })).passed]).toEqual([false, true]);

  const toolless = await project({ test: ['no-such-tool test'] });
  expect(() => refuseUnusable(toolless.trial, toolless.config, {})).toThrow('`no-such-tool` was not found');
});

test('a small suite does not stand in for main tests that are left out', async () => {
  const jobs = { test: ['node --test missing.js'], examples: ['node examples/test.js'] };
  const files = { 'package.json': JSON.stringify({ scripts: { test: TESTS } }), 'examples/test.js': '' };
  const { trial, run } = await project(jobs, files);
  expect(trial.checks.fallback).toEqual([{ command: 'npm test', cause: null }]);
  expect(describeUncovered(await run({ 'a.js': '' }))).toBe('');

  const undetected = await project(jobs, { 'examples/test.js': '' });
  expect(describeUncovered(await undetected.run({ 'a.js': '' }))).toBe(
    'The main tests (`node --test missing.js`) are left out, so they have not tested `a.js`.',
  );
  expect(describeUncovered(await undetected.run({ 'README.md': '' }))).toBe('');
});

test('jobs with one set-up run it once, and none sees what another built', async () => {
  const setup = 'mkdir installed; date +%N > installed/stamp';
  const step = (name) => `grep . installed/stamp && [ ! -e built ] && touch built && sh test.sh ${name}`;
  const { run } = await project({ a: [setup, step('a')], b: [setup, step('b')] });
  const result = await run({ 'code.txt': 'better\n' });
  expect(result.left_out).toBeUndefined();
  const stamps = result.log.match(/^\d+$/gm);
  expect(stamps).toEqual([stamps[0], stamps[0]]);
});

test('what is committed is what passed: generated and formatted files, but no edit of a set-up step and no noise', async () => {
  const files = {
    'upper.txt': 'FINE\n',
    'stale.txt': 'old\n',
    'time.txt': '0\n',
    'pinned.txt': '1\n',
    'a.go': 'package a\n',
  };
  const generated = ['tr a-z A-Z < code.txt > upper.txt\ngit diff --exit-code upper.txt'];
  const tests = ['echo 2 > pinned.txt', `echo new > stale.txt && date +%N > time.txt && ${TESTS}`];
  const gofmt = `printf '#!/bin/sh\\n[ $1 = -w ] && exec sed -i "s/  */ /" "$2"; ! grep -l "  " *.go' > ~/.local/bin/gofmt; chmod +x ~/.local/bin/gofmt`;
  const { settle: gateUntilStable, warnings } = await project(
    { generated, tests, format: [gofmt, 'gofmt -l .'] },
    files,
  );
  expect(await gateUntilStable({ 'code.txt': 'better\n', 'a.go': 'package    b\n' })).toEqual({
    passed: true,
    files: { 'code.txt': 'better\n', 'upper.txt': 'BETTER\n', 'a.go': 'package b\n' },
  });
  expect(warnings).toEqual([expect.stringContaining('`time.txt`')]);
});

test('a configured gate wins, runs on after a failure, takes what `pretest` writes, and says what it lacks', async () => {
  const scripts = { pretest: 'tr a-z A-Z < code.txt > upper.txt', test: TESTS };
  const files = { 'package.json': JSON.stringify({ scripts }), 'upper.txt': 'FINE\n' };
  const { run, settle: gateUntilStable } = await project({ all: ['npm run test', 'sh lint.sh'] }, files, {
    gate: ['npm test', 'grep -v bug code.txt'],
  });
  const result = await run({ 'code.txt': 'bug\n', 'lib/a.ex': '', 'lib/a.js': '' });
  expect(describeGate(result)).toBe('`npm test` exited with 1, and `grep -v bug code.txt` exited with 1');
  expect(describeUnmetChecks(result)[0]?.lines).toEqual([
    '`sh lint.sh` in `ci.yml: all`: The `gate` in the config does not run it.',
  ]);
  expect(result.uncovered).toEqual(['lib/a.ex']);
  expect((await gateUntilStable({ 'code.txt': 'better\n' })).files).toEqual({
    'code.txt': 'better\n',
    'upper.txt': 'BETTER\n',
  });
});

test('a package manager whose host is blocked stops the work, and the host is named', async () => {
  const mix = `printf '#!/bin/sh\\ncurl -fsS https://packages.example.com' > ~/.local/bin/mix; chmod +x ~/.local/bin/mix`;
  const { trial, config } = await project({ scripts: ['node --test'], elixir: [mix, 'mix deps.get', 'mix test'] });
  expect(() => refuseUnusable(trial, config, {})).toThrow('The sandbox blocked packages.example.com');
});

test('each job runs on the versions that it sets up, and the result names one that could not be had', async () => {
  const python = (version) => ({ uses: 'actions/setup-python@v6', with: { 'python-version': version } });
  const program = (version) => [`Python/${version}/${process.arch}/bin/python3`, `#!/bin/sh\necho Python ${version}`];
  const RUNNER_TOOL_CACHE = directory(Object.fromEntries(['3.1.4', '3.2.1'].map(program)));
  const jobs = {
    lint: [python('3.2.7'), 'python3 -V | grep -F 3.2.1'],
    test: [python('3.1'), `python3 -V | grep -F 3.1.4 && ${TESTS}`],
  };
  const { config, run } = await project(jobs, { '.python-version': '3.3' }, {}, { RUNNER_TOOL_CACHE });
  const result = await run({ 'code.txt': 'better\n' });
  expect([result.passed, result.left_out]).toEqual([true, undefined]);
  expect(toolchainsUsed(result).split(', ').sort()).toEqual(['Python 3.1.4', 'Python 3.2.1']);
  expect(unmetPins(result)).toEqual([expect.stringContaining('3.2.1, but `ci.yml: lint` asks for `3.2.7`')]);
  // Agents get the version of the tests.
  expect(config.needs.toolchains).toMatchObject([{ version: '3.1' }]);
});

test('tests that pass on a stale build do not make a broken build count for nothing', async () => {
  const files = { 'build.sh': 'grep -q fixed code.txt && [ "$GITHUB_BASE_REF" = main ]' };
  const { trial, run } = await project({ test: ['sh build.sh', TESTS] }, files);
  expect(trial.checks.passed).toBe(false);
  expect([(await run({ a: '' })).passed, (await run({ 'code.txt': 'fixed\n' })).passed]).toEqual([false, true]);
});

test("a red fallback does not hide that the package manager of CI's tests is missing", async () => {
  const jobs = { test: ['pdm install', './vendor/bin/phpunit'] };
  const files = { Makefile: 'test:\n\tvendor/bin/phpunit\n' };
  const { trial, config } = await project(jobs, files);
  expect(() => refuseUnusable(trial, config, {})).toThrow('`pdm` was not found');
});

test('a check is not named as left out if the fallback runs it, and a cause quotes the error itself', async () => {
  const lint = "echo 'npm error no such rule'; echo 'npm error A complete log of this run can be found in: x'; exit 1";
  const jobs = { test: [{ run: 'make test', env: { BROKEN: 'yes' } }], lint: [lint] };
  const { run } = await project(jobs, { Makefile: 'test:\n\ttest -z "$$BROKEN"\n' });
  const result = await run({});
  expect(result.commands.map(({ command }) => command)).toEqual(['make test']);
  expect(result.left_out).toMatchObject([{ source: 'ci.yml: lint', cause: expect.stringContaining('no such rule') }]);
});

test('detected tests run after their build, which does not stand in for them', async () => {
  const scripts = { build: 'mkdir dist && cp code.txt dist', test: 'grep -q fine dist/code.txt' };
  const files = { 'package.json': JSON.stringify({ scripts }), '.gitignore': 'dist\n' };
  const { trial, run } = await project({ test: ['no-such-tool test'] }, files);
  expect(trial.checks).toMatchObject({
    passed: true,
    fallback: [{ command: 'npm run build && npm test', cause: null }],
  });
  expect((await run({ 'code.txt': 'bug\n' })).passed).toBe(false);
});
