// A pipeline as the code sees it. To add a field, add one line with a default to a table below.
// The stored keys are also what `baton status --json` prints.
import { z } from 'zod';
import { Draft } from '../config/schema.ts';
import { Command } from './command.ts';
import { field, type Values, withDefaults } from './fields.ts';
import { GateRecord, Message, Opinion } from './message.ts';
import {
  Account,
  AppliedCommand,
  Approval,
  Attempt,
  BaseGate,
  Candidate,
  HistoryEntry,
  KeptFinding,
  LabelChange,
  Lease,
  MaintainerRequest,
  ObjectId,
  ReviewRound,
  Selection,
  Spec,
  StartOptions,
  type Stop,
  Time,
  Warning,
} from './records.ts';
import { type Phase, STAGE_DISPLAY, type Step } from './stages.ts';

interface Unfinished {
  /** The first is the one that runs, or would run next. */
  steps: Step[];
  /** The first step's outcome is stored. The pipeline goes on by publishing it, not by running the step again. */
  hasSavedOutcome: boolean;
}

/** Where a pipeline stands. A stopped or cancelled one with no steps was waiting for approval. */
export type Progress = { failures: number } & (
  | ({ status: 'AWAITING_EXECUTION' | 'IN_PROGRESS' } & Unfinished)
  | { status: 'AWAITING_APPROVAL' }
  | { status: 'COMPLETED' }
  | ({ status: 'HUMAN_INTERVENTION_REQUIRED'; stop: Stop } & Unfinished)
  | ({ status: 'CANCELLED' } & Unfinished)
);
export type Status = Progress['status'];

/** A relay, `/learn` or `/ask`. While it lasts, the state's `progress` is the side task's. */
export interface SideTask {
  hops: number;
  seconds: number;
  resume: Progress;
}

const list = <Item extends z.ZodType>(item: Item): z.ZodDefault<z.ZodArray<Item>> => z.array(item).default([]);
const orNull = <Value extends z.ZodType>(value: Value): z.ZodDefault<z.ZodNullable<Value>> =>
  value.nullable().default(null);

export const PIPELINE = {
  id: field('pipeline_id', z.string()),
  createdAt: field('created_at', Time),
  updatedAt: field('updated_at', Time),
  /** The subject's labels, other than Baton's own, as of the last command. */
  labels: field('labels', list(z.string())),
  startOptions: field('start_options', StartOptions.default({})),
  maxFailures: field('max_retries', z.int()),
  history: field('history', list(HistoryEntry)),
  /** The commands that took effect. */
  commands: field('commands', list(AppliedCommand)),
};

export const SUBJECT = {
  number: field('number', z.int()),
  /** A `pull_request` is one that Baton did not open. */
  kind: field('kind', z.enum(['issue', 'pull_request'])),
  title: field('title', z.string()),
};

export const BRANCH = {
  /** Null where Baton pushes nothing: a relay alone, or a person's pull request outside a round of `/fix`. */
  name: field('branch', orNull(z.string())),
  /** How many branch names this issue has used up. */
  namesUsed: field('branches_used', z.int().default(0)),
  /** The newest commit known on the branch or pull request. */
  head: field('head', orNull(ObjectId)),
  base: field('base_branch', z.string()),
  /** Where the branch meets the base branch. */
  baseCommit: field('base_commit', ObjectId),
  /** The base branch's commit that the next implementation has to merge in. */
  pendingMerge: field('merge', orNull(ObjectId)),
  pullRequest: field('pull_request', orNull(z.int())),
  draft: field('draft', Draft.default('until-approved')),
  merged: field('merged', z.boolean().default(false)),
  /** The pull request was closed unmerged after the pipeline was done. */
  closed: field('closed', z.boolean().default(false)),
};

export const WORK = {
  spec: field('spec', orNull(Spec)),
  approval: field('approval', orNull(Approval)),
  attempt: field('attempt', orNull(Attempt)),
  /** The candidates that have ended and are still to be compared. */
  candidates: field('candidates', list(Candidate)),
  selection: field('selection', orNull(Selection)),
  /** The config's commands and protected patterns as they were last read, in Markdown lines. */
  settings: field('settings', list(z.string())),
  /** What the config's `rules` have done, in words. */
  firedRules: field('fired_rules', list(z.string())),
  /** The trees judged since a maintainer last said to go on. Arriving at one again is no progress. */
  seenTrees: field('judged', list(ObjectId)),
  /** Oldest first. */
  accounts: field('accounts', list(Account)),
  gate: field('gate', orNull(GateRecord)),
  baseGate: field('base_gate', orNull(BaseGate)),
  blockedHosts: field('blocked_hosts', list(z.string())),
  warnings: field('warnings', list(Warning)),
};

export const REVIEW = {
  /** The opinions so far in the round under way. */
  panel: field('panel', list(Opinion)),
  lastRound: field('review', orNull(ReviewRound)),
  findings: field('findings', list(KeptFinding)),
};

export const CONVERSATION = {
  /** The forge's ids of the comments that commands have brought so far. */
  seen: field('heard', list(z.string())),
  requests: field('requests', list(MaintainerRequest)),
  /** Notes that wait for the next command, because theirs was refused or dropped. */
  refusedNotes: field('refused_notes', list(Command.pick({ name: true, by: true, notes: true }))),
};

/** What runs need in order to take turns. It outlives a restart. */
export const COORDINATION = {
  lease: field('lease', orNull(Lease)),
  inbox: field('inbox', list(Command)),
  seenCommands: field('seen', list(z.string())),
};

export const FORGE = {
  /** The latest changes of the state label, by which Baton knows its own when they come back as events. */
  labelChanges: field('labelled', list(LabelChange)),
  outbox: field('outbox', list(Message)),
  messagesSent: field('messages_sent', z.int().default(0)),
  /** The forge's own notes on what it has shown. */
  cache: field('shown', z.record(z.string(), z.string()).default({})),
  /** The pipeline has finished or waits for a person, and `notify-url` has not been called yet. */
  notificationDue: field('unannounced', z.boolean().default(false)),
};

export interface State extends Values<typeof PIPELINE> {
  progress: Progress;
  sideTask: SideTask | null;
  subject: Values<typeof SUBJECT>;
  branch: Values<typeof BRANCH>;
  work: Values<typeof WORK>;
  review: Values<typeof REVIEW>;
  conversation: Values<typeof CONVERSATION>;
  coordination: Values<typeof COORDINATION>;
  forge: Values<typeof FORGE>;
}

/** Where a new pipeline starts from. */
export interface Origin {
  id: string;
  base: string;
  baseCommit: string;
}

/** A thread with nothing under way. */
export function blankState(subject: State['subject'], origin: Origin, maxFailures: number, now: Date): State {
  // No pipeline has begun, so no start can be older than this state.
  const times = { createdAt: new Date(0).toISOString(), updatedAt: now.toISOString() };
  const pullRequest = subject.kind === 'pull_request' ? subject.number : null;
  return {
    ...withDefaults(PIPELINE, { id: origin.id, maxFailures, ...times }),
    progress: { status: 'COMPLETED', failures: 0 },
    sideTask: null,
    subject,
    branch: withDefaults(BRANCH, { base: origin.base, baseCommit: origin.baseCommit, pullRequest }),
    work: withDefaults(WORK),
    review: withDefaults(REVIEW),
    conversation: withDefaults(CONVERSATION),
    coordination: withDefaults(COORDINATION),
    forge: withDefaults(FORGE),
  };
}

export function pendingSteps(progress: Progress): Step[] {
  return 'steps' in progress ? progress.steps : [];
}

export function hasSavedOutcome(progress: Progress): boolean {
  return 'steps' in progress && progress.hasSavedOutcome;
}

export function stopOf(progress: Progress): Stop | null {
  return progress.status === 'HUMAN_INTERVENTION_REQUIRED' ? progress.stop : null;
}

export function phaseOf(progress: Progress): Phase {
  const [step] = pendingSteps(progress);
  if (step) return STAGE_DISPLAY[step.stage].phase;
  return progress.status === 'COMPLETED' ? 'DONE' : 'SPECIFICATION';
}

/** The pipeline's own progress, whether or not a side task has put it aside. */
export function mainProgress({ sideTask, progress }: State): Progress {
  return sideTask?.resume ?? progress;
}

export function isUnderWay({ progress: { status } }: State): boolean {
  return status === 'AWAITING_EXECUTION' || status === 'IN_PROGRESS';
}

export function isExternalPull(state: State): boolean {
  return state.subject.kind === 'pull_request';
}

/** A person's pull request, outside a round of `/fix`. */
export function isReviewOnly(state: State): boolean {
  return isExternalPull(state) && state.branch.name === null;
}

/** A relay on a thread that has no pipeline to go back to. */
export function isRelayAlone(state: State): boolean {
  const { sideTask, branch } = state;
  return sideTask !== null && !isAsking(state) && branch.name === null && branch.head === null;
}

export function isAsking({ progress }: State): boolean {
  return pendingSteps(progress)[0]?.stage === 'ask';
}

/** The nonce of the task that is running. */
export function runningTaskId(state: State | null): string | null {
  return state?.coordination.lease?.task ?? null;
}

/** Whether the lease waits for the outcome of this task, which may be a member of a group. */
export function awaitsOutcome(state: State | null, nonce: string): boolean {
  const lease = state?.coordination.lease;
  return lease?.task === nonce || (lease?.members?.some(({ task }) => task === nonce) ?? false);
}
