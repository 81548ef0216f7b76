import { type Failure, isObjection } from '../util/failure.ts';
import { capitalisedHint, commandName, perForge, type Wording, wording } from '../util/wording.ts';
import { currentPart } from './plan/parts.ts';
import { hasPipeline, hasSideTask, ownsPullRequest, queuedOf, stopOf } from './queries.ts';
import { standingOf } from './standing.ts';
import type { State, Status } from './state.ts';

/** The pipeline's status, reduced to the cases that commands distinguish. */
export const SITUATIONS = ['none', 'running', 'awaiting-approval', 'done', 'human-needed', 'cancelled'] as const;
export type Situation = (typeof SITUATIONS)[number];

const SITUATION_OF: Record<Status, Situation> = {
  AWAITING_EXECUTION: 'running',
  IN_PROGRESS: 'running',
  AWAITING_APPROVAL: 'awaiting-approval',
  // A plan takes the same commands before and after its approval.
  AWAITING_PARTS: 'awaiting-approval',
  COMPLETED: 'done',
  HUMAN_INTERVENTION_REQUIRED: 'human-needed',
  CANCELLED: 'cancelled',
};

export function situationOf(state: State | null): Situation {
  return state && (hasPipeline(state) || hasSideTask(state)) ? SITUATION_OF[state.progress.status] : 'none';
}

export const ADVICE: Record<Situation | 'queued' | 'merged', Wording> = {
  none: wording`There is no pipeline here yet. ${capitalisedHint('start')} ${perForge('to an issue ', '')}to begin one.`,
  running: wording`The pipeline is running. Wait for it, or stop it with ${commandName('cancel')}.`,
  queued: wording`The pipeline waits in the queue. Wait for its turn, or stop it with ${commandName('cancel')}.`,
  'awaiting-approval': wording`The spec awaits approval. ${capitalisedHint('approve-spec')}, or ${commandName('revise')} with your notes.`,
  done: wording`The pipeline is done. ${capitalisedHint('fix')} with your notes for another round.`,
  'human-needed': wording`The pipeline has stopped. ${capitalisedHint('retry')} to go on.`,
  cancelled: wording`The pipeline is cancelled. ${capitalisedHint('retry')} to go on.`,
  merged: wording`The pull request is merged. ${capitalisedHint('start')} ${perForge('to an open issue ', '')}to begin a new pipeline.`,
};

/** Says what state the pipeline is in, and suggests a command that Baton would accept. */
export function adviceFor(state: State | null): Wording {
  const situation = situationOf(state);
  if (state && queuedOf(state.progress)) return ADVICE.queued;
  if (!state || situation === 'running') return ADVICE[situation];
  if (state.branch.merged) return ADVICE.merged;
  if (state.progress.status === 'AWAITING_PARTS') {
    const issue = currentPart(state)?.issue;
    return wording`The plan is under way. Give the commands for a part on its own issue${issue ? `, which is now issue ${issue}` : ''}. Here, ${commandName('revise')} changes the parts that have not begun, and ${commandName('cancel')} stops the plan.`;
  }
  if (state.work.plan && situation === 'done')
    return wording`The plan is done. ${capitalisedHint('revise')} to add parts.`;
  if (!ownsPullRequest(state))
    return wording`Nothing is running. ${capitalisedHint('review')} to have the newest commit reviewed.`;
  const { name, headline } = standingOf(state);
  if (name === 'blocked') return wording`${headline}. ${capitalisedHint('fix')} for another round.`;
  return ADVICE[situation === 'done' && !state.branch.name ? 'none' : situation];
}

/**
 * The failure for which the job should fail, if any. An agent's question and an empty change do not count, and neither
 * does an earlier run's stop if this run only answered `/ask`. A stop that this run caused counts even below a side task.
 */
export function faultOf(state: State | null, runId: string): Failure | null {
  if (!state) return null;
  const hasOnlyAnswered = state.commands.at(-1)?.name === 'ask';
  const stops = [state.progress, ...state.paused].map(stopOf);
  const counted = stops.filter((stop, index) => stop?.run === runId || (index === 0 && !hasOnlyAnswered));
  return (
    counted.find((stop) => stop && !isObjection(stop.failure) && stop.failure.code !== 'nothing_left')?.failure ?? null
  );
}
