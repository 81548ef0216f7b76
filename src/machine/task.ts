import { z } from 'zod';
import { BaseChecks } from '../ci/base.ts';
import { AgentSettings, Config } from '../config/schema.ts';
import { Desk, StageCalls } from '../desk/model/desk.ts';
import { CrossTests } from '../formats/cross-tests.ts';
import { FindingProof, ProofRuns } from '../formats/finding-proof.ts';
import { HostUse, MAX_HOST_USES } from '../formats/hosts.ts';
import { AgentRun, Finding, GateResult, TestCheck } from '../formats/results.ts';
import { ChosenTest, Reproduction } from '../formats/triage.ts';
import { Failure } from '../util/failure.ts';
import { BaseTests, SharedBase } from './bases.ts';
import { FlowName } from './flows/index.ts';
import { Attempt, ObjectId } from './records.ts';
import { StageName, StepRequest, stagesFrom } from './stages.ts';
import type { State } from './state.ts';

/** What a review has to answer: the number of criteria, the open findings, and the ids of the rest. */
const Checklist = z.object({
  criteria: z.int(),
  findings: z.array(Finding.pick({ severity: true }).extend({ id: z.string() })),
  requests: z.array(z.string()),
  /** The findings whose proof fails on this commit. The worker adds them. */
  still_failing: z.array(z.string()).optional(),
  changed_tests: z.array(z.string()).optional(),
});
export type Checklist = z.infer<typeof Checklist>;

/** All that a worker is told about one member's part in a step. */
export const Task = z.object({
  nonce: z.string(),
  /** The id of the task's group. Missing if the task is the only member. */
  group: z.string().optional(),
  pipeline_id: z.string(),
  number: z.int(),
  title: z.string(),
  flow: FlowName,
  /** `stage` is the public name. `variant` is set if the stage that runs is a variant of that one. */
  step: StepRequest.extend({ stage: StageName, variant: StageName.optional(), agent: z.string().nullable() }),
  retry_count: z.int(),
  started_at: z.iso.datetime(),
  deadline: z.iso.datetime(),
  /** The commit that the step works on. */
  commit: ObjectId,
  /** Where the branch meets the base branch. */
  base: ObjectId,
  /** The name of the base branch. */
  base_branch: z.string(),
  /** Whether the gate passes on `merge`, or else on `base`, if that is known. */
  base_passes: z.boolean().nullable(),
  /** Which of CI's checks count, as an earlier task found by running them on a base commit. */
  base_checks: BaseChecks.optional(),
  /** The results of a base's tests that an earlier task stored, for a stage that compares with them. */
  base_tests: BaseTests.optional(),
  /** If there are none, what other pipelines found on the same base, perhaps with other settings or tools. */
  shared_bases: z.array(SharedBase).optional(),
  /** Set if the first member of the group runs the base's tests on another runner, so that this one need not. */
  skips_base_tests: z.literal(true).optional(),
  /** A commit to merge into `commit` before anything else. */
  merge: ObjectId.nullable(),
  config: Config,
  agent: AgentSettings.nullable(),
  /** The stage's limits, lowered to what the pipeline and the day have left. */
  limits: z.object({ max_turns: z.int(), max_usd: z.number(), timeout_minutes: z.number() }),
  /** What the runs that this one resumes have cost. */
  resumed_usd: z.number().optional(),
  /** The default branch's main file of instructions for agents, which `/learn` adds to. */
  instructions: z.object({ path: z.string(), text: z.string() }),
  /** The default branch's commit, from which the agent's instructions are read. */
  rules_commit: ObjectId,
  /** The files of `.pipeline/`, by name. */
  inputs: z.record(z.string().regex(/^\w[\w.-]*$/), z.string()),
  /** Earlier hops' files, by path, in base64. */
  artifacts: z.record(z.string(), z.string()),
  /** Images for `.pipeline/`, as blobs of the state, by file name. */
  images: z.record(z.string().regex(/^\w[\w.-]*$/), ObjectId).optional(),
  attempt: Attempt.extend({ patch: z.base64() }).nullable(),
  /** For `select`: the patches of the candidates that have not failed yet. */
  candidates: z.array(z.object({ agent: z.string(), patch: z.base64() })).optional(),
  /** The issue's labels, for the conditions of config rules. */
  labels: z.array(z.string()).optional(),
  judged: z.array(ObjectId),
  protected: z.array(z.string()),
  /** The paths that the approved spec puts in scope. */
  scope: z.array(z.string()),
  /** Where Baton commits its documents. */
  documents: z.object({ spec: z.string(), research: z.string() }),
  /** The documents that `commit` has and the step's result must not. The starting tree has the base's files there. */
  removed_documents: z.array(z.string()).default([]),
  /** True if the branch has commit messages that an implementer wrote, which no workspace may show. */
  has_accounts: z.boolean().optional(),
  /** For the implementer: how the project words its commits and pull requests. */
  style: z
    .object({
      subjects: z.array(z.string()),
      template: z.string(),
      is_first_round: z.boolean(),
      issue: z.int().nullish(),
      pull_request: z.int().nullish(),
    })
    .optional(),
  /** Set if the spec's author may answer with a plan: the titles of the parts that were approved before. */
  plan: z.object({ begun: z.array(z.string()), waiting: z.array(z.string()) }).optional(),
  checklist: Checklist.optional(),
  /** For a review: the proofs of the earlier findings, to run again. */
  finding_proofs: z.array(FindingProof.extend({ id: z.string() })).optional(),
  /** For the implementer: the blocking findings whose dispute is worth a review even if no file changes. */
  disputable: z.array(z.string()).optional(),
  /**
   * A triage's test, to run or to hold a fix to. `patch` applies to `commit`, and `tests` are those that showed the bug.
   * `versions` are the version numbers in the report.
   */
  reproduction: z
    .object({
      commit: ObjectId,
      patch: z.base64(),
      files: z.array(z.string()),
      tests: z.array(ChosenTest),
      versions: z.array(z.string()),
    })
    .optional(),
  /** What the agent may read of the desk, if the pipeline has one. */
  desk: Desk.optional(),
});
export type Task = z.infer<typeof Task>;

/** The tasks of one step, which run side by side. It is stored as `task.json`. */
export const TaskGroup = z.object({ number: z.int(), members: z.tuple([Task], Task) });
export type TaskGroup = z.infer<typeof TaskGroup>;

/** The stage that follows the task's without a person if all goes well. */
export function nextStage({ flow, step }: Task): StageName | undefined {
  return stagesFrom(flow, step.stage)[1];
}

/** The id under which the lease records the running task. */
export function leasedId({ group, nonce }: Task): string {
  return group ?? nonce;
}

/** All that a worker reports for a task. The publisher does not trust it, and verifies it. */
export const Outcome = z.object({
  nonce: z.string(),
  run: AgentRun.nullable(),
  /** What the agent handed in through its stage's tool. The stage checks it against that tool's schema. */
  submission: z.unknown().optional(),
  /** The patch, in base64, leads from the task's starting tree to `tree`. */
  change: z.object({ tree: ObjectId, patch: z.base64() }).nullable(),
  gate: GateResult.nullable(),
  base_gate: GateResult.nullable(),
  /** Set if this task ran CI's checks on the base, which it does before any agent. */
  base_checks: BaseChecks.optional(),
  /** Set if this task ran tests on the base. */
  base_tests: BaseTests.optional(),
  /** Set if later pipelines may use this task's run on the base. */
  shared_base: SharedBase.optional(),
  test_check: TestCheck.nullable(),
  trials: CrossTests.optional(),
  finding_proofs: ProofRuns.optional(),
  reproduction: Reproduction.optional(),
  blocked_hosts: z.array(z.string().max(300)).max(200),
  /** Missing if the hosts were not recorded, as outside a sandbox. */
  hosts: z
    .array(HostUse)
    .max(2 * MAX_HOST_USES)
    .optional(),
  refused_writes: z.array(z.string().max(300)).max(50).optional(),
  failure: Failure.nullable(),
  /** Warnings for the maintainer that did not fail the step, as Markdown sentences. */
  warnings: z.array(z.string()).optional(),
  /** The agent's calls to the desk that changed its copy, or failed. */
  desk: StageCalls.optional(),
});
export type Outcome = z.infer<typeof Outcome>;

export function emptyOutcome(task: Task, failure: Failure | null): Outcome {
  return {
    nonce: task.nonce,
    run: null,
    change: null,
    gate: null,
    base_gate: null,
    test_check: null,
    blocked_hosts: [],
    failure,
  };
}

type DocumentPaths = Task['documents'];

/** The paths of the spec and the research. `edition` numbers the pipelines that have left documents for one issue. */
export function editionPaths({ docs }: Config, number: number, edition: number): DocumentPaths {
  const name = `issue-${number}${edition > 1 ? `-${edition}` : ''}.md`;
  const inside = (directory: string): string => `${directory}/${name}`.replace(/^\.?\//, '');
  return { spec: inside(docs.specs), research: inside(docs.research) };
}

/** The spec and the research, if Baton has committed them. */
export function committedDocuments({ work, history }: State): string[] {
  const research = history.filter(({ stage }) => stage === 'RESEARCH').flatMap((entry) => entry.output_artifacts);
  return [...(work.spec?.path ? [work.spec.path] : []), ...research];
}

/** The files that Baton has committed for this pipeline and that the config does not keep in the change. */
export function temporaryDocuments({ work, history }: State, { merge_docs }: Config): string[] {
  const spec = work.spec?.path && !merge_docs.specs ? [work.spec.path] : [];
  const research = history.filter(({ stage }) => stage === 'RESEARCH' && !merge_docs.research);
  return [...new Set([...spec, ...research.flatMap((entry) => entry.output_artifacts)])];
}

export interface WorkOptions {
  signal: AbortSignal;
  /** Saves the agent's work. Called before a gate, which may take long. */
  checkpoint(outcome: Outcome): Promise<void>;
}

/** The untrusted side, as the engine sees it. */
export interface StageWorker {
  /** A hint that the group is about to come, so that installing can begin. */
  prepare(group: TaskGroup): void;
  /** Never throws: whatever goes wrong is the outcome's failure. */
  work(task: Task, options: WorkOptions): Promise<Outcome>;
}
