import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { workflowWarnings } from '../../src/cli/workflows/check.ts';
import { unsafeCheckouts } from '../../src/cli/workflows/checkouts.ts';
import {
  AUTOMATIC_WORKFLOW,
  CALLER_WORKFLOW,
  DEFAULT_WORKFLOW,
  RELEASED_CALLER,
  RELEASED_WORKFLOW,
  read,
} from './tools.ts';

function warningsFor(text: string, auto = {}) {
  const root = mkdtempSync(join(tmpdir(), 'baton-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  mkdirSync(join(root, '.github/workflows'), { recursive: true });
  writeFileSync(join(root, '.github/workflows/baton.yml'), text);
  return workflowWarnings(root, { auto: { fix_reviews: false, fix_ci: 0, review_pulls: false, ...auto }, agents: {} });
}

const EVENT = expect.stringContaining('Add `pull_request_review:');

test.each([
  [DEFAULT_WORKFLOW, []],
  [CALLER_WORKFLOW, []],
  [RELEASED_CALLER, [EVENT]],
  [RELEASED_WORKFLOW, [EVENT]],
])('%s is told what it is missing', async (path, warnings) => {
  expect(await warningsFor(read(path))).toEqual(warnings);
});

test('a setting of `auto` needs its event', async () => {
  const auto = { fix_ci: 2, review_pulls: true };
  expect(await warningsFor(read(AUTOMATIC_WORKFLOW), auto)).toEqual([]);
  expect(await warningsFor(read(DEFAULT_WORKFLOW), auto)).toEqual([
    expect.stringContaining('`auto.fix_ci` does nothing'),
    expect.stringContaining('`auto.review_pulls` does nothing'),
  ]);
});

test.each(['pull_request_review', 'pull_request_review_comment', 'workflow_run'])(
  'a plain checkout is unsafe on %s',
  (event) => {
    const steps = '[{ uses: actions/checkout@v6, with: { persist-credentials: false } }, { uses: a/baton@v1 }]';
    expect(unsafeCheckouts(`on: [issues, ${event}]\njobs: { baton: { steps: ${steps} } }`)).toHaveLength(1);
  },
);
