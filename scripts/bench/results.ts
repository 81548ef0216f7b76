// Baton's own memory when the suite has very many tests.
import assert from 'node:assert/strict';
import { ISSUE } from '../../test/support/sample.ts';
import { type Setup, startWorld, World } from '../../test/support/world.ts';
import type { Row } from './measure.ts';
import { memoryRow, quickPipeline } from './scale.ts';

const TESTS = 50_000;
const FILES = 20;
const TITLE = 'keeps the order of the items when the list is saved and loaded again';

const NODE_TEST: Setup = {
  files: Object.fromEntries(
    Array.from({ length: FILES }, (_, index) => [
      `test/part${index}.test.js`,
      `for (let i = 0; i < ${TESTS / FILES}; i++) require('node:test')('${TITLE} ' + i, () => {});\n`,
    ]),
  ),
  config: { gate: 'node --test --test-reporter=dot' },
};

/** One file with every result is the hardest form to read. */
const JUNIT: Setup = {
  files: {
    'test.sh': `{ echo '<testsuite>'; seq ${TESTS} | sed 's|.*|<testcase classname="org.example.ListTest" name="${TITLE} &" time="0.001"/>|'; echo '</testsuite>'; } > report.xml\n`,
  },
  config: { gate: 'sh test.sh', reports: ['report.xml'] },
};

/** The first pipeline runs the suite on both sides, and the second reads the base's stored results. */
async function peakOf(setup: Setup): Promise<number> {
  await using first = await startWorld(setup);
  let most = 0;
  for (const world of [first, new World(first.github, first.github.openIssue(ISSUE).number)]) {
    most = Math.max(most, (await quickPipeline(world)).megabytes);
    assert.equal(world.state().gate?.result.proof?.tests?.passed, TESTS);
  }
  return most;
}

export async function results(): Promise<Row[]> {
  return [
    memoryRow('with 50,000 results of node:test', await peakOf(NODE_TEST)),
    memoryRow('with 50,000 results in one JUnit file', await peakOf(JUNIT)),
  ];
}
