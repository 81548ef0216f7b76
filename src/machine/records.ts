// The small records that make up a state. They are stored unchanged, so their field names are the stored ones.

import { z } from 'zod';
import { HostUse } from '../formats/hosts.ts';
import { ServedModel, Verdict } from '../formats/results.ts';
import { Triage } from '../formats/triage.ts';
import { Failure } from '../util/failure.ts';
import { Command, CommandName } from './command.ts';
import { Phase } from './flows/flow.ts';
import { Need } from './ledger.ts';
import { TrackedFinding } from './message.ts';
import { StageName } from './stages.ts';

export const ObjectId = z.string().regex(/^[0-9a-f]{40}([0-9a-f]{24})?$/);
export const Time = z.iso.datetime();

const ArtifactChange = z.object({
  path: z.string(),
  status: z.enum(['added', 'deleted', 'renamed']),
  from: z.string().optional(),
});
export type ArtifactChange = z.infer<typeof ArtifactChange>;

/** One run of an agent. */
export const HistoryEntry = z.object({
  stage: Phase,
  agent: z.string(),
  status: z.enum(['COMPLETED', 'FAILED']),
  at: Time,
  output_artifacts: z.array(z.string()),
  session_id: z.string().nullable(),
  num_turns: z.int(),
  cost_usd: z.number(),
  /** The nonce of the task, so that no run is counted twice. */
  task: z.string(),
  step: StageName,
  /** The company that made the model. */
  vendor: z.string().nullable(),
  /** The provider that served the model. Missing if its maker served it, with a key from the action's inputs. */
  provider: z.string().optional(),
  estimated: z.boolean(),
  seconds: z.number(),
  commit: z.string().nullable(),
  verdict: Verdict.nullable(),
  failure: Failure.nullable(),
  blocked_hosts: z.array(z.string()),
  /** The method and host of each request that a read-only registry refused, if there was one. */
  refused_writes: z.array(z.string()).optional(),
  denied_tools: z.array(z.string()),
  run_url: z.string().nullable(),
  /** How many files the run changed; `output_artifacts` may list fewer. This and the next fields are optional. */
  artifact_count: z.int().optional(),
  tools: z.record(z.string(), z.int()).optional(),
  reached_hosts: z.array(z.string()).optional(),
  /** The hosts of the whole step, with those of `setup` and the gate. */
  hosts: z.array(HostUse).optional(),
  /** The listed files that were not merely modified. `from` is a renamed file's old path. */
  artifact_changes: z.array(ArtifactChange).optional(),
  /** The models that answered. Missing if the run did not use the gateway. */
  models: z.array(ServedModel).optional(),
});
export type HistoryEntry = z.infer<typeof HistoryEntry>;

export function costOf(history: readonly HistoryEntry[]): number {
  return history.reduce((sum, entry) => sum + entry.cost_usd, 0);
}

/** True for a `command` agent or a subscription, whose cost Baton cannot see. */
export function isUnmetered({ cost_usd, models, vendor, num_turns }: HistoryEntry): boolean {
  return cost_usd === 0 && !models && (vendor === null || num_turns > 0);
}

/** The agent's latest runs of a stage that were each stopped and then resumed. */
export function resumedRuns(history: readonly HistoryEntry[], stage: StageName, agent: string | null): HistoryEntry[] {
  const since = history.slice(history.findLastIndex(({ step }) => step !== stage) + 1);
  const own = since.filter((entry) => entry.agent === agent);
  return own.slice(own.findLastIndex((entry) => !entry.failure?.resumes) + 1);
}

/** Why a pipeline waits in the queue, as of its last run. Only a reader finds `idle`: no run is left to start it. */
export const Queued = z.object({
  reason: z.enum(['place', 'reserved', 'day', 'idle']),
  /** The key of `limits` that holds it back. */
  limit: z.string(),
  position: z.int(),
  need: Need,
});
export type Queued = z.infer<typeof Queued>;

/** One execution of Baton. A re-run has the same `id` and a higher `attempt`. */
export const Run = z.object({ id: z.string(), attempt: z.int(), url: z.string().nullable() });
export type Run = z.infer<typeof Run>;

/** `log` is a command's output or an agent's answer, to show if the failure stops the pipeline. */
const StepFailure = z.object({ failure: Failure, log: z.string().optional() });
export type StepFailure = z.infer<typeof StepFailure>;

/** The right to run steps and to update the forge. */
export const Lease = z.object({
  /** The lease's id. */
  nonce: z.string(),
  run: Run,
  expires_at: Time,
  /** The id of the group of tasks that is running. A group of one has its task's nonce as its id. */
  task: z.string().nullable(),
  /** The group's tasks whose outcomes have not been published. */
  members: z.array(z.object({ task: z.string(), agent: z.string().nullable() })),
  /** The worst failure among the group's published outcomes. It takes effect when the last member finishes. */
  failed: StepFailure.optional(),
});
export type Lease = z.infer<typeof Lease>;

/** Describes `attempt.patch`, which applies to `base` with `merge` merged in. */
export const Attempt = z.object({ base: ObjectId, merge: ObjectId.nullable(), agent: z.string() });
export type Attempt = z.infer<typeof Attempt>;

/** The result of one of several competing implementers. Its patch and its answer are in `candidates/`. */
export const Candidate = z.object({ agent: z.string(), failure: Failure.nullable() });
export type Candidate = z.infer<typeof Candidate>;

export const CandidateResult = z.object({
  agent: z.string(),
  /** Why the candidate was left out of the comparison, as Markdown. */
  dropped: z.string().optional(),
  /** The agents whose new tests this candidate passes and fails. Tests that also pass on the base are ignored. */
  passes: z.array(z.string()),
  fails: z.array(z.string()),
  /** How many old tests fail on it in the form that the base has. */
  changed_tests: z.int().optional(),
  flags: z.int(),
  lines: z.int(),
});
export type CandidateResult = z.infer<typeof CandidateResult>;

/** How the candidates compared. If all were dropped, `winner` is the one that goes on alone. */
export const Selection = z.object({ winner: z.string(), reason: z.string(), standings: z.array(CandidateResult) });
export type Selection = z.infer<typeof Selection>;

/** `run` is the id of the run in which the pipeline stopped. */
export const Stop = z.object({ failure: Failure, run: z.string().nullable() });
export type Stop = z.infer<typeof Stop>;

/** The spec as Baton last published it. */
export const Spec = z.object({
  /** Empty if `docs.specs` is false: then `HANDOVER.md` in the state is the only copy. */
  path: z.string(),
  blob: ObjectId,
  /** A commit that has the file, as it was published or, later, approved. The branch's head may no longer have it. */
  commit: ObjectId.optional(),
  /** Set if the spec is a plan of parts. */
  is_plan: z.literal(true).optional(),
  revision: z.int(),
  published_at: Time,
  /** A digest of the edit to the spec's comment that Baton has already warned a maintainer about. */
  noted_edit: z.string().nullable(),
  /** The edit of the file that Baton has pointed out to a maintainer, and when it did. */
  noted_file: z.object({ blob: ObjectId, at: Time }).optional(),
});
export type Spec = z.infer<typeof Spec>;

/** `blob` is null for `pipeline:quick`, where the text is the task. */
export const Approval = z.object({ blob: ObjectId.nullable(), by: z.string(), at: Time });
export type Approval = z.infer<typeof Approval>;

/** The implementer's description of a commit. No reviewer may see it. */
export const ChangeDescription = z.object({
  commit: ObjectId,
  title: z.string(),
  description: z.string(),
  is_first_round: z.boolean(),
});
export type ChangeDescription = z.infer<typeof ChangeDescription>;

/** The options of the command that started the pipeline. */
export const StartOptions = z.object({
  base: z.string().optional(),
  part: z.boolean().optional(),
  config: z.string().optional(),
});
export type StartOptions = z.infer<typeof StartOptions>;

/** A commit that the gate has judged. */
export const Commit = z.object({
  id: ObjectId,
  /** The agent that wrote the commit. Null for a person's commit, and for a plain merge. */
  author: z.string().nullable(),
  /** The gate commands that passed on the commit. */
  checks: z.array(z.string()),
});
export type Commit = z.infer<typeof Commit>;

/** When the change was merged, and the base's commit that has it. */
export const Merge = z.object({
  at: Time.nullable(),
  commit: ObjectId,
  /** A reader adds this from the base's history. It is null if no commit there reverts the change. */
  reverted_by: ObjectId.nullable().optional(),
});

/** The latest triage. `reported_at` is null while its test is still to be run. */
export const KeptTriage = Triage.extend({
  reported_at: Time.nullable(),
  was_unasked: z.boolean(),
  /** Whether a fix has to pass the triage's test. */
  binds: z.boolean(),
});

export const BaseGate = z.object({ commit: ObjectId, passed: z.boolean() });
export type BaseGate = z.infer<typeof BaseGate>;

export const ReviewRound = z.object({
  round: z.int(),
  commit: ObjectId,
  verdict: Verdict,
  /** The criteria, by their text, that `commit` was found not to meet. */
  unmet_criteria: z.array(z.string()).optional(),
  /** Set if a part of `commit` went unchecked. */
  is_partial: z.literal(true).optional(),
  /** The base that `commit` was reviewed against. Missing in state from an earlier release. */
  base: z.string().optional(),
  base_commit: ObjectId.optional(),
  /** The ids of people's "Request changes" that the round had been given. */
  answered: z.array(z.int()).optional(),
});
export type ReviewRound = z.infer<typeof ReviewRound>;

export const KeptFinding = TrackedFinding.extend({
  open: z.boolean(),
  dismissed_by: z.string().optional(),
  /** True once a review has stood by the finding against a dispute. */
  upheld: z.literal(true).optional(),
});
export type KeptFinding = z.infer<typeof KeptFinding>;

/** Something that a maintainer asked for after the approval. It stays open until a round of review approves. */
export const MaintainerRequest = z.object({
  /** `R1`, `R2`, ...: unique within a pipeline. */
  id: z.string(),
  by: z.string(),
  text: z.string(),
  /** The forge's id of the request's inline thread. */
  thread: z.string().nullable(),
  /** The comment that the request came from, as in `comment-7`. An edit of that comment replaces the request. */
  source: z.string().optional(),
  open: z.boolean(),
  /**
   * Whether the last round found the request met; null if no reviewer said. False stays until a reviewer changes it.
   */
  met: z.boolean().nullable(),
});
export type MaintainerRequest = z.infer<typeof MaintainerRequest>;

export const AppliedCommand = z.object({
  name: CommandName,
  by: z.string(),
  at: Time,
  unasked: Command.shape.unasked,
  /** Set if the command was given on the pull request of an issue's pipeline. */
  thread: z.int().optional(),
});
export type AppliedCommand = z.infer<typeof AppliedCommand>;

export const LabelChange = z.object({ label: z.string(), at: Time });
export type LabelChange = z.infer<typeof LabelChange>;

/** The warnings of one `source`, such as the config or a stage, are replaced together. */
export const Warning = z.object({ source: z.string(), text: z.string() });
export type Warning = z.infer<typeof Warning>;
