import type { Failure } from '../util/failure.ts';
import type { Wording } from '../util/wording.ts';
import type { Command } from './command.ts';
import type { Conversation, EarlierCommands, Surroundings } from './conversation.ts';
import type { ForgeCache } from './forge-cache.ts';
import type { ChangeRequest, CiResults } from './observation.ts';
import type { OpenThreads } from './open-work.ts';
import type { View } from './view.ts';

export interface SyncResult {
  /** The forge's cache, which comes back as `view.forgeCache` next time if the run gets to store it. */
  forgeCache: ForgeCache;
  pullRequest: number | null;
  /** The keys of the messages that need no further try. */
  delivered: string[];
  /** Why the pipeline cannot go on, such as a setting that forbids the pull request. */
  blocker: Failure | null;
  /** Errors for what could not be updated this time. */
  errors: string[];
}

export interface SyncOptions {
  /** If true, the forge ignores `view.forgeCache` and `fresh`, and checks each resource. */
  repair: boolean;
  /** The pipeline id and message keys that this run has just created, which the forge therefore need not look up. */
  fresh?: readonly string[];
}

/** What a forge knows of a pull request. A field is missing if it does not apply, or could not be read. */
export interface PullReport {
  base?: string;
  isClosed?: boolean;
  isMerged?: boolean;
  /** `head` and `isFork` are given for a pull request that Baton did not open. */
  head?: string;
  isFork?: boolean;
  checks?: CiResults | undefined;
  changeRequests?: ChangeRequest[] | undefined;
}

/** Where people see a pipeline and give commands: GitHub or a terminal. Every write is idempotent. */
export interface Forge {
  /**
   * Updates the forge to match the view. Only the run with the lease calls this. It never throws, and one resource that
   * fails does not block the others.
   */
  sync(view: View, options: SyncOptions): Promise<SyncResult>;
  /** For a run without the lease: corrects the labels and an existing status comment, and creates nothing. */
  syncWithoutLease(view: View): Promise<void>;
  /** Takes a start label off again and, if the command was accepted, marks its comment. */
  acknowledge(command: Command, accepted: boolean): Promise<void>;
  /** Posts a note once per key. A `note` message with the same key is the same note. */
  reply(thread: number, key: string, text: Wording): Promise<void>;
  /**
   * The comments up to the time of the command, without those that earlier commands read. A start reads the issue, and
   * what maintainers said of a pull request that has ended. A part that cannot be read is left out, and named in `omitted`.
   */
  conversation(view: View, command: Command, earlier: EarlierCommands): Promise<Conversation>;
  /** It never throws. A forge with no issues does not have it. */
  surroundings?(number: number, title: string): Promise<Surroundings>;
  /** The open issues with a pipeline, and the open pull requests into a branch. It never throws. */
  openThreads?(base: string): Promise<OpenThreads>;
  /** The failed checks on the view's head, as redacted Markdown: empty if there are none, null if they cannot be read. */
  failedChecks(view: View): Promise<string | null>;
  /** The current base branch of the view's pull request. Null if there is no pull request. */
  pullBase(view: View): Promise<string | null>;
  /** The view's pull request as it is now, with the checks of the view's head if it has one. It never throws. */
  inspectPull(view: View): Promise<PullReport>;
  /** A digest of the newest spec comment if someone has edited it, else null. */
  specCommentEdit(view: View): Promise<string | null>;
}
