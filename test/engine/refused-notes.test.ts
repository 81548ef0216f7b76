import { afterAll, expect, test } from 'vitest';
import { Harness } from './harness.ts';
import { openTestProject } from './project.ts';

const project = await openTestProject();
afterAll(() => project[Symbol.dispose]());

const after = (script) => new Harness(project).play(script);
const timesGiven = (pipeline, text) =>
  ['task.md', 'requests.md'].map((name) => (pipeline.current.task.inputs[name] ?? '').split(text).length - 1);

test.each([
  ['in a terminal', {}],
  ['by a bot', { by: 'helper[bot]', comment: 7 }],
])('the notes of a command that was refused %s come once with the next one', async (_, origin) => {
  const pipeline = await after('start ok ok');
  const reply = await pipeline.send('approve-spec', { ...origin, notes: 'Keep the flag.', spec_blob: 'stale' });
  expect(JSON.stringify(reply)).toContain('Your notes come with the next command');
  await pipeline.play('ask ok approve-spec');
  expect(timesGiven(pipeline, 'Keep the flag.')).toEqual([1, 1]);
  await pipeline.play('ok ok fix');
  expect(timesGiven(pipeline, 'Keep the flag.')).toEqual([1, 0]);
});

test('so do those of a command that was refused during a step, or dropped, unless they are given again', async () => {
  const pipeline = await after('quick');
  await pipeline.send('retry', { notes: 'Refused.' });
  await pipeline.send('fix', { notes: 'Dropped.' });
  await pipeline.send('fix', { notes: 'Repeated.' });
  await pipeline.send('cancel');
  await pipeline.send('retry', { notes: 'Repeated.' });
  for (const notes of ['Refused.', 'Dropped.', 'Repeated.']) expect(timesGiven(pipeline, notes)).toEqual([1, 1]);
});

test("those in a person's comment are left to the forge, since the comment may be corrected or deleted", async () => {
  const pipeline = await after('start ok ok');
  await pipeline.send('fix', { notes: 'Deleted later.', comment: 7 });
  expect(timesGiven(await pipeline.play('approve-spec'), 'Deleted later.')).toEqual([0, 0]);
});

test('the notes of /learn reach its agent, and no later one', async () => {
  const pipeline = await after('quick ok rejected ok ok');
  await pipeline.send('learn', { notes: 'Only about tests.' });
  expect(pipeline.current.task.inputs['notes.md']).toBe('Only about tests.');
  expect(timesGiven(await pipeline.play('cancel fix'), 'Only about tests.')).toEqual([0, 0]);
});

test.each(['command', 'comment'])('a corrected %s takes the place of its request', async (from) => {
  const pipeline = await after('quick ok ok');
  await pipeline.send('fix', { notes: 'Use tabs.', comment: 7 });
  await pipeline.play('question');
  pipeline.said = { requests: [{ by: 'maintainer', text: 'Use spaces.', thread: null, source: 'comment-7', from }] };
  await pipeline.send('retry');
  expect(pipeline.current.task.inputs['requests.md']).toBe('## R2, by maintainer\n\nUse spaces.\n');
});
