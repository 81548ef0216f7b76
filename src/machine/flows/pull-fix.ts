import { ruleAgents } from '../../config/agents.ts';
import { defineFlow, go, retry, stopBefore } from './flow.ts';

export const pullFix = defineFlow({
  stages: {},
  entries: { fix: 'implement', 'fix-ci': 'implement' },
  route: {
    implement: {
      label: 'pipeline:implement',
      ok: go('review'),
      failed: retry('implement'),
      branchMoved: go('regate'),
      attemptSaved: go('regate'),
      declined: go('done'),
      severalAgents: go('candidate'),
      candidatesReady: go('select'),
    },
    candidate: {
      label: 'pipeline:implement',
      ok: go('select'),
      failed: retry('candidate'),
      candidatesReady: go('select'),
      oneAgent: go('implement'),
    },
    select: { label: 'pipeline:implement', ok: go('regate'), failed: go('stop'), rejected: retry('implement') },
    regate: {
      label: 'pipeline:implement',
      ok: go('review'),
      failed: go('implement'),
      branchMoved: go('regate'),
      needsAgent: go('implement'),
    },
    gate: { label: 'pipeline:review', ok: go('review'), failed: retry('gate'), rejected: retry('implement') },
    review: {
      label: 'pipeline:review',
      ok: go('done'),
      failed: retry('review'),
      rejected: retry('implement'),
      branchMoved: retry('review'),
      incomplete: go('stop'),
      emptyChange: stopBefore('implement'),
      ungated: go('gate'),
    },
  },
  branch: 'theirs',
  advancesTask: true,
  onFailure: 'wait',
  laterAgents: (config) => [...config.stages.review.agents, ...ruleAgents(config)],
});
