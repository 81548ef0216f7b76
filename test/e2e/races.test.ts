import { expect, test } from 'vitest';
import { raceOnManyIssues, raceOnOneIssue } from '../support/races.ts';

// `npm run crash-sweep` has 20 runs on one issue, and takes 50 issues all the way to their verdicts.
test('6 racing runs on one issue do each piece of work once', async () => {
  await raceOnOneIssue(6);
});

test('4 issues at once do not disturb each other, though they compete for the ledger', async () => {
  expect(await raceOnManyIssues(4)).toBeGreaterThanOrEqual(3);
});
