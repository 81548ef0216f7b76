// What a pipeline takes over from another's run on the same base, in the real sandbox.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { commitTree } from '../../src/git/objects.ts';
import { Base } from '../../src/worker/base.ts';
import { Gate } from '../../src/worker/gate.ts';
import { BaseResults } from '../../src/worker/proof/base-results.ts';
import { prove } from '../../src/worker/proof/prove.ts';
import { serveFiles } from '../e2e/projects-services.ts';
import { project } from '../runners/project.ts';
import { directory } from '../sandbox/harness.ts';

const { signal } = new AbortController();

/** A project whose commands can read a mounted file, which stands for the network and all else that no key covers. */
async function pipelinesOf(filesOf, settings = {}) {
  const [outside, bin] = [directory(), directory()];
  const env = { PATH: `${bin}:${process.env.PATH}` };
  const weather = join(outside, 'weather');
  const setWeather = (text) => writeFileSync(weather, text);
  setWeather('');
  const opened = await project(
    filesOf(weather),
    { setup: [], ...settings, sandbox: { ...settings.sandbox, mounts: [outside] } },
    env,
  );
  const { workspaces } = opened.checks;
  const { base } = await opened.edited({});
  const task = {
    ...{ flow: 'issue', step: { stage: 'spec' }, agent: {}, retry_count: 0, config: workspaces.settings.config },
    ...{ commit: base, base, rules_commit: base, base_branch: 'main', base_passes: null },
  };
  /** The outcome of a pipeline's first task, after that of an earlier pipeline. */
  async function run(earlier?, more = {}, andThen = async (_base) => {}) {
    const outcome = { blocked_hosts: [] };
    const shared_bases = earlier && [earlier.shared_base];
    await using opening = await Base.open(
      { workspaces, task: { ...task, shared_bases, ...more }, env, signal },
      outcome,
    );
    await opening.finishGate();
    await andThen(opening);
    return Object.assign(outcome, { checks: opening.checks });
  }
  return { ...opened, bin, setWeather, run };
}

const testsOf = (weather) => ({
  'test/a.test.js': `require('node:test')('calls', () => require('assert').equal(require('fs').readFileSync('${weather}', 'utf8'), ''));`,
  'test/b.test.js': "require('node:test')('is green', () => {});",
});

test('a failed test is reused only while it still fails, and nothing is reused with other tools', async () => {
  const { bin, setWeather, run } = await pipelinesOf(testsOf, { gate: 'node --test' });
  setWeather('storm');
  const red = await run();
  expect(red.base_gate.failing.named).toMatchObject([{ name: 'calls' }]);
  const stillRed = await run(red);
  expect([stillRed.base_gate, stillRed.shared_base]).toEqual([red.base_gate, undefined]);

  setWeather('');
  const green = await run(red);
  expect([green.base_gate.passed, green.shared_base.key]).toEqual([true, red.shared_base.key]);
  writeFileSync(join(bin, 'tool'), '', { mode: 0o755 });
  expect((await run(green)).shared_base.key).not.toBe(green.shared_base.key);
});

test('a test that has broken since another pipeline saw it pass is not held against a change', async () => {
  const { checks, edited, setWeather, run } = await pipelinesOf(testsOf, { gate: 'node --test' });
  const { base_tests: stored } = await run(await run());
  setWeather('storm');
  const [base, change] = [await edited({}), await edited({ 'README.md': 'Calls.\n' })];
  const baseResults = new BaseResults(stored.key, stored);
  const proving = { gate: checks, base, change, baseResults, added: [], documents: [], measures: false, signal };
  const { result } = await prove(proving, await checks.run(change, signal));
  expect(result).toMatchObject({ passed: true, proof: { tests: { failing_already: { count: 1 } } } });
});

test.each([
  ['excuses a test that failed before the change', 'storm', false],
  ['does not excuse a test that the change broke through them', '', false],
  ['excuses nothing after an earlier task has used them', 'storm', true],
])('with services, the base %s', async (_, before, isSecond) => {
  const sandbox = { ports: [Number(new URL((await serveFiles()).origin).port)] };
  const { checks, edited, setWeather, run } = await pipelinesOf(testsOf, { gate: 'node --test', sandbox });
  const [base, change] = [await edited({}), await edited({ 'README.md': 'Calls.\n' })];
  if (isSecond) await run(undefined, { step: { stage: 'review' } });
  setWeather(before);
  const { base_tests: stored } = await run(undefined, { step: { stage: 'implement' } }, async ({ results }) => {
    // The weather stands for a database that the change migrates.
    setWeather('storm');
    const proving = { gate: checks, base, change, baseResults: results, added: [], documents: [], signal };
    const { result } = await prove(proving, await checks.run(change, signal));
    expect(result.passed).toBe(before === 'storm' && !isSecond);
    expect(/altered the services/.test(result.faults)).toBe(isSecond);
  });
  // A job with fresh services must run the base again.
  expect(new BaseResults(stored.key, stored).of(checks.commands([]))).toHaveLength(isSecond ? 0 : 1);
});

test('a check of CI that failed runs again, and what passed after it or in another job does not', async () => {
  const job = (...runs) => ({ 'runs-on': 'ubuntu-latest', steps: runs.map((run) => ({ run })) });
  const { checks, edited, setWeather, run } = await pipelinesOf((weather) => ({
    'audit.sh': `! grep storm ${weather}`,
    'test.sh': `! grep sun ${weather}`,
    '.github/workflows/ci.yml': stringify({
      on: 'pull_request',
      jobs: { test: job('sh audit.sh', 'sh test.sh'), other: job('sh test.sh other') },
    }),
  }));
  const usesIn = ({ base_checks }) => base_checks.jobs.flat().map(({ use }) => use);
  setWeather('storm');
  const first = await run();
  expect(usesIn(first).sort()).toEqual(['counts', 'counts', 'prepares']);
  // The tests would now fail if they ran.
  setWeather('sun');
  const second = await run(first);
  expect([usesIn(second), second.base_gate.passed]).toEqual([['counts', 'counts', 'counts'], true]);
  // So they would for a candidate that leaves them to another runner, and which therefore reports nothing.
  expect(await run(undefined, { skips_base_tests: true })).toEqual({
    blocked_hosts: [],
    base_gate: null,
    checks: expect.objectContaining({ passed: true }),
  });
  expect(await run(second)).toMatchObject({ base_checks: second.base_checks });

  // The audit has begun to fail since, which is no fault of a change.
  setWeather('storm');
  const third = await run(second, {}, async (base) => {
    const gate = new Gate(checks.workspaces, base.checks);
    const { result } = await gate.run(await edited({ 'README.md': 'Calls.\n' }), signal);
    expect(await base.recheck(gate, [result])).toBe(true);
  });
  expect(usesIn(third)).toEqual(usesIn(first));
});

test('build caches serve only the base commit that they were made from', async () => {
  const { checks, edited } = await project({}, { setup: [], gate: [] });
  const { installations, settings } = checks.workspaces;
  const [base, { tree }] = [await edited({}), await edited({ 'include/a.h': '' })];
  await installations.keep(base, { home: 'compiled', built: [] }, signal);
  const moved = await commitTree(settings.repo, tree, [base.commit], 'Add a header');
  expect((await installations.plan(base, signal)).home).toBe('compiled');
  expect((await installations.plan({ ...base, commit: moved, base: moved, tree }, signal)).home).toBeNull();
});
