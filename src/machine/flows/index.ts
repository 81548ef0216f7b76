import { z } from 'zod';
import { ask } from './ask.ts';
import { issue } from './issue.ts';
import { learn } from './learn.ts';
import { pullFix } from './pull-fix.ts';
import { pullRebase } from './pull-rebase.ts';
import { pullReview } from './pull-review.ts';
import { relay } from './relay.ts';
import { triage } from './triage.ts';

export const FLOWS = {
  issue,
  'pull-review': pullReview,
  'pull-rebase': pullRebase,
  'pull-fix': pullFix,
  triage,
  ask,
  relay,
  learn,
};

export type FlowName = keyof typeof FLOWS;
export const FlowName = z.enum(Object.keys(FLOWS) as [FlowName, ...FlowName[]]);

/** The names of the stages, or of the entries, of all flows. */
export type KeyIn<Part extends 'stages' | 'entries'> = {
  [Name in FlowName]: keyof (typeof FLOWS)[Name][Part];
}[FlowName];
