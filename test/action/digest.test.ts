// The digest issue, and the records that its figures rest on.
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { refreshDigest } from '../../src/action/digest.ts';
import { Repository } from '../../src/git/repository.ts';
import { connect } from '../../src/github/client.ts';
import { statusComment } from '../e2e/observe.ts';
import { openScratch } from '../git/scratch.ts';
import { startInProcess } from '../support/in-process.ts';
import { ISSUE } from '../support/sample.ts';

const ON = { auto: { digest: true, triage: true } };
const digests = ({ github }) => github.model.issues.filter(({ title, gone }) => title === 'Baton digest' && !gone);
const shown = (world) => digests(world).map(({ body }) => body);
const issueCalls = ({ github }, from = 0) =>
  github.calls.slice(from).flatMap(({ route }) => route?.match(/^(\w+) .*\/issues(\/\{issue_number\})?$/)?.[1] ?? []);

test('the digest follows a pipeline from its question to its revert, with one call for each change', async () => {
  await using world = await startInProcess({ config: ON, results: ['question'] });
  const { github } = world;
  await world.label('pipeline:start');
  expect(shown(world)).toEqual([
    expect.stringMatching(/Needs a person \(1\).*`Which language\?`.*Comment `\/retry ANSWER`/s),
  ]);

  const before = github.calls.length;
  await world.comment('/retry English');
  expect(shown(world)[0]).toMatch(/Awaiting approval.*Comment `\/approve-spec`/s);
  await world.comment('/status');
  expect(issueCalls(world, before).filter((method) => method !== 'GET')).toEqual(['PATCH']);

  await world.comment('/approve-spec');
  expect(shown(world)[0]).toMatch(/Nothing needs a person.*Ready to merge \(1\).*then merge it/s);
  const { pull } = world;
  await world.deliver(github.merge(pull, { squash: true }));
  expect(shown(world)[0]).toMatch(/Merged \| 1 \(of 1.*edit \| 1 \(of 1.*Reverted \| 0 \(of 1.*Interventions \| 1 /s);

  github.commit('main', { 'greeting.txt': 'no\n' }, { message: `Undo it\n\nReverts ${github.repository}#${pull}` });
  await world.comment('/status');
  expect(shown(world)[0]).toContain('Reverted | 1 (of 1');
});

test('runs that race create one digest, even if the reply is lost', async () => {
  await using world = await startInProcess();
  const { github } = world;
  const { root, close } = await openScratch();
  onTestFinished(close);
  github.intercept({
    after: ({ method, path }) => (method === 'POST' && path.endsWith('/issues') ? 'drop' : undefined),
  });
  const log = { info() {}, warn: expect.fail };
  const runs = ['1', '2', '3', '4'].map(async (id) => {
    const { token, cloneUrl: remote, owner, repo, apiUrl, graphqlUrl, serverUrl } = github;
    await refreshDigest({
      repo: await Repository.create(join(root, id), { remote, token, env: process.env }),
      github: connect({ token, owner, repo, apiUrl, graphqlUrl, serverUrl, log }),
      project: { config: async () => ON },
      runner: { run: { id, attempt: 1 } },
      hasConfig: () => true,
      log,
    });
  });
  await Promise.all(runs);
  expect(shown(world)).toEqual([expect.stringContaining('Nothing needs a person')]);
});

test('there is one digest after a crash, a closing and a deletion, and it starts no triage', async () => {
  await using world = await startInProcess({ config: ON });
  const { github } = world;
  const options = { inputs: { 'github-token': github.personalToken() } };
  const start = () => world.deliver(github.label(github.openIssue(ISSUE).number, 'pipeline:start'), options);
  await start();
  const [{ number, body }] = digests(world);
  const copy = github.openIssue({ title: 'A copy', body, by: 'stranger' });
  expect((await world.deliver(copy)).outputs.outcome).toBe('ignored');

  // The run that created the issue died before it could store the number, and still holds the lease.
  const died = (expires_at: string) => {
    const lease = { run: 'dead', attempt: 1, expires_at };
    const record = JSON.stringify({ issue: null, creating_since: '2020-01-01T00:00:00Z', shown: null, lease });
    const commit = github.git.commitFiles({ 'digest.json': record }, undefined, 'baton', 'Died');
    github.git.run(['update-ref', 'refs/baton/digest', commit]);
  };
  died('2999-01-01T00:00:00Z');
  await start();
  expect(shown(world)).toEqual([body]);
  died('2020-01-01T00:00:00Z');
  github.close(number);
  await start();
  expect(digests(world)).toMatchObject([{ number, state: 'closed', body: expect.stringContaining('person (3)') }]);
  expect(github.issue(copy.number).body).toBe(body);

  github.removeIssue(number, 'deleted');
  await start();
  expect(digests(world)).toMatchObject([{ state: 'open', body: expect.stringContaining('person (4)') }]);
});

test("a person's push counts as an edit, and a merge of the base or an edit of the spec does not", async () => {
  await using world = await startInProcess();
  const { github } = world;
  const { git } = github;
  await world.label('pipeline:start');
  const { branch, pull } = world;
  const { path } = world.state().spec;
  github.commit(branch, { [path]: git.readFile(branch, path).replace(/^## 3.*\n/m, '$&Be brief.\n') });
  // The first approval only points the edit out.
  await world.comment('/approve-spec');
  await world.comment('/approve-spec');
  github.commit('main', { 'other.txt': '1\n' });
  await world.comment('/fix Again');
  expect(world.state()).toMatchObject({ status: 'COMPLETED', edited: false });

  expect((await world.deliver(github.close(pull))).exitCode).toBe(0);
  expect(statusComment(world)).toContain('Closed without a merge');
  await world.deliver(github.reopen(pull));
  // This is what GitHub's "Update branch" does.
  const tips = [git.resolve(branch), github.commit('main', { 'other.txt': '2\n' })];
  github.forcePush(branch, git.commitTree(git.mergeTree(...tips), tips, 'maintainer', 'Merge main'));
  await world.deliver(github.merge(pull));
  expect(world.state()).toMatchObject({ edited: false, merged_as: { commit: git.resolve('main') } });

  await world.deliver(github.reopen(world.issue));
  await world.label('pipeline:quick');
  github.commit(world.branch, { 'greeting.txt': 'a suggestion\n' });
  await world.deliver(github.merge(world.pull, { squash: true }));
  expect(world.state()).toMatchObject({ merged: true, edited: true });
  expect([shown(world), git.resolve('refs/baton/digest')]).toEqual([[], undefined]);
});
