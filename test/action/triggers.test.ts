import { expect, test } from 'vitest';
import { startInProcess } from '../support/in-process.ts';
import { lastSaid } from '../support/steering.ts';

const inline = (body: string) => ({ path: 'greeting.txt', line: 1, body });

test('/start-pipeline takes notes, refuses what it cannot do, and says what agents did not get', async () => {
  const issue = { title: 'Use <b> in [x]: y', body: '<!-- Describe it -->\n\nGreet.\n\n[ERROR]: refused' };
  await using world = await startInProcess({ issue });
  expect((await world.comment('/start-pipeline --fast')).outputs.outcome).toBe('refused');
  expect(lastSaid(world)).toContain('cannot take the option `--fast`');
  expect((await world.comment('/start-pipeline --base dev')).outputs.outcome).toBe('refused');
  expect(lastSaid(world)).toContain('has no branch `dev`');

  expect((await world.comment('/start-pipeline —quick Be brief. <!-- a hint -->')).outputs.outcome).toBe('done');
  expect(world.given('task.md')).toMatch(/^# Use <b> in \[x\]: y\n.*Greet\..*Be brief\./s);
  expect(world.given('task.md')).not.toMatch(/ERROR|Describe it|a hint/);
  const status = world.said().find((body) => body.startsWith('<!-- baton:status'));
  expect(status).toMatch(/part of the description \(line 5.*`\[ERROR\]: refused`.*code block/);
  expect(status).not.toContain('HTML comment');

  await world.comment('/start-pipeline', { on: world.pull });
  expect(lastSaid(world, world.pull)).toContain(`give the command on issue ${world.issue}`);
});

test('a review is one command, whichever of its events arrive', async () => {
  await using world = await startInProcess({ answers: { ask: () => 'It is short.' } });
  const { github } = world;
  await world.label('pipeline:quick');
  const said = world.said(world.pull);
  for (const quiet of [{ body: 'Nice.' }, { event: 'APPROVE' }]) {
    expect((await world.deliver(github.review(world.pull, quiet))).outputs.outcome).toBe('ignored');
  }
  expect(world.said(world.pull)).toEqual(said);

  const comments = [inline('/fix Shorter.'), inline('/fix Louder.'), inline('/ask Why?')];
  const review = github.review(world.pull, { comments });
  expect((await world.deliver(review)).outputs.outcome).toBe('done');
  expect(world.given('feedback.md')).toMatch(/Shorter\..*Louder\./s);
  const history = world.history();
  await world.deliver(review);
  expect(world.history()).toEqual(history);
  expect(world.said(world.pull).filter((body) => body.includes('If you also want `/ask`'))).toHaveLength(1);

  const question = github.reviewComment(world.pull, inline('/ask Why this word?'));
  expect((await world.deliver(question)).exitCode).toBe(0);
  expect(world.history().slice(history.length)).toEqual(['ask:COMPLETED']);
  expect(github.pull(world.pull).threads.at(-1)?.comments[0].reactions).toMatchObject([{ content: 'eyes' }]);
  expect(github.pull(world.pull).threads.at(-1)?.comments[1]?.body).toContain('It is short.');

  await world.deliver(github.review(world.pull, { body: '/fix rename it' }));
  expect(world.given('feedback.md')?.match(/rename it|Shorter/g)).toEqual(['rename it']);
});

test('a maintainer\'s "Request changes" revises the spec, and later fixes the code', async () => {
  await using world = await startInProcess();
  const { github } = world;
  github.addUser('helper[bot]');
  const request = (by?: string) => github.review(world.pull, { event: 'REQUEST_CHANGES', body: 'Be polite.', by });
  await world.label('pipeline:start');
  const said = world.said(world.pull);
  for (const by of ['stranger', 'helper[bot]'])
    expect((await world.deliver(request(by))).outputs.outcome).toBe('ignored');
  expect(world.said(world.pull)).toEqual(said);

  const early = request();
  await world.deliver(early);
  expect(world.history()).toEqual(['spec:COMPLETED', 'spec:COMPLETED']);
  await world.comment('/approve-spec');
  const before = world.history().length;
  await world.deliver(early);
  expect(world.history()).toHaveLength(before);
  await world.deliver(request());
  expect(world.history()[before]).toBe('implement:COMPLETED');
});

test('a faulty config that keeps a bot from being obeyed is named once', async () => {
  await using world = await startInProcess({ config: 'allow_bots: [helper]\ngate: [' });
  world.github.addUser('helper[bot]');
  for (const _ of [1, 2]) await world.comment('/start-pipeline', { by: 'helper[bot]' });
  expect(world.said()).toEqual([expect.stringContaining('`allow_bots` cannot be read')]);
});

test('a spec agent that finds no bug runs once, and its answer is shown whole', async () => {
  const reasons = 'This is not a bug.\n\nThe README says that nothing greets.';
  await using world = await startInProcess({ answers: { spec: () => `${reasons}\n\nOUTCOME: NO_CHANGE` } });
  expect(await world.label('pipeline:start')).toMatchObject({ exitCode: 0, outputs: { outcome: 'human-needed' } });
  expect(world.history()).toEqual(['spec:no_change']);
  expect(lastSaid(world)).toContain(`finds that nothing should change\n\n${reasons}`);
});
