// How a pipeline stands. The label, the status comment, `baton status` and the report all show this.

import { triageHeadline } from '../formats/triage.ts';
import { isObjection } from '../util/failure.ts';
import type { StateLabel } from './labels.ts';
import { currentPart, planHeadline } from './plan/parts.ts';
import { isApproved, observationOf, PROBLEMS, type Problem, problemsOf } from './problems.ts';
import {
  activeAgents,
  flowOf,
  hasPipeline,
  hasSideTask,
  isUnderWay,
  ownsPullRequest,
  pendingSteps,
  queuedOf,
} from './queries.ts';
import { BETWEEN_STEPS_MS } from './queue.ts';
import type { Queued } from './records.ts';
import { STAGE_DISPLAY } from './stages.ts';
import type { State } from './state.ts';

export const STANDINGS = {
  stalled: 'Stalled',
  stopped: 'Stopped',
  blocked: 'Not ready',
  approval: 'Awaiting approval',
  ready: 'Ready to merge',
  running: 'Running',
  'awaiting-ci': 'Waiting for CI',
  queued: 'Queued',
  'needs-info': 'Waiting for the reporter',
  triaged: 'Triaged',
  question: 'Only a question',
  done: 'Done',
  merged: 'Merged',
  closed: 'Closed',
  cancelled: 'Cancelled',
  replaced: 'Replaced',
} as const;
export type StandingName = keyof typeof STANDINGS;

export interface Standing {
  name: StandingName;
  label: StateLabel;
  /** The standing in one line. An agent's name is the only text in it that is not Baton's own. */
  headline: string;
  /** Why an approved change is not ready to merge, apart from a failed gate. Empty unless the pipeline is `blocked`. */
  problems: Problem[];
}

/** Facts about a local pipeline that the clone knows and the pipeline's state does not. */
export interface CloneFacts {
  /** The process that holds the lease has died. */
  isOrphaned: boolean;
  isBranchDeleted: boolean;
}

/** What a reader knows who is not the pipeline's own run. */
export interface Reader {
  now: Date;
  clone?: CloneFacts | undefined;
}

/** A pipeline that `baton run` began takes its commands from a terminal, wherever its state is read. */
export function isFromTerminal({ id }: State): boolean {
  return id.startsWith('pipe_local_');
}

function standing(name: StandingName, label: StateLabel, headline: string, problems: Problem[] = []): Standing {
  return { name, label, headline, problems };
}

/** A side task with no label of its own leaves that of the flow below it. */
function stageLabel(state: State): StateLabel {
  const { progress, paused } = state;
  const stage = pendingSteps(progress)[0]?.stage ?? '';
  const own = flowOf(state).route[stage]?.label;
  if (own) return own;
  const below = paused.at(-1);
  if (!below) throw new Error(`The flow ${progress.flow} has no label for ${stage}.`);
  return standingOf({ ...state, progress: below, paused: paused.slice(0, -1) }).label;
}

const WAITS_FOR: Record<Queued['reason'], string> = {
  place: 'a free place',
  reserved: 'budget that running agents have reserved',
  day: "a new day's budget",
  idle: "a new day's budget, or for a run to start it",
};

function inQueue(state: State, { reason, position }: Queued): Standing {
  const label = flowOf(state).needsNoPlace ? stageLabel(state) : 'pipeline:queued';
  return standing('queued', label, `Number ${position} in the queue: waiting for ${WAITS_FOR[reason]}`);
}

function running(state: State): Standing {
  const queued = queuedOf(state.progress);
  if (queued) return inQueue(state, queued);
  const [step] = pendingSteps(state.progress);
  const agents = activeAgents(state).join(', ');
  const activity = `${step ? STAGE_DISPLAY[step.stage].activity : 'Working'}${agents ? ` (${agents})` : ''}`;
  return standing(
    'running',
    stageLabel(state),
    state.progress.status === 'IN_PROGRESS' ? activity : `Next: ${activity}`,
  );
}

/** Whether a person's pull request has had its review, and is not ready to merge. */
export function awaitsAuthor(state: State): boolean {
  const { progress, review, work } = state;
  if (progress.status !== 'COMPLETED' || flowOf(state).branch !== 'read-only' || !review.lastRound) return false;
  return !isApproved(state) || work.gate?.result.passed === false || problemsOf(state).length > 0;
}

function finished(state: State, clone: CloneFacts | undefined): Standing {
  const done = (name: StandingName, headline: string): Standing => standing(name, 'pipeline:done', headline);
  if (state.branch.merged) return done('merged', 'Merged');
  if (state.branch.closed) return done('closed', 'Closed without a merge');
  if (clone?.isBranchDeleted && state.branch.head) return done('closed', 'The branch was deleted without a merge');
  const isOpen = observationOf(state)?.tip !== null;
  const problems = isOpen ? problemsOf(state) : [];
  // A person's pull request stays in review until it is ready, because no maintainer is needed for that.
  const label = awaitsAuthor(state) ? 'pipeline:review' : 'pipeline:human-needed';
  if (awaitsAuthor(state) && (problems.length === 0 || !state.work.gate?.result.passed)) {
    if (state.review.lastRound?.verdict !== 'APPROVE')
      return standing('done', label, 'Reviewed: waiting for the author');
    const but = state.work.gate?.result.passed === false ? 'the gate fails' : 'it is out of date';
    return standing(isOpen ? 'blocked' : 'done', label, `The review approves, but ${but}`, problems);
  }
  if (problems.length > 0) {
    const but = problems.map(({ kind }) => PROBLEMS[kind]).join(', and ');
    return standing('blocked', label, `The gate passed and the review approves, but ${but}`, problems);
  }
  if (!isApproved(state)) return done('done', 'Done');
  if (isOpen && observationOf(state)?.checks?.is_awaited)
    return standing('awaiting-ci', 'pipeline:review', 'Waiting for CI: the gate passed and the review approves');
  const headline = state.work.gate?.result.uncovered
    ? 'Done, but a part of the change is not tested'
    : 'Done: the gate passed and the review approves';
  return done(isOpen && state.branch.name && ownsPullRequest(state) ? 'ready' : 'done', headline);
}

function triaged({ work: { triage } }: State): Standing {
  const name = triage?.claim === 'needs_info' ? 'needs-info' : 'triaged';
  return standing(name, `pipeline:${name}`, triage ? triageHeadline(triage) : STANDINGS.triaged);
}

function byProgress(state: State, clone: CloneFacts | undefined): Standing {
  const { progress, branch } = state;
  switch (progress.status) {
    case 'IN_PROGRESS':
    case 'AWAITING_EXECUTION':
      return running(state);
    case 'AWAITING_APPROVAL': {
      const headline = `The ${state.work.spec?.is_plan ? 'plan' : 'spec'} awaits your approval`;
      return standing('approval', 'pipeline:awaiting-approval', headline);
    }
    case 'AWAITING_PARTS':
      return standing('running', 'pipeline:implement', planHeadline(state));
    case 'COMPLETED':
      if (!hasPipeline(state)) return standing('question', 'pipeline:done', 'No pipeline: only a question was asked');
      if (state.work.plan) return standing('done', 'pipeline:done', 'Done: no part of the plan is left');
      return progress.flow === 'triage' ? triaged(state) : finished(state, clone);
    case 'HUMAN_INTERVENTION_REQUIRED': {
      const headline = isObjection(progress.stop.failure) ? 'Waiting for your answer' : 'Stopped: a person is needed';
      return standing('stopped', 'pipeline:human-needed', headline);
    }
    case 'CANCELLED':
      return branch.merged && !hasSideTask(state)
        ? standing('merged', 'pipeline:cancelled', 'Stopped: the pull request was merged')
        : standing('cancelled', 'pipeline:cancelled', 'Cancelled');
  }
}

function isStalled(state: State, { now, clone }: Reader): boolean {
  const { lease, inbox } = state.coordination;
  const isPartDue = state.progress.status === 'AWAITING_PARTS' && currentPart(state)?.part.state === 'waiting';
  const needsRun = (isUnderWay(state) && !queuedOf(state.progress)) || isPartDue;
  if (!lease) return needsRun && Date.parse(state.updatedAt) + BETWEEN_STEPS_MS <= now.getTime();
  // A run that died with no work left does not stall the pipeline.
  const hasWork = needsRun || inbox.length > 0 || state.forge.outbox.length > 0;
  return hasWork && (clone?.isOrphaned || Date.parse(lease.expires_at) <= now.getTime());
}

/** Baton ignores the closing of a person's pull request or a triaged issue, and hears of no reopening but a command. */
function isLeftClosed(state: State): boolean {
  const { closedAt } = state.branch;
  const isOthers = !ownsPullRequest(state) || state.progress.flow === 'triage';
  return isOthers && closedAt !== null && !isUnderWay(state) && state.commands.every(({ at }) => at <= closedAt);
}

export function standingOf(state: State, reader?: Reader): Standing {
  const found = byProgress(state, reader?.clone);
  if (!reader) return found;
  const canStall = found.name !== 'merged' && found.name !== 'stopped';
  if (canStall && isStalled(state, reader)) return { ...found, name: 'stalled' };
  // A later side task keeps its own label and headline, and takes nothing from the merge.
  if (state.branch.merged) return { ...found, name: 'merged' };
  return isLeftClosed(state) ? { ...found, name: 'closed', problems: [] } : found;
}

const ROUND_LABELS: readonly StateLabel[] = ['pipeline:implement', 'pipeline:review'];

/**
 * The label on the issue and the pull request. Nobody can act on a switch between implementing and reviewing, so once
 * a change has had a review, the label stays until Baton is done or needs a person.
 */
export function shownLabelOf(state: State): StateLabel {
  const { label } = standingOf(state);
  if (!state.review.lastRound || !ROUND_LABELS.includes(label)) return label;
  return ROUND_LABELS.find((shown) => shown === state.forge.labelChanges.at(-1)?.label) ?? label;
}
