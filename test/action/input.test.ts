import { expect, test } from 'vitest';
import { startInProcess } from '../support/in-process.ts';
import { lastSaid } from '../support/steering.ts';

test('the agent gets the text that the maintainer saw when labelling, however long', async () => {
  const long = '挨拶を書く。今日は晴れ'.repeat(4000);
  const tags = [...'tagged'].map((letter) => String.fromCodePoint(0xe0000 + letter.charCodeAt(0))).join('');
  const body = `Gre\u200bet.${tags}\r\n\r\n<!-- hidden order -->\r\n\r\n${long}`;
  await using world = await startInProcess({
    issue: { title: 'Add a\u200b greeting', body, by: 'reader' },
  });
  const { github } = world;
  github.comment(world.issue, 'From the author. <!-- hidden order -->', { by: 'reader' });
  github.comment(world.issue, 'From a maintainer.');
  github.comment(world.issue, 'From a stranger.', { by: 'stranger' });
  const labelled = github.label(world.issue, 'pipeline:quick');
  github.editIssue(world.issue, { title: 'Edited later', body: 'Edited later', by: 'reader' });
  github.comment(world.issue, 'Written later.', { by: 'reader', at: new Date(Date.now() + 1000) });

  expect((await world.deliver(labelled)).outputs.outcome).toBe('done');
  expect(long).toHaveLength(44_000);
  expect(world.given('task.md')).toContain(long);
  expect(world.given('task.md')).toMatch(
    /\n> # Add a greeting\n>\n> Greet\.\n.*From the author\..*From a maintainer\./s,
  );
  // A prompt is made from nothing but its task.
  expect(JSON.stringify(world.tasks)).not.toMatch(
    /hidden order|stranger|(Edited|Written) later|[\u200b\u{e0000}-\u{e007f}]/u,
  );
});

test('/status finds the status comment as the 130th, mends it and the labels, and posts it anew once deleted', async () => {
  await using world = await startInProcess();
  const { github } = world;
  const statusComments = () => github.comments(world.issue).filter(({ body }) => body.startsWith('<!-- baton:status'));
  for (let count = 1; count < 130; count += 1) github.comment(world.issue, '+1', { by: 'stranger' });
  await world.label('pipeline:start');
  const [{ id, body }] = statusComments();
  expect(github.comments(world.issue)[129].id).toBe(id);

  github.editComment(id, `${body.split('\n')[0]}\nAll done!`);
  github.unlabel(world.pull, 'pipeline:awaiting-approval');
  github.label(world.issue, 'pipeline:done');
  expect((await world.comment('/status')).outputs.outcome).toBe('awaiting-approval');
  expect(statusComments()).toMatchObject([{ id, body }]);
  for (const thread of [world.issue, world.pull]) expect(github.labels(thread)).toEqual(['pipeline:awaiting-approval']);

  github.deleteComment(id);
  await world.comment('/status', { on: world.pull });
  expect(statusComments()).toMatchObject([{ body }]);
  expect(world.history()).toEqual(['spec:COMPLETED']);
});

test('commands made during a stage wait for it, or are refused at once', async () => {
  await using world = await startInProcess({ answers: { review: duringFirstReview } });
  const { github } = world;

  async function duringFirstReview() {
    if (world.agentRuns().length > 2) return;
    const fix = github.comment(world.pull, '/fix Sign it.');
    expect((await world.deliver(fix)).outputs.outcome).toBe('queued');
    expect(github.reactions({ comment: fix.id })).toEqual(['eyes']);
    expect(world.said()[0]).toMatch(/Waiting for .*fix/);
    expect((await world.comment('thanks')).outputs.outcome).toBe('ignored');
    expect((await world.label('pipeline:start')).outputs.outcome).toBe('ignored');
    expect((await world.comment('/retry')).outputs.outcome).toBe('refused');
    expect(lastSaid(world)).toContain('The pipeline is running.');
    expect(github.labels(world.issue)).toEqual(['pipeline:review']);
  }

  expect((await world.label('pipeline:quick')).outputs.outcome).toBe('done');
  expect(world.state().history.map(({ step }) => step)).toEqual(['implement', 'review', 'implement', 'review']);
  expect(world.given('feedback.md')).toContain('Sign it.');
  expect(github.pull(world.pull).draft).toBe(false);
});
