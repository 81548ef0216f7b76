import { expect, test } from 'vitest';
import { pullRun } from '../support/github/workflow-runs.ts';
import { GATE, testOf } from '../support/regression.ts';
import { say } from '../support/sample.ts';
import { startWorld } from '../support/world.ts';

const permissions = {
  contents: 'write',
  issues: 'write',
  'pull-requests': 'write',
  statuses: 'write',
  actions: 'read',
  checks: 'read',
};
const FIRST = `Thank you. Negative numbers still go wrong.

## Findings

- [blocker] \`double.js:1\` \`double(-1)\` gives 2.

  \`\`\`suggestion
  exports.double = (n) => n * 2;
  \`\`\`

  \`\`\`proof
  node -e 'process.exit(require("./double.js").double(-1) + 2)'
  \`\`\`

VERDICT: CHANGES_REQUESTED`;
const SECOND = 'That fixes it.\n\n## Earlier findings\n\n- F1: fixed\n\nVERDICT: APPROVE';
const REVIEWER = `if [ -e .pipeline/findings.md ]; then ${say(SECOND)}
elif grep -q -e double.js .pipeline/changes.diff; then ${say(FIRST)}
else ${say('Nothing here is affected.\n\nVERDICT: APPROVE')}; fi`;

test("a fork's bug and weak test get one review, its fix a short one, its flood none, and a red update is not ready", async () => {
  const pins = (version) => ({ 'requirements.txt': `pad==${version}\n` });
  await using world = await startWorld({
    files: { 'double.js': 'exports.double = (n) => n + 2;\n', ...pins('1.0') },
    agents: { review: REVIEWER },
    run: { permissions },
    config: { gate: GATE, setup: [], auto: { review_pulls: 'all' }, limits: { outsiders: { runs_each: 2 } } },
  });
  const { github } = world;
  const ci = async (number, run = {}) => {
    const result = await world.deliver(pullRun(github, number, run));
    expect(result.exitCode, result.log).toBe(0);
    return github.reviews(number).map(({ body }) => body);
  };
  const files = {
    'double.js': 'exports.double = (n) => Math.abs(n) * 2;\n',
    'double.test.js': testOf('doubles 2', 'assert.equal(double(2), 4)'),
  };
  const { number } = github.openPull({ by: 'stranger', fork: true, title: 'Fix doubling', files });

  const [first] = await ci(number);
  expect(first).toMatch(/changes are requested.*without the change.*1 blocker.*confirmed by a proof/s);
  expect(github.reviews(number)[0].comments).toMatchObject([
    { line: 1, body: expect.stringContaining('```suggestion') },
  ]);

  github.commitToPull(number, {
    'double.js': 'exports.double = (n) => n * 2;\n',
    'double.test.js': testOf('doubles -1', 'assert.equal(double(-1), -2)'),
  });
  const [, second] = await ci(number);
  expect(second).toMatch(/Approved.*ready for a maintainer.*1 of 1 fixed/s);
  expect(github.pull(number).threads).toMatchObject([{ resolved: true }]);

  github.commitToPull(number, { 'more.txt': 'more\n' });
  expect([(await ci(number)).length, world.said(number)]).toEqual([2, []]);

  github.merge(number);
  github.addUser('dependabot[bot]');
  const update = github.openPull({ by: 'dependabot[bot]', head: 'dependabot/pad', files: pins('2.0') }).number;
  const [review] = await ci(update, { conclusion: 'failure' });
  expect(review).toMatch(/Not ready: CI fails.*`pad` from `1.0` to `2.0`/s);
  expect(github.labels(update)).toEqual(['pipeline:review']);
});
