import { exec } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { GIT_ENV } from '../support/github/repository.ts';
import { startInProcess } from '../support/in-process.ts';
import { lastSaid } from '../support/steering.ts';

test('closing cancels, /retry reopens, and a start begins again on a new branch', async () => {
  await using world = await startInProcess();
  const { github } = world;
  await world.label('pipeline:start');
  const first = world.state();

  expect((await world.deliver(github.close(world.pull))).outputs.outcome).toBe('cancelled');
  expect(github.labels(world.pull)).toEqual(['pipeline:cancelled']);
  expect((await world.comment('/retry')).outputs.outcome).toBe('awaiting-approval');
  expect(github.pull(world.pull).state).toBe('open');

  expect((await world.deliver(github.close(world.issue))).outputs.outcome).toBe('cancelled');
  github.reopen(world.issue);
  expect((await world.label('pipeline:quick', { on: world.pull })).outputs.outcome).toBe('refused');
  expect(lastSaid(world, world.pull)).toContain('add the label to issue 1');
  expect(github.labels(world.pull)).toEqual(['pipeline:cancelled']);

  expect((await world.label('pipeline:quick')).outputs.outcome).toBe('done');
  expect(world.branch).toBe('pipeline/issue-1-2');
  expect(world.state().pipeline_id).not.toBe(first.pipeline_id);
  expect(world.pull).not.toBe(first.pull_request);
  expect(github.git.resolve('pipeline/issue-1')).toBe(first.head);
  expect(lastSaid(world, first.pull_request)).toContain('started over on `pipeline/issue-1-2`');
  expect((await world.comment('/fix', { on: first.pull_request })).outputs.outcome).toBe('refused');

  const merge = github.merge(world.pull);
  expect((await world.deliver(github.close(world.issue))).outputs.outcome).toBe('ignored');
  expect((await world.deliver(merge)).outputs.outcome).toBe('done');
  expect((await world.comment('/fix More.')).outputs.outcome).toBe('refused');
  expect(lastSaid(world)).toContain('The pull request is merged.');
  expect(github.labels(world.issue)).toEqual(['pipeline:done']);
});

test('a deleted branch stops the pipeline before anything is spent, and a rewritten one is taken as it is', async () => {
  await using world = await startInProcess();
  const { github } = world;
  await world.label('pipeline:start');
  const spec = world.state().head;

  github.deleteBranch(world.branch);
  expect(await world.comment('/approve-spec')).toMatchObject({ exitCode: 1, outputs: { outcome: 'human-needed' } });
  expect(lastSaid(world)).toContain('was deleted');
  // The advice is followed as it is printed, in a clone that never had the branch.
  const [, advice] = /Put it back with `(.*?)`/.exec(lastSaid(world));
  const clone = mkdtempSync(join(tmpdir(), 'baton-advice-'));
  onTestFinished(() => rmSync(clone, { recursive: true }));
  const remote = github.cloneUrl.replace('//', `//x-access-token:${github.personalToken()}@`);
  await promisify(exec)(`git clone ${remote} . && ${advice}`, { cwd: clone, env: GIT_ENV });
  expect(github.git.resolve(world.branch)).toBe(spec);
  expect((await world.comment('/approve-spec')).outputs.outcome).toBe('done');

  const history = world.history();
  const rewritten = github.forcePush(world.branch, 'main', { files: { 'greeting.txt': 'hello?\n' } });
  expect((await world.comment('/fix Again.')).outputs.outcome).toBe('done');
  const head = github.git.resolve(world.branch);
  expect(github.git.log(`main..${world.branch}`).map(({ sha }) => sha)).toEqual([head, rewritten]);
  expect(world.history()).toEqual([...history, 'implement:COMPLETED', 'review:COMPLETED']);
  expect(world.state()).toMatchObject({ head, gate: { commit: head }, review: { commit: head }, retry_count: 0 });
});
