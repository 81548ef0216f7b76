import { expect, test } from 'vitest';
import { IS_SPLIT } from '../support/runner.ts';
import { byRetry, GREET, say } from '../support/sample.ts';
import { startWorld } from '../support/world.ts';

test('a known secret never reaches the state, whether from the issue, an answer, a file or the gate', async (context) => {
  context.skip(IS_SPLIT, 'a job knows only its own key');
  const key = 'sk-ant-dummy-0123456789abcdefghij';
  // In two halves, so that the config does not hold it.
  const print = `printf '%s%s\\n' ${key.slice(0, 12)} ${key.slice(12)}`;
  await using world = await startWorld({
    issue: { title: `Leaked ${key}`, body: `I pasted ${key} and ${Buffer.from(key).toString('base64')}.` },
    agents: {
      implement: byRetry(`${print} > key.txt; ${print}`, `echo bye > greeting.txt; ${print}`, `${GREET}; ${print}`),
      review: `${print}; ${say('VERDICT: APPROVE')}`,
    },
    config: { gate: [`${print}; sh check.sh`] },
    run: { inputs: { 'anthropic-api-key': key } },
  });
  const result = await world.label('pipeline:quick');
  expect(world.history(), result.log).toEqual([
    'implement:secret_in_change',
    'implement:gate_failed',
    'implement:COMPLETED',
    'review:COMPLETED',
  ]);
  const everything = world.github.git.run(['cat-file', '--batch', '--batch-all-objects']);
  expect(everything).toContain('I pasted [redacted]');
  expect(everything).not.toContain(key);
  expect(everything).not.toContain(Buffer.from(key).toString('base64'));
});
