// What act does not enforce: triggers, permissions, secrets and runners.
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { INPUT_NAMES } from '../../src/action/inputs.ts';
import { VENDORS } from '../../src/config/schema.ts';
import { LIMITS } from '../../src/util/limits.ts';
import { evaluate, startsAfter } from './expressions.ts';
import { CALLED_WORKFLOW, CALLER_WORKFLOW, DEFAULT_WORKFLOW, read, workflowFiles } from './tools.ts';

const WRITE = { contents: 'write', issues: 'write', 'pull-requests': 'write', statuses: 'write' };
const EVENTS = {
  issues: { types: ['labeled', 'unlabeled', 'closed'] },
  issue_comment: { types: ['created'] },
  pull_request: { types: ['labeled', 'unlabeled', 'closed', 'reopened', 'edited'] },
  pull_request_review: { types: ['submitted', 'dismissed'] },
  push: { branches: ['main', 'master', 'pipeline/**'] },
  workflow_run: { workflows: ['CI'], types: ['completed'], branches: ['pipeline/**'] },
  repository_dispatch: { types: ['baton'] },
};
const { jobs } = parse(read(CALLED_WORKFLOW));
const KEYS = {
  none: [],
  ...Object.fromEntries(VENDORS.map((one) => [one, [`${one}-api-key`]])),
  provider: ['provider-keys'],
};
const WORK = Object.keys(KEYS).map((vendor) => `work-${vendor}`);

function secretsOf(job: object) {
  return JSON.stringify(job).match(/\bsecrets\b[\w.-]*/g) ?? [];
}

test.each([DEFAULT_WORKFLOW, CALLER_WORKFLOW])(
  '%s listens to every event and asks for no more than it needs',
  (path) => {
    const workflow = parse(read(path));
    expect(workflow.on).toEqual(EVENTS);
    expect(workflow.permissions).toEqual({});
    expect(workflow.jobs.baton.permissions).toEqual({ ...WRITE, actions: 'read', checks: 'read' });
    expect([workflow.concurrency, workflow.jobs.baton.concurrency]).toEqual([undefined, undefined]);
  },
);

test('every workflow gives Baton only inputs that it has', () => {
  const given = workflowFiles()
    .flatMap((path) => Object.values<{ steps?: { uses?: string; with?: object }[] }>(parse(read(path)).jobs))
    .flatMap(({ steps = [] }) => steps.filter(({ uses }) => uses === './.baton' || uses === 'YOUR_ORG/baton@v1'))
    .flatMap((step) => Object.keys(step.with ?? {}));
  expect(INPUT_NAMES).toEqual(expect.arrayContaining(given));
  expect(given).toContain('ticket');
});

test('the caller passes only what the called workflow declares', () => {
  const { baton } = parse(read(CALLER_WORKFLOW)).jobs;
  const { inputs, secrets } = parse(read(CALLED_WORKFLOW)).on.workflow_call;
  expect(Object.keys(inputs)).toEqual(expect.arrayContaining(Object.keys(baton.with)));
  expect(Object.keys(secrets)).toEqual(expect.arrayContaining(Object.keys(baton.secrets)));
});

test.each(Object.keys(KEYS))(
  'a task of vendor %s gets one job, which writes nothing and has no other key',
  (vendor) => {
    const name = `work-${vendor}`;
    const needs = { claim: { outputs: { members: JSON.stringify({ [vendor]: [0, 1] }) } } };
    const started = (result) => WORK.filter((job) => startsAfter(result, jobs[job].if, { needs }));
    expect(['success', 'failure', 'cancelled'].map(started)).toEqual([[name], [name], []]);
    expect(jobs[name].permissions).toEqual({ contents: 'read' });
    expect(jobs[name]['cache-mode']).toBe('none');
    expect(secretsOf(jobs[name])).toEqual(KEYS[vendor].map((name) => `secrets.${name}`));
  },
);

test("the copy for federation differs only in the OIDC token of the provider's job", () => {
  const usual = parse(read(CALLED_WORKFLOW));
  usual.jobs['work-provider'].permissions = { contents: 'read', 'id-token': 'write' };
  expect(parse(read('.github/workflows/stages-oidc.yml'))).toEqual(usual);
});

test('each member of a group has a job in the matrix of its vendor, and an output of its own', () => {
  const needs = { claim: { outputs: { members: '{"openai":[0,2],"none":[1]}' } } };
  expect(evaluate(jobs['work-openai'].strategy.matrix.member, { needs })).toEqual([0, 2]);
  for (let member = 0; member < LIMITS.groupMembers; member++) {
    const [baton, salvage] = (member % 2 ? ['', 'abc'] : ['abc', '']).map((digest) => ({ outputs: { digest } }));
    const context = { matrix: { member }, steps: { baton, salvage } };
    const set = Object.entries<string>(jobs['work-openai'].outputs).filter(([, value]) => evaluate(value, context));
    expect(set.map(([name]) => name)).toEqual([`digest-${member}`]);
  }
});

test('the jobs that can write have no key, and publish follows any work job, however it ended', () => {
  expect(Object.keys(jobs)).toEqual(['claim', ...WORK, 'publish']);
  for (const job of [jobs.claim, jobs.publish]) {
    // GitHub refuses a called workflow that names a permission which its caller does not grant.
    expect(job.permissions).toBeUndefined();
    expect(secretsOf(job)).toEqual(['secrets.notify-url', 'secrets.app-private-key']);
  }
  expect(jobs.publish).toMatchObject({ needs: ['claim', ...WORK], if: 'always() && needs.claim.outputs.ticket' });
});

test('each stage has its own runner, which never serves a job that can write', () => {
  const runner = (job: string, stage: string, runners: object) =>
    evaluate(jobs[job]['runs-on'], {
      inputs: { 'runs-on': JSON.stringify(runners) },
      needs: { claim: { outputs: { stage } } },
    });
  const runners = { implement: ['self-hosted', 'gpu'], default: 'big' };
  expect(runner('work-openai', 'implement', runners)).toEqual(['self-hosted', 'gpu']);
  expect(runner('work-none', 'review', runners)).toBe('big');
  expect(runner('work-xai', 'review', {})).toBe('ubuntu-24.04');
  for (const job of ['claim', 'publish']) {
    expect(runner(job, 'implement', runners)).toBe('ubuntu-24.04');
    expect(runner(job, 'implement', { control: 'ubuntu-slim' })).toBe('ubuntu-slim');
  }
});
