// The events after the verdict, and what a maintainer then sees.
import { expect, test } from 'vitest';
import { statusComment } from '../e2e/observe.ts';
import { startInProcess } from '../support/in-process.ts';
import { ISSUE } from '../support/sample.ts';

test('"ready" is taken back for a request for changes, a push or another base, and given again', async () => {
  await using world = await startInProcess({ config: { auto: { fix_reviews: false } } });
  const { github } = world;
  await world.label('pipeline:quick');
  const { pull, branch } = world;
  async function shownAfter(event) {
    const { exitCode, log } = await world.deliver(event);
    expect(exitCode, log).toBe(0);
    return `${github.labels(pull)} ${statusComment(world)}`;
  }
  const READY = /^pipeline:done .*✅ Done/s;
  const request = (by?: string) => github.review(pull, { event: 'REQUEST_CHANGES', body: 'No.', by });

  request('stranger');
  expect(await shownAfter(github.comment(pull, '/status'))).toMatch(READY);
  const first = request();
  expect(await shownAfter(first)).toMatch(/^pipeline:human-needed .*requested by `maintainer`.*`\/fix/s);
  expect(await shownAfter(github.dismissReview(pull, first.id))).toMatch(READY);
  expect(await shownAfter(request())).toContain('a maintainer requests changes');
  expect(await shownAfter(github.review(pull, { event: 'APPROVE' }))).toMatch(READY);

  github.commit('release', { 'version.txt': '1\n' });
  expect(await shownAfter(github.retarget(pull, 'release'))).toMatch(/^pipeline:human-needed .*aims at `release`/s);
  expect(await shownAfter(github.retarget(pull, 'main'))).toMatch(READY);

  github.commit(branch, { 'greeting.txt': 'broken\n' });
  expect(await shownAfter(github.pushed(branch))).toMatch(/^pipeline:human-needed .*branch has changed.*`\/review`/s);
  expect(await shownAfter(github.close(pull))).toMatch(/^pipeline:done /);
  expect(await shownAfter(github.reopen(pull))).toMatch(/^pipeline:human-needed /);
  expect([world.agentRuns(), github.pull(pull).draft]).toEqual([['implement', 'review'], false]);
  // Only `/status` was answered.
  expect(world.said(pull)).toEqual([expect.stringContaining('✅ Done')]);
});

test('a push to the base costs one API call with no pipeline, writes nothing for a clean one, and updates all others', async () => {
  await using world = await startInProcess();
  const { github } = world;
  const push = (files) => github.commit('main', files) && world.deliver(github.pushed('main'));
  expect((await push({ 'other.txt': '1\n' })).outputs.outcome).toBe('ignored');
  // The fetch is that of the ledger, in case a pipeline waits for this run to start it.
  expect([...new Set(github.calls.map(({ kind }) => kind))]).toEqual(['rest', 'fetch']);
  expect(github.calls.filter(({ kind }) => kind === 'rest')).toHaveLength(1);

  const issues = [world.issue, github.openIssue(ISSUE).number];
  for (const on of issues) await world.label('pipeline:quick', { on });
  github.openPull({ head: `pipeline/issue-${world.issue}`, fork: true, by: 'stranger', files: { 'a.txt': 'a\n' } });
  const before = github.calls.length;
  await push({ 'other.txt': '2\n' });
  expect(github.calls.slice(before).filter(({ write }) => write)).toEqual([]);

  // Nobody delivers the dispatch, as in a workflow that does not listen to it.
  const { exitCode, outputs, log } = await push({ 'greeting.txt': 'hello from main\n' });
  expect([exitCode, outputs.outcome], log).toEqual([0, 'done']);
  expect(world.tasks.slice(4).map(({ number, step }) => [number, step.stage])).toEqual(
    issues.flatMap((number) => ['implement', 'review'].map((stage) => [number, stage])),
  );
  expect(issues.flatMap((issue) => github.labels(issue))).toEqual(['pipeline:done', 'pipeline:done']);
  expect(github.dispatches.map(({ payload }) => payload.client_payload)).toEqual([{ number: issues[1] }]);
  expect((await world.deliver(github.dispatches[0])).outputs.outcome).toBe('ignored');
});
