import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { workflowWarnings } from '../../src/cli/workflows/check.ts';
import { unsafeCheckouts } from '../../src/cli/workflows/checkouts.ts';
import { ciWorkflowNames, withEventNames } from '../../src/cli/workflows/events.ts';
import {
  AUTOMATIC_WORKFLOW,
  CALLER_WORKFLOW,
  DEFAULT_WORKFLOW,
  RELEASED_CALLER,
  RELEASED_WORKFLOW,
  read,
} from './tools.ts';

function warningsFor(text: string, auto = {}, { base = 'main', ci = 'name: CI\non: pull_request' } = {}) {
  const root = mkdtempSync(join(tmpdir(), 'baton-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  mkdirSync(join(root, '.github/workflows'), { recursive: true });
  writeFileSync(join(root, '.github/workflows/baton.yml'), text);
  writeFileSync(join(root, '.github/workflows/ci.yml'), ci);
  return workflowWarnings(root, { auto, agents: {} }, base);
}

const EVENT = expect.stringMatching(
  /`pull_request_review:.*`push: \{ branches: \[main, pipeline.*`workflow_run:.*`edited`/s,
);

test.each([
  [DEFAULT_WORKFLOW, []],
  [CALLER_WORKFLOW, []],
  [RELEASED_CALLER, [EVENT]],
  [RELEASED_WORKFLOW, [EVENT]],
])('%s is told what it is missing', async (path, warnings) => {
  expect(await warningsFor(read(path))).toEqual(warnings);
});

test.each([
  ['name: "C++ [linux], fast"\non: [push]', ['C\\+\\+ \\[linux\\], fast']],
  ['\uFEFFon:\r\n  pull_request:\r\n', ['.github/workflows/ci.yml']],
  ['name: 2024\non: { pull_request: { branches: develop } }', ['2024']],
])('the CI workflow %j and another base are missed, until `baton init` has named them', async (ci, workflows) => {
  const project = { base: 'develop', ci };
  expect(await warningsFor(read(DEFAULT_WORKFLOW), {}, project)).toEqual([
    expect.stringMatching(/branches: \[develop, pipeline.*results of CI/s),
  ]);
  const names = ciWorkflowNames([{ path: '.github/workflows/ci.yml', text: ci }]);
  const written = withEventNames(read(DEFAULT_WORKFLOW), 'develop', names);
  expect(parse(written).on).toMatchObject({
    push: { branches: ['develop', 'pipeline/**'] },
    workflow_run: { workflows, types: ['completed'], branches: ['pipeline/**'] },
  });
  // Prettier breaks up a line with brackets that is wider, and a project's CI may check that.
  expect(written.match(/^ +\w+: [[{].*/gm).filter((line) => line.length > 80)).toEqual([]);
  expect(await warningsFor(written, {}, project)).toEqual([]);
});

test('new events behind an old condition are not enough', async () => {
  const text = read(DEFAULT_WORKFLOW).replace(/^.*github\.event_name.*\n/m, '');
  expect(await warningsFor(text)).toEqual([expect.stringContaining('starts no job for a push')]);
});

test('a setting of `auto` needs its event', async () => {
  const auto = { fix_ci: 2, review_pulls: true };
  expect(await warningsFor(read(AUTOMATIC_WORKFLOW), auto)).toEqual([]);
  expect(await warningsFor(read(DEFAULT_WORKFLOW), auto)).toEqual([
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
