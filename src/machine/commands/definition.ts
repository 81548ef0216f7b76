import type { Config } from '../../config/schema.ts';
import type { Handover } from '../../formats/handover.ts';
import type { Wording } from '../../util/wording.ts';
import type { Command } from '../command.ts';
import type { Conversation, NewRequest } from '../conversation.ts';
import type { DocumentReader, Documents } from '../documents.ts';
import type { Situation } from '../situation.ts';
import type { Origin, State } from '../state.ts';

/**
 * When a command takes effect: at once, when the running step ends, when the pipeline stops or waits, or only if no
 * live run holds the pipeline. One that is ignored gets no reply, since it may be meant for another bot.
 */
export type Timing = 'now' | 'after-step' | 'when-idle' | 'if-lease-expired' | 'ignore' | 'refuse';

/** What a command may ask of git, the config and the forge. The engine answers, and changes nothing. */
export interface Lookups extends DocumentReader {
  state: State;
  /** The pipeline stops after the command, until a person has moved the branch to the pull request's new base. */
  mustMove: boolean;
  /** Empty unless the definition asks for it. */
  conversation: Conversation;
  defaultBranch: string;
  config(): Promise<Config>;
  /** An id, a starting point and a branch name that is still free. */
  newPipeline(base?: string): Promise<Origin & { branch: string; namesUsed: number }>;
  /** A file at the tip of the pipeline's branch. `content` is null if it is larger than `maxBytes`. */
  branchFile(path: string, maxBytes: number): Promise<{ commit: string; blob: string; content: Buffer | null } | null>;
  /** Whether the default branch has the file. */
  hasFile(path: string): Promise<boolean>;
  /** The branch's tip on the remote, which a person may have moved. */
  tip(): string | null;
  /** The base branch's tip, if the pipeline's branch lacks it. */
  missingBase(): Promise<string | null>;
  /** Where a commit meets a branch. */
  forkPoint(commit: string, branch: string): Promise<string>;
  /** The failed checks of the head, or of another commit, as Markdown. Null if they cannot be read. */
  failedChecks(commit?: string): Promise<string | null>;
  /** A digest of the spec's comment, if someone has edited it. */
  specCommentEdit(): Promise<string | null>;
}

/** `documents` and `handover` are stored only if the command is carried out. */
export type Prepared<Facts> = { facts: Facts; documents?: Documents; handover?: Handover } | { refusal: Wording };

export interface CommandDefinition<Facts = undefined> {
  /** What it does, for the docs. */
  summary: string;
  /** It is refused in any situation that is not listed. */
  when: Partial<Record<Situation, Timing>>;
  /** An exception to `when`. */
  timing?(state: State | null, command: Command): Timing | undefined;
  /** Records what has happened on the forge, as soon as it is received and even if it is then ignored. */
  record?(state: State, command: Command): void;
  /** It takes the lease from a live run, which kills that run's agent. Such a command has no `prepare`. */
  interrupts?: true;
  /** It first follows a pull request whose base has changed and, if a person gave it, adopts a rewritten branch. */
  catchesUp?: 'base' | 'base-and-head';
  /** What it reads of the conversation: `all` of it, or what is `new` since the last command. */
  conversation?: 'all' | 'new';
  /** What the reviewer has to check, of what the command said and brought. */
  requests?(command: Command, brought: NewRequest[]): NewRequest[];
  /** What it needs of the pipeline besides the situation. */
  refuse?(state: State, command?: Command): Wording | null;
  /** Looks up the facts for `apply`. A BatonError that it throws is a refusal too. */
  prepare?(lookups: Lookups, command: Command): Promise<Prepared<Facts>>;
  /** Changes the state, or returns a reason to refuse. Without it, the command only has the forge repaired. */
  apply?(state: State, command: Command, facts: Facts, now: Date): Wording | undefined;
}

/** The situations in which nothing runs and nothing waits for approval. */
export const WHEN_IDLE = { done: 'now', 'human-needed': 'now', cancelled: 'now' } as const;
