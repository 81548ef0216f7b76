import { expect, test } from 'vitest';
import { partsIn, THREE_PARTS } from '../support/plans.ts';
import { GREET, say } from '../support/sample.ts';
import { startWorld } from '../support/world.ts';

// The tests of the action have the same plan in one job.
test('with one runner per stage, a plan of three parts goes from one label to three merges', async () => {
  await using world = await startWorld({
    agents: { spec: say(THREE_PARTS), implement: `${GREET}; head -1 .pipeline/task.md >> parts.txt` },
    run: { layout: 'split' },
  });
  const { github } = world;
  let result = await world.runThrough();
  for (const part of partsIn(world)) {
    expect(part.state().status, result.log).toBe('COMPLETED');
    expect(github.model.issue(world.issue).state).toBe('open');
    result = await world.deliver(github.merge(part.pull, { squash: true }));
  }
  expect(github.git.readFile('main', 'parts.txt')).toBe('# Alpha\n# Beta\n# Gamma\n');
  expect(github.model.issue(world.issue).state).toBe('closed');
  expect(github.labels(world.issue)).toEqual(['pipeline:done']);
});
