// The fixtures are what Go 1.26, Cargo 1.95 and pytest 9 wrote. The TRX is written after the format's schema.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { junit } from '../../src/runners/junit.ts';
import { Project } from '../../src/runners/project.ts';
import { RUNNERS } from '../../src/runners/registry.ts';
import { resultsOf } from '../../src/runners/results.ts';
import { lines } from './lines.ts';

const fixture = (name) => readFileSync(join(import.meta.dirname, '../fixtures/runners', name), 'utf8');
const events = (...all) => all.map((event) => JSON.stringify(event)).join('\n');

function read(reports: [runner: string, text: string][], sources = {}) {
  const runnerOf = (name) => [...RUNNERS, junit([])].find((runner) => runner.name === name);
  const files = reports.map(([name, text]) => ({ runner: runnerOf(name), text }));
  return resultsOf('test', files, new Project('/workspace', Object.keys(sources), (path) => sources[path]));
}
const messages = ({ tests }) => tests.flatMap(({ message }) => message || []).join('\n');

test('Go: subtests, a package that does not compile, and packages that end early', () => {
  const sources = { 'go.mod': 'module example.com/m\r\n', 'sum/sum_test.go': '\nfunc TestOk(t\nfunc TestBad(t' };
  const results = read([['go', fixture('go.jsonl')]], sources);
  expect(lines(results.tests)).toEqual([
    'failed  TestDies',
    'failed sum/sum_test.go:3 TestBad',
    'passed sum/sum_test.go:2 TestOk',
    'passed sum/sum_test.go:2 TestOk/one_case',
    'skipped  TestLater',
    'unloadable  example.com/m/broken',
  ]);
  expect(results.unfinished.sort()).toEqual(['example.com/m/crash', 'example.com/m/early']);
  expect(messages(results)).toMatch(/undefined: missing.*got 3/s);
});

test('Go: with -cover, a package without tests has not ended early', () => {
  const Output = '\texample.com/m/cmd\t\tcoverage: 0.0% of statements\n';
  const all = [{ Action: 'start' }, { Action: 'output', Output }, { Action: 'pass' }];
  const report = events(...all.map((event) => ({ ...event, Package: 'example.com/m/cmd' })));
  expect(read([['go', report]])).toEqual({ runners: ['go'], unfinished: [], tests: [] });
});

test('a line that no file can have is left out', () => {
  const cases = ['-1', '1.5', '1e30', '7'].map((line) => `<testcase name="${line}" file="a.c" line="${line}"/>`);
  const { tests } = read([['junit', `<testsuite>${cases.join('')}</testsuite>`]], { 'a.c': '' });
  expect(tests.map(({ line }) => line)).toEqual([undefined, undefined, undefined, 7]);
});

test('Cargo: tests of one name in two targets, documentation tests, an early exit and a failed build', () => {
  const sources = { 'src/lib.rs': '\n#[test]\nfn ok() {}', 'tests/it.rs': '#[tokio::test]\nasync fn ok() {}' };
  const results = read([['cargo', fixture('cargo.txt')]], sources);
  expect(lines(results.tests)).toEqual([
    'failed  tests::bad',
    'passed  tests::panics',
    'passed src/lib.rs:1 src/lib.rs - one',
    'passed src/lib.rs:3 tests::ok',
    'passed tests/it.rs:2 ok',
    'skipped  tests::later',
  ]);
  expect([results.unfinished, messages(results)]).toEqual([['tests/early.rs'], expect.stringContaining('not two')]);
  expect(read([['cargo', fixture('cargo-unbuilt.txt')]]).tests[0]).toMatchObject({
    status: 'unloadable',
    message: expect.stringContaining('cannot find value `y`'),
  });
});

test('JUnit: a class leads to its file, and a file that repeats a known runner is left out', () => {
  const report = fixture('pytest-junit.xml');
  const sources = { 'tests/test_sum.py': 'def test_ok(): pass' };
  expect(lines(read([['junit', report]], sources).tests)).toEqual([
    'failed tests/test_sum.py test_sum > test_bad[1]',
    'passed tests/test_sum.py:1 test_sum > test_ok',
    'skipped tests/test_sum.py test_sum > test_later',
  ]);
  const own = events(...['test_ok', 'test_later'].map((name) => ({ name, status: 'passed' })));
  const both = read([
    ['pytest', own],
    ['junit', report],
  ]);
  expect(both.runners).toEqual(['pytest']);

  const coloured = '<testsuite><testcase name="a"><error>\x1b[31mred&#27;[0m</error></testcase></testsuite>';
  expect(read([['junit', coloured]]).tests).toMatchObject([{ status: 'failed', message: 'red' }]);
  expect(read([['junit', '<testsuites/>']])).toEqual({ runners: ['junit'], unfinished: [], tests: [] });
});

test('.NET: outcomes and an aborted run', () => {
  const trx = `<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>
    <UnitTestResult testId="1" testName="Adds" outcome="Passed"/>
    <UnitTestResult testId="1" testName="Calc.SumTests.Later" outcome="NotExecuted"/>
    <UnitTestResult testId="1" testName="Carries (1,9)" outcome="Failed">
      <Output><ErrorInfo><Message>Expected 10</Message></ErrorInfo></Output></UnitTestResult></Results>
    <TestDefinitions><UnitTest id="1"><TestMethod className="Calc.SumTests, Calc, Version=1.0.0.0"/></UnitTest></TestDefinitions>
    <ResultSummary><RunInfos><RunInfo><Text>The active test run was aborted.</Text></RunInfo></RunInfos></ResultSummary></TestRun>`;
  const results = read([['dotnet', trx]], { 'test/SumTests.cs': '\npublic void Adds() {}' });
  expect(lines(results.tests)).toEqual([
    'failed test/SumTests.cs Calc.SumTests.Carries (1,9)',
    'passed test/SumTests.cs:2 Calc.SumTests.Adds',
    'skipped test/SumTests.cs Calc.SumTests.Later',
  ]);
  expect([results.unfinished, messages(results)]).toEqual([['dotnet'], 'Expected 10']);
});

test('ids are unique and stable, text is bounded, and a test that runs twice keeps its worse result', () => {
  const same = { name: 'same #<Object:0x000055d0c0ffee00>', file: '/workspace/dist/a.test.js', line: 9 };
  const first = events({ ...same, status: 'passed' }, { ...same, status: 'passed' }, 'junk', { name: 1 });
  const second = events({ ...same, status: 'failed', message: 'x'.repeat(50_000) });
  const reports = [first, second].map((text) => ['mocha', text]);
  const { tests } = read(reports, { 'src/a.test.ts': '' });
  expect(tests.map(({ id, status, line }) => [id, status, line])).toEqual([
    ['mocha:src/a.test.ts:same #<Object:0x>', 'failed', undefined],
    ['mocha:src/a.test.ts:same #<Object:0x> #2', 'passed', undefined],
  ]);
  expect(tests[0].message).toHaveLength(998);
});
