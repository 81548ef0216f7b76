import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { configText, PLACEHOLDER, workflowText } from '../../src/cli/templates.ts';
import WORKFLOWS from '../../src/cli/workflows.json' with { type: 'json' };
import { loadConfig } from '../../src/config/load.ts';
import { findProgram } from '../../src/host/exec.ts';
import { CONFIG_PATH } from '../support/world.ts';
import { Desktop, ROOT } from './desktop.ts';

const WORKFLOW_PATH = '.github/workflows/baton.yml';

test.each([
  ['single', WORKFLOW_PATH, ['anthropic']],
  ['per-stage', 'docs/examples/one-runner-per-stage.yml', ['anthropic', 'openai']],
] as const)('the %s layout is the shipped %s (if not, run `npm run bundle`)', (layout, path, vendors) => {
  const shipped = readFileSync(join(ROOT, path), 'utf8');
  expect(WORKFLOWS[layout]).toBe(shipped);
  expect(parse(workflowText(layout, PLACEHOLDER, vendors))).toEqual(parse(shipped));
  expect(workflowText(layout, PLACEHOLDER, vendors)).not.toContain('Copy this file');
});

test('the per-stage layout names the action and exactly the vendors that were asked for', () => {
  const { baton } = parse(workflowText('per-stage', { repository: 'acme/relay', ref: 'v2' }, ['gemini'])).jobs;
  expect(baton).toMatchObject({ uses: 'acme/relay/.github/workflows/stages.yml@v2', with: { vendors: 'gemini' } });
  expect(Object.keys(baton.secrets)).toEqual(['gemini-api-key']);
});

test('the config is valid, with its examples commented in too', async () => {
  const text = configText(PLACEHOLDER, [5432]).replace(/^# (?=[a-z]+:| )/gm, '');
  const files = { names: [], read: async () => Buffer.from(text) };
  expect(await loadConfig(files, { path: CONFIG_PATH, vendors: [] })).toMatchObject({
    sandbox: { ports: [5432] },
    gate: ['make test'],
    stages: { review: { agents: ['codex'] } },
  });
});

test('init fits the project and the keys at hand, and overwrites nothing unasked', async () => {
  using desktop = new Desktop(null);
  const ci = {
    'runs-on': 'ubuntu-latest',
    services: { redis: { image: 'redis', ports: ['6379:6379'] } },
    steps: [{ uses: 'actions/setup-node@v6', with: { 'node-version': 18 } }, { run: 'npm test' }],
  };
  desktop.write({
    'package.json': '{"scripts":{"test":"node --test"}}',
    '.github/workflows/ci.yml': JSON.stringify({ on: 'pull_request', jobs: { ci } }),
  });
  const read = (path: string) => readFileSync(join(desktop.repo, path), 'utf8');
  const env = { OPENAI_API_KEY: 'dummy-openai-key', XAI_API_KEY: 'dummy-xai-key' };
  const { stdout } = await desktop.ok(['init', '--action', 'acme/baton@v1.2.0'], { env });
  expect(stdout).toContain('gh secret set OPENAI_API_KEY');
  const step = parse(read(WORKFLOW_PATH)).jobs.baton.steps.at(-1);
  expect([step.uses, Object.keys(step.with)]).toEqual(['acme/baton@v1.2.0', ['openai-api-key', 'xai-api-key']]);
  expect(read(CONFIG_PATH)).toMatch(
    /^# yaml-language-server: \$schema=\S+acme\/baton\/v1\.2\.0\/pipeline\.schema\.json\n/,
  );
  expect(parse(read(CONFIG_PATH))).toEqual({ sandbox: { ports: [6379] } });
  expect(parse(read(WORKFLOW_PATH)).jobs.baton).toMatchObject({
    services: ci.services,
    steps: [{ uses: 'actions/setup-node@v6', with: { 'node-version': 18 } }, step],
  });
  expect(stdout).toMatch(/may reach these ports of this machine.*: 6379/);
  // With an earlier consent, `trust` marks what that does not cover.
  desktop.commit({ [CONFIG_PATH]: 'sandbox: { ports: [6379, 5432] }\n' });
  expect((await desktop.ok(['trust'])).stdout).toMatch(/ 6379\n +5432 \(new\)/);

  desktop.write({ [CONFIG_PATH]: 'gate: mine\n' });
  expect((await desktop.ok(['init', '--layout', 'per-stage'])).stdout).toMatch(
    /Kept your \.github\/pipeline\.yml.*own copy of `stages\.yml`.*setup-node@v6.*ports: \[6379\]/s,
  );
  expect([read(CONFIG_PATH), read(WORKFLOW_PATH).includes('stages.yml')]).toEqual(['gate: mine\n', false]);
  await desktop.ok(['init', '--layout', 'per-stage', '--force']);
  expect(read(WORKFLOW_PATH)).toContain('stages.yml');
});

test('each fault of a first run has its remedy, and leaves no pipeline behind', async () => {
  using desktop = new Desktop(null);
  const fails = async (remedy: RegExp, args: string[] = [], options = {}) =>
    expect(await desktop.run(['run', 'Greet', ...args], options)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(remedy),
    });
  await fails(/not in a git repository.*git init/s, [], { cwd: desktop.home });
  await fails(/no commits yet.*git commit/s);
  desktop.commit({ 'README.md': 'Hello.\n' });
  await fails(/no way to test.*gate: \[\]/s);
  desktop.write({ [CONFIG_PATH]: 'gaet: []\n' });
  await fails(/gaet.*`gate`/s);
  desktop.commit({ [CONFIG_PATH]: 'gate: []\n' });
  desktop.git('switch', '--quiet', '--detach');
  await fails(/detached.*--base BRANCH/s);
  await fails(/ANTHROPIC_API_KEY.*OPENAI_API_KEY/s, ['--base', 'main']);

  const bin = join(desktop.root, 'bin');
  mkdirSync(bin);
  for (const name of ['git', 'sh', 'rm']) symlinkSync(findProgram(name, process.env) ?? '', join(bin, name));
  await fails(/bubblewrap.*--no-sandbox/s, ['--base', 'main'], { env: { PATH: bin, XAI_API_KEY: 'dummy-xai-key' } });
  expect(desktop.git('for-each-ref', 'refs/baton')).toBe('');
});

test.each([
  [['run'], '', /Say what to do/],
  [['run', 'tsak.md'], '', /no file `tsak.md`/],
  [['run'], Buffer.from('\uFEFFGreet', 'utf16le'), /not UTF-8/],
  [['status', 'x'], '', /number of a pipeline/],
  [['revise', '1'], '', /Add your words: `baton revise "NOTES"`/],
])('%j is bad usage', async (args, stdin, message) => {
  using desktop = new Desktop(null);
  expect(await desktop.run(args, { stdin })).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringMatching(message),
  });
});

test("a damaged local state is fixed here, never by deleting the remote's ref of the same number", async () => {
  using desktop = new Desktop();
  desktop.git('update-ref', 'refs/baton/1', 'main');
  expect((await desktop.run(['status', '1'])).stderr).toContain('`git update-ref -d refs/baton/1`');
  expect((await desktop.run(['status', '1', '--remote', desktop.repo])).stderr).toContain(
    'git push origin :refs/baton/1',
  );
});

test('doctor runs the gate in the sandbox, and gives a remedy for each fault', async () => {
  const config = 'setup: touch made\ngate: test -e made && test $PWD = /workspace\n';
  using desktop = new Desktop({ config: `${config}stages: { review: { agent: codex } }` });
  const env = { ANTHROPIC_API_KEY: 'dummy-anthropic-key' };
  desktop.write({ [CONFIG_PATH]: 'gate: echo It is red; exit 3\nstages: { review: { agent: codex } }' });
  const sick = await desktop.run(['doctor', '--json'], { env });
  expect(sick.code).toBe(1);
  expect(JSON.parse(sick.stdout).checks.filter(({ ok }: { ok: boolean }) => !ok)).toMatchObject([
    { name: 'agent codex', detail: expect.stringContaining('OPENAI_API_KEY'), cure: expect.stringContaining('Export') },
    {
      name: 'gate',
      detail: expect.stringMatching(/exited with 3.*It is red/s),
      cure: expect.stringContaining('`gate`'),
    },
  ]);
  desktop.write({ [CONFIG_PATH]: config });
  expect((await desktop.ok(['doctor'], { env })).stdout).toMatch(/✓ agent claude.*✓ sandbox.*✓ gate.*Ready/s);
});

test('init and doctor use a config named .yaml, and report an unsafe checkout and the warnings', async () => {
  using desktop = new Desktop(null);
  const workflow = workflowText('single', PLACEHOLDER, ['anthropic']);
  desktop.commit({
    '.github/pipeline.yaml':
      'agents: { claude: { command: cat } }\ngate: []\nprotected: infar/**\nsandbox: { env: UNSET_NAME }\n',
    '.github/workflows/agents.yaml': workflow.replace('steps:\n', '$&      - uses: actions/checkout@v4\n'),
  });
  const unsafe = /agents\.yaml`, line \d+: This step can check out an agent's change/;
  const { stdout } = await desktop.ok(['init']);
  expect(stdout).toMatch(unsafe);
  expect(stdout).toContain('Kept your .github/pipeline.yaml');
  await desktop.ok(['trust']);
  const doctor = await desktop.run(['doctor', '--json']);
  const { checks, warnings } = JSON.parse(doctor.stdout);
  expect(doctor.code).toBe(1);
  expect(checks.filter(({ ok }: { ok: boolean }) => !ok)).toMatchObject([
    { name: 'workflows', detail: expect.stringMatching(unsafe), cure: expect.stringContaining('default_branch') },
  ]);
  expect(warnings).toEqual([
    expect.stringContaining('`infar/**`'),
    ...['agents.yaml', 'baton.yml'].map((name) => expect.stringContaining(`${name}\` still uses \`YOUR_ORG/baton\``)),
    expect.stringContaining('`UNSET_NAME`'),
  ]);
});
