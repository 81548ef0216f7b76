import { expect, test } from 'vitest';
import { startWorld } from '../support/world.ts';

test("a rule's check runs after `/review` on the pull request, when the issue got its label after the gate", async () => {
  const rules = [{ if: { labels: 'security' }, add_gate: 'test -e greeting.txt' }];
  await using world = await startWorld({ config: { rules } });
  await world.label('pipeline:quick');
  world.github.label(world.issue, 'security');

  const result = await world.comment('/review', { on: world.pull });

  expect(result, result.log).toMatchObject({ exitCode: 0, outputs: { outcome: 'done' } });
  expect(world.state().commits).toMatchObject([{ checks: ['sh check.sh', 'test -e greeting.txt'] }]);
});
