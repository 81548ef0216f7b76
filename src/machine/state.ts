// A pipeline as the code sees it. To add a field, add one line with a default to a table below.
// The stored keys are also what `baton status --json` prints.

import { z } from 'zod';
import { BaseChecks } from '../ci/base.ts';
import { Draft } from '../config/schema.ts';
import { HostUse } from '../formats/hosts.ts';
import { Command } from './command.ts';
import { field, type Values, withDefaults } from './fields.ts';
import type { FlowName } from './flows/index.ts';
import { ForgeCache } from './forge-cache.ts';
import { GateRecord, Message, Notification, Opinion } from './message.ts';
import { Observation } from './observation.ts';
import { PartOf, Plan } from './plan/records.ts';
import {
  AppliedCommand,
  Approval,
  Attempt,
  BaseGate,
  Candidate,
  ChangeDescription,
  Commit,
  HistoryEntry,
  KeptFinding,
  KeptTriage,
  LabelChange,
  Lease,
  MaintainerRequest,
  Merge,
  ObjectId,
  type Queued,
  ReviewRound,
  Selection,
  Spec,
  StartOptions,
  type Stop,
  Time,
  Warning,
} from './records.ts';
import type { Step } from './stages.ts';

interface Unfinished {
  /** The first step is the one that runs, or would run next. Only a relay has more than one. */
  steps: Step[];
  /** True if the first step's outcome is stored. The pipeline then publishes it, and does not run the step again. */
  hasSavedOutcome: boolean;
}

/** The progress of one flow. A stopped or cancelled flow with no steps was waiting for approval or its parts. */
export type Progress = FlowTotals & FlowStatus;

export interface FlowTotals {
  flow: FlowName;
  /** `failures` and `agentSeconds` count from the last time that a maintainer said to go on. */
  failures: number;
  agentSeconds: number;
}

export type FlowStatus =
  | ({ status: 'AWAITING_EXECUTION' | 'IN_PROGRESS'; queued?: Queued } & Unfinished)
  | { status: 'AWAITING_APPROVAL' }
  | { status: 'AWAITING_PARTS' }
  | { status: 'COMPLETED' }
  | ({ status: 'HUMAN_INTERVENTION_REQUIRED'; stop: Stop } & Unfinished)
  | ({ status: 'CANCELLED' } & Unfinished);
export type Status = Progress['status'];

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
  /** `pull_request` means a pull request that Baton did not open. */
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
  /** The config's `pull_request.labels`. */
  pullLabels: field('pull_labels', list(z.string())),
  merged: field('merged', z.boolean().default(false)),
  merge: field('merged_as', orNull(Merge)),
  /** Whether a person has edited Baton's change. Null if that was not recorded. */
  isEdited: field('edited', orNull(z.boolean())),
  /** When the pull request, or an issue that has none, was last closed. */
  closedAt: field('closed_at', orNull(Time)),
  /** True if the pull request was closed unmerged after the pipeline was done. */
  closed: field('closed', z.boolean().default(false)),
  observed: field('observed', orNull(Observation)),
  /** True if `auto.review_pulls` was `all` when the last review of a person's pull request began. */
  reviewsPushes: field('reviews_pushes', z.boolean().default(false)),
  /** True for a person's pull request from a fork, to which anyone may be able to push. */
  isFork: field('is_fork', z.boolean().default(false)),
  /** The fork's commit that a maintainer has named, and so allowed the full sandbox. */
  trustedHead: field('trusted_head', orNull(ObjectId)),
  /** The fork's commit that the branch begins with, and the login of its pull request's author. */
  adopted: field('adopted', orNull(z.object({ commit: ObjectId, author: z.string().nullable() }))),
};

export const WORK = {
  triage: field('triage', orNull(KeptTriage)),
  spec: field('spec', orNull(Spec)),
  approval: field('approval', orNull(Approval)),
  /** The plan, once one has been approved. Its parts do the work, and this pipeline has no pull request. */
  plan: field('plan', orNull(Plan)),
  /** Set if this pipeline is a part of another issue's plan. */
  part: field('part_of', orNull(PartOf)),
  attempt: field('attempt', orNull(Attempt)),
  /** The candidates that have ended and are still to be compared. */
  candidates: field('candidates', list(Candidate)),
  selection: field('selection', orNull(Selection)),
  /** The config's commands and protected patterns as they were last read, in Markdown lines. */
  settings: field('settings', list(z.string())),
  /** The config's keys that the latest step did not get, because it had the narrower sandbox. */
  withheld: field('withheld', list(z.string())),
  /** Descriptions of the config rules that have taken effect. */
  firedRules: field('fired_rules', list(z.string())),
  /** The trees checked since a maintainer last said to go on. Producing one of them again counts as no progress. */
  seenTrees: field('judged', list(ObjectId)),
  /** The implementer's description of the change. State from an earlier release has one for each round. */
  descriptions: field('accounts', list(ChangeDescription)),
  /** The commits that the gate has run on, oldest first. */
  commits: field('commits', list(Commit)),
  /** The latest run of the gate on a commit of the branch. */
  gate: field('gate', orNull(GateRecord)),
  baseGate: field('base_gate', orNull(BaseGate)),
  baseChecks: field('base_checks', orNull(BaseChecks)),
  blockedHosts: field('blocked_hosts', list(z.string())),
  /** The hosts of all steps, including those with no agent. */
  hosts: field('hosts', list(HostUse)),
  warnings: field('warnings', list(Warning)),
};

export const REVIEW = {
  /** The opinions so far in the round under way. */
  panel: field('panel', list(Opinion)),
  lastRound: field('review', orNull(ReviewRound)),
  findings: field('findings', list(KeptFinding)),
};

export const CONVERSATION = {
  /** The login of the author, if a triage may have to ask them. */
  reporter: field('reporter', orNull(z.string())),
  /** The forge's ids of the comments that commands have brought so far. */
  seen: field('heard', list(z.string())),
  requests: field('requests', list(MaintainerRequest)),
  /** The notes of refused or dropped commands, which the next command brings. */
  refusedNotes: field('refused_notes', list(Command.pick({ name: true, by: true, notes: true }))),
};

/** What concurrent runs use to take turns. A restart keeps it. */
export const COORDINATION = {
  lease: field('lease', orNull(Lease)),
  inbox: field('inbox', list(Command)),
  seenCommands: field('seen', list(z.string())),
  /** How often in a row Baton has by itself taken a step over from a run that died. */
  recoveries: field('recoveries', z.int().default(0)),
};

export const FORGE = {
  /** The latest changes of the state label, so that Baton can recognise the events that it caused itself. */
  labelChanges: field('labelled', list(LabelChange)),
  outbox: field('outbox', list(z.discriminatedUnion('kind', [...Message.options, Notification]))),
  messagesSent: field('messages_sent', z.int().default(0)),
  cache: field('shown', ForgeCache.default({})),
};

export interface State extends Values<typeof PIPELINE> {
  /** The flows form a stack. This is its top, the only flow that can run. */
  progress: Progress;
  /** The rest of the stack: the flows that side tasks have paused, the main flow first. */
  paused: Progress[];
  subject: Values<typeof SUBJECT>;
  branch: Values<typeof BRANCH>;
  work: Values<typeof WORK>;
  review: Values<typeof REVIEW>;
  conversation: Values<typeof CONVERSATION>;
  coordination: Values<typeof COORDINATION>;
  forge: Values<typeof FORGE>;
}

/** Where a new pipeline starts from. */
export interface PipelineStart {
  id: string;
  base: string;
  baseCommit: string;
}

/** The state of an issue or pull request on which no work has started. */
export function blankState(subject: State['subject'], origin: PipelineStart, maxFailures: number, now: Date): State {
  // No pipeline has begun, so no start can be older than this state.
  const times = { createdAt: new Date(0).toISOString(), updatedAt: now.toISOString() };
  const pullRequest = subject.kind === 'pull_request' ? subject.number : null;
  return {
    ...withDefaults(PIPELINE, { id: origin.id, maxFailures, ...times }),
    progress: { flow: pullRequest ? 'pull-review' : 'issue', status: 'COMPLETED', failures: 0, agentSeconds: 0 },
    paused: [],
    subject,
    branch: withDefaults(BRANCH, { base: origin.base, baseCommit: origin.baseCommit, pullRequest }),
    work: withDefaults(WORK),
    review: withDefaults(REVIEW),
    conversation: withDefaults(CONVERSATION),
    coordination: withDefaults(COORDINATION),
    forge: withDefaults(FORGE),
  };
}
