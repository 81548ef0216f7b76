import { expect, test } from 'vitest';
import { countedProject } from '../support/suite-runs.ts';

test('the whole suite runs twice for one round, and once for a later pipeline on the same base', async () => {
  await using project = await countedProject({ gate: 'ci' });
  expect([await project.pipeline('quick'), await project.pipeline('quick')]).toEqual([2, 1]);
});

test('the whole suite runs five times for three candidates', async () => {
  await using project = await countedProject({ gate: 'configured', candidates: 3 });
  expect(await project.pipeline('quick')).toBe(5);
});
