import { expect, test } from 'vitest';
import { BROKEN, CLAIM_BUG, FILES, GATE, REPORT, REPRODUCTION, TEST_FILE, writing } from '../support/regression.ts';
import { startWorld } from '../support/world.ts';

test("a stranger's issue is reproduced and bisected by itself, without the variables that the config passes in", async () => {
  await using world = await startWorld({
    files: FILES,
    agents: {
      triage: `${writing(TEST_FILE, REPRODUCTION)}; echo "It has $(printenv SERVICE_URL || echo nothing)."; ${CLAIM_BUG}`,
    },
    config: {
      gate: GATE,
      auto: { triage: true },
      sandbox: { env: 'SERVICE_URL' },
      stages: { triage: { agent: 'triage' } },
    },
    run: { env: { SERVICE_URL: 'an-internal-address' } },
  });
  const { github } = world;
  const culprit = github.commit('main', { 'double.js': BROKEN });
  github.commit('main', { 'README.md': '# Later\n' });
  const event = github.openIssue({ ...REPORT, by: 'stranger' });

  const result = await world.deliver(event);

  expect(result.exitCode, result.log).toBe(0);
  const [comment, ...others] = world.said(event.number);
  expect(comment).toContain(`Reproduced: it broke in ${culprit.slice(0, 10)}`);
  expect(comment).toContain('It has nothing.');
  expect([others, github.labels(event.number), github.pulls()]).toEqual([[], ['pipeline:triaged'], []]);
});
