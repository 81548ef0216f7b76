import { expect, test } from 'vitest';
import {
  BROKEN,
  CLAIM_BUG,
  FILES,
  GATE,
  REPRODUCTION,
  TEST_FILE,
  testOf,
  WORKING,
  writing,
} from '../support/regression.ts';
import { byRetry } from '../support/sample.ts';
import { Desktop } from './desktop.ts';

const config = { gate: GATE, check_tests: false, stages: { triage: { agent: 'triage' } } };

test('a regression is traced to its commit, and the fix has to keep and pass the test', async () => {
  const fix = writing('double.js', WORKING);
  const weaken = writing(TEST_FILE, testOf('doubles 3', 'assert.ok(double(3))'));
  const reformat = writing(TEST_FILE, `// Formatted.\n${REPRODUCTION}`);
  using desktop = new Desktop({
    files: FILES,
    config,
    agents: {
      triage: `${writing(TEST_FILE, REPRODUCTION)}; ${fix}; ${CLAIM_BUG}`,
      implement: byRetry(`test -e ${TEST_FILE} && ${weaken}`, fix, reformat),
    },
  });
  desktop.commit({ 'double.js': BROKEN });
  const culprit = desktop.git('rev-parse', 'HEAD').slice(0, 10);
  desktop.commit({ 'double.js': 'exports.double = (' });
  desktop.commit({ 'double.js': BROKEN, 'README.md': '# Later\n' });

  const { stdout } = await desktop.ok(['triage', 'double(3) gives 5']);

  expect(stdout).toContain(`Reproduced: it broke in ${culprit}`);
  expect(stdout).toMatch(/also changed `?double\.js.*baton run 1/s);
  expect(desktop.git('branch', '--list', 'pipeline/*')).toBe('');

  await desktop.ok(['run', '1', '--quick']);

  const failures = desktop.git('show', 'refs/baton/1:failures.md');
  expect(failures).toMatch(/weaken it, so that it passes without the fix.*As the triage wrote it, it fails/s);
  expect(desktop.git('show', `pipeline/local-1:${TEST_FILE}`)).toContain('double(3), 6');
});

test('a false claim, and a test that cannot load, are not called reproduced', async () => {
  const passing = writing(TEST_FILE, REPRODUCTION);
  const unloadable = writing(TEST_FILE, testOf('doubles 3', 'assert.equal(double(3), 6)', './missing.js'));
  const triage = `if grep -q again .pipeline/task.md; then ${unloadable}; else ${passing}; fi; ${CLAIM_BUG}`;
  using desktop = new Desktop({ files: FILES, config, agents: { triage } });
  const resultOf = async (...words) => JSON.parse((await desktop.ok(['triage', '--json', ...words])).stdout).triage;

  expect(await resultOf('double(3) gives 5')).toMatchObject({ binds: false, reproduction: { result: 'passes' } });
  expect(await resultOf('1', 'Try again.')).toMatchObject({ binds: false, reproduction: { result: 'cannot_load' } });
});
