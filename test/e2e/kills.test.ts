import { expect, test } from 'vitest';
import { Desktop } from '../cli/desktop.ts';
import { startModel } from '../support/model/index.ts';
import { expireLease, ledgerOf } from '../support/recovery.ts';
import { vendorInputs } from '../support/vendors.ts';
import { startWorld, until } from '../support/world.ts';

// At these prices each request costs exactly one dollar.
const DOLLAR = { input: 1000, cached: 0, output: 0, reasoning: 0 };
const config = {
  gate: 'false',
  agents: { priced: { cli: 'claude', model: 'priced-model' } },
  stages: { implement: { agent: 'priced' } },
  prices: { 'priced-model': { input: 1000, output: 0 } },
  limits: { max_usd: 3 },
};
const worksOn = () => [
  {
    shell: 'echo hello >> greeting.txt; mkdir -p ignored; touch ignored/kept ignored/stray; git add -f ignored/kept',
    usage: DOLLAR,
  },
  { shell: 'echo at-work; sleep 600', usage: DOLLAR },
];
const costs = ({ history }) => history.map(({ cost_usd, estimated }) => [cost_usd, estimated]);

test.each(['one-job', 'split'] as const)('%s: a killed agent keeps its files and its true cost', async (layout) => {
  await using model = await startModel(worksOn);
  await using world = await startWorld({ config, run: { layout, inputs: vendorInputs(model, ['anthropic']) } });
  const running = world.launch(world.github.label(world.issue, 'pipeline:quick'));
  await until(() => running.stdout.includes('at-work'));
  running.kill('SIGKILL');
  const { log } = await running.done;

  expect(costs(world.state()), log).toEqual([[2, false]]);
  expect(Object.values(ledgerOf(world.github).runs)).toMatchObject([{ usd: 2 }]);
  expect(world.document('attempt.patch')).toContain('+hello');
  expect(world.document('attempt.patch').match(/(?<= b\/ignored\/)\w+/g)).toEqual(['kept']);
  expect(world.state()).toMatchObject({ lease: null, stop: { failure: { code: 'interrupted' } } });
});

test.each(['one-job', 'split'] as const)('%s: a runner that vanishes counts with its whole budget', async (layout) => {
  await using model = await startModel(worksOn);
  await using world = await startWorld({ config, run: { layout, inputs: vendorInputs(model, ['anthropic']) } });
  const running = world.launch(world.github.label(world.issue, 'pipeline:quick'));
  await until(() => running.stdout.includes('at-work'));
  await running.die();
  await running.done;
  if (world.state().lease) expireLease(world);
  const retried = world.launch(world.github.comment(world.issue, '/retry'));
  await Promise.race([retried.done, until(() => model.runs.length > 1).then(retried.die)]);

  expect(costs(world.state())).toEqual([[3, true]]);
  expect(model.runs).toHaveLength(1);
  expect(world.said().at(-1)).toMatch(/spent an estimated \S+3\.00/);
});

test('`baton run` is killed twice: the files are kept, the cost is counted, and the cap holds', async () => {
  await using model = await startModel(worksOn);
  const { key, baseUrl } = model.credentials.anthropic;
  const env = { ANTHROPIC_API_KEY: key, ANTHROPIC_BASE_URL: baseUrl };
  using desktop = new Desktop({ config: { ...config, limits: { max_usd: 4 } } });
  for (const args of [
    ['run', '--quick', 'Greet'],
    ['retry', 'Go on.'],
  ]) {
    const { child, shows, done } = desktop.start(args, { env });
    await shows('at-work');
    child.kill('SIGKILL');
    await done;
  }
  expect(costs(desktop.state())).toEqual([[2, false]]);
  await desktop.run(['retry', 'Go on.'], { env });

  expect(costs(desktop.state())).toEqual([
    [2, false],
    [2, false],
  ]);
  expect(desktop.state().stop.failure.code).toBe('pipeline_budget');
  expect(desktop.git('show', 'refs/baton/1:attempt.patch')).toMatch(/\+hello\n\+hello.*ignored\/kept/s);
});
