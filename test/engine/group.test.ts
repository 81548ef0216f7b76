import { afterAll, describe, expect, test } from 'vitest';
import { renderStatus } from '../../src/github/render/status.ts';
import { encodeState } from '../../src/machine/codec.ts';
import { activeAgents } from '../../src/machine/queries.ts';
import { Harness } from './harness.ts';
import { openTestProject, REVIEWERS } from './project.ts';

const project = await openTestProject();
afterAll(() => project[Symbol.dispose]());

function after(script: string, settings: Partial<Harness>, from = project) {
  return Object.assign(new Harness(from), { width: 5, ...settings }).play(script);
}

function running({ state }: Harness) {
  return activeAgents(state);
}

describe('a panel', () => {
  const panel = (script: string, width = 5) => after(`quick ok ${script}`.trim(), { reviewers: REVIEWERS, width });

  test('begins together, and is reported in the order of the config', async () => {
    const pipeline = await panel('');
    expect(pipeline.view.headline).toBe('Reviewing (first, second, third)');
    for (const work of pipeline.working.toReversed()) await pipeline.finish('ok', work);
    expect(pipeline.place).toBe('done');
    expect(pipeline.messages.find(({ kind }) => kind === 'review').opinions.map(({ agent }) => agent)).toEqual(
      REVIEWERS,
    );
  });

  test.each([
    ['ok rejected ok', 'implement', 1, ['author']],
    ['error ok error', 'review', 1, ['first', 'third']],
    ['error fatal ok', 'human-needed', 0, REVIEWERS],
    ['error fatal ok retry', 'review', 0, ['first', 'second']],
    ['ok cancel retry', 'review', 0, ['second', 'third']],
  ])('%s leads to %s with %i failures', async (script, place, failures, agents) => {
    const pipeline = await panel(script);
    expect([pipeline.place, pipeline.state.progress.failures, running(pipeline)]).toEqual([place, failures, agents]);
  });

  test('that is wider than the layout takes several steps', async () => {
    const pipeline = await panel('ok ok', 2);
    expect(running(pipeline)).toEqual(['third']);
    expect((await pipeline.play('ok')).place).toBe('done');
  });
});

describe.each([1, 5])('candidates, %i at a time', (width) => {
  const contest = (script: string) => after(`quick ${script}`.trim(), { implementers: ['second', 'third'], width });

  test.each([
    ['ok ok', 'select', 0],
    ['ok ok ok', 'regate', 0],
    ['error ok ok ok ok', 'done', 0],
    ['ok ok rejected', 'implement', 1],
    ['error error ok', 'implement', 1],
    ['question question ok', 'human-needed', 0],
    ['ok ok error', 'human-needed', 0],
    ['ok ok error retry', 'select', 0],
    ['ok ok error fix', 'select', 0],
  ])('%s leads to %s with %i failures', async (script, place, failures) => {
    const pipeline = await contest(script);
    expect([pipeline.place, pipeline.state.progress.failures]).toEqual([place, failures]);
  });

  test('later rounds go on with the winner alone, and the other patch stays in the state', async () => {
    const pipeline = await contest('question ok ok ok rejected');
    expect(pipeline.current.task.step).toEqual({ stage: 'implement', agent: 'third' });
    expect(await pipeline.store.paths(pipeline.store.snapshot, 'candidates')).toContain('candidates/second.patch');
    expect(encodeState(pipeline.state).selection).toMatchObject({ winner: 'third' });
    expect(pipeline.view.selection?.standings[1].dropped).toContain('Which language?');
  });

  test('after a crash, only one that had not ended runs again', async () => {
    const pipeline = await contest('ok');
    await pipeline.crash();
    expect(running(await pipeline.play('retry'))).toEqual(['third']);
  });

  test('those that have ended are compared even if the config no longer asks for candidates', async () => {
    const pipeline = await contest('ok cancel');
    pipeline.implementers = ['author'];
    expect((await pipeline.play('retry')).current.task.candidates).toMatchObject([{ agent: 'second' }]);
  });

  test('one that was saved before its formatter ran is not paid for again', async () => {
    const pipeline = await contest('');
    await pipeline.checkpoint();
    await pipeline.crash();
    expect(running(await pipeline.play('retry'))).toEqual(['third']);
  });

  test('one that was cancelled goes on from its own work', async () => {
    const pipeline = await contest('ok');
    const work = pipeline.current;
    await pipeline.send('cancel');
    await pipeline.finish('fatal', work);
    await pipeline.send('retry');
    expect(pipeline.current.task).toMatchObject({ step: { agent: 'third' }, attempt: { agent: 'third' } });
  });

  test("notes after a stop in the winner's gate go to the winner", async () => {
    const pipeline = await contest('ok ok ok fatal');
    await pipeline.send('retry', { notes: 'Be warmer.' });
    expect(pipeline.current.task.step).toEqual({ stage: 'implement', agent: 'second' });
  });

  test('a command waits for the comparison', async () => {
    const pipeline = await contest('ok fix ok');
    expect([pipeline.place, pipeline.view.waiting.length]).toEqual(['select', 1]);
    expect((await pipeline.play('ok')).current.task).toMatchObject({ step: { stage: 'implement' }, attempt: {} });
  });
});

describe('money', () => {
  const agents = {
    author: { command: 'false' },
    first: { command: 'false' },
    a: { cli: 'codex' },
    b: { cli: 'codex' },
  };
  const reserved = ({ store }: Harness) => Object.values(store.snapshot.ledger?.runs ?? {}).map(({ usd }) => usd);

  test.each([
    [{ max_usd: 40 }, [10, 10]],
    [{ max_usd: 6 }, [2, 2]],
    [{ daily_usd: 4 }, [2, 2]],
    [{ daily_runs: 1 }, []],
  ])('under the limits %j, the members get %j', async (limits, dollars) => {
    using paid = await openTestProject({ agents, limits, stages: {} });
    const pipeline = await after('quick', { implementers: ['a', 'b'] }, paid);
    expect([reserved(pipeline), pipeline.tasks.map((task) => task.limits.max_usd)]).toEqual([dollars, dollars]);
  });
});

test('the first status comment shows the commands and patterns as they were read', async () => {
  const rules = [{ if: { labels: 'hard' }, add_gate: 'make audit' }];
  using project = await openTestProject({ gate: ['lint @team', 'make test'], protected: 'infra/**, db/**', rules });
  const pipeline = new Harness(project);
  await pipeline.play('start');
  expect(renderStatus(pipeline.view, 'https://github.com/a/b')).toContain(
    [
      '<details open>\n<summary>What Baton runs and protects</summary>\n',
      '- Gate: `lint @team`, then `make test`',
      '- Rules may add to the gate: `make audit`',
      '- Protected: `infra/**`, `db/**`\n',
    ].join('\n'),
  );
});

test('rules change the implementer and add reviewers, and the status names those that fired', async () => {
  const rules = [
    { if: { attempt: 2 }, implement: 'third' },
    { if: { labels: 'Hard', paths: '*.txt' }, add_review: 'second' },
    { if: { labels: 'hard' }, add_gate: 'make' },
    { if: { lines_over: 400 }, add_review: 'third' },
    { if: { new_dependency: true }, add_review: 'third' },
  ];
  using ruled = await openTestProject({ rules });
  const pipeline = Object.assign(new Harness(ruled), { width: 5 });
  await pipeline.send('quick', { labels: ['hard'] });
  await pipeline.play('rejected ok');
  expect(pipeline.tasks.map(({ step }) => step.agent)).toEqual(['author', 'third', 'first', 'second']);
  expect(pipeline.view.firedRules).toEqual([
    'implementation by `third`, from attempt 2 on',
    'review by `second` too, with the label `Hard`, for a change to `*.txt`',
    expect.stringContaining('`make`'),
  ]);
});
