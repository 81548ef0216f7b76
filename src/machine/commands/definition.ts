import type { Config } from '../../config/schema.ts';
import type { Handover } from '../../formats/handover.ts';
import type { Wording } from '../../util/wording.ts';
import type { Command } from '../command.ts';
import type { Conversation, NewRequest, Surroundings } from '../conversation.ts';
import type { DocumentReader, Documents } from '../documents.ts';
import type { Situation } from '../situation.ts';
import type { PipelineStart, State } from '../state.ts';

/**
 * When a command takes effect: at once, when the running step ends, when the pipeline stops or waits, or only if no
 * live run holds the lease. An ignored command gets no reply, since it may be meant for another bot.
 */
export type Timing = 'now' | 'after-step' | 'when-idle' | 'if-lease-expired' | 'ignore' | 'refuse';

/** The read-only queries that a command's `prepare` can make of git, the config and the forge. */
export interface Lookups extends DocumentReader {
  state: State;
  /** True if the pipeline will stop after the command, until a person rebases the branch onto its new base. */
  mustMove: boolean;
  /** The conversation is empty unless the command's definition sets `conversation`. */
  conversation: Conversation;
  defaultBranch: string;
  config(): Promise<Config>;
  /** An id, a starting point and a branch name that is still free. */
  newPipeline(base?: string): Promise<PipelineStart & { branch: string; namesUsed: number }>;
  /** A file at the tip of the pipeline's branch. `content` is null if it is larger than `maxBytes`. */
  branchFile(path: string, maxBytes: number): Promise<{ commit: string; blob: string; content: Buffer | null } | null>;
  /** Whether the default branch has the file. */
  hasFile(path: string): Promise<boolean>;
  /** If the merged change has been reverted, the messages of the latest commits to its files. Otherwise null. */
  revertOfChange(): Promise<string | null>;
  /** The base branch's tip, if the pipeline's branch lacks it. */
  missingBase(): Promise<string | null>;
  /** The merge base of a commit and a branch. */
  forkPoint(commit: string, branch: string): Promise<string>;
  /** The failed checks of the head, or of another commit, as Markdown. Null if they cannot be read. */
  failedChecks(commit?: string): Promise<string | null>;
  /** The head of a person's pull request as it is now, if that can be read. */
  pullHead(): Promise<string | undefined>;
  /** Whether the head has exactly the change that the last round reviewed, on the same base or a newer one. */
  isRebase(head: string, baseCommit: string): Promise<boolean>;
  protectedChanges(base: string, commit: string): Promise<string[]>;
  /** Counts work that no maintainer asked for against the day's limits. Returns the reason if it is past one. */
  admit(command: Command, kind: 'review' | 'rebase'): Promise<string | null>;
  surroundings(title: string): Promise<Surroundings>;
  /** A digest of the spec's comment, if someone has edited it. */
  specCommentEdit(): Promise<string | null>;
}

/** `documents` and `handover` are stored only if the command is carried out. */
export type Prepared<Facts> = { facts: Facts; documents?: Documents; handover?: Handover } | { refusal: Wording };

export interface CommandDefinition<Facts = undefined> {
  /** What the command does, for the generated docs. */
  summary: string;
  /** When the command takes effect in each situation. It is refused in any situation that is not listed. */
  when: Partial<Record<Situation, Timing>>;
  /** Overrides `when`, unless it returns undefined. */
  timing?(state: State | null, command: Command): Timing | undefined;
  /** Records what happened on the forge. Called when the command is received, even if it is then ignored. */
  record?(state: State, command: Command): void;
  /** The command takes the lease from a live run, which kills that run's agent. Such a command has no `prepare`. */
  interrupts?: true;
  /**
   * Before the command, Baton follows a changed base branch. With `base-and-head` it also adopts a rewritten branch.
   */
  catchesUp?: 'base' | 'base-and-head';
  /** The pending work moves onto the base as it is now, even if an attempt is saved. */
  mergesBase?: true;
  /** If the pipeline is finished, Baton first looks at the pull request again: its branch, base, CI and reviews. */
  looks?: true;
  /** How much of the conversation the command reads: `all` of it, or what is `new` since the last command. */
  conversation?: 'all' | 'new';
  /** Chooses the requests that the reviewer has to check, from the command's notes and the new comments. */
  requests?(command: Command, brought: NewRequest[]): NewRequest[];
  /** Returns a reason to refuse the command if a precondition other than `when` is not met. */
  refuse?(state: State, command?: Command): Wording | null;
  /** Looks up the facts for `apply`. Throwing a BatonError refuses the command. */
  prepare?(lookups: Lookups, command: Command): Promise<Prepared<Facts>>;
  /** Changes the state, or returns a reason to refuse. A command without `apply` only repairs the forge. */
  apply?(state: State, command: Command, facts: Facts, now: Date): Wording | undefined;
}

/** The situations in which nothing runs and nothing waits for approval. */
export const WHEN_IDLE = { done: 'now', 'human-needed': 'now', cancelled: 'now' } as const;
