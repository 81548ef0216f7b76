import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { signed } from '../../src/engine/signing.ts';
import { commitTree, editTree, treeOf } from '../../src/git/objects.ts';
import { pushAtomically, STAGING_REF } from '../../src/git/push.ts';
import { fetchBranch } from '../../src/git/remote.ts';
import { Repository } from '../../src/git/repository.ts';
import { isSigned } from '../support/github/commits.ts';
import { BRANCH, hosted } from './hosted.ts';

const MESSAGE = 'feat: grüße\n\nparent of all\n\nPipeline-ID: x';
const WORKFLOW = '.github/workflows/ci.yml';

/** A merge with every kind of entry, on a branch whose workflows are behind. */
async function withMerge() {
  const setting = await hosted({ files: { 'big/blob': randomBytes(200_000), [WORKFLOW]: 'old' } });
  const { hub, repo } = setting;
  const parents = [hub.commit(BRANCH, { ours: '1' }), hub.commit('main', { theirs: '1' })];
  for (const branch of [BRANCH, 'main']) await fetchBranch(repo, branch);
  hub.commit('main', { [WORKFLOW]: 'new' });
  const blob = await repo.text(['hash-object', '-w', '--stdin'], { input: 'ours' });
  const tree = await editTree(repo, await treeOf(repo, parents[0]), [
    ['run.sh', { mode: '100755', blob }],
    ['link', { mode: '120000', blob }],
    ['module', { mode: '160000', blob: 'a'.repeat(40) }],
  ]);
  const commit = await commitTree(repo, tree, parents, `${MESSAGE}\n`);
  const sign = ({ tx, config }) => signed(tx, { config }, commit);
  return { ...setting, parents, tree, commit, sign };
}

test('a signed commit has the same tree, parents and message, and costs one call however often it is asked for', async () => {
  const { hub, repo, job, sign, parents, tree } = await withMerge();
  // As a run that died would leave it.
  hub.git.run(['update-ref', STAGING_REF, hub.git.commitFiles({ stale: '' }, undefined, 'Baton', 'Stage')]);
  const once = job({ sign: true });
  const made = await sign(once);

  expect(await sign(once)).toBe(made);
  expect(hub.calls.filter(({ write }) => write).map(({ kind }) => kind)).toEqual(['push', 'rest', 'push']);
  expect(Math.max(...hub.calls.map(({ bytes = 0 }) => bytes))).toBeLessThan(5000);
  expect(hub.git.refs()).not.toHaveProperty([STAGING_REF]);
  hub.model.apps.rulesets = [{ name: 'Signed', branches: '**', rules: [{ type: 'required_signatures' }] }];
  const update = { ref: `refs/heads/${BRANCH}`, expected: parents[0], commit: made };
  expect(await pushAtomically(repo, [update])).toEqual({ kind: 'pushed' });
  expect(hub.git.log(BRANCH)[0]).toMatchObject({ sha: made, parents, message: MESSAGE });
  expect(hub.git.run(['rev-parse', `${BRANCH}^{tree}`]).trim()).toBe(tree);
});

test('`auto` signs only under a rule, and only where GitHub will', async () => {
  const { hub, repo, job, sign, commit, parents } = await withMerge();
  expect(await sign(job())).toBe(commit);
  hub.model.apps.rulesets = [{ name: 'Signed', branches: '**', rules: [{ type: 'required_signatures' }] }];
  expect(isSigned(hub.model, await sign(job()))).toBe(true);
  for (const options of [{ sign: false }, { token: null }, { token: hub.personalToken() }])
    expect(await sign(job(options))).toBe(commit);
  expect(await pushAtomically(repo, [{ ref: `refs/heads/${BRANCH}`, expected: parents[0], commit }])).toMatchObject({
    reason: expect.stringContaining('must have verified signatures'),
  });
});

test('a commit that is unsigned, or not the one asked for, is refused in the way that keeps the work', async () => {
  const { hub, job, sign, parents } = await withMerge();
  const refusal = (reason: string) => ({ failure: { code: 'push_refused', reason: expect.stringContaining(reason) } });
  hub.model.apps.signsNothing = true;
  await expect(sign(job({ sign: true }))).rejects.toMatchObject(refusal('`unsigned`'));
  hub.model.apps.signsNothing = false;
  for (const change of [
    { parents: parents.toReversed() },
    { tree: hub.git.run(['rev-parse', 'main^{tree}']).trim() },
  ]) {
    const stop = hub.intercept({ before: ({ kind, body }) => void (kind === 'rest' && Object.assign(body, change)) });
    await expect(sign(job({ sign: true }))).rejects.toMatchObject(refusal('another tree or other parents'));
    stop();
  }
  expect(hub.git.refs()).not.toHaveProperty([STAGING_REF]);
});

test('git asks for its token each time, and for the one for workflows only after a refusal', async () => {
  const { hub, repo: first, commit, parents } = await withMerge();
  const asked: string[] = [];
  const give = (name: string, permissions) => async () => asked.push(name) && hub.actionsToken(permissions);
  const token = { get: give('plain'), forWorkflows: give('wide', { contents: 'write', workflows: 'write' }) };
  const repo = await Repository.create(first.directory, { ...first.settings, token });
  const push = (branch: string, expected) => pushAtomically(repo, [{ ref: `refs/heads/${branch}`, expected, commit }]);

  expect([await push(BRANCH, parents[0]), await push('behind', null)]).toEqual([
    { kind: 'pushed' },
    { kind: 'pushed' },
  ]);
  expect(asked).toEqual(['plain', 'plain', 'wide']);
});
