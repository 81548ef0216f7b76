import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { readWorkflows } from '../../src/ci/read.ts';
import { PLACEHOLDER, workflowText } from '../../src/cli/templates.ts';
import { unsafeCheckouts } from '../../src/cli/workflows/checkouts.ts';
import { runnerSetupOf, withRunnerSetup } from '../../src/cli/workflows/runner-setup.ts';
import { Folder } from '../../src/ecosystems/shared/folder.ts';
import { tool } from '../workflows/tools.ts';

const PLAIN = workflowText('single', PLACEHOLDER, ['anthropic']);
const SHA = '49933ea5288caeca8642d1e84afbd3f7d6820020';

async function copiedFrom(jobs) {
  const text = JSON.stringify({ on: 'pull_request', jobs });
  const root = new Folder(['.github/workflows/ci.yml'], async () => Buffer.from(text));
  const setup = runnerSetupOf((await readWorkflows(root, { base: 'main' })).jobs);
  const workflow = withRunnerSetup(PLAIN, setup);
  const { steps, services } = parse(workflow).jobs.baton;
  return { ...setup, workflow, steps: steps.slice(0, -1), services };
}
const job = (steps, more = {}, run = 'npm test') => ({
  'runs-on': 'ubuntu-latest',
  steps: [...steps, { run }],
  ...more,
});
const use = (uses, inputs = {}) => ({ uses, with: inputs });

test.each([
  [
    use(`actions/setup-node@${SHA}`, { 'node-version': '20.x', cache: 'npm', token: 'a', mirror: 'https://a.test' }),
    [use(`actions/setup-node@${SHA}`, { 'node-version': '20.x' })],
  ],
  [
    use('actions/setup-python@v2', { 'python-version': '3.10' }),
    [use('actions/setup-python@v5', { 'python-version': '3.10' })],
  ],
  [
    use('actions/setup-go@v6', { 'go-version': '1.22', cache: true }),
    [use('actions/setup-go@v6', { 'go-version': '1.22', cache: false })],
  ],
  [
    use('ruby/setup-ruby@v1', { 'ruby-version': '3.3', 'bundler-cache': true }),
    [use('ruby/setup-ruby@v1', { 'ruby-version': '3.3' })],
  ],
  [use('pnpm/action-setup@v4', { version: '9', run_install: true }), [use('pnpm/action-setup@v4', { version: 9 })]],
  [
    use('shivammathur/setup-php@v2', { 'php-version': '8.3', extensions: 'a-someone/a@main' }),
    [use('shivammathur/setup-php@v2', { 'php-version': '8.3' })],
  ],
  [use('someone/setup-thing@v1'), []],
  [use('actions/setup-node@v6', { 'node-version-file': '../../x' }), []],
])('%j is copied as %j', async (step, steps) => {
  expect((await copiedFrom({ test: job([use('actions/checkout@v6'), step]) })).steps).toEqual(steps);
});

test("a project's second version is installed first, so that the tests' is on PATH", async () => {
  const python = (version) => use('actions/setup-python@v6', { 'python-version': version });
  const { steps } = await copiedFrom({ lint: job([python('3.13')], {}, 'mypy'), test: job([python('3.9')]) });
  expect(steps).toEqual([python('3.13'), python('3.9')]);
});

const WHOLE = {
  test: job(
    [use('actions/setup-node@v6', { 'node-version-file': '.nvmrc' }), { run: 'sudo apt-get install -y tcl jq' }],
    {
      services: {
        db: {
          image: 'postgres:17',
          env: { TRUST: 'yes' },
          ports: ['5432/tcp'],
          options: '--privileged --health-cmd "pg_isready -q" -v /:/host --health-retries=5',
        },
        web: { image: 'nginx', ports: ['80:80'] },
        locked: { image: 'mysql', env: { PASSWORD: `\${{ secrets.PASSWORD }}` }, ports: ['3306:3306'] },
      },
    },
  ),
};

test('a version file gets the safe checkout, and services keep only their health checks', async () => {
  const { steps, services, ports, leftOut, workflow } = await copiedFrom(WHOLE);
  expect(steps).toMatchObject([
    { uses: 'actions/checkout@v6' },
    use('actions/setup-node@v6', { 'node-version-file': '.nvmrc', 'package-manager-cache': false }),
    { run: expect.stringContaining(' in tcl jq;') },
  ]);
  const options = '--health-cmd "pg_isready -q" --health-retries=5';
  expect(services).toEqual({ db: { image: 'postgres:17', env: { TRUST: 'yes' }, ports: ['5432:5432'], options } });
  expect([ports, leftOut]).toEqual([[5432], ['the service web', 'the service locked']]);
  expect(unsafeCheckouts(workflow)).toEqual([]);
});

test('actionlint accepts the workflow', async ({ skip }) => {
  const input = (await copiedFrom(WHOLE)).workflow;
  const { status, stdout } = spawnSync(tool('actionlint', skip), ['-'], { input, encoding: 'utf8' });
  expect({ status, stdout }).toEqual({ status: 0, stdout: '' });
});

test('a project whose CI sets up nothing gets the shipped workflow', async () => {
  expect((await copiedFrom({ test: job([]) })).workflow).toBe(PLAIN);
});
