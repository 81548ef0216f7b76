// The spec and the research are on the branch until the first code, unless the config keeps them.
import { afterAll, expect, test } from 'vitest';
import { changesBetween, patchBetween, readFile, writeFiles } from '../../src/git/objects.ts';
import { startOf } from '../../src/stages/start.ts';
import { onGitHub } from '../../src/util/wording.ts';
import { handover } from '../support/sample.ts';
import { Harness } from './harness.ts';
import { gateResult } from './outcomes.ts';
import { openTestProject } from './project.ts';

const [SPEC, RESEARCH] = ['docs/specs/issue-1.md', 'docs/research/issue-1.md'];
const APPROVED = 'start ok ok approve-spec';

const shared = await openTestProject();
afterAll(() => shared[Symbol.dispose]());

const after = (script, project = shared) => new Harness(project).play(script);
const changed = async ({ project, state: { branch } }, tree = branch.head) =>
  (await changesBetween(project.repo, branch.baseCommit, tree)).map(({ path }) => path);
const read = async ({ project }, commit, path) => String(await readFile(project.repo, commit, path));

/** Ends the running task with these files written over its starting tree. */
async function finishWith(pipeline, files) {
  const { repo } = pipeline.project;
  const start = await startOf(repo, pipeline.current.task);
  const tree = await writeFiles(repo, start.tree, files);
  const patch = (await patchBetween(repo, start.tree, tree)).toString('base64');
  await pipeline.finish('ok', undefined, { change: { tree, patch } });
}

test('the first code commit takes the documents off, and the approved text stays readable', async () => {
  const pipeline = await after('start ok ok');
  expect(await changed(pipeline)).toEqual([RESEARCH, SPEC]);
  await pipeline.push({ [SPEC]: handover({ goal: 'Greet warmly.' }) });
  await pipeline.play('approve-spec approve-spec');
  const approved = pipeline.state.branch.head;
  const gated = [];
  pipeline.onOutcome = (_task, { gate, change }) => gate && gated.push(change.tree);
  await pipeline.play('rejected ok');

  expect(await Promise.all(gated.map((tree) => changed(pipeline, tree)))).toEqual(
    Array(2).fill(['greeting.txt', 'notes.txt']),
  );
  expect(await shared.repo.resolve(`${pipeline.state.branch.head}^`)).toBe(approved);
  expect(await changed(pipeline)).toEqual(['greeting.txt', 'notes.txt']);
  expect(pipeline.current.task.inputs['HANDOVER.md']).toContain('Greet warmly.');
  expect(await read(pipeline, pipeline.view.specCommit, SPEC)).toContain('Greet warmly.');
});

test.each([
  [{ specs: 'docs/specs' }, [SPEC]],
  [{ research: 'notes' }, ['notes/issue-1.md']],
  [{ specs: false }, []],
])('with `docs: %j` the change keeps %j', async (docs, kept) => {
  using project = await openTestProject({ docs });
  const pipeline = await after(`${APPROVED} ok ok`, project);
  expect([pipeline.place, await changed(pipeline)]).toEqual(['done', [...kept, 'greeting.txt'].sort()]);
});

test('a revision after the first code brings the spec back, until it is approved again', async () => {
  const pipeline = await after(`${APPROVED} ok ok revise`);
  expect(pipeline.current.task.inputs['spec.md']).toContain('Greet the user.');
  await pipeline.play('ok');
  expect(await changed(pipeline)).toEqual([SPEC, 'greeting.txt']);
  await pipeline.play('revise');
  expect(pipeline.current.task.inputs).not.toHaveProperty(['spec.md']);
  await pipeline.play('ok approve-spec ok ok');
  expect([pipeline.place, await changed(pipeline)]).toEqual(['done', ['greeting.txt']]);
});

test("a person's code is gated and reviewed without the documents", async () => {
  const pipeline = await after(`${APPROVED} fatal`);
  await pipeline.push();
  await pipeline.play('review pushed');
  expect(pipeline.place).toBe('gate');
  await pipeline.play('ok');
  const { head } = pipeline.state.branch;
  expect(pipeline.current.task).toMatchObject({ step: { stage: 'review' }, commit: head });
  expect([pipeline.state.work.gate.commit, await changed(pipeline)]).toEqual([head, ['notes.txt']]);
  await pipeline.play('ok review');
  expect([pipeline.place, pipeline.state.branch.head]).toEqual(['review', head]);
});

test('a saved attempt outlives the commit that only takes the documents off', async () => {
  const pipeline = await after(`${APPROVED} rejected rejected rejected review ok ok`);
  expect([pipeline.view.stop.code, await changed(pipeline)]).toEqual(['no_progress', []]);
  await pipeline.send('retry', { notes: 'Go on.' });
  expect(atob(pipeline.current.task.attempt.patch)).toContain('greeting.txt');
});

test.each([
  ['an attempt that is gated again', `${APPROVED} pushed ok`, ['author']],
  ['the winner among candidates', `${APPROVED} ok ok ok ok`, ['author', 'second']],
])('%s is committed without the documents', async (_name, script, implementers) => {
  const pipeline = await Object.assign(new Harness(shared), { implementers }).play(script);
  expect(pipeline.place).toBe('review');
  expect((await changed(pipeline)).filter((path) => path !== 'notes.txt')).toEqual(['greeting.txt']);
});

test('taking the documents off is no progress', async () => {
  const pipeline = await after(APPROVED);
  await finishWith(pipeline, {});
  expect(pipeline.view.stop).toMatchObject({ code: 'no_progress', reason: expect.stringContaining('changed nothing') });
});

test('an implementer may restore the documents, to no effect, and may not rewrite them', async () => {
  const pipeline = await after(APPROVED);
  await finishWith(pipeline, { [RESEARCH]: 'Mine.\n', 'greeting.txt': 'hi\n' });
  expect(pipeline.state.history.at(-1).failure.code).toBe('protected_path');
  await finishWith(pipeline, {
    [SPEC]: await read(pipeline, pipeline.state.branch.head, SPEC),
    'greeting.txt': 'hi\n',
  });
  expect([pipeline.place, await changed(pipeline)]).toEqual(['review', ['greeting.txt']]);
});

test("the base's own file of the same name is put back", async () => {
  using project = await openTestProject({}, `mkdir -p docs/specs; echo ours > ${SPEC}`);
  const pipeline = await after(`${APPROVED} ok ok revise`, project);
  expect(await changed(pipeline)).toEqual(['greeting.txt']);
  expect(pipeline.current.task.inputs['spec.md']).toContain('Greet the user.');
});

test('a merge of the base takes its files of the same names, with no conflict', async () => {
  using project = await openTestProject();
  const pipeline = await after(`${APPROVED} fatal`, project);
  project.change(`mkdir -p docs/specs docs/research; echo theirs | tee ${SPEC} > ${RESEARCH}`);
  // Baton deepens its history from there.
  await project.repo.transfer(['push', project.repo.remote, `${pipeline.state.branch.head}:refs/heads/copy`]);
  await pipeline.play('fix');
  expect((await startOf(project.repo, pipeline.current.task)).conflicts).toEqual([]);
  await pipeline.play('ok');
  expect(await changed(pipeline)).toEqual(['greeting.txt']);
  expect(await read(pipeline, pipeline.state.branch.head, RESEARCH)).toBe('theirs\n');
});

test("a quick pipeline leaves a person's files of those names alone", async () => {
  const pipeline = await after('quick ok ok');
  await pipeline.push({ [SPEC]: 'Mine.\n', [RESEARCH]: 'Mine.\n' });
  await pipeline.play('review ok');
  expect(await changed(pipeline)).toEqual([RESEARCH, SPEC, 'greeting.txt', 'notes.txt']);
});

test('a second pipeline is not pointed to a spec that was never merged', async () => {
  const { current } = await after(`${APPROVED} ok ok merge start`);
  expect(current.task.inputs['task.md']).toContain('Pull request 2 was merged into `main`. Build on it');
});

test('a gate that fails on a kept spec stops with the cause, and no agent is paid to try again', async () => {
  using project = await openTestProject({ docs: { specs: 'docs/specs' } });
  const pipeline = await after(APPROVED, project);
  const fail = (log) => pipeline.finish('rejected', undefined, { gate: { ...gateResult(false), log } });
  await fail(`$ sh check.sh\n${SPEC} and greeting.txt have no licence`);
  expect(pipeline.place).toBe('implement');
  await fail(`$ cat greeting.txt\n$ sh check.sh\n${SPEC} has no licence`);
  const { reason, remedy } = pipeline.view.stop;
  expect(reason).toContain(`\`${SPEC}\``);
  expect(onGitHub(remedy)).toContain('`docs.specs`');
  expect(pipeline.state.work.attempt).not.toBeNull();
});

test('a gate that fails without a word is tried again, and the stop names the kept spec', async () => {
  using project = await openTestProject({ docs: { specs: 'docs/specs' } });
  const pipeline = await after(APPROVED, project);
  await pipeline.finish('rejected', undefined, { gate: { ...gateResult(false), log: '$ sh check.sh\n' } });
  expect(pipeline.current.task.inputs['feedback.md']).toContain(`\`${SPEC}\``);
  await finishWith(pipeline, {});
  expect(pipeline.view.stop.reason).toMatch(/^No progress.*docs\/specs\/issue-1\.md.*`docs\.specs`/s);
});
