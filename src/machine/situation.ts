import { type Failure, isObjection } from '../util/failure.ts';
import { commandName, either, Give, type Wording, words } from '../util/wording.ts';
import { ownsPullRequest, type State, type Status, stopOf } from './state.ts';

/** A status as far as commands care. */
export const SITUATIONS = ['none', 'running', 'awaiting-approval', 'done', 'human-needed', 'cancelled'] as const;
export type Situation = (typeof SITUATIONS)[number];

const SITUATION_OF: Record<Status, Situation> = {
  AWAITING_EXECUTION: 'running',
  IN_PROGRESS: 'running',
  AWAITING_APPROVAL: 'awaiting-approval',
  COMPLETED: 'done',
  HUMAN_INTERVENTION_REQUIRED: 'human-needed',
  CANCELLED: 'cancelled',
};

export function situationOf(state: State | null): Situation {
  return state ? SITUATION_OF[state.progress.status] : 'none';
}

export const ADVICE: Record<Situation | 'merged', Wording> = {
  none: words`There is no pipeline here yet. ${Give('start')} ${either('to an issue ', '')}to begin one.`,
  running: words`The pipeline is running. Wait for it, or stop it with ${commandName('cancel')}.`,
  'awaiting-approval': words`The spec awaits approval. ${Give('approve-spec')}, or ${commandName('revise')} with your notes.`,
  done: words`The pipeline is done. ${Give('fix')} with your notes for another round.`,
  'human-needed': words`The pipeline has stopped. ${Give('retry')} to go on.`,
  cancelled: words`The pipeline is cancelled. ${Give('retry')} to go on.`,
  merged: words`The pull request is merged. ${Give('start')} ${either('to the issue ', '')}to begin a new pipeline.`,
};

/** Where the pipeline stands and what to type next, which has to be something that Baton would accept. */
export function adviceFor(state: State | null): Wording {
  const situation = situationOf(state);
  if (!state || situation === 'running') return ADVICE[situation];
  if (state.branch.merged) return ADVICE.merged;
  if (!ownsPullRequest(state)) return words`Nothing is running. ${Give('review')} to have the newest commit reviewed.`;
  return ADVICE[situation === 'done' && !state.branch.name ? 'none' : situation];
}

/**
 * The fault for which a run that took part in the pipeline should fail. An agent's question is none, and neither is an
 * earlier run's stop if this run only answered a question. A side task hides no stop that this run caused.
 */
export function faultOf(state: State | null, runId: string): Failure | null {
  if (!state) return null;
  const hasOnlyAnswered = state.commands.at(-1)?.name === 'ask';
  const stops = [state.progress, ...state.paused].map(stopOf);
  const counted = stops.filter((stop, index) => stop?.run === runId || (index === 0 && !hasOnlyAnswered));
  return counted.find((stop) => stop && !isObjection(stop.failure))?.failure ?? null;
}
