// This has a file of its own, because Octokit's throttle keeps the fake time, and would hold up later tests for a day.
import { expect, onTestFinished, test, vi } from 'vitest';
import { LEDGER_FILE, LEDGER_REF } from '../../src/machine/ledger.ts';
import { SYSTEM_CLOCK } from '../../src/util/clock.ts';
import { SHIPPED_WORKFLOW } from '../support/backlog.ts';
import { startInProcess } from '../support/in-process.ts';
import { editStored, ledgerOf } from '../support/recovery.ts';
import { ISSUE } from '../support/sample.ts';

const woken = ({ github }) => github.dispatches.map(({ payload }) => payload.client_payload.number);

test('the schedule starts what waits for a new day once the rate limit allows, and a deleted state blocks nobody', async () => {
  const config = { limits: { concurrent: 1, daily_runs: 1 }, stages: { triage: { agent: 'spec' } } };
  const answers = { triage: () => 'As intended.\n\nTRIAGE: NOT_A_BUG' };
  await using world = await startInProcess({ config, files: SHIPPED_WORKFLOW, answers });
  const { github } = world;
  for (const on of [1, github.openIssue(ISSUE).number, github.openIssue(ISSUE).number])
    await world.label('pipeline:triage', { on });
  await world.comment('/status', { on: 3 });
  expect(world.said(3)).toEqual([
    expect.stringMatching(/Number 2 in the queue: .*new day.*`limits.daily_runs`.*--schedule/s),
  ]);
  github.git.run(['update-ref', '-d', 'refs/baton/2']);

  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 24 * 3600_000, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  const full = { ...ledgerOf(github), pace: { joins: [], steps: Array(75).fill(Date.now() - 1800_000) } };
  editStored({ github, ref: LEDGER_REF }, { [LEDGER_FILE]: JSON.stringify(full) });
  const sleep = vi.spyOn(SYSTEM_CLOCK, 'sleep').mockImplementationOnce(async (ms) => {
    // Only one run waits.
    await world.deliver(github.schedule());
    expect([Math.round(ms / 600_000), woken(world)]).toEqual([3, []]);
    vi.setSystemTime(Date.now() + ms);
  });
  await world.deliver(github.schedule());
  expect([sleep.mock.calls.length, woken(world)]).toEqual([1, [2]]);
  const [wake] = github.dispatches.splice(0);
  await world.deliver(wake);
  await world.deliver(wake);

  // The second delivery changed nothing, so it woke nobody.
  expect(woken(world)).toEqual([3]);
  await world.deliver(github.dispatches.shift());
  expect([github.labels(3), ledgerOf(github).queue]).toEqual([['pipeline:triaged'], []]);
});
