import { defineFlow, go, retry } from './flow.ts';

export const learn = defineFlow({
  stages: { learn: { phase: 'RELAY', activity: 'Drawing lessons' } },
  entries: { learn: 'learn' },
  route: { learn: { label: 'pipeline:relay', ok: go('resume'), failed: retry('learn') } },
  branch: 'unused',
  advancesTask: false,
  onFailure: 'wait',
});
