import { expect, test } from 'vitest';
import { failingStep } from '../../src/github/checks/failures.ts';
import { gitHubForge } from '../../src/github/forge.ts';
import { renderStatus } from '../../src/github/render/status.ts';
import { workflowRun } from '../support/github/workflow-runs.ts';
import { bench } from './bench.ts';
import { BRANCH } from './samples.ts';

const SECRET = 'correct-horse-battery-staple';
const WRITE = { contents: 'write', issues: 'write', 'pull-requests': 'write', statuses: 'write' } as const;
const OWN = '.github/workflows/agents.yml';

function logOf(...lines: string[]) {
  return `\uFEFF${lines.map((line, second) => `2026-01-01T10:00:${String(second).padStart(2, '0')}.1234567Z ${line}`).join('\r\n')}`;
}

const LOG = logOf(
  '##[group]Run npm run optional',
  '##[error]Process completed with exit code 2.',
  '##[group]Run npm test',
  '##[endgroup]',
  `\u001b[31mnot ok\u001b[0m with ${SECRET}`,
  '##[error]Process completed with exit code 1.',
  'Post job cleanup.',
  '##[group]Run upload',
  '##[error]No files.',
);
const STEPS = [
  { name: 'Optional', conclusion: 'success' },
  { name: 'Test', conclusion: 'failure', started_at: '2026-01-01T10:00:02Z' },
];

/** A finished pipeline with pull request 2. */
async function finished(granted: object = { actions: 'read', checks: 'read' }) {
  const { hub, head, view, show, connectAs, fail } = await bench();
  await show({ pull: { wanted: true } });
  const env = { GITHUB_WORKFLOW_REF: `${hub.repository}/${OWN}@refs/heads/main`, GITHUB_JOB: 'agents' };
  const forge = gitHubForge(connectAs(hub.actionsToken({ ...WRITE, ...granted }), { env, secrets: [SECRET] }));
  const done = view({ status: 'COMPLETED', headline: 'Done', pull: { number: 2, ready: true } });

  async function status() {
    const { checks = null } = await forge.inspectPull(done);
    return renderStatus({ ...done, checks }, hub.serverUrl);
  }

  return { hub, head, fail, status, failures: () => forge.failedChecks(done) };
}

test("an agent gets the failing step's output and annotations, without secrets", async () => {
  const { hub, failures } = await finished();
  const annotations = [
    { path: 'slug.js', line: 2, message: 'Expected one.' },
    { path: '.github', line: 1, message: 'An old action.', level: 'warning' },
  ];
  const jobs = [
    { name: 'unit', steps: STEPS, log: LOG, annotations },
    { name: 'build', conclusion: 'success' },
    { name: 'old', log: null },
  ];
  workflowRun(hub, BRANCH, { jobs });
  const text = await failures();
  expect(text).toMatch(/### `CI \/ unit`.*The step `Test` failed.*slug\.js:2: Expected one\./s);
  expect(text).toMatch(/```text\nRun npm test\nnot ok with \S+\n##\[error\]Process completed with exit code 1\.\n```/);
  expect(text).toMatch(/`CI \/ old`.*log has expired/s);
  expect(text).not.toMatch(/horse|optional|cleanup|No files|old action|build|### `unit`/);
});

test("anything shaped like a token is removed from a job's log and annotations", async () => {
  const { hub, failures } = await finished();
  const log = logOf('##[group]Run make', `key=AKIA${'LEAK'.repeat(4)}`, '##[error]Failed.');
  const annotations = [{ path: 'slug.js', line: 2, message: `Refused ghp_${'LEAK'.repeat(9)}` }];
  workflowRun(hub, BRANCH, { jobs: [{ name: 'unit', log, annotations }] });
  expect(await failures()).toMatch(/Refused \[redacted\]\n.*key=\[redacted\]\n/s);
});

test('a large matrix with long logs is capped, and keeps the end of each log', async () => {
  const { hub, failures } = await finished();
  const log = logOf('##[group]Run make', 'noise\n'.repeat(200_000), 'the cause', '##[error]Failed.');
  workflowRun(hub, BRANCH, { jobs: Array.from({ length: 120 }, (_, index) => ({ name: `job ${index}`, log })) });
  const text = await failures();
  expect(text?.match(/the cause/g)).toHaveLength(4);
  expect(text).toContain('These failed too: `CI / job 4`');
  expect(text?.length).toBeLessThan(56 * 1024);
});

test('a log that is refused costs only that log', async () => {
  const { hub, fail, failures } = await finished();
  workflowRun(hub, BRANCH, { jobs: [{ name: 'unit', steps: STEPS, log: LOG }] });
  fail('before', /logs$/, { status: 403, body: { message: 'Must have admin rights to Repository.' } });
  expect(await failures()).toMatch(/The step `Test` failed.*may not be read/s);
});

test('a log with no error, as after a timeout, is kept whole', () => {
  expect(failingStep(logOf('##[group]Run make', 'waiting'), '')).toBe('Run make\nwaiting');
});

test("a newer run replaces an older one, and Baton's own workflow is not CI", async () => {
  const { hub, failures, status } = await finished();
  workflowRun(hub, BRANCH, { jobs: [{ name: 'unit' }] });
  workflowRun(hub, BRANCH, { conclusion: 'success' });
  workflowRun(hub, BRANCH, { path: OWN, jobs: [{ name: 'agents' }] });
  expect(await failures()).toBe('');
  expect(await status()).toContain('### ✅ Done');
  expect(await status()).not.toMatch(/CI|checks/);
});

test.each([
  ['failure', /\[CI fails\]\(.*\/pull\/2\/checks\):\*\* `CI`\./s],
  ['action_required', /✅ Done.*CI is held:\*\* `CI`.*Approve workflows to run.*skips drafts/s],
  ['skipped', /✅ Done.*CI was skipped:\*\* `CI`.*drafts/s],
  [null, /✅ Done.*CI was still running/s],
])('the status shows a run that concluded with %s', async (conclusion, shown) => {
  const { hub, status } = await finished();
  workflowRun(hub, BRANCH, { conclusion });
  expect(await status()).toMatch(shown);
});

test('missing permissions are named, and what can be read is used', async () => {
  const none = await finished({});
  workflowRun(none.hub, BRANCH, { jobs: [{ name: 'unit' }] });
  expect(await none.failures()).toBeNull();
  expect(await none.status()).toContain('needs `actions: read` and `checks: read`');

  const { hub, failures, status } = await finished({ checks: 'read' });
  workflowRun(hub, BRANCH, { jobs: [{ name: 'unit' }] });
  workflowRun(hub, BRANCH, { path: OWN, jobs: [{ name: 'agents / claim' }] });
  expect((await failures())?.match(/^### .*/gm)).toEqual(['### `unit`']);
  expect(await status()).toMatch(/CI fails.*needs `actions: read` in/s);
});

test('if GitHub refuses, the round goes on and the pull request says so once', async () => {
  const { hub, fail, failures, status } = await finished();
  fail('before', /actions\/runs/, { status: 422, body: { message: 'Ask @everyone.' } }, 9);
  for (const _ of [1, 2]) expect(await failures()).toBeNull();
  expect(hub.comments(2)).toMatchObject([{ body: expect.stringContaining('could not read the failed checks') }]);
  expect(hub.comments(2)[0]?.body).not.toContain(' @everyone');
  expect(await status()).toContain('✅ Done');
});
