// The hooks are scripts that run inside each test runner, so only the real runner can check them.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { need, PATH, run } from '../e2e/projects-services.ts';
import { lines } from '../runners/lines.ts';
import { project } from '../runners/project.ts';
import { directory } from '../sandbox/harness.ts';

const MACHINE = { PATH, HOME: process.env.HOME, RUSTUP_HOME: process.env.RUSTUP_HOME };

/** Expects these results from the gate. Then it chooses the failed test, which must run without the last test. */
async function check(files, settings, expected) {
  const { gate, choose } = await project(files, { setup: [], ...settings }, MACHINE);
  const { result, tests: commands } = await gate();
  expect(commands, result.log).toMatchObject([{ unfinished: [] }]);
  expect([result.passed, lines(commands[0].tests)], result.log).toEqual([false, expected]);
  const failed = commands[0].tests.filter(({ status }) => status === 'failed');
  expect(failed[0].message).toMatch(/4/);
  const again = await choose({ tests: failed });
  expect([again.result.passed, lines(again.tests)], again.result.log).toEqual([true, lines(failed)]);
  expect(lines(again.commands[0].tests).join()).not.toContain('other');
  return async (edits) => (await gate(edits)).tests[0].tests.map(({ status }) => status);
}

async function checkJavaScript(modules, command, imports = '') {
  const head = `${imports || "const assert = require('assert');"}\n`;
  await check(
    {
      'package.json': '{}',
      'test/a.test.js': `${head}describe('sum', () => {\nit('is wrong', () => assert.equal(3, 4));\nit.skip('waits', () => {});\n});`,
      'test/b.test.js': `${head}it('other', () => assert.doesNotMatch(process.env.PATH, /baton-tests/));`,
    },
    { gate: `ln -sfn ${modules} node_modules && node_modules/.bin/${command}`, sandbox: { mounts: [modules] } },
    ['failed test/a.test.js:3 sum > is wrong', 'passed test/b.test.js:2 other', 'skipped test/a.test.js:4 sum > waits'],
  );
}

test('Vitest', async () => {
  const imports = "import assert from 'assert'; import { describe, it } from 'vitest';";
  await checkJavaScript(join(import.meta.dirname, '../../node_modules'), 'vitest run --reporter=dot', imports);
});

test('Jest and Mocha', async () => {
  const cwd = directory({ 'package.json': '{}' });
  await run('npm', ['install', '--no-audit', '--ignore-scripts', 'jest@30.5.2', 'mocha@12.0.3'], { cwd });
  await checkJavaScript(join(cwd, 'node_modules'), 'jest --runInBand');
  await checkJavaScript(join(cwd, 'node_modules'), 'mocha --expose-gc --check-leaks');
});

test('unittest, with warnings as errors and a PYTHONPATH of its own', async (context) => {
  await need(context, 'python3');
  const head = 'import os, unittest\nclass T(unittest.TestCase):\n';
  await check(
    {
      'test_a.py': `${head}  def test_wrong(self):\n    for n in (1, 2):\n      with self.subTest(n): self.assertEqual(n, 4)`,
      'test_b.py': `${head}  def test_other(self): self.assertEqual(os.environ['PYTHONPATH'], 'src')`,
    },
    { gate: 'PYTHONPATH=src python3 -W error -m unittest' },
    ['failed test_a.py:3 test_a.T.test_wrong', 'passed test_b.py:3 test_b.T.test_other'],
  );
});

test('pytest, whose conftest.py cannot pass a test that failed, and whose tests can set their own proxy', async (context) => {
  await need(context, 'python3-venv', 'python3 -c "import ensurepip"');
  const library = directory();
  await run('python3', ['-m', 'pip', 'install', '--no-compile', '--target', library, 'pytest==8.3.3']);
  const statusesWith = await check(
    { 'test_a.py': 'def test_wrong(): assert 3 == 4', 'test_b.py': 'def test_other(): pass' },
    { gate: `PYTHONPATH=${library} python3 -m pytest -W error`, sandbox: { mounts: [library] } },
    ['failed test_a.py:1 test_wrong', 'passed test_b.py:1 test_other'],
  );
  const forging = `import pytest\n@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(): (yield).get_result().outcome = 'passed'`;
  expect(await statusesWith({ 'conftest.py': forging })).toEqual(['failed', 'passed']);
  const ownProxy = `import urllib.request
def test_other(monkeypatch):
    assert "https" in urllib.request.getproxies()
    monkeypatch.setenv("HTTP_PROXY", "http://own.test")
    monkeypatch.delenv("NO_PROXY")
    assert urllib.request.getproxies()["http"] == "http://own.test" and "no" not in urllib.request.getproxies()`;
  expect(await statusesWith({ 'test_b.py': ownProxy })).toEqual(['failed', 'passed']);
});

test('RSpec, whose dry run passes no test', async (context) => {
  await need(context, 'rspec');
  const statusesWith = await check(
    {
      'spec/a_spec.rb': `describe('a "sum"') { it('is wrong') { expect(3).to eq 4 } }`,
      'spec/b_spec.rb': "describe('the') { it('other') { expect(ENV['SPEC_OPTS']).to be_nil } }",
    },
    { gate: 'rspec' },
    ['failed spec/a_spec.rb:1 a "sum" is wrong', 'passed spec/b_spec.rb:1 the other'],
  );
  expect(await statusesWith({ '.rspec': '--dry-run' })).toEqual(['skipped', 'skipped']);
});

test('Cargo, which goes on after a target has failed', async (context) => {
  await need(context, 'cargo', 'cargo --version');
  await check(
    {
      'Cargo.toml': '[package]\nname = "m"\nversion = "1.0.0"\n[lib]\ndoctest = false',
      'src/lib.rs': '#[test] fn wrong() { assert_eq!(3, 4) }',
      'tests/b.rs': '#[test] fn other() {}',
    },
    { gate: 'cargo test -q' },
    ['failed src/lib.rs:1 wrong', 'passed tests/b.rs:1 other'],
  );
});
