// What Baton does with a thread that has no pipeline, or whose last pull request has ended.
import { expect, test } from 'vitest';
import { statusComment } from '../e2e/observe.ts';
import { startInProcess } from '../support/in-process.ts';
import { lastSaid } from '../support/steering.ts';

test('with no pipeline, /ask gets only an answer, and /fix on a pull request is told what to set', async () => {
  await using world = await startInProcess();
  const { github, issue } = world;
  github.addUser('dependabot[bot]');
  const pull = github.openPull({ by: 'dependabot[bot]', body: 'Bumps x.', files: { 'x.txt': 'two\n' } }).number;
  expect((await world.comment('/fix', { on: pull })).outputs.outcome).toBe('refused');
  expect(world.said(pull)).toEqual([expect.stringContaining('set `pull_request.fix_others` to `true`')]);

  await world.comment('/ask Is it safe?', { on: pull });
  expect(world.tasks[0].inputs).toMatchObject({ 'changes.diff': expect.stringContaining('+two') });
  await world.comment('/ask Where would it go?');
  expect(world.tasks[1].inputs['ask.md']).toMatch(/Where would it go\?.*Write `hello` into greeting\.txt\./s);
  expect((await world.comment('/retry')).outputs.outcome).toBe('ignored');
  expect(world.said()).toEqual([expect.stringContaining('Because it is polite.')]);
  expect([github.labelHistory(issue), github.labelHistory(pull), world.said(pull).length]).toEqual([[], [], 2]);
});

test("a start is refused on a closed issue, names another pull request, and tells why Baton's last was closed", async () => {
  await using world = await startInProcess({ answers: { spec: () => void seen.push(statusComment(world)) } });
  const { github, issue } = world;
  const seen = [];
  github.close(issue);
  expect((await world.label('pipeline:start')).outputs.outcome).toBe('refused');
  expect([lastSaid(world), github.labels(issue)]).toEqual([expect.stringContaining('The issue is closed'), []]);

  github.reopen(issue);
  const other = github.openPull({ by: 'stranger', body: `Fixes #${issue}`, files: { 'a.txt': 'a\n' } }).number;
  await world.label('pipeline:start');
  expect(seen[0]).toContain(`\`stranger\` already has pull request ${other} open`);

  const first = world.pull;
  github.close(other);
  github.comment(first, 'Not in a text file, please.');
  await world.deliver(github.close(first));
  await world.label('pipeline:start');
  expect(world.tasks[1].inputs['task.md']).toMatch(/Not in a text file.*Pull request 3 was closed without a merge/s);
  expect(statusComment(world)).not.toContain('pull request 3');
});

test('/approve-spec --part leaves the issue open, and a start after a revert is told of it', async () => {
  await using world = await startInProcess();
  const { github, issue } = world;
  await world.label('pipeline:start');
  await world.comment('/approve-spec --part');
  const pull = world.pull;
  expect([github.pull(pull).body, world.state().requests]).toEqual([expect.stringMatching(/^Part of #1\n/), []]);
  await world.deliver(github.merge(pull, { squash: true }));
  github.deleteBranch(world.branch);
  github.commit('main', { 'greeting.txt': null }, { message: 'Back out the greeting\n\nIt broke the build.' });
  github.comment(pull, 'It has to be ASCII.', { at: new Date(Date.parse(world.state().commands.at(-1).at)) });

  expect(github.model.issue(issue).state).toBe('open');
  await world.label('pipeline:start');
  const task = world.tasks.at(-1).inputs['task.md'];
  expect(task).toMatch(/It has to be ASCII.*then reverted.*It broke the build/s);
  expect(task).not.toContain('Build on it');
});
