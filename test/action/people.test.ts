import { expect, test } from 'vitest';
import { startInProcess } from '../support/in-process.ts';
import { echoOf, lastSaid } from '../support/steering.ts';

test('nothing starts for an outsider, or for text that is no command of Baton', async () => {
  await using world = await startInProcess({ issue: { by: 'stranger' } });
  const { github } = world;
  for (const body of ['/approve-specs', '> /approve-spec', '```\n/approve-spec\n```', 'Please /approve-spec']) {
    expect((await world.comment(body)).outputs.outcome).toBe('ignored');
  }
  expect(github.calls).toEqual([]);
  for (const body of ['/retry', '/cancel']) expect((await world.comment(body)).outputs.outcome).toBe('ignored');
  expect(world.said()).toEqual([]);

  const refused = await world.label('pipeline:start', { by: 'stranger' });
  expect(refused).toMatchObject({ exitCode: 0, outputs: { outcome: 'refused' } });
  expect(lastSaid(world)).toContain('only people with write access');
  expect(github.labels(world.issue)).toEqual([]);
  expect(Object.keys(github.git.refs())).toEqual(['refs/heads/main']);
});

test('write access decides who is obeyed, and a label that may not change is put back', async () => {
  await using world = await startInProcess({ config: { allow_bots: ['helper'] }, issue: { labels: ['bug'] } });
  const { github } = world;
  github.addUser('writer', { permission: 'write', association: 'CONTRIBUTOR' });
  github.addUser('member', { permission: 'read', association: 'MEMBER' });
  github.addUser('triager', { permission: 'triage' });
  github.addUser('helper[bot]');
  github.addUser('other[bot]', { permission: 'write' });
  const waiting = ['bug', 'pipeline:awaiting-approval'];
  github.label(github.openIssue().number, 'Pipeline:Start');

  expect((await world.label('Pipeline:Start', { by: 'writer' })).outputs.outcome).toBe('awaiting-approval');
  expect(github.labels(world.issue)).toEqual(waiting);
  expect((await world.comment('/approve-spec', { by: 'member' })).outputs.outcome).toBe('refused');
  expect(lastSaid(world)).toContain('found none for `member`');

  github.unlabel(world.issue, 'pipeline:awaiting-approval', { by: 'triager' });
  expect((await world.label('pipeline:implement', { by: 'triager' })).outputs.outcome).toBe('refused');
  expect(lastSaid(world)).toContain('did not act on the label `pipeline:implement`');
  expect(github.labels(world.issue)).toEqual(waiting);

  expect((await world.label('pipeline:done', { on: world.pull })).outputs.outcome).toBe('refused');
  expect(lastSaid(world, world.pull)).toMatch(/only Baton moves.*\/approve-spec/);
  expect(github.labels(world.pull)).toEqual(['pipeline:awaiting-approval']);
  await world.deliver(github.unlabel(world.issue, 'pipeline:awaiting-approval'));
  expect(lastSaid(world)).toContain('put the label `pipeline:awaiting-approval` back');
  expect(github.labels(world.issue)).toEqual(waiting);

  const said = world.said();
  expect((await world.comment('/cancel', { by: 'other[bot]' })).outputs.outcome).toBe('refused');
  expect(world.said()).toEqual(said);
  expect((await world.label('pipeline:cancelled', { by: 'helper[bot]' })).outputs.outcome).toBe('cancelled');
  expect(world.history()).toEqual(['spec:COMPLETED']);
});

test("with a personal token, Baton's own labels and comments come back and start nothing", async () => {
  await using world = await startInProcess();
  const { github } = world;
  const options = { inputs: { 'github-token': github.personalToken() } };
  const echoes = [];
  const run = async (event) => {
    const stop = github.onChange((change) => echoes.push(...echoOf(github, change)));
    const { outputs } = await world.deliver(event, options);
    stop();
    return outputs.outcome;
  };
  expect(await run(github.label(world.issue, 'pipeline:start'))).toBe('awaiting-approval');
  expect(await run(github.comment(world.issue, '/approve-spec'))).toBe('done');
  const bodies = echoes.map(({ payload }) => payload.comment?.body ?? '');
  expect(bodies.some((body) => body.includes('/approve-spec'))).toBe(true);
  expect(echoes.filter(({ payload }) => payload.action === 'labeled')).toHaveLength(9);

  const before = { refs: github.git.refs(), changes: github.changes.length };
  for (const event of echoes) expect((await world.deliver(event, options)).outputs.outcome).toBe('ignored');
  expect({ refs: github.git.refs(), changes: github.changes.length }).toEqual(before);

  // The token's owner is still obeyed, even with a label that Baton added a moment ago.
  const late = echoes.find(({ name, payload }) => name === 'pull_request' && payload.label.name === 'pipeline:review');
  expect(await run(github.label(world.issue, 'pipeline:review'))).toBe('done');
  expect(github.reviews(world.pull)).toHaveLength(2);

  // After a restart the old pull request is no longer Baton's, but its labels were.
  expect(await run(github.label(world.issue, 'pipeline:start'))).toBe('awaiting-approval');
  expect((await world.deliver(late, options)).outputs.outcome).toBe('ignored');
});
