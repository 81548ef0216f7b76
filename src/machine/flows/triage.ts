import { defineFlow, go, retry } from './flow.ts';

export const triage = defineFlow({
  stages: {
    triage: { phase: 'TRIAGE', activity: 'Looking into the report' },
    reproduce: { phase: 'TRIAGE', activity: 'Running the test, and searching the history' },
  },
  entries: { triage: 'triage' },
  route: {
    triage: { label: 'pipeline:triage', ok: go('done'), failed: retry('triage'), testWritten: go('reproduce') },
    reproduce: { label: 'pipeline:triage', ok: go('done'), failed: retry('reproduce') },
  },
  branch: 'unused',
  advancesTask: true,
  onFailure: 'wait',
  postsOnlyResult: true,
});
