import { afterAll, expect, test } from 'vitest';
import { applyPatch, patchBetween, readFile, treeOf, writeFiles } from '../../src/git/objects.ts';
import { Harness } from './harness.ts';
import { openTestProject } from './project.ts';

const project = await openTestProject();
afterAll(() => project[Symbol.dispose]());

/** The implementer writes `secret` into a file, and push protection refuses both the branch and the state. */
async function refusedFor(secret: string) {
  const { repo } = project;
  const pipeline = await new Harness(project).play('quick');
  const from = await treeOf(repo, pipeline.current.task.commit);
  const tree = await writeFiles(repo, from, { 'greeting.txt': 'héllo\n', 'key.txt': `key = "${secret}"\n` });
  const patch = (await patchBetween(repo, from, tree)).toString('base64');
  pipeline.store.protectedText = secret;
  await expect(pipeline.finish('refused', pipeline.current, { change: { tree, patch } })).rejects.toThrow('refused');
  expect([pipeline.place, pipeline.state.history.length]).toEqual(['human-needed', 1]);
  return { pipeline, from };
}

test('work that holds a token is kept without the token, and /retry judges it before anyone is paid', async () => {
  const { pipeline, from } = await refusedFor(`ghp_${'a1'.repeat(18)}`);
  const { task } = (await pipeline.play('retry')).current;
  expect([task.step.stage, task.attempt]).toEqual(['regate', expect.anything()]);
  const tree = await applyPatch(project.repo, from, Buffer.from(task.attempt.patch, 'base64'), { merge: true });
  const files = await Promise.all(['greeting.txt', 'key.txt'].map((path) => readFile(project.repo, tree, path)));
  expect(files.map(String)).toEqual(['héllo\n', 'key = "[redacted]"\n']);
});

test('with a secret of a form that Baton does not know, the stop and the cost are still recorded', async () => {
  const { pipeline } = await refusedFor('an-unknown-secret');
  expect(pipeline.state.work.attempt).toBeNull();
});
