import { defineFlow, go } from './flow.ts';

/** A question changes nothing: not the label, and not the pipeline if it fails. */
export const ask = defineFlow({
  stages: { ask: { phase: 'RELAY', activity: 'Answering a question' } },
  entries: { ask: 'ask' },
  route: { ask: { label: null, ok: go('resume'), failed: go('stop') } },
  branch: 'unused',
  advancesTask: false,
  needsNoPlace: true,
  onFailure: { reply: 'Your question was not answered.' },
});
