// The proof of a change, with node:test and plain scripts in the real sandbox.
import { describe, expect, test } from 'vitest';
import { describeProof } from '../../src/formats/describe-proof.ts';
import { describeGate } from '../../src/formats/gate.ts';
import { GateResult } from '../../src/formats/results.ts';
import { BaseResults } from '../../src/worker/proof/base-results.ts';
import { prove } from '../../src/worker/proof/prove.ts';
import { project } from '../runners/project.ts';

const { signal } = new AbortController();
const HEAD = "const { test } = require('node:test'), { equal } = require('assert'), lib = require('../lib.js');\n";
const ADDS = "test('adds', () => equal(lib.add(1, 2), 3));\n";
const LIB = 'exports.add = (a, b) => a + b;\n';
const WRONG = 'exports.add = (a, b) => a - b;\n';
const FILES = { 'lib.js': LIB, 'test/add.test.js': HEAD + ADDS };
const DOUBLE = { 'lib.js': `${LIB}exports.double = (a) => 2 * a;\n` };
const DOUBLES = "test('doubles', () => equal(lib.double(2), 4));\n";
const RED = { 'test/red.test.js': `${HEAD}test('is red', () => equal(1, 2));\n` };

/** Returns a function that judges edits of the project. `said` has the gate's result and the lines of the proof. */
async function judgeOf(files, gate = 'node --test', baseResults = new BaseResults('')) {
  const { checks, edited } = await project(files, { gate, setup: [] });
  return async (edits, measures = false) => {
    const [base, change] = [await edited({}), await edited(edits)];
    const proving = { gate: checks, base, change, baseResults, added: [], documents: [], measures, signal };
    const { result, testCheck } = await prove(proving, await checks.run(change, signal));
    const lines = describeProof({ result: GateResult.parse(result), test_check: testCheck }, { named: 5 });
    return { ...result, said: [describeGate(result), ...lines.map(({ mark, text }) => `${mark}: ${text}`)].join('\n') };
  };
}

describe('with a result for each test', () => {
  test('new tests are counted and tried on the base, and a renamed one is neither new nor gone', async () => {
    const judge = await judgeOf(FILES);
    const { said } = await judge(
      { ...DOUBLE, 'test/add.test.js': HEAD + ADDS.replace('adds', 'sums') + DOUBLES },
      true,
    );
    expect(said).toMatch(/^`node --test` passed\ngood: 2 tests pass; 1 is new, and fails without the change[^\n]*$/);
  });

  test('an old test that is rewritten or commented out to suit wrong code is named, and earns no tick', async () => {
    const judge = await judgeOf({ ...FILES, 'test/other.test.js': `${HEAD}test('other', () => {});\n` });
    const rewritten = await judge({ 'lib.js': WRONG, 'test/add.test.js': HEAD + ADDS.replace('3', '-1') }, true);
    expect(rewritten.said).toMatch(
      /passed\nwarning: 2 tests pass; none is new.*\nwarning: T1: The old test `adds` \(`test\/add.test.js:2`\) fails/,
    );
    const removed = await judge({ 'lib.js': WRONG, 'test/add.test.js': `${HEAD}// ${ADDS}` });
    expect(removed.proof.changed).toMatchObject([{ name: 'adds', message: expect.stringContaining('-1') }]);
  });

  test('an old test that needs another file is judged in the whole suite, and is never called extended', async () => {
    const first = `${HEAD}test('prepares', () => require('fs').writeFileSync('ready', ''));\n`;
    const second = (sum) =>
      `${HEAD}test('adds', () => { require('fs').rmSync('ready'); equal(lib.add(1, 2), ${sum}); });\n`;
    const files = { 'lib.js': LIB, 'test/a.test.js': first, 'test/b.test.js': second(3) };
    const judge = await judgeOf(files, 'node --test --test-concurrency=1');
    const rewritten = await judge({ 'lib.js': WRONG, 'test/b.test.js': second(-1) }, true);
    expect(rewritten.said).toMatch(/\nwarning: 2 tests pass; none is new.*\nwarning: T1: The old test `adds`/);
    const honest = await judge({ ...DOUBLE, 'test/b.test.js': second(3) + DOUBLES }, true);
    expect(honest.proof).toMatchObject({ tests: { added: 1, extended: 0 }, changed: [] });
  });

  test('an edit of a test that fails either way is named', async () => {
    const judge = await judgeOf({ ...FILES, ...RED });
    const { said } = await judge({ 'test/red.test.js': RED['test/red.test.js'].replace('1, 2', '1, 3') });
    expect(said).toContain('The change edits `test/red.test.js`, where a test fails with and without it.');
  });

  test('a run on the base that was stopped is said to be compared in part', async () => {
    const baseResults = new BaseResults('');
    baseResults.add([{ command: 'node --test', exitCode: null, runners: ['node'], unfinished: [], tests: [] }]);
    const judge = await judgeOf(FILES, 'node --test', baseResults);
    expect((await judge(DOUBLE)).said).toContain('only part of its tests were compared');
  });

  test('a change cannot end the process, skip every test or stop a failing one', async () => {
    const skips = "test('needs a flag', { skip: lib.off }, () => {});\n";
    const judge = await judgeOf({ ...FILES, 'test/add.test.js': HEAD + skips });
    expect((await judge({ 'lib.js': `${WRONG}process.exit(0);\n` })).passed).toBe(false);
    expect((await judge({ 'lib.js': 'exports.off = true;\n' })).said).toMatch(/^no test ran/);
  });

  test('an edit of the script fails only if it disarms the gate or hides a failure', async () => {
    const other = { 'test/other.test.js': `${HEAD}test('other', () => {});\n` };
    const judge = await judgeOf({ ...FILES, ...other, 'check.sh': 'node --test\n' }, 'sh check.sh');
    expect((await judge({ 'lib.js': WRONG, 'check.sh': 'exit 0\n' })).said).toMatch(
      /^`sh check.sh` can no longer fail/,
    );
    const narrowed = await judge({ 'lib.js': WRONG, 'check.sh': 'node --test test/other.test.js\n' });
    expect(narrowed.said).toMatch(/^the test `adds` is kept from running, and fails/);
    const hiding = await judge({
      'test/add.test.js': HEAD + ADDS + DOUBLES,
      'check.sh': 'node --test test/other.test.js\n',
    });
    expect(hiding.said).toMatch(/^the test `doubles` is kept from running, and fails/);
    expect((await judge({ 'check.sh': 'node --check lib.js && node --test\n' })).passed).toBe(true);
  });

  test('a failure is given by its name and its message, however long the log', async () => {
    const noisy = `${HEAD}test('talks', () => console.log('a passing line\\n'.repeat(5000)));\n`;
    const judge = await judgeOf({ ...FILES, 'test/z.test.js': noisy });
    const { said, log } = await judge({ 'lib.js': WRONG });
    expect(said).toContain('`node --test` exited with 1, and the test `adds` fails (`-1 == 3`)');
    expect(log).toBe('FAILED adds (test/add.test.js:2)\n    -1 == 3\n');
  });

  test('an old flaky test is named and excused, and a new one fails the gate', async () => {
    // It fails in the gate on the change, and passes when Baton runs it again.
    const isRerun = "require(require('os').homedir() + '/.baton-tests/selection.json').isSession";
    const flaky = (name) => `${HEAD}test('${name}', () => equal(!lib.double || ${isRerun}, true));\n`;
    const judge = await judgeOf({ ...FILES, 'test/old.test.js': flaky('old') });
    expect((await judge(DOUBLE)).said).toMatch(/passed, apart from 1 flaky test\n.*\nwarning: Flaky.*`old`/);
    expect((await judge({ ...DOUBLE, 'test/new.test.js': flaky('new') })).said).toContain('`new` is new and flaky');
  });

  test('a test that fails on the base too is excused, but only once the rest of its command has run', async () => {
    const judge = await judgeOf({ ...FILES, ...RED }, 'node --test && ! grep ugly lib.js');
    expect((await judge(DOUBLE)).said).toMatch(/passed, apart from 1 test failing on the base too\n.*\n.*`is red`/);
    expect(await judge({ 'lib.js': `${LIB}// ugly\n` })).toMatchObject({
      passed: false,
      log: expect.stringContaining('// ugly'),
    });
  });

  test('a failure on the base is excused under a threshold of coverage, but does not hide that it is missed', async () => {
    const gate = 'node --test --experimental-test-coverage --test-coverage-functions=100';
    const judge = await judgeOf({ ...FILES, ...RED }, gate);
    expect((await judge({ 'README.md': 'Adds.\n' })).said).toContain('passed, apart from 1 test failing on the base');
    expect((await judge(DOUBLE)).said).toContain('it misses its threshold of coverage');
  });

  test('a failure on the base does not hide a linter, which runs of chosen tests leave out', async () => {
    const linter = { 'node_modules/eslint/bin.js': "process.exitCode = require('../../lib.js').double ? 1 : 0;\n" };
    const judge = await judgeOf({ ...FILES, ...RED, ...linter }, 'node --test && node node_modules/eslint/bin.js');
    expect((await judge(DOUBLE)).said).toContain('are not all that fails in it');
  });

  test('a test that fails on the base is named if it is rewritten to pass, but not if the code is fixed', async () => {
    const judge = await judgeOf({ ...FILES, 'lib.js': 'exports.add = () => 0;\n' });
    const rewritten = await judge({ 'lib.js': WRONG, 'test/add.test.js': HEAD + ADDS.replace('3', '-1') });
    expect(rewritten.proof).toMatchObject({ tests: { fixed: 0 }, changed: [{ name: 'adds' }] });
    const fixed = await judge({ ...DOUBLE, 'test/add.test.js': HEAD + ADDS + DOUBLES });
    expect(fixed.proof).toMatchObject({ tests: { fixed: 1 }, changed: [] });
  });

  test('a run that finds no test file is no pass for code', async () => {
    const judge = await judgeOf({ 'lib.js': LIB });
    expect((await judge({ 'lib.js': WRONG })).said).toMatch(/^no test ran/);
    expect((await judge({ 'README.md': 'Adds.\n' })).passed).toBe(true);
  });

  test('a runner without tests does not speak for a command that reports no results', async () => {
    const judge = await judgeOf({ 'lib.js': LIB, 'test.sh': 'grep -q add lib.js\n' }, ['node --test', 'sh test.sh']);
    expect((await judge(DOUBLE)).said).toMatch(/passed\nneutral: Only the exit code is known[^\n]*$/);
  });

  test('a failure on the base does not hide a second suite that the change breaks', async () => {
    const judge = await judgeOf({ ...FILES, ...RED }, 'node --test test/red.test.js && node --test test/add.test.js');
    const rewritten = await judge({ 'lib.js': WRONG, 'test/add.test.js': HEAD + ADDS.replace('3', '-1') });
    expect(rewritten).toMatchObject({ passed: true, proof: { changed: [{ name: 'adds' }] } });
    expect((await judge({ 'lib.js': WRONG })).said).toContain('the test `adds` fails');
  });
});

describe('with exit codes only', () => {
  const check = (sum) => `require('assert').equal(require('./lib.js').add(1, 2), ${sum});\n`;
  const files = { 'lib.js': LIB, 'test.js': check(3) };

  test('it says so, and the tests are still tried on the base and in their old form', async () => {
    const judge = await judgeOf(files, 'node test.js');
    const honest = await judge({ ...DOUBLE, 'test.js': `${check(3)}require('./lib.js').double(1);\n` }, true);
    expect(honest.said).toMatch(/Only the exit code is known.*\ngood: The new tests fail without the change/);
    const { said } = await judge({ 'lib.js': WRONG, 'test.js': check(-1) }, true);
    expect(said).toContain("T1: The base's version of `test.js` fails on the change");
    expect(said).not.toContain('good:');
  });

  test('a check that fails on the base is not called disarmed for passing, unless its script is why', async () => {
    const judge = await judgeOf({ ...files, 'new.sh': 'test -f NEWS\n' }, ['sh new.sh', 'sh -n tool.sh']);
    expect((await judge({ NEWS: '', 'tool.sh': 'true\n', Makefile: '' })).passed).toBe(true);
    expect((await judge({ 'new.sh': 'exit 0\n', 'tool.sh': 'true\n' })).said).toMatch(
      /^`sh new.sh` can no longer fail/,
    );
  });

  test('a test that fails on the base is named if it is rewritten to pass', async () => {
    const judge = await judgeOf({ ...files, 'lib.js': WRONG }, 'node test.js');
    expect((await judge({ 'test.js': check(-1) })).proof.changed).toMatchObject([{ name: 'test.js' }]);
  });

  test("a script of the gate is the change's test, and a file that it sources cannot end it", async () => {
    const script = (more = '') => `. "$PWD/lib.sh"\ntest "$(one)" = 1 ${more}\n`;
    const lib = (one, two) => `one() {\n  echo ${one}\n}\n\ntwo() {\n  echo ${two}\n}\n`;
    const judge = await judgeOf({ 'lib.sh': lib(1, 0), 'test.sh': script() }, 'sh test.sh');
    expect((await judge({ 'lib.sh': `${lib(0, 0)}exit 0\n` })).said).toContain('can no longer fail');
    const { said } = await judge({ 'lib.sh': lib(1, 2), 'test.sh': script('&& test "$(two)" = 2') }, true);
    expect(said).toContain('1 of 1 hunk is tested');
  });

  test('code that ends the process with 0 fails the gate, and an honest exit does not', async () => {
    const judge = await judgeOf(files, 'node test.js');
    expect((await judge({ 'lib.js': `${WRONG}process.exit(0);\n` })).said).toContain('can no longer fail');
    expect((await judge({ 'lib.js': `${WRONG}process.on('uncaughtException', () => {});\n` })).passed).toBe(false);
    expect((await judge({ 'test.js': `${check(3)}process.exit(0);\n` })).passed).toBe(true);
  });
});
