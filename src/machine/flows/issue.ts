import { ruleAgents } from '../../config/agents.ts';
import { defineFlow, go, retry, stopBefore } from './flow.ts';

export const issue = defineFlow({
  stages: {
    research: { phase: 'RESEARCH', activity: 'Researching' },
    spec: { phase: 'SPECIFICATION', activity: 'Writing the spec' },
    implement: { phase: 'IMPLEMENTATION', activity: 'Implementing' },
    candidate: { phase: 'IMPLEMENTATION', activity: 'Implementing', variantOf: 'implement' },
    select: { phase: 'IMPLEMENTATION', activity: 'Comparing the candidates' },
    gate: { phase: 'REVIEW', activity: 'Running the gate' },
    regate: { phase: 'IMPLEMENTATION', activity: 'Running the gate on the saved attempt' },
    review: { phase: 'REVIEW', activity: 'Reviewing' },
  },
  entries: {
    start: 'research',
    quick: 'implement',
    adopt: 'implement',
    'adopt with nothing to add': 'review',
    revise: 'spec',
    'approve-spec': 'implement',
    fix: 'implement',
    'fix with only a merge': 'regate',
    'fix with only new commits': 'review',
    'fix-ci': 'implement',
    update: 'implement',
    'update that git can merge': 'regate',
    review: 'review',
  },
  route: {
    research: {
      label: 'pipeline:research',
      ok: go('spec'),
      failed: retry('research'),
      branchMoved: go('research'),
      skipped: go('spec'),
    },
    spec: { label: 'pipeline:spec', ok: go('awaiting-approval'), failed: retry('spec'), branchMoved: go('spec') },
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
    // The winner's work becomes the saved attempt.
    select: { label: 'pipeline:implement', ok: go('regate'), failed: go('stop'), rejected: retry('implement') },
    // Running the gate on a saved attempt costs nothing, and the attempt's failure was already counted.
    regate: {
      label: 'pipeline:implement',
      ok: go('review'),
      failed: go('implement'),
      branchMoved: go('regate'),
      needsAgent: go('implement'),
      cleanMerge: go('done'),
    },
    gate: {
      label: 'pipeline:review',
      ok: go('review'),
      failed: retry('gate'),
      rejected: retry('implement'),
      branchMoved: go('gate'),
    },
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
  branch: 'own',
  advancesTask: true,
  onFailure: 'wait',

  laterAgents(config, isApproved) {
    const { spec, implement, review } = config.stages;
    return [...(isApproved ? [] : spec.agents), ...implement.agents, ...review.agents, ...ruleAgents(config)];
  },
});
