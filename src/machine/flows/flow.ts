// A flow is one kind of work, as plain data. follow.ts follows its route.
import { z } from 'zod';
import type { Config } from '../../config/schema.ts';

/** The coarse stage that the history and `current_stage` name. Several stages can share one phase. */
export const Phase = z.enum(['TRIAGE', 'RESEARCH', 'SPECIFICATION', 'IMPLEMENTATION', 'REVIEW', 'RELAY', 'DONE']);
export type Phase = z.infer<typeof Phase>;

/** Why a pipeline leaves a stage. Some exits are results of a step, and others are decided before it runs. */
export type Exit =
  /** The stage did its work. In a group, this follows the last member. */
  | 'ok'
  /** The stage did its work, and the command named another agent to follow. */
  | 'nextHop'
  /** The agent left a test for a bug, which Baton has to run. */
  | 'testWritten'
  /** The agent or its change failed in a way that another try may fix. */
  | 'failed'
  /** The commit failed the gate or the review, or no candidate passed. */
  | 'rejected'
  /** Someone changed the branch or its base meanwhile, so the result is out of date. */
  | 'branchMoved'
  /** The implementer leaves an approved change as it is. */
  | 'declined'
  /** Git merged the base into an approved change, and the gate passed. */
  | 'cleanMerge'
  /** The review left part of the change unchecked. */
  | 'incomplete'
  /** The commit under review changes nothing. */
  | 'emptyChange'
  /** The config names no agent for the stage. */
  | 'skipped'
  /** The commit has not passed every check that applies to it. */
  | 'ungated'
  /** An interrupted agent left work, which is judged before anyone pays for more. */
  | 'attemptSaved'
  /** The saved attempt has nothing new, or a maintainer gave notes. */
  | 'needsAgent'
  /** The config names several implementers, and they have not competed yet. */
  | 'severalAgents'
  /** The config no longer names several implementers. */
  | 'oneAgent'
  /** Candidates have ended, and no other is to come. */
  | 'candidatesReady';

/** How a route can end. `stop` does what the flow's `onFailure` says, and `resume` ends a side task. */
export type Ending = 'awaiting-approval' | 'done' | 'stop' | 'resume';

export interface Edge<Stage extends string = string> {
  to: Stage | Ending;
  /** Taking the edge counts as a failure. At `limits.max_retries` the pipeline stops before the target. */
  counted?: true;
  /** The pipeline stops for a person before the target stage. `/retry` continues there. */
  stops?: true;
}

export function go<const To extends string>(to: To): { to: To } {
  return { to };
}

export function retry<const To extends string>(to: To): { to: To; counted: true } {
  return { to, counted: true };
}

export function stopBefore<const To extends string>(to: To): { to: To; stops: true } {
  return { to, stops: true };
}

export type StageLabel = `pipeline:${'triage' | 'research' | 'spec' | 'implement' | 'review' | 'relay'}`;

export interface RouteNode<Stage extends string = string> extends Partial<Record<Exit, Edge<Stage>>> {
  /** The state label while the stage is pending. Null leaves the label of the paused flow. */
  label: StageLabel | null;
  ok: Edge<Stage>;
  failed: Edge<Stage>;
}

export interface StageDisplay {
  phase: Phase;
  activity: string;
  /** Set if this stage is a variant of another, whose name agents, the history and the config use for it. */
  variantOf?: string;
}

export interface Flow<Stage extends string = string, Entry extends string = string, Own extends string = string> {
  /** The stages that this flow adds to Baton. Its route may also use those of other flows. */
  stages: Record<Own, StageDisplay>;
  /** The stage at which each command begins. */
  entries: Record<Entry, NoInfer<Stage>>;
  route: Record<Stage, RouteNode<NoInfer<Stage>>>;
  /**
   * - `own`: Baton makes the branch and the pull request.
   * - `theirs`: Baton pushes to the branch of a person's pull request.
   * - `read-only`: Baton works on the commit of a person's pull request that the command named.
   * - `unused`: the flow needs no branch, which is often deleted once it is merged.
   */
  branch: 'own' | 'theirs' | 'read-only' | 'unused';
  /** Whether the flow's commands and steps consume the comments and the feedback, and update `HANDOVER.md`. */
  advancesTask: boolean;
  /** After a failure that no retry fixes, the flow waits for a person, or ends with a reply that begins with this text. */
  onFailure: 'wait' | { reply: string };
  /** The flow has no status comment and posts no notices, so that its result or its stop is its only comment. */
  postsOnlyResult?: true;
  /** The flow is short and someone waits for it, so it neither takes a place of `limits.concurrent` nor waits for one. */
  needsNoPlace?: true;
  /** The agents that have to be ready before the flow spends anything, besides those of its next step. */
  laterAgents?(config: Config, isApproved: boolean): string[];
  /** A limit on the total time of the flow's agents. Each run also has its stage's limits. */
  timeLimit?(config: Config): { minutes: number; reason: string };
}

/** Has the compiler check that every edge and entry leads to a stage of the route. */
export function defineFlow<Stage extends string, Entry extends string, Own extends string = never>(
  flow: Flow<Stage, Entry, Own>,
): Flow<Stage, Entry, Own> {
  return flow;
}
