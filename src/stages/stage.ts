import type { z } from 'zod';
import type { Config, Effort } from '../config/schema.ts';
import type { FindingProof } from '../formats/finding-proof.ts';
import type { Repository } from '../git/repository.ts';
import type { DocumentReader, Documents } from '../machine/documents.ts';
import type { StepResult } from '../machine/events.ts';
import type { OpenWork } from '../machine/open-work.ts';
import type { Candidate } from '../machine/records.ts';
import type { State } from '../machine/state.ts';
import type { Outcome, Task } from '../machine/task.ts';
import type { Failure } from '../util/failure.ts';
import type { FileChange } from '../util/file-change.ts';
import type { PromptParts } from './prompt.ts';

/** What a stage may read of its pipeline. */
export interface StageContext extends DocumentReader {
  repo: Repository;
  state: State;
  bytes(path: string): Promise<Buffer | null>;
  /** The repository's other open pipelines and pull requests. */
  openWork(): Promise<OpenWork[]>;
}

/** A finished step, as the publisher has verified it. */
export interface StepReport extends StageContext {
  task: Task;
  outcome: Outcome;
  answer: string;
  /** The checked result, and how it differs from what the task started with. */
  tree: string;
  changes: readonly FileChange[];
  /** True if no agent had a part in the tree, which is exactly git's merge of the base. */
  isOnlyMerge: boolean;
  /** Commits the tree to the branch, or to another one. It is pushed together with the state. */
  commit(message: string, options: { handoverTo: string; branch?: string }): Promise<string>;
}

export interface Accepted {
  result: StepResult;
  documents?: Documents;
  /** The paths that the history lists for the step. By default, the changed paths. */
  artifacts?: string[];
}

/** A tool of Baton's MCP server through which an agent hands in its result, which becomes `Outcome.submission`. */
export interface ResultTool {
  name: string;
  description: string;
  input: z.ZodType;
  /** By default, every task of the stage has the tool. */
  isOffered?(task: Task): boolean;
  /** What the agent has to correct in an input that fits the schema, as sentences. */
  problems(given: unknown, task: Task): string[];
}

export interface StageAgent {
  /** Who runs the stage, and within what limits. */
  settings(config: Config): Config['stages']['spec'];
  /** A `read` agent runs commands in a throwaway copy. A `write` agent can reach the package registries itself. */
  access: 'read' | 'write';
  /** Whether the agent's workspace has the project's dependencies from the start. */
  hasDependencies: boolean;
  /** If set, the agent always has the vendor's web search. Otherwise `stages.NAME.search` decides. */
  searches?: true;
  /** The default effort, which the agent's own settings override. */
  effort: Effort;
  /**
   * An agent that runs the stage again in the same job resumes its session. A reviewer does so only on the same commit.
   */
  resumes?: true;
  /** The agent may stop the pipeline with a question, or by saying that nothing should change. */
  mayObject?: true;
  resultTool?: ResultTool;
  /** The proofs that the agent has attached to its findings, which Baton then runs. */
  proofsIn?(task: Task, answer: string, submission: unknown): FindingProof[];
  /** Whether config rules can replace the stage's agents, or add agents to it and checks before it. */
  rules?: 'replace' | 'add';
  /** The files of `.pipeline/`. Empty ones are left out. */
  inputs(context: StageContext, task: Task): Promise<Record<string, string>>;
  /** Further fields of the task that the stage's prompt needs. */
  details?(context: StageContext, task: Task, defaultTip: string): Promise<Partial<Task>>;
  prompt(task: Task): PromptParts;
  /** Whether a message has the form that the prompt asks for. A later remark does not replace an answer that has. */
  hasForm?(message: string): boolean;
}

/** The time allowed for running all candidates' tests on each other, as a multiple of the gate's time limit. */
export const SUITE_GATES = 3;

interface StageSettings {
  agent: StageAgent | null;
  /**
   * The tree that the stage starts from.
   * - `head+attempt`: the saved attempt. The stage saves its own attempt if it fails.
   * - `head+candidate`: the agent's unfinished candidate, or else the saved attempt.
   * - `base`: the default branch.
   */
  from: 'head' | 'head+attempt' | 'head+candidate' | 'base';
  /** The stage name for the `Pipeline-Stage` trailer of its commits, if it differs from this stage's. */
  commitsAs?: string;
  /** Which of the workspace's changes are kept. */
  output: 'none' | 'artifacts' | 'tree';
  /**
   * - `format`: the project's formatter runs on the changed files.
   * - `progress`: the result has to be a new tree, within the spec's scope if that is enforced.
   * - `clean-merge`: the base is merged in first, unless that conflicts. With `progress` it is merged in any case.
   * - `gate`: the gate has to pass on the result.
   * - `base-gate`: the gate runs on the base meanwhile, for people to see.
   * - `compare`: the gate runs on each candidate, and each survivor's new tests on the others.
   * - `reproduce`: a triage's test runs on the base, and then on older commits.
   */
  checks: readonly ('format' | 'progress' | 'clean-merge' | 'gate' | 'base-gate' | 'compare' | 'reproduce')[];
  /**
   * A file that Baton writes from the agent's answer, unless `path` is null. `render` throws if the answer is invalid.
   */
  file?: { path(task: Task): string | null; render(task: Task, answer: string, submission?: unknown): string };
}

export interface AcceptingStage extends StageSettings {
  /** Commits or records the result. Throws a BatonError if the result is not acceptable. */
  accept(report: StepReport): Promise<Accepted>;
}

interface ProposingStage extends StageSettings {
  /** Keeps the work for a later stage to judge, whether or not it failed. */
  propose(
    task: Task,
    outcome: Outcome,
    work: { patch: Buffer; failure: Failure | null },
  ): { candidate: Candidate; files: Documents };
}

/** How a stage is run and judged. The engine and the worker know stages by these fields alone. */
export type Stage = AcceptingStage | ProposingStage;

export async function documents(reader: DocumentReader, ...names: string[]): Promise<Record<string, string>> {
  return Object.fromEntries(await Promise.all(names.map(async (name) => [name, await reader.document(name)])));
}
