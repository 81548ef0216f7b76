import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseLedger, reserve, settle } from '../../src/machine/ledger.ts';

const limits = { daily_usd: 10, daily_runs: 3, daily_minutes: 60 };
const now = new Date('2030-01-02T12:00:00Z');
const ask = (ledger, task, usd, minutes, at = now) =>
  reserve(ledger, { task, wanted: { usd, minutes }, now: at, limits });

test('grants what is left, then names the limit that is used up', () => {
  const first = ask(null, 'a', 7, 10);
  const second = ask(first.ledger, 'b', 7, 10);
  expect(second.granted).toEqual({ usd: 3, minutes: 10 });
  expect(() => ask(second.ledger, 'c', 1, 10)).toThrow('limits.daily_usd');
  const free = ask(second.ledger, 'c', 0, 100);
  expect(free.granted).toEqual({ usd: 0, minutes: 40 });
  expect(() => ask(free.ledger, 'd', 0, 1)).toThrow('limits.daily_runs');
  expect(() => ask(ask(null, 'a', 0, 60).ledger, 'b', 0, 5)).toThrow('limits.daily_minutes');
});

test('settling frees what was not used, and a run that never began frees its place', () => {
  const { ledger } = ask(null, 'a', 10, 60);
  expect(ask(settle(ledger, 'a', { usd: 1, minutes: 2 }), 'b', 10, 60).granted).toEqual({ usd: 9, minutes: 58 });
  expect(settle(ledger, 'a', null).runs).toEqual({});
  expect(settle(ledger, 'unknown', { usd: 1, minutes: 1 })).toBe(ledger);
});

test('a new UTC day starts empty, and a slow clock does not bring back the old one', () => {
  const tomorrow = ask(ask(null, 'a', 10, 60).ledger, 'b', 10, 30, new Date('2030-01-03T00:00:00Z'));
  expect(tomorrow.ledger).toMatchObject({ day: '2030-01-03', runs: { b: { usd: 10 } } });
  expect(() => ask(tomorrow.ledger, 'c', 1, 1)).toThrow('limits.daily_usd');
});

test('a damaged or newer ledger is refused with its cure', () => {
  for (const text of ['', '{"version":2,"day":"2030-01-02","runs":{}}'])
    expect(() => parseLedger(text)).toThrow('refs/baton/ledger');
});

test('no order of reservations and settlements passes a limit', () => {
  const step = fc.record({
    cents: fc.nat(800),
    minutes: fc.nat(40),
    used: fc.option(fc.double({ min: 0, max: 1, noNaN: true })),
  });
  const property = fc.property(fc.array(step, { maxLength: 12 }), (steps) => {
    let ledger = null;
    for (const [index, { cents, minutes, used }] of steps.entries()) {
      try {
        const result = ask(ledger, `t${index}`, cents / 100, minutes);
        const { usd } = result.granted;
        ledger =
          used === null ? result.ledger : settle(result.ledger, `t${index}`, { ...result.granted, usd: usd * used });
      } catch (error) {
        expect(error.failure.code).toBe('daily_limit');
      }
    }
    const runs = Object.values(ledger?.runs ?? {});
    expect(runs.length).toBeLessThanOrEqual(limits.daily_runs);
    expect(runs.reduce((sum, run) => sum + run.usd, 0)).toBeLessThanOrEqual(limits.daily_usd + 1e-9);
    expect(runs.reduce((sum, run) => sum + run.minutes, 0)).toBeLessThanOrEqual(limits.daily_minutes);
  });
  fc.assert(property, { seed: 20, numRuns: 300 });
});

test('work that no maintainer asked for shares a smaller budget, and each outsider may cause it only so often', () => {
  const all = { daily_usd: 50, daily_runs: 60, daily_minutes: 600, outsiders: { daily_usd: 5, runs_each: 2 } };
  const run = (ledger, task, usd, cause, outsider) =>
    reserve(ledger, { task, wanted: { usd, minutes: 1 }, now, limits: all, unasked: cause && { cause, outsider } });
  const first = settle(run(null, 'a', 3, 'one', 'ann').ledger, 'a', { usd: 1, minutes: 1 });
  const { ledger } = run(parseLedger(JSON.stringify(first)), 'b', 1, 'two', 'ann');

  expect(() => run(ledger, 'c', 1, 'three', 'ann')).toThrow('limits.outsiders.runs_each');
  expect(run(ledger, 'c', 1, 'two', 'ann').granted.usd).toBe(1);
  const last = run(ledger, 'c', 4, 'three', 'bob');
  expect(last.granted.usd).toBe(3);
  expect(() => run(last.ledger, 'd', 1, 'four', null)).toThrow('limits.outsiders.daily_usd');
  expect(run(last.ledger, 'd', 10).granted.usd).toBe(10);
});
