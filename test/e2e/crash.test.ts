import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { sourceDigest } from '../../scripts/source-digest.ts';
import { prepareSweep, type Sweep, titleOf } from '../support/crash-sweep.ts';

let sweep: Sweep;
beforeAll(async () => {
  sweep = await prepareSweep();
});
afterAll(() => sweep[Symbol.asyncDispose]());

test('the undisturbed pipeline has one rejection, one pull request and one review a round', () => {
  expect(sweep.end).toMatchObject({
    history: ['spec', 'implement', 'review CHANGES_REQUESTED', 'implement', 'review APPROVE'],
    labels: [['pipeline:done'], ['pipeline:done']],
    pulls: [{ draft: false }],
    reviews: ['VERDICT: CHANGES_REQUESTED', 'VERDICT: APPROVE'],
  });
});

test.each([
  ['process', 0],
  ['runner', 1],
])('when the %s dies with the last review not yet pushed, %i agents run again', async (dead, repeated) => {
  const crash = sweep.crashes.findLast(
    ({ what, moment, victim }) => what.endsWith('ledger') && moment === 'before' && victim === dead,
  );
  expect(crash && (await sweep.survive(crash))).toBe(repeated);
});

// The source's digest is the seed, so each change meets other crashes, and a failure can be repeated.
const seed = Number.parseInt(sourceDigest().slice(0, 7), 16);

test(`a crash that is picked with seed ${seed} ends as if there had been none`, async () => {
  // These may not cost a paid run. The others, in which a runner dies with an outcome in hand, are above.
  const harmless = sweep.crashes.filter(
    ({ what, moment, victim }) => !(victim === 'runner' && moment === 'before' && what.startsWith('push')),
  );
  const [crash] = fc.sample(fc.noBias(fc.constantFrom(...harmless)), { seed, numRuns: 1 });
  expect(await sweep.survive(crash), titleOf(crash)).toBe(0);
});
