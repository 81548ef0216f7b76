import { expect, test } from 'vitest';
import { agentRuns } from '../support/recovery.ts';
import { startWorld } from '../support/world.ts';

test("a gate that would reject Baton's spec never sees it", async () => {
  await using world = await startWorld({
    config: { gate: ['sh check.sh', "if grep -rl '^## ' docs; then exit 1; fi"] },
  });
  const result = await world.runThrough();
  expect([result.outputs.outcome, agentRuns(result)]).toEqual(['done', ['implement', 'review']]);
});

test('under pipeline:quick too, a base that is red is named when the change fails', async () => {
  await using world = await startWorld({ config: { gate: 'echo broken; exit 1', limits: { max_retries: 1 } } });
  await world.label('pipeline:quick');
  expect(world.state()).toMatchObject({ base_gate: { passed: false }, stop: { failure: { code: 'gate_failed' } } });
  expect(world.said().at(-1)).toContain('also fails on the base commit');
});
