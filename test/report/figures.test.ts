import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { StoredState } from '../../src/machine/codec.ts';
import type { HistoryEntry } from '../../src/machine/records.ts';
import { view } from '../../src/machine/view.ts';
import { activityOf } from '../../src/report/activity.ts';
import { roundToTotal } from '../../src/report/figures.ts';
import { sinceOf } from '../../src/report/pipelines.ts';
import { ABOUT, labelled, leasedUntil, pipeline, REVIEWED, run, STATE_COMMIT, stopped } from './sample.ts';

const day = (date: number) => `2026-03-${date}T09:00:00.000Z`;
const EXPIRED = { lease: leasedUntil(day(20)).lease };
const STOPPED = stopped('quota', 'No credit.', 'Add some.');
const UNPOSTED: Partial<StoredState> = { outbox: [{ kind: 'blocked', key: 'm1', hosts: ['a.example'] }] };

test.each<[string, Partial<StoredState>, string]>([
  ['approved and not merged', REVIEWED, 'ready'],
  ['approved, with an expired lease', { ...REVIEWED, ...EXPIRED }, 'ready'],
  ['approved, with an expired lease and something to post', { ...REVIEWED, ...EXPIRED, ...UNPOSTED }, 'stalled'],
  ["a person's pull request that was approved", { ...REVIEWED, kind: 'pull_request', branch: null }, 'done'],
  ['merged, with an expired lease', { ...REVIEWED, ...EXPIRED, ...UNPOSTED, merged: true }, 'merged'],
  ['merged while it ran', { ...EXPIRED, status: 'CANCELLED', merged: true }, 'merged'],
  ['cancelled, with an expired lease', { ...EXPIRED, status: 'CANCELLED' }, 'cancelled'],
  ['at its spec, with an expired lease', { ...EXPIRED, status: 'AWAITING_APPROVAL' }, 'approval'],
])('the standing of a pipeline that is %s', (_name, stored, standing) => {
  const state = pipeline(1, stored);
  expect(view(state, STATE_COMMIT, { now: ABOUT.readAt }).standing).toBe(standing);
});

test.each<[string, Partial<StoredState>, number]>([
  ['a stop', { ...STOPPED, ...labelled(['implement', day(20)], ['human-needed', day(27)]) }, 27],
  [
    'a second stop',
    { ...STOPPED, ...labelled(['human-needed', day(20)], ['implement', day(21)], ['human-needed', day(22)]) },
    22,
  ],
  [
    'a stop before a side task',
    { ...STOPPED, ...labelled(['human-needed', day(20)], ['relay', day(21)], ['human-needed', day(22)]) },
    20,
  ],
  ['a spec that waits', { status: 'AWAITING_APPROVAL', ...labelled(['awaiting-approval', day(23)]) }, 23],
  [
    'a merge',
    { merged: true, commands: [{ name: 'merge', by: 'maintainer', at: day(25) }], ...labelled(['done', day(24)]) },
    25,
  ],
])('%s keeps its time when the state is written again', (_name, stored, date) => {
  expect(sinceOf(pipeline(1, { ...stored, updated_at: day(31) }))).toBe(day(date));
});

const many = (length: number) => Array.from({ length }, (_, index) => `name-${index}`);

test.each<[string, Partial<HistoryEntry>, string | null]>([
  ['Files', { output_artifacts: many(200), artifact_count: 250 }, '200 of 250'],
  ['Files', { output_artifacts: many(200), artifact_count: 200 }, null],
  ['Files', { output_artifacts: many(200) }, 'the first 200; there may be more'],
  ['Files', { output_artifacts: many(199) }, null],
  ['Denied tools', { denied_tools: many(50) }, 'the first 50; there may be more'],
  ['Blocked hosts', { blocked_hosts: many(50) }, 'the first 50; there may be more'],
  [
    'Hosts reached',
    { hosts: many(50).map((host) => ({ host, by: 'agent', blocked: false })) },
    'the first 50; there may be more',
  ],
  ['Hosts reached', { hosts: [], vendor: 'openai' }, 'only the openai API'],
  ['Hosts reached', { vendor: 'openai' }, 'not recorded'],
  ['Tools used', { tools: {} }, 'none'],
  ['Tools used', {}, 'not recorded'],
])('the list "%s" says what it leaves out (%#)', (label, entry, note) => {
  expect(
    activityOf(run('implement', { artifact_changes: [], ...entry })).find((list) => list.label === label)?.note,
  ).toBe(note);
});

test('rounded amounts add up to their total, and each is less than a cent off', () => {
  const amounts = fc.array(
    fc.nat(5_000_000).map((millionths) => ({ usd: millionths / 1e6 })),
    { maxLength: 40 },
  );
  const property = fc.property(amounts, (exact) => {
    const sum = exact.reduce((total, { usd }) => total + usd, 0);
    const { parts, total } = roundToTotal(exact, sum);
    const cents = (usd: number) => Number(usd.toFixed(2).replace('.', ''));
    expect(parts.reduce((all, { usd }) => all + cents(usd), 0)).toBe(cents(total));
    expect(Math.abs(total - sum)).toBeLessThan(0.005001);
    for (const [index, { usd }] of exact.entries())
      expect(Math.abs((parts[index]?.usd ?? Number.NaN) - usd)).toBeLessThan(0.01);
  });
  fc.assert(property, { seed: 1, examples: [[[{ usd: 0.29 }, { usd: 0.57 }, { usd: 0.004 }, { usd: 0.004 }]]] });
});
