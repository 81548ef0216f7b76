import { afterAll, beforeAll, expect, test } from 'vitest';
import { pushAtomically } from '../../src/git/push.ts';
import {
  fetchBranch,
  fetchTips,
  findBranch,
  isAncestor,
  knownBranch,
  mergeBase,
  throwIfFinal,
} from '../../src/git/remote.ts';
import type { Repository } from '../../src/git/repository.ts';
import { BatonError } from '../../src/util/failure.ts';
import { openClone } from '../support/clone.ts';
import { type GitHub, startGitHub } from '../support/github/index.ts';

let github: GitHub;
let clock = 1_700_000_000;

/** Adds empty commits to a branch; the first has the given parents. */
function grow(branch: string, commits: number, ...parents: string[]) {
  const links = parents.map((parent, index) => `${index ? 'merge' : 'from'} ${at(parent)}\n`).join('');
  const stream = Array.from(
    { length: commits },
    (_, index) =>
      `commit refs/heads/${branch}\ncommitter A <a@example.com> ${clock++} +0000\ndata 0\n${index ? '' : links}\n`,
  );
  github.git.run(['fast-import', '--quiet'], Buffer.from(stream.join('')));
}

const at = (revision: string) => github.git.resolve(revision) ?? '';
const fetched = async (repo: Repository) =>
  (await repo.text(['cat-file', '--batch-all-objects', '--batch-check'])).match(/ commit /g)?.length;

beforeAll(async () => {
  github = await startGitHub();
  grow('main', 3000, 'main');
});
afterAll(() => github[Symbol.asyncDispose]());

test.each([
  [2, 30],
  [200, 600],
])('finds a fork point %i commits back, with fewer than %i of 3000 fetched', async (behind, most) => {
  grow(`topic-${behind}`, 3, `main~${behind}`);
  using repo = await openClone(github);
  expect(await mergeBase(repo, at(`topic-${behind}`), at('main'))).toBe(at(`main~${behind}`));
  expect(await fetched(repo)).toBeLessThan(most);
});

test('is not fooled by a merge that is a short cut to an older meeting point', async () => {
  grow('side', 1, 'main~42');
  grow('trunk', 1, 'main', 'side');
  grow('work', 1, 'main~42');
  grow('work', 1, 'work', 'main~40');
  using repo = await openClone(github);
  expect(await mergeBase(repo, at('work'), at('trunk'))).toBe(at('main~40'));
});

test('unrelated histories have no merge base, and are not asked for again once they are whole', async () => {
  grow('one', 3);
  grow('two', 3);
  using repo = await openClone(github);
  await fetchBranch(repo, 'one');
  await fetchBranch(repo, 'two');
  const before = github.calls.length;
  expect(await mergeBase(repo, at('one'), at('two'))).toBeNull();
  expect(github.calls.slice(before).filter(({ method }) => method === 'GET')).toHaveLength(1);
});

test('tells an ancestor from a commit that was rewritten or is gone, without the whole history', async () => {
  grow('rewritten', 1, 'main~1');
  using repo = await openClone(github);
  const tip = await fetchBranch(repo, 'main');
  expect(await isAncestor(repo, at('main~100'), tip)).toBe(true);
  expect(await fetched(repo)).toBe(256);
  expect(await isAncestor(repo, at('rewritten'), tip)).toBe(false);
  expect(await isAncestor(repo, 'f'.repeat(40), tip)).toBe(false);
  expect(await fetched(repo)).toBe(1024);
});

test("fetches one issue's refs and no longer number's, and forgets one that is deleted", async () => {
  const refs = ['refs/heads/pipeline/issue-1', 'refs/heads/pipeline/issue-1-2', 'refs/heads/pipeline/issue-12'];
  using repo = await openClone(github);
  const names = async () => [...(await fetchTips(repo, refs.slice(0, 1))).keys()];
  expect(await names()).toEqual([]);
  for (const ref of refs) github.git.run(['update-ref', ref, 'main']);
  expect(await names()).toEqual(refs.slice(0, 2));
  github.deleteBranch('pipeline/issue-1');
  expect(await names()).toEqual(refs.slice(1, 2));
});

test('a branch that came along with the tips is known without another request', async () => {
  using repo = await openClone(github);
  expect([...(await fetchTips(repo, ['refs/baton/1'], 'main'))]).toEqual([]);
  const before = github.calls.length;
  expect(await knownBranch(repo, 'main')).toBe(at('main'));
  expect(github.calls).toHaveLength(before);
});

test('the tips arrive although the branch to bring along is missing', async () => {
  github.git.run(['update-ref', 'refs/baton/2', 'main']);
  using repo = await openClone(github);
  expect([...(await fetchTips(repo, ['refs/baton/2'], 'absent'))]).toEqual([['refs/baton/2', at('main')]]);
  await expect(knownBranch(repo, 'absent')).rejects.toThrow('has no branch `absent`');
});

test.each([
  ['a 403 with Retry-After', { status: 403, headers: { 'retry-after': '1' } }],
  ['a 401', { status: 401 }],
  ['a 404', { status: 404 }],
  ['a 429', { status: 429 }],
  ['a 502', { status: 502 }],
  ['a lost reply', 'drop'],
] as const)('a fetch rides out %s', async (_name, fault) => {
  using repo = await openClone(github);
  let left = 2;
  const stop = github.intercept({ after: ({ method }) => (method === 'GET' && left-- > 0 ? fault : undefined) });
  expect(await fetchBranch(repo, 'main').finally(stop)).toBe(at('main'));
});

test('names a missing permission and a missing branch', async () => {
  using blind = await openClone(github, github.actionsToken({ issues: 'write' }));
  await expect(fetchBranch(blind, 'main')).rejects.toThrow('`contents: read`');
  using repo = await openClone(github);
  await expect(fetchBranch(repo, 'trunk-2')).rejects.toThrow('has no branch `trunk-2`');
});

test('a push rides out a 401', async () => {
  using repo = await openClone(github);
  const commit = await fetchBranch(repo, 'main');
  let left = 1;
  const stop = github.intercept({
    before: ({ kind }) => (kind === 'push' && left-- > 0 ? { status: 401 } : undefined),
  });
  const update = { ref: 'refs/baton/3', expected: null, commit };
  expect(await pushAtomically(repo, [update]).finally(stop)).toEqual({ kind: 'pushed' });
});

test.each([
  [{ token: 't' }, 'fatal: Authentication failed', /may have expired/, /contents:/],
  [{ token: 't' }, 'remote: Repository not found.', /`contents: read`/, /App/],
  [{ token: 't', bot: { login: 'a[bot]', id: 1 } }, 'remote: Repository not found.', /installed/, /`app-id`|workflow/],
])('with %j, the remedy for a lasting "%s" fits the identity', (settings, stderr, said, unsaid) => {
  const refusal = () => throwIfFinal({ settings }, 4, stderr, 'read');
  expect(refusal).toThrow(said);
  expect(refusal).not.toThrow(unsaid);
});

test("a person's own credentials are not tried twice", () => {
  expect(() => throwIfFinal({ settings: {} }, 0, 'fatal: Authentication failed', 'read')).toThrow('not allowed');
});

test('a branch is missing only if its fetch finds so, whatever another failure says', async () => {
  using repo = await openClone(github);
  expect(await findBranch(fetchBranch(repo, 'main'))).toBe(at('main'));
  for (const name of ['absent', 'no..name']) expect(await findBranch(fetchBranch(repo, name))).toBeNull();
  const other = new BatonError('bad_config', 'The repository has no branch `develop` to start from.', 'Fix `base`.');
  await expect(findBranch(Promise.reject(other))).rejects.toBe(other);
});
