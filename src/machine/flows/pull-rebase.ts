import { defineFlow, go, retry } from './flow.ts';

/** The change is the one that was reviewed, so its verdict stands and only the gate runs on the new base. */
export const pullRebase = defineFlow({
  stages: {},
  entries: { review: 'gate' },
  route: { gate: { label: 'pipeline:review', ok: go('done'), failed: retry('gate'), rejected: go('done') } },
  branch: 'read-only',
  advancesTask: true,
  onFailure: 'wait',
  postsOnlyResult: true,
});
