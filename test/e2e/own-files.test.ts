import { expect, test } from 'vitest';
import { agentRuns } from '../support/recovery.ts';
import { GREET } from '../support/sample.ts';
import { startWorld } from '../support/world.ts';

test("a gate that would reject Baton's spec never sees it", async () => {
  await using world = await startWorld({
    config: { gate: ['sh check.sh', "if grep -rl '^## ' docs; then exit 1; fi"] },
  });
  const result = await world.runThrough();
  expect([result.outputs.outcome, agentRuns(result)]).toEqual(['done', ['implement', 'review']]);
});

test('a new branch is taken by GitHub though a workflow changed while the first agent ran', async () => {
  await using world = await startWorld({
    agents: { implement: GREET },
    files: { '.github/workflows/ci.yml': 'on: push\n' },
  });
  const { github } = world;
  const stop = github.intercept({
    after({ kind, write }) {
      if (kind !== 'push' || !write) return undefined;
      stop();
      github.commit('main', { '.github/workflows/ci.yml': 'on: [push]\n' });
    },
  });
  const result = await world.label('pipeline:quick');
  expect([result.outputs.outcome, agentRuns(result)], result.log).toEqual(['done', ['implement', 'review']]);
  expect(github.git.log(`main..${world.branch}`)).toHaveLength(1);
  expect(github.git.readFile(world.branch, '.github/workflows/ci.yml')).toBe('on: [push]\n');
});

test('under pipeline:quick too, a base that is red is named when the change fails', async () => {
  await using world = await startWorld({ config: { gate: 'echo broken; exit 1', limits: { max_retries: 1 } } });
  await world.label('pipeline:quick');
  expect(world.state()).toMatchObject({ base_gate: { passed: false }, stop: { failure: { code: 'gate_failed' } } });
  expect(world.said().at(-1)).toContain('also fails on the base commit');
});
