import { expect, test } from 'vitest';
import { say } from '../support/sample.ts';
import { startWorld } from '../support/world.ts';
import { reviews } from './observe.ts';

const HEAD = 'const { test } = require("node:test"), { equal } = require("assert"), lib = require("../lib.js");\n';
const files = {
  '.github/workflows/ci.yml': 'on: pull_request\njobs: { test: { runs-on: ubuntu-latest, steps: [run: node --test] } }',
  'lib.js': 'exports.half = (n) => Math.floor(n / 2);\n',
  'test/half.test.js': `${HEAD}test("halves 3", () => equal(lib.half(3), 1));\n`,
  'test/other.test.js': `${HEAD}test("is red", () => equal(1, 2));\ntest("is green", () => {});\n`,
};

test("a later job compares with the base's stored results, and the pull request has the proof", async () => {
  const tests = `${HEAD}test("halves 3", () => equal(lib.half(3), 2));\ntest("halves 5", () => equal(lib.half(5), 3));`;
  await using world = await startWorld({
    files,
    config: { gate: undefined },
    agents: {
      implement: `sed -i s/floor/ceil/ lib.js; ${say(tests)} > test/half.test.js`,
      review: say('## Changed tests\n\n- T1: intended. The task asks to round up.\n\nVERDICT: APPROVE'),
    },
  });
  await world.label('pipeline:start');
  expect(world.said().at(-1)).toMatch(/already red.*not held against the change: `is red`/);
  const { log, outputs } = await world.comment('/approve-spec');
  expect(outputs.outcome, log).toBe('done');
  expect(log).not.toMatch(/(CI|gate|tests) on the base/);
  expect(world.history()).toEqual(['spec:COMPLETED', 'implement:COMPLETED', 'review:COMPLETED']);
  for (const text of [world.github.pull(world.pull).body, reviews(world)[0]]) {
    expect(text).toContain('⚠️ 3 tests pass; 1 is new, and fails without the change; 1 of 1 hunk is tested.');
    expect(text).toMatch(/T1: The old test `halves 3` \(\[`test\/half.test.js:2`\]\(\S+#L2\)\) fails on the change/);
    expect(text).toMatch(/Failing on the base too.*`is red`/);
  }
});
