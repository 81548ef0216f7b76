import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { lines } from './lines.ts';
import { project } from './project.ts';

const NODE_PROJECT = {
  'add.js': 'exports.add = (a, b) => a + b;',
  'test/add.test.js': `const { test, describe } = require('node:test'), assert = require('assert');
const { add } = require('../add.js');
describe('add', () => {
  test('sums', () => assert.equal(add(1, 2), 3, 'wrong sum'));
  test('later', { skip: true }, () => {});
});`,
  'test/other.test.js': `const { test } = require('node:test'), assert = require('assert');
test('sees no hook', () => {
  assert.doesNotMatch([process.env.PATH, process.env.NODE_OPTIONS, process.execArgv].join(), /baton-tests/);
  require('child_process').spawnSync('node', ['fixture.js']);
});`,
  'fixture.js': "require('node:test')('a fixture', () => { throw new Error(); });",
};

test('node:test reports each test beside its own reporter, and an early exit is no test', async () => {
  const gate = ['NODE_OPTIONS=--no-warnings node --test --test-reporter=tap test/*.js', 'test -z "$(git status -s)"'];
  const { gate: run } = await project(NODE_PROJECT, { gate });
  const { result, tests } = await run();
  expect(result.log).toContain('TAP version');
  expect(result.passed, result.log).toBe(true);
  expect(tests).toMatchObject([{ runners: ['node:test'], unfinished: [] }, { runners: [] }]);
  expect(lines(tests[0].tests)).toEqual([
    'passed test/add.test.js:4 add > sums',
    'passed test/other.test.js:2 sees no hook',
    'skipped test/add.test.js:5 add > later',
  ]);

  const [gamed] = (await run({ 'add.js': 'process.exit(0);', 'test/other.test.js': "require('./gone');" })).tests;
  expect(gamed.unfinished).toEqual(['test/add.test.js']);
  expect(gamed.tests).toMatchObject([{ status: 'unloadable', message: expect.stringContaining("'./gone'") }]);
});

test("a session builds each tree, and runs only the chosen tests' files", async () => {
  const steps = ['sh build.sh', 'node --test dist/test/*.js'].map((run) => ({ run }));
  const { trial, choose } = await project({
    ...NODE_PROJECT,
    'build.sh': 'rm -rf dist; mkdir dist; node --check add.js && cp -r add.js test dist',
    '.github/workflows/ci.yml': stringify({
      on: 'pull_request',
      jobs: { test: { 'runs-on': 'ubuntu-latest', steps } },
    }),
  });
  const tests = trial.tests.flatMap((command) => command.tests).filter(({ name }) => name === 'add > sums');
  const broken = await choose({ tests }, { 'add.js': 'exports.add = () => 0;' });
  expect(broken.tests).toMatchObject([{ id: tests[0].id, file: 'test/add.test.js', message: 'wrong sum' }]);
  expect(broken.commands[0].tests).toHaveLength(2);
  expect(broken.result.passed).toBe(true);

  const added = { 'test/new.test.js': "require('node:test')('is new', () => {});" };
  const chosen = await choose({ tests, files: Object.keys(added) }, added);
  expect(lines(chosen.tests)).toEqual(['passed test/add.test.js:4 add > sums', 'passed test/new.test.js:1 is new']);
  expect(await choose({ tests }, { 'add.js': '(' })).toMatchObject({ tests: [], result: { passed: false } });
});

test('a run of chosen tests leaves out files of the same name, other runners and a `tsc` that writes nothing', async () => {
  const many = "for (let i = 0; i <= 1000; i++) require('node:test')(String(i), () => {});";
  const tsc = 'node node_modules/typescript/bin/tsc';
  const { gate, choose } = await project(
    {
      'node_modules/typescript/bin/tsc': "console.log('tsc', process.argv.slice(2).join(' '), 'ran');",
      'node_modules/vitest/vitest.mjs': "console.log('vitest ran');",
      'tsconfig.json': '{ "compilerOptions": { "noEmit": true } }',
      'build.json': '{ /* "noEmit": true */ }',
      'a/index.test.js': many,
      'b/index.test.js': "require('node:test')('of a namesake', () => {});",
    },
    {
      gate: `${tsc} && ${tsc} -p build.json && ${tsc} --noEmit false && node node_modules/vitest/vitest.mjs && node --test --test-reporter=dot */*.test.js`,
    },
  );
  const tests = (await gate()).tests[0].tests.filter(({ file }) => file === 'a/index.test.js');
  const { result, commands } = await choose({ tests });
  expect(result.log.match(/^.* ran$/gm)).toEqual(['tsc -p build.json ran', 'tsc --noEmit false ran']);
  expect(commands[0].tests).toHaveLength(1001);
});

test("a session goes on in the gate's workspace, without what the tests left there", async () => {
  const gate = ['test ! -e left && touch left && echo ran >> ~/runs && grep -c . ~/runs code.txt'];
  const { checks, edited } = await project({ 'code.txt': 'one\n' }, { gate });
  const { signal } = new AbortController();
  const change = await edited({ 'code.txt': 'one\ntwo\n' });
  await checks.run(change, signal);
  await using session = checks.testSession([], change.tree);
  const { result } = await session.run(await edited({}), {}, { signal });
  expect(result.log).toContain('runs:2\ncode.txt:1');
});

test('`reports` reads only plain JUnit files that the command wrote, and needs no known runner', async () => {
  const junit = (name) => `<testsuite><testcase classname="a" name="${name}"/></testsuite>`;
  const gate = [
    `echo '${junit('new')}' > out/new.xml; echo '${junit('outside')}' > ~/a.xml; ln -s ../../home/a.xml out/link.xml
     ln -s ../../home out/linked; mkfifo out/pipe.xml; echo '<coverage/>' > out/coverage.xml; touch out/old.txt`,
    'test -f out/new.xml',
    "echo '<testsuite><testcase' > out/cut.xml",
    'truncate -s 65M out/large.xml',
  ];
  const { gate: run } = await project({ 'out/old.xml': junit('committed') }, { gate, reports: 'out/**' });
  expect((await run()).tests).toMatchObject([
    { runners: ['junit'], unfinished: [], tests: [{ name: 'a > new', status: 'passed' }] },
    { runners: [], tests: [] },
    { unfinished: ['junit'] },
    { unfinished: ['junit'], hasUnread: true },
  ]);
});
