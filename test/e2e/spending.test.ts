import { expect, test } from 'vitest';
import { startModel } from '../support/model/index.ts';
import { vendorInputs } from '../support/vendors.ts';
import { configFile, startWorld, until, World } from '../support/world.ts';

// At these prices each request costs exactly one dollar.
const DOLLAR = { input: 1000, cached: 0, output: 0, reasoning: 0 };
const endless = () => Array.from({ length: 50 }, () => ({ shell: 'echo hello >> greeting.txt', usage: DOLLAR }));

function priced(implement, limits) {
  return {
    agents: { priced: { cli: 'claude', model: 'priced-model' } },
    stages: { implement: { agent: 'priced', ...implement } },
    prices: { 'priced-model': { input: 1000, output: 0 } },
    limits,
  };
}

test("a run resumes after its cap, the pipeline's cap stops it, and raising that goes on from the saved work", async () => {
  await using model = await startModel(endless);
  const config = priced({ max_usd: 4 }, { max_usd: 5 });
  await using world = await startWorld({ config, run: { inputs: vendorInputs(model, ['anthropic']) } });

  const stopped = await world.label('pipeline:quick');

  expect(stopped.outputs, stopped.log).toMatchObject({ outcome: 'human-needed', 'cost-usd': '5' });
  expect(world.state().history.map(({ cost_usd, failure }) => [cost_usd, failure.code])).toEqual([
    [4, 'run_budget'],
    [1, 'run_budget'],
  ]);
  expect(world.state().stop.failure.code).toBe('pipeline_budget');
  expect(model.requests).toHaveLength(5);

  world.github.commit('main', configFile({ config: priced({ max_usd: 4 }, { max_usd: 10 }) }));
  const resumed = await world.comment('/retry');

  expect(resumed.outputs, resumed.log).toMatchObject({ outcome: 'done', 'cost-usd': '5' });
  expect(world.github.git.readFile(world.branch, 'greeting.txt')).toBe('hello\n'.repeat(5));
});

test('five pipelines at once cannot overdraw the day', async () => {
  await using model = await startModel(endless);
  const config = priced({ max_usd: 2 }, { daily_usd: 5 });
  const run = { inputs: vendorInputs(model, ['anthropic']) };
  await using world = await startWorld({ config, run });
  const worlds = [
    world,
    ...Array.from({ length: 4 }, () => new World(world.github, world.github.openIssue().number, run)),
  ];

  await Promise.all(worlds.map((each) => each.label('pipeline:quick')));

  expect(model.requests).toHaveLength(5);
  const labels = worlds.flatMap((each) => world.github.labels(each.issue)).sort();
  expect(labels).toEqual(['pipeline:human-needed', ...Array(4).fill('pipeline:queued')]);
  const { runs } = JSON.parse(world.github.git.readFile('refs/baton/ledger', 'ledger.json'));
  expect(
    Object.values(runs)
      .map(({ usd }) => usd)
      .sort(),
  ).toEqual([1, 2, 2]);
});

test.each(['one-job', 'split'])(
  "a cancelled run's cost still reaches the status comment and the ledger: %s",
  async (layout) => {
    await using model = await startModel(() => [endless()[0], { shell: 'sleep 600', usage: DOLLAR }]);
    await using world = await startWorld({
      config: priced({ max_usd: 5 }),
      run: { layout, inputs: vendorInputs(model, ['anthropic']) },
    });
    const running = world.launch(world.github.label(world.issue, 'pipeline:quick'));
    await until(() => running.stdout.includes('sleep 600'));

    await world.comment('/cancel');

    expect((await running.done).outputs).toMatchObject({ outcome: 'cancelled', 'cost-usd': '2' });
    expect(world.said()[0]).toContain('$2.00');
    const { runs } = JSON.parse(world.github.git.readFile('refs/baton/ledger', 'ledger.json'));
    expect(Object.values(runs).map(({ usd }) => usd)).toEqual([2]);
  },
);

test('a reviewer that ignores its limit is resumed in its conversation, with the notes that it was sent', async () => {
  const look = { desk: 'inspect', input: { command: 'sleep 0.2' }, usage: DOLLAR };
  const approve = { text: '## Criteria\n\n- 1: met\n- 2: met\n\nVERDICT: APPROVE', usage: { ...DOLLAR, input: 100 } };
  await using model = await startModel(({ attempt }) => (attempt === 0 ? Array(20).fill(look) : [approve]));
  const config = {
    ...priced(),
    stages: { implement: { agent: 'implement' }, review: { agent: 'priced', max_usd: 10 } },
  };
  await using world = await startWorld({
    config,
    run: { layout: 'one-job', inputs: vendorInputs(model, ['anthropic']) },
  });

  const ended = await world.label('pipeline:quick');

  expect(ended.outputs, ended.log).toMatchObject({ outcome: 'done', 'cost-usd': '10.1' });
  expect(world.state().retry_count).toBe(0);
  expect(model.runs[1].prompt).toMatch(/has used most of its limit.*Your limits begin anew/s);
});
