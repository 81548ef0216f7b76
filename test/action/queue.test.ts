import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { TransferError } from '../../src/git/remote.ts';
import { GitStateStore } from '../../src/store/state-store.ts';
import { SHIPPED_WORKFLOW } from '../support/backlog.ts';
import { startInProcess } from '../support/in-process.ts';
import { ledgerOf } from '../support/recovery.ts';
import { ISSUE } from '../support/sample.ts';

const run = { inputs: { 'anthropic-api-key': 'a-dummy-key' } };
const woken = ({ github }) => github.dispatches.map(({ payload }) => payload.client_payload.number);

test("an issue that finds the day's money reserved waits, and starts by itself on its whole budget", async () => {
  const waiting = [];
  const spec = async ({ number }) => {
    if (number !== 1) return;
    const { outputs, exitCode } = await world.label('pipeline:start', { on: 2 });
    waiting.push(outputs.outcome, exitCode, github.labels(2), world.said(2), woken(world));
  };
  const config = '{ gate: sh check.sh, limits: { daily_usd: 8 } }';
  await using world = await startInProcess({ config, files: SHIPPED_WORKFLOW, run, answers: { spec } });
  const { github } = world;
  github.openIssue(ISSUE);

  await world.label('pipeline:start');

  const comment =
    /Number 1 in the queue: waiting for budget that running agents have reserved.*`limits.daily_usd`.*\/cancel/s;
  expect(waiting).toEqual(['queued', 0, ['pipeline:queued'], [expect.stringMatching(comment)], []]);
  expect(woken(world)).toEqual([2]);
  expect((await world.deliver(github.dispatches.shift())).outputs.outcome).toBe('awaiting-approval');
  expect(world.tasks.map(({ number, limits }) => [number, limits.max_usd])).toEqual([
    [1, 5],
    [2, 5],
  ]);
  expect(ledgerOf(github).queue).toEqual([]);
});

test.each([
  ['its task', 'pipeline:human-needed', [3]],
  ['its state', 'pipeline:queued', [3]],
  ['every push', 'pipeline:queued', []],
])('a woken pipeline is not woken again if the remote refuses %s', async (refused, label, next) => {
  const spec = async ({ number }) => {
    if (number === 1) for (const on of [2, 3]) await world.label('pipeline:start', { on });
  };
  const config = { limits: { concurrent: 1 } };
  await using world = await startInProcess({ config, files: SHIPPED_WORKFLOW, answers: { spec } });
  const { github } = world;
  github.openIssue(ISSUE);
  github.openIssue(ISSUE);
  await world.label('pipeline:start');
  const isAllowed = {
    'its task': '! git cat-file -e "$new:task.json" 2>/dev/null',
    'its state': '[ "$ref" != refs/baton/2 ]',
    'every push': 'false',
  }[refused];
  const hook = `#!/bin/sh\nwhile read old new ref; do ${isAllowed} || exit 1; done\n`;
  writeFileSync(join(github.git.directory, 'hooks', 'pre-receive'), hook, { mode: 0o755 });

  const { exitCode } = await world.deliver(github.dispatches.shift()).catch(() => ({ exitCode: 1 }));

  expect([exitCode, github.labels(2), woken(world)]).toEqual([1, [label], next]);
});

test("an outage gets three runs and loses no turn, and a fork's pull request that was closed meanwhile gets no review", async () => {
  const spec = async () => void (await world.comment('/review', { on: pull }));
  const config = { limits: { concurrent: 1 } };
  await using world = await startInProcess({ config, files: SHIPPED_WORKFLOW, answers: { spec } });
  const { github } = world;
  const pull = github.openPull({ by: 'stranger', fork: true, files: { 'greeting.txt': 'hello\n' } }).number;
  await world.label('pipeline:start');
  const [first] = github.dispatches;

  const outage = vi.spyOn(GitStateStore.prototype, 'write').mockRejectedValue(new TransferError('500', 'write'));
  onTestFinished(() => outage.mockRestore());
  for (const next of [[pull], [pull], []]) {
    const wake = github.dispatches.shift();
    await expect(world.deliver(wake)).rejects.toThrow('500');
    await world.cleanUp(wake);
    expect(woken(world)).toEqual(next);
  }
  expect(world.said(pull).at(-1)).toMatch(/could not start.*`\/status`/);
  expect(ledgerOf(github).queue).toMatchObject([{ number: pull }]);
  outage.mockRestore();

  github.close(pull);
  expect((await world.deliver(first)).outputs.outcome).toBe('cancelled');
  expect([world.agentRuns(), ledgerOf(github).queue]).toEqual([['spec'], []]);
});
