import { afterAll, expect, test } from 'vitest';
import { NO_USAGE } from '../../src/formats/results.ts';
import { commitTree, listFiles, treeOf, writeFiles } from '../../src/git/objects.ts';
import { fetchBranch } from '../../src/git/remote.ts';
import { failure } from '../../src/util/failure.ts';
import { onGitHub } from '../../src/util/wording.ts';
import { Harness } from './harness.ts';
import { openTestProject } from './project.ts';

const shared = await openTestProject({ pull_request: { fix_others: true } });
afterAll(() => shared[Symbol.dispose]());

const after = (script, project = shared) => new Harness(project).play(script);
const answering = (answer) => ({ run: { answer, session_id: null, usage: NO_USAGE, seconds: 1, denied_tools: [] } });
const messageOf = ({ project, state }) => project.repo.text(['log', '-1', '--format=%B', state.branch.head]);
const filesOf = async ({ project, state }) => [...(await listFiles(project.repo, state.branch.head, ['docs'])).keys()];

async function squash({ project: { repo }, state: { branch }, store }) {
  const commit = await commitTree(repo, await treeOf(repo, branch.head), [branch.baseCommit], 'Squash');
  store.tips.set(`refs/heads/${branch.name}`, commit);
  return commit;
}

test("work that is gated again is committed in its agent's words", async () => {
  const pipeline = await after('quick');
  await pipeline.send('status');
  await pipeline.finish('refused', undefined, answering('TITLE: Greet people\n\nThey like it.'));
  await pipeline.send('retry');
  expect(await messageOf(pipeline)).toMatch(/^Greet people\n\nThey like it\.\n\nPipeline-ID/);
  await pipeline.play('rejected');
  await pipeline.finish('pushed', undefined, answering('TITLE: Be warmer'));
  await pipeline.play('ok');
  expect(await messageOf(pipeline)).toMatch(/^Be warmer\n\nPipeline-ID/);
  expect(JSON.stringify(pipeline.current.task)).not.toMatch(/Greet people|They like it|Be warmer/);
});

test.each([
  ['quick ok ok', 'review', 'gate'],
  ['quick ok ok', 'fix', 'gate'],
  ['quick ok cancel', 'retry', 'gate'],
  ['quick ok rejected cancel', 'retry', 'implement'],
  ['quick ok ok', 'revise', 'spec'],
  ['start ok ok', 'approve-spec', 'implement'],
])('after "%s" and a squash, /%s adopts the head and runs %s', async (script, command, stage) => {
  const pipeline = await after(script);
  const head = await squash(pipeline);
  expect(await pipeline.send(command)).toBeNull();
  expect(pipeline.current.task).toMatchObject({ commit: head, step: { stage } });
});

test('a squash during a step stops the pipeline, and /retry goes on from it without paying again', async () => {
  const pipeline = await after('start ok ok approve-spec');
  const head = await squash(pipeline);
  await pipeline.finish();
  expect(pipeline.view.stop).toMatchObject({ code: 'branch_rewritten', remedy: expect.stringContaining('`/retry`') });
  await pipeline.play('retry');
  expect(pipeline.current.task).toMatchObject({ commit: head, step: { stage: 'regate' } });
});

test('a base that does not exist is refused in the command, and stops the pipeline in the config', async () => {
  const refusal = await new Harness(shared).send('start', { base: 'Main' });
  expect(onGitHub(refusal)).toContain('no branch `Main`');
  using project = await openTestProject({ base: 'develop' });
  const pipeline = await after('quick', project);
  expect(pipeline.view.stop).toMatchObject({ code: 'bad_config', remedy: expect.stringContaining('`base`') });
  project.change('git switch -qc develop; touch a');
  await pipeline.send('retry');
  expect(pipeline.current.task.base_branch).toBe('develop');
});

test('a second pipeline is told of the first, and keeps its documents', async () => {
  using project = await openTestProject({}, 'mkdir -p docs/specs; echo first > docs/specs/issue-1.md');
  const pipeline = await after('start ok ok approve-spec ok ok merge start ok', project);
  expect(pipeline.current.task.inputs['task.md']).toMatch(/Pull request 2 was merged.*`docs\/specs\/issue-1\.md`/);
  await pipeline.play('ok revise ok');
  expect(await filesOf(pipeline)).toEqual([
    'docs/research/issue-1-2.md',
    'docs/specs/issue-1-2.md',
    'docs/specs/issue-1.md',
  ]);
});

test('with `docs.specs: false` a spec is revised and approved with no commit and no pull request', async () => {
  const stages = { spec: { agent: 'author' }, implement: { agent: 'author' }, review: { agent: 'first' } };
  using project = await openTestProject({ docs: { specs: false }, stages });
  const pipeline = await after('start ok revise', project);
  expect(pipeline.current.task.inputs['spec.md']).toContain('Greet the user.');
  await pipeline.play('ok approve-spec');
  expect(pipeline.state.branch).toMatchObject({ head: null, pullRequest: null });
  expect(pipeline.current.task.inputs['HANDOVER.md']).toContain('Greet the user.');
  await pipeline.play('ok ok');
  expect([pipeline.place, pipeline.state.branch.pullRequest, await filesOf(pipeline)]).toEqual(['done', 2, []]);
});

test.each([
  [undefined, '`pull_request.fix_others`'],
  [null, 'never pushes to a fork'],
  ['main', 'never pushes to `main`'],
])("/fix on a person's pull request from the branch %j is refused", async (head_branch, reason) => {
  const pipeline = await new Harness(shared, 'pull_request').play('review ok ok');
  const pull = { head: pipeline.state.branch.head, base_branch: 'main', head_branch };
  expect(onGitHub(await pipeline.send('fix', { subject: { title: 'Bump', text: '', pull } }))).toContain(reason);
});

test.each([
  ['', 'gate'],
  ['Be warmer.', 'implement'],
])('after /fix %j stops for a new base, /retry on the moved branch runs %s', async (notes, stage) => {
  using project = await openTestProject({}, 'git add -A; git commit -qm Release; git branch release; touch unreleased');
  const pipeline = await after('quick ok ok', project);
  pipeline.pullBase = 'release';
  await pipeline.send('fix', { notes });
  expect(pipeline.view.stop.code).toBe('branch_moved');
  const release = await fetchBranch(project.repo, 'release');
  const tree = await writeFiles(project.repo, await treeOf(project.repo, release), { 'greeting.txt': 'hello\n' });
  const moved = await commitTree(project.repo, tree, [release], 'Greet');
  // Baton deepens its history from there.
  await project.repo.transfer(['push', project.repo.remote, `${moved}:refs/heads/moved`]);
  pipeline.store.tips.set(`refs/heads/${pipeline.state.branch.name}`, moved);
  await pipeline.send('retry');
  expect(pipeline.current.task).toMatchObject({ commit: moved, base_branch: 'release', step: { stage } });
});

test('adopted commits that need no more work get a branch, the gate and the review as they are', async () => {
  const pipeline = await new Harness(shared, 'pull_request').play('adopt');
  const { name, adopted } = pipeline.state.branch;
  await pipeline.finish('ok', undefined, { change: null, failure: failure('no_progress', 'Nothing changed.', '') });
  expect([pipeline.place, pipeline.store.tips.get(`refs/heads/${name}`)]).toEqual(['gate', adopted.commit]);
  expect((await pipeline.play('ok ok')).view.standing).toBe('ready');
});

test('CI that ends while the verdict waits for another try of its push is not awaited for ever', async () => {
  const pipeline = await after('quick ok');
  const { store } = pipeline;
  const { write } = store;
  pipeline.pull = { checks: { names: { running: ['CI'] }, missing: [], is_awaited: true } };
  store.write = async () => {
    store.write = write;
    pipeline.pull = { checks: { names: { ended: ['CI'] }, missing: [] } };
    return { kind: 'conflict' };
  };

  await pipeline.play('ok');

  expect(pipeline.view.standing).toBe('ready');
});
