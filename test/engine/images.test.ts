import { afterAll, expect, test } from 'vitest';
import { Harness } from './harness.ts';
import { openTestProject } from './project.ts';

const project = await openTestProject();
afterAll(() => project[Symbol.dispose]());

const NAMES = Array.from({ length: 20 }, (_, index) => `${index + 1}.png`);
const imagesOf = (pipeline) => Object.keys(pipeline.current.task.images);

/** A finished pipeline with as many images as it may have. The last is the largest. */
async function full() {
  const pipeline = new Harness(project);
  pipeline.said = { images: Object.fromEntries(NAMES.map((name, index) => [name, Buffer.alloc(index + 1)])) };
  return pipeline.play('quick ok ok');
}

test('a new image takes the place of no more earlier ones than it has to, and those are named', async () => {
  const pipeline = await full();
  pipeline.said = { images: { 'new.png': Buffer.alloc(100), '1.png': Buffer.alloc(1) } };
  await pipeline.send('fix', { notes: 'See this.' });
  expect(imagesOf(pipeline).sort()).toEqual([...NAMES.slice(0, -1), 'new.png'].sort());
  expect(pipeline.view.warnings).toEqual([expect.stringContaining('`20.png`')]);
});

test.each([
  ['ask', 'ok'],
  ['relay', 'ok ok'],
])("the image of /%s is its own, and the task's images and warnings stay", async (command, steps) => {
  const pipeline = await full();
  pipeline.said = { omitted: ['A comment was cut.'] };
  await pipeline.play('review ok');
  pipeline.said = { images: { 'new.png': Buffer.alloc(100) } };
  await pipeline.send(command);
  expect([imagesOf(pipeline).length, imagesOf(pipeline).includes('new.png')]).toEqual([20, true]);
  await pipeline.play(steps);
  expect(pipeline.view.warnings).toEqual(['A comment was cut.']);
  await pipeline.send('fix', { notes: 'Go on.' });
  expect(imagesOf(pipeline).sort()).toEqual(NAMES.toSorted());
});

test('a new start has none of the earlier images', async () => {
  const pipeline = await full();
  pipeline.said = { images: { 'new.png': Buffer.alloc(100) } };
  await pipeline.send('quick');
  expect([imagesOf(pipeline), pipeline.view.warnings]).toEqual([['new.png'], []]);
});

test('the image of /retry reaches the agent that goes on with the task', async () => {
  const pipeline = await new Harness(project).play('quick fatal');
  pipeline.said = { images: { 'new.png': Buffer.alloc(100) } };
  await pipeline.send('retry', { notes: 'See this.' });
  expect(imagesOf(pipeline)).toEqual(['new.png']);
});
