import { expect, test } from 'vitest';
import { checkBranchRules } from '../../src/engine/branch-rules.ts';
import { refusedBranch } from '../../src/engine/push-refusals.ts';
import { commitTree, treeOf } from '../../src/git/objects.ts';
import { pushAtomically } from '../../src/git/push.ts';
import { fetchCommits } from '../../src/git/remote.ts';
import { BRANCH, hosted } from './hosted.ts';

const pattern = (type: string, operator: string, pattern: string, negate = false) => ({
  type: `${type}_pattern`,
  parameters: { operator, pattern, negate },
});
const SIGNATURES = { type: 'required_signatures' };
const LINEAR = { type: 'required_linear_history' };
const CHECKS = {
  type: 'required_status_checks',
  parameters: { required_status_checks: [{ context: 'ci' }], strict_required_status_checks_policy: true },
};

async function withRules() {
  const setting = await hosted();
  /** The stop, or else the warnings. */
  async function check(branches: string, rule: object, options = {}): Promise<string> {
    setting.hub.model.apps.rulesets = [{ name: 'House', branches, rules: [rule].flat() }];
    const { tx, config } = setting.job(options);
    const { blocker, warnings } = await checkBranchRules(tx, config);
    return blocker ? `STOP ${blocker.reason} ${blocker.remedy}` : warnings.join('\n');
  }
  return { ...setting, check };
}

test.each([
  [{ type: 'creation' }, 'Cannot create ref'],
  [CHECKS, 'Required status check'],
  [pattern('branch_name', 'starts_with', 'feat/'), 'Branch name must match'],
  [pattern('commit_message', 'regex', '^ACME-\\d+'), 'Commit message must match'],
])('GitHub judges %j: its refusal names the rule, and the remedy lets the same commit through', async (rule, said) => {
  const { hub, repo, project, check } = await withRules();
  expect(await check('pipeline/*', rule)).toBe('');

  const tip = await project.tip();
  await fetchCommits(repo, [tip]);
  const commit = await commitTree(repo, await treeOf(repo, tip), [tip], 'fix: it\n');
  const push = () => pushAtomically(repo, [{ ref: `refs/heads/${BRANCH}`, expected: null, commit }]);
  const { reason, remedy } = refusedBranch(BRANCH, (await push()).reason, true);
  expect(reason).toMatch(new RegExp(`The work is kept.*${said}`, 's'));
  expect(remedy).toMatch(/exclude `pipeline\/\*`.*bypass list/);

  hub.model.apps.rulesets[0].bypass = ['github-actions[bot]'];
  expect(await push()).toEqual({ kind: 'pushed' });
});

test('what would block the merge is one warning, and ordinary rules get none', async () => {
  const { check } = await withRules();
  expect(await check('**', LINEAR)).toMatch(/^A rule of `main` requires a linear history.*Squash[^\n]*$/);
  expect(await check('main', SIGNATURES, { sign: false })).toMatch(
    /^A rule of `main` requires signed.*blocks the merge. Set `pull_request.sign` to `auto`.$/,
  );
  for (const rule of [{ type: 'pull_request' }, CHECKS, SIGNATURES]) expect(await check('main', rule)).toBe('');
});

test('a token that GitHub does not sign for is found out before anything is paid', async () => {
  const { hub, check } = await withRules();
  const token = hub.personalToken();
  expect(await check('none', SIGNATURES, { token, sign: true })).toMatch(/^STOP .*not for a personal token/);
  expect(await check('**', SIGNATURES, { token })).toMatch(/^A rule of `pipeline.*not for a personal token/);
  expect(await check('main', SIGNATURES, { token })).toMatch(/^A rule of `main`.*not for a personal token/);
  expect(await check('none', SIGNATURES, { token: null, sign: true })).toMatch(/^These commits are unsigned/);
});

test('rules are read once a job, and those that cannot be read stop nothing', async () => {
  const { hub, job, check, fail } = await withRules();
  const { tx, config } = job();
  for (const _step of [1, 2]) await checkBranchRules(tx, config);
  expect(hub.calls.filter(({ kind }) => kind === 'rest')).toHaveLength(2);

  const answer = (request: RegExp, status: number, message: string) => {
    const stop = fail('before', request, { status, body: { message } }, 2);
    return check('**', LINEAR).finally(stop);
  };
  expect(await answer(/rules\//, 404, 'Not Found')).toBe('');
  expect(await answer(/rules\//, 403, 'Upgrade to GitHub Pro or make this repository public.')).toBe('');
  expect(await answer(/rules\//, 403, 'Forbidden')).toMatch(/^The rules of the branches could not be read/);
});

test("a merge queue is warned of only if it would wait for one of Baton's statuses", async () => {
  const { check } = await withRules();
  const queue = { type: 'merge_queue' };
  const ours = {
    ...CHECKS,
    parameters: { ...CHECKS.parameters, required_status_checks: [{ context: 'pipeline/gate' }] },
  };
  expect(await check('main', [queue, CHECKS, ours])).toMatch(/^A rule of `main` requires a merge queue[^\n]*$/);
  for (const rules of [[queue, CHECKS], [ours]]) expect(await check('main', rules)).toBe('');
});
