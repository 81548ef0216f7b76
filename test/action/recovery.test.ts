import { expect, test } from 'vitest';
import type { Call } from '../support/github/index.ts';
import { startInProcess } from '../support/in-process.ts';
import { editStored } from '../support/recovery.ts';

const isComment = (call: Call) => call.write && call.path.endsWith('/comments');

test('a refused branch, then a refused pull request: /retry finishes each without paying again', async () => {
  await using world = await startInProcess({
    settings: { ruleset: 'pipeline/**', actionsMayOpenPulls: false, drafts: false },
  });
  const { github } = world;
  const refused = await world.label('pipeline:quick');
  expect(refused).toMatchObject({ exitCode: 1, outputs: { outcome: 'human-needed' } });
  expect(world.state()).toMatchObject({ retry_count: 0, head: null, stop: { failure: { code: 'push_refused' } } });
  expect(world.said().at(-1)).toMatch(/GH013.*rulesets.*\/retry/s);

  github.settings.ruleset = null;
  const unopened = await world.comment('/retry');
  expect(unopened.outputs.outcome).toBe('human-needed');
  expect(github.git.readFile(world.branch, 'greeting.txt')).toMatch(/^hello \d+\n$/);
  expect(world.said().at(-1)).toContain('Allow GitHub Actions to create and approve pull requests');
  expect(world.said().at(-1)).toMatch(/compare\/main\.\.\.pipeline(\/|%2F)issue-1/);

  github.settings.actionsMayOpenPulls = true;
  const finished = await world.comment('/retry');
  expect(finished, finished.log).toMatchObject({ exitCode: 0, outputs: { outcome: 'done' } });
  expect(world.agentRuns()).toEqual(['implement', 'review']);
  expect(world.history()).toEqual(['implement:COMPLETED', 'review:COMPLETED']);
  // Drafts are refused too, so it was an ordinary one from the start.
  expect(github.changes.flatMap((change) => (change.kind === 'pull' ? change.action : []))).toEqual(['opened']);
});

test('a token that cannot write contents is told what it lacks, before any agent runs', async () => {
  await using world = await startInProcess({ run: { permissions: { contents: 'read', issues: 'write' } } });
  const result = await world.label('pipeline:start');
  expect(result.exitCode).toBe(1);
  expect(world.agentRuns()).toEqual([]);
  expect(world.said()).toEqual([expect.stringMatching(/`contents: write`.*add the label `pipeline:start` again\.$/s)]);
  expect(world.github.labels(world.issue)).toEqual([]);
});

test('a failed permission check fails the job, and a re-run goes on in the pull request though the issue is gone', async () => {
  await using world = await startInProcess();
  const { github } = world;
  await world.label('pipeline:start');
  const headers = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': `${Math.ceil(Date.now() / 1000) + 3000}` };
  const spent = { status: 403, headers, body: { message: 'API rate limit exceeded for installation.' } };
  const stop = github.intercept({ before: ({ path }) => (path.endsWith('/permission') ? spent : undefined) });
  github.removeIssue(world.issue, 'transferred');
  const said = () => github.comments(world.pull).map(({ body }) => body);

  const event = github.comment(world.pull, '/approve-spec');
  const unchecked = await world.deliver(event);
  expect(unchecked.exitCode).toBe(1);
  expect(said().at(-1)).toMatch(/check of whether `maintainer` has write access failed.*rate limit.*re-run the job/s);

  stop();
  const rerun = await world.deliver(event, { runId: unchecked.runId, attempt: 2 });
  expect(rerun, rerun.log).toMatchObject({ exitCode: 0, outputs: { outcome: 'done' } });
  expect(said().at(-1)).toMatch(/Done: the gate passed.*Issue 1 was deleted or transferred/s);
});

test('rate limits, 5xx and lost replies are ridden out, and nothing is done twice', async () => {
  await using world = await startInProcess();
  const { github } = world;
  const limited = { status: 403, headers: { 'retry-after': '1' }, body: { message: 'secondary rate limit' } };
  const counts = new Map<string, number>();
  const count = (key: string) => counts.set(key, (counts.get(key) ?? 0) + 1).get(key) ?? 0;
  const kindOf = ({ route, kind, method }: Call) => route ?? `${kind} ${method}`;
  // Each kind of request is turned away once. Then every write that creates something loses its reply.
  github.intercept({
    before: (call) => (count(kindOf(call)) === 1 ? (counts.size % 3 ? { status: 503 } : limited) : undefined),
    after(call) {
      const creates =
        call.kind === 'push' ? call.write : /^POST .*(comments|pulls|reviews|\{sha\})$/.test(kindOf(call));
      if (creates || (call.kind === 'fetch' && counts.get(kindOf(call)) === 5))
        return count('lost') % 2 ? 'drop' : { status: 502 };
      return undefined;
    },
  });
  const result = await world.label('pipeline:quick');
  expect(result, result.log).toMatchObject({ exitCode: 0, outputs: { outcome: 'done' } });
  expect(counts.get('lost')).toBeGreaterThan(9);
  expect(world.agentRuns()).toEqual(['implement', 'review']);
  expect(world.history()).toEqual(['implement:COMPLETED', 'review:COMPLETED']);
  expect(github.git.log(`main..${world.branch}`)).toHaveLength(1);
  expect(github.pulls()).toMatchObject([{ draft: false }]);
  expect(github.reviews(world.pull)).toHaveLength(1);
  expect(github.statuses(world.branch).map(({ context }) => context)).toEqual(['pipeline/gate', 'pipeline/review']);
  expect(world.said()).toHaveLength(1);
});

test('an outcome that could not be published is stored, and a re-run publishes it', async () => {
  await using world = await startInProcess();
  const { github } = world;
  const stop = github.intercept({
    before: ({ updates }) => (updates?.some(({ ref }) => ref.startsWith('refs/heads/')) ? { status: 500 } : undefined),
  });
  const event = github.label(world.issue, 'pipeline:start');
  const broken = await world.deliver(event);
  expect(broken).toMatchObject({ exitCode: 1, outputs: { outcome: 'human-needed' } });
  expect(world.said().at(-1)).toContain('git push failed');

  stop();
  const rerun = await world.deliver(event, { runId: broken.runId, attempt: 2 });
  expect(rerun.outputs.outcome, rerun.log).toBe('awaiting-approval');
  expect(world.agentRuns()).toEqual(['spec']);
});

test('a failure to comment loses no transition, and /status posts what is owed', async () => {
  await using world = await startInProcess();
  const stop = world.github.intercept({ before: (call) => (isComment(call) ? { status: 400 } : undefined) });
  const mute = await world.label('pipeline:start');
  expect(mute).toMatchObject({ exitCode: 1, outputs: { outcome: 'awaiting-approval' } });
  expect(world.state()).toMatchObject({ status: 'AWAITING_APPROVAL', lease: null, outbox: [{ kind: 'spec' }] });
  expect(world.github.labels(world.issue)).toEqual(['pipeline:awaiting-approval']);

  stop();
  expect((await world.comment('/status')).exitCode).toBe(0);
  expect(world.said().filter((body) => body.includes('Greet the user.'))).toHaveLength(1);
  expect(world.said()).toHaveLength(2);
  expect(world.state().outbox).toEqual([]);
});

test.each([
  ['newer', '{ "version": 99 }', /newer release.*version 99.*Update Baton/s],
  ['damaged', '{ "version": 1 }', /damaged at `steps`.*git push origin :refs\/baton\/1/s],
  ['cut-off', '{ "vers', /no readable.*git push origin :refs\/baton\/1/s],
])('a %s state is refused, left untouched and explained', async (_kind, text, explanation) => {
  await using world = await startInProcess();
  const commit = editStored(world, { 'pipeline_state.json': text });
  expect((await world.label('pipeline:start')).exitCode).toBe(1);
  expect(world.github.git.resolve(world.ref)).toBe(commit);
  expect(world.github.pushes).toEqual([]);
  expect(world.said()).toEqual([expect.stringMatching(explanation)]);
  expect(world.github.labels(world.issue)).toEqual([]);
});
