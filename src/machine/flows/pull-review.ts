import { ruleAgents } from '../../config/agents.ts';
import { defineFlow, go, retry } from './flow.ts';

export const pullReview = defineFlow({
  stages: {},
  entries: { review: 'review' },
  route: {
    // The author still gets a review if the gate fails.
    gate: { label: 'pipeline:review', ok: go('review'), failed: retry('gate'), rejected: go('review') },
    review: {
      label: 'pipeline:review',
      ok: go('done'),
      failed: retry('review'),
      // Whatever a review finds is for the author, so nobody is called.
      rejected: go('done'),
      branchMoved: retry('review'),
      incomplete: go('done'),
      emptyChange: go('done'),
      ungated: go('gate'),
    },
  },
  branch: 'read-only',
  advancesTask: true,
  onFailure: 'wait',
  postsOnlyResult: true,
  laterAgents: (config) => [...config.stages.review.agents, ...ruleAgents(config)],
});
