import type { BaseChecks } from '../ci/base.ts';
import type { Draft } from '../config/schema.ts';
import type { HostUse } from '../formats/hosts.ts';
import type { Evidence, Verdict } from '../formats/results.ts';
import type { Triage } from '../formats/triage.ts';
import type { Failure } from '../util/failure.ts';
import type { Wording } from '../util/wording.ts';
import type { Command } from './command.ts';
import type { SeenComments } from './conversation.ts';
import type { Dispute } from './findings.ts';
import type { ForgeCache } from './forge-cache.ts';
import type { GateRecord, MessageOf, NewMessage, Opinion } from './message.ts';
import type { Observation } from './observation.ts';
import type {
  Attempt,
  Candidate,
  ChangeDescription,
  HistoryEntry,
  Lease,
  Queued,
  Run,
  Selection,
  StepFailure,
} from './records.ts';
import type { StageName } from './stages.ts';
import type { State } from './state.ts';

/** A stage's interpretation of its worker's outcome. */
export type StepResult =
  /** A triage is final unless its test is still to be run. */
  | { kind: 'triaged'; triage: Triage; diff: string; isFinal: boolean }
  | { kind: 'researched'; commit: string }
  /** `spec.commit` is empty if nothing was committed. */
  | { kind: 'specified'; blob: string; spec: Omit<MessageOf<'spec'>, 'kind' | 'key' | 'revision'> }
  /** With `isCleanUp`, the commit only takes Baton's documents off the branch, so a saved attempt is still wanted. */
  | {
      kind: 'gated';
      tree: string;
      gate: GateRecord;
      author: string | null;
      description?: ChangeDescription;
      isCleanUp?: true;
      /** True if the commit is exactly git's merge of the base. */
      isOnlyMerge?: boolean;
      disputes?: Dispute[];
    }
  /** The implementer changed nothing, because it holds the findings to be wrong. */
  | { kind: 'disputed'; disputes: Dispute[] }
  | { kind: 'proposed'; candidate: Candidate }
  /** With `failed`, no candidate passed. */
  | { kind: 'selected'; selection: Selection; attempt: Attempt | null; failed: StepFailure | undefined }
  /**
   * `verdict` is Baton's verdict on this reviewer's answers, which may differ from the one the reviewer stated.
   * `approves` is true if the panel's answers so far amount to an approval.
   */
  | { kind: 'reviewed'; opinion: Opinion; verdict: Verdict; criteria: string[]; evidence: Evidence; approves: boolean }
  /** The stage's only effect is a message. */
  | { kind: 'replied'; message: NewMessage }
  /** Someone pushed meanwhile, so the gate did not see the tree that would be committed. */
  | { kind: 'branchMoved'; attempt: Attempt | null }
  | {
      kind: 'failed';
      failure: Failure;
      /** A command's output or the agent's answer, to show if this failure stops the pipeline. */
      log: string;
      attempt: Attempt | null;
      seenTree: string | null;
      /** Set when the commit that failed is on the branch. */
      gate: GateRecord | null;
      /** Whether the gate passed on the base. Null if it did not run there. */
      basePassed: boolean | null;
      /** True if the work was accepted but could not be pushed, so its outcome is stored. */
      outcomeSaved: boolean;
    };

export type Result<Kind extends StepResult['kind']> = Extract<StepResult, { kind: Kind }>;

/** What a command's `prepare` found: the facts for its `apply`, or a reason to refuse that the state does not show. */
export type Preparation<Facts = unknown> = { facts: Facts; seen?: SeenComments } | { refusal: Wording };

/** The agents that the config gives each stage. A stage that is left out needs none. */
export type StageAgents = Partial<Record<StageName, readonly string[]>>;

/** The events that only the run with the lease may send. */
type LeasedEvent =
  | { type: 'command'; command: Command; preparation: Preparation }
  | {
      type: 'observe';
      branch: Partial<Pick<State['branch'], 'head' | 'base' | 'baseCommit' | 'pendingMerge' | 'isEdited'>>;
    }
  | { type: 'look'; observed: Observation; isClosed: boolean | undefined; isMerged: boolean | undefined }
  | {
      type: 'plan';
      agents: StageAgents;
      /** The commands that have to pass on a commit before it is reviewed. */
      checks: string[];
      maxFailures: number;
      draft: Draft;
      pullLabels: string[];
      warnings: string[];
      firedRules: string[];
      settings: string[];
      withheld: string[];
    }
  | { type: 'queue'; queued: Queued }
  | { type: 'begin'; task: string; deadline: string; members: Lease['members'] }
  | {
      type: 'finish';
      /** The nonce of the member that has ended. */
      task: string;
      result: StepResult;
      entry: HistoryEntry | null;
      blockedHosts: string[];
      hosts?: HostUse[] | undefined;
      baseChecks?: BaseChecks | undefined;
      warnings: string[];
    }
  /** Refuses every command in the inbox, with a reply to each. */
  | { type: 'dropInbox' }
  /** The running task's outcome is stored, to be published if the task is never finished. */
  | { type: 'outcomeSaved'; task: string }
  | { type: 'stop'; failure: Failure }
  | { type: 'synced'; forgeCache: ForgeCache; pullRequest: number | null; delivered: string[] }
  /** Releases the lease and removes the notifications from the outbox. The run then sends them. */
  | { type: 'release' };

export type Event =
  | LeasedEvent
  | { type: 'receive'; run: Run; command: Command }
  /** Records an agent's cost and patch, before the gate has run or after the lease was lost. */
  | {
      type: 'record';
      pipelineId: string;
      entry: HistoryEntry;
      attempt: Attempt | null;
      candidate?: Candidate | undefined;
    };

export type EventOf<Type extends Event['type']> = Extract<Event, { type: Type }>;

export interface TransitionContext {
  now: Date;
  /** The lease that the sender of the event believes it holds, or hopes to take. */
  leaseId: string;
}
