import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { CALLER_WORKFLOW, DEFAULT_WORKFLOW, RELEASED_WORKFLOW, tool } from './tools.ts';

const STAGE = ['claim', 'work-none', 'publish'];
const ONE_JOB = [['issues', 'baton'], ['issue_comment'], ['issue_comment', 'baton']];
const WITHOUT_NETWORK = ['--dev-bind', '/', '/', '--unshare-net', '--die-with-parent'];

test.for([
  { workflow: DEFAULT_WORKFLOW, approval: '\r\n/approve-spec', runs: ONE_JOB },
  { workflow: RELEASED_WORKFLOW, approval: '\r\n /Approve-Spec', runs: ONE_JOB },
  {
    workflow: CALLER_WORKFLOW,
    approval: ' /Approve-Spec',
    runs: [['issues', ...STAGE], ['issue_comment'], ['issue_comment', ...STAGE], ['repository_dispatch', ...STAGE]],
  },
])('$workflow goes from label to verdict under act', async ({ workflow, approval, runs }, { skip }) => {
  const program = [process.execPath, join(import.meta.dirname, 'under-act.ts'), tool('act', skip), workflow, approval];
  const { stdout } = await promisify(execFile)('bwrap', [...WITHOUT_NETWORK, ...program]);
  expect(JSON.parse(stdout)).toEqual({
    runs,
    history: ['spec:COMPLETED', 'implement:COMPLETED', 'review:COMPLETED'],
    labels: ['pipeline:done'],
    review: expect.stringContaining('VERDICT: APPROVE'),
  });
});
