import { expect, test } from 'vitest';
import { admitUnasked, parseLedger, shortageOf } from '../../src/machine/ledger.ts';
import { joinPauseMs, nextStartAt, noteJoin, noteStep, startsLeft } from '../../src/machine/pace.ts';
import { dueNumbers } from '../../src/machine/queue.ts';

const now = new Date('2030-01-02T12:00:00Z');
const limits = {
  ...{ concurrent: 5, daily_usd: 50, daily_runs: 60, daily_minutes: 600 },
  outsiders: { daily_usd: 10, runs_each: 3 },
};
const EMPTY = { version: 1, day: '2030-01-02', runs: {} };

function entry(number, { usd = 0, outsider = null, isWorking = false } = {}) {
  return {
    number,
    since: `2030-01-02T00:00:${String(number).padStart(2, '0')}Z`,
    unasked: outsider && { cause: `cause-${number}`, outsider },
    needs_place: true,
    need: { usd, minutes: 1, runs: 1 },
    place: isWorking ? { until: '2030-01-02T13:00:00Z', tasks: [`task-${number}`] } : null,
  };
}
const due = (queue, runs = {}, at = now) => dueNumbers({ ...EMPTY, runs, queue }, limits, at);

test('a ledger of an earlier release has an empty queue', () => {
  expect(dueNumbers(parseLedger(JSON.stringify(EMPTY)), limits, now)).toEqual([]);
});

test('maintainers go before outsiders, who never take the last place', () => {
  const outsiders = [1, 2, 3, 4, 5, 6].map((number) => entry(number, { outsider: `stranger${number}` }));
  expect(due(outsiders)).toEqual([1, 2, 3, 4]);
  expect(due([...outsiders, entry(7), entry(8)])).toEqual([7, 8, 1, 2, 3]);
});

test('nobody passes a pipeline that waits for reserved money, but what is left of a spent day is used', () => {
  const queue = [entry(1, { isWorking: true }), entry(2, { usd: 10 }), entry(3, { usd: 5 })];
  expect(due(queue, { 'task-1': { usd: 10, minutes: 1 }, earlier: { usd: 33, minutes: 1 } })).toEqual([]);
  expect(due(queue, { earlier: { usd: 43, minutes: 1 } })).toEqual([3]);
  expect(due(queue, { earlier: { usd: 50, minutes: 1 } }, new Date('2030-01-03T00:00:00Z'))).toEqual([1, 2, 3]);
});

test.each([
  ['all of it is left', { usd: 10 }, [{ usd: 40 }], null],
  ['a little less is left', { usd: 10 }, [{ usd: 41 }], 'day daily_usd'],
  ['the rest is reserved', { usd: 10 }, [{ usd: 41, isReserved: true }], 'reserved daily_usd'],
  ['it wants more than a day has, and half is left', { usd: 80 }, [{ usd: 25 }], null],
  ['it costs no money', { minutes: 60 }, [{ usd: 51 }], null],
  [
    "outsiders' money is reserved",
    { usd: 3, isUnasked: true },
    [{ usd: 9, isUnasked: true, isReserved: true }],
    'reserved outsiders.daily_usd',
  ],
  ['outsiders have had half of the runs', { isUnasked: true }, [{ runs: 30, isUnasked: true }], 'day daily_runs'],
  [
    'outsiders have had half of the minutes',
    { minutes: 20, isUnasked: true },
    [{ minutes: 290, isUnasked: true }],
    'day daily_minutes',
  ],
  ['a maintainer comes after them', { minutes: 20 }, [{ runs: 30, minutes: 300, isUnasked: true }], null],
])('a step waits or not if %s', (_, wanted, uses, expected) => {
  const use = (given) => ({ usd: 0, minutes: 0, runs: 1, isUnasked: false, isReserved: false, ...given });
  const shortage = shortageOf(uses.map(use), use(wanted), limits);
  expect(shortage && `${shortage.reason} ${shortage.limit}`).toBe(expected);
});

test("an outsider's waiting commands count towards their limit, and all of them towards the day's runs", () => {
  const ledger = { ...EMPTY, queue: [1, 2, 3].map((number) => entry(number, { outsider: 'ann' })) };
  const admit = (outsider, more) => () => admitUnasked(ledger, { cause: 'new', outsider }, { ...limits, ...more }, now);
  expect(admit('ann')).toThrow('limits.outsiders.runs_each');
  expect(admit('bob')).not.toThrow();
  expect(admit('bob', { daily_runs: 3 })).toThrow('limits.daily_runs');
});

test('fifty newcomers show themselves over two minutes, and their starts wait for the hour to pass', () => {
  let ledger = EMPTY;
  const pauses = Array.from({ length: 50 }, () => {
    ledger = noteJoin(ledger, now);
    return joinPauseMs(ledger, now) / 1000;
  });
  expect(pauses).toEqual([...Array(20).fill(0), ...Array(20).fill(60), ...Array(10).fill(120)]);

  while (startsLeft(ledger, now.getTime()) > 0) ledger = noteStep(ledger, now);
  expect(ledger.pace.steps).toHaveLength(57);
  expect(nextStartAt(ledger, now) - now.getTime()).toBe(3600_000);
});
