import { defineFlow, go, retry } from './flow.ts';

export const relay = defineFlow({
  stages: { relay: { phase: 'RELAY', activity: 'Relaying' } },
  entries: { relay: 'relay' },
  route: { relay: { label: 'pipeline:relay', ok: go('resume'), nextHop: go('relay'), failed: retry('relay') } },
  branch: 'unused',
  advancesTask: false,
  onFailure: 'wait',

  timeLimit({ limits }) {
    const minutes = limits.relay.total_minutes;
    return { minutes, reason: `The relay has used its \`limits.relay.total_minutes\` of ${minutes}.` };
  },
});
