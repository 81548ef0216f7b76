import type { Failure } from '../util/failure.ts';
import type { Wording } from '../util/wording.ts';
import type { Command } from './command.ts';
import type { Conversation, EarlierCommands } from './conversation.ts';
import type { View } from './view.ts';

export interface SyncResult {
  /** Handed back as `view.forgeCache` next time, if the run lives to store it. */
  forgeCache: Record<string, string>;
  pullRequest: number | null;
  /** The keys of the messages that need no further try. */
  delivered: string[];
  /** Why the pipeline cannot go on, such as a setting that forbids the pull request. */
  blocker: Failure | null;
  /** What could not be shown this time. */
  errors: string[];
}

export interface SyncOptions {
  /** Doubts `view.forgeCache` and `fresh`. */
  repair: boolean;
  /** The pipeline's id and the messages' keys that this run has just made, of which the forge can have nothing yet. */
  fresh?: readonly string[];
}

/** Where people see a pipeline and speak to it. Every write can be repeated without effect. */
export interface Forge {
  /**
   * Makes everything match the view. Only the run with the lease calls it.
   * It does not throw: one resource that fails holds up no other.
   */
  sync(view: View, options: SyncOptions): Promise<SyncResult>;
  /** For a run without the lease: corrects the labels and an existing status comment, and creates nothing. */
  syncWithoutLease(view: View): Promise<void>;
  /** Takes a start label off again and, if the command was accepted, marks its comment. */
  acknowledge(command: Command, accepted: boolean): Promise<void>;
  /** Posts a note once per key. A `note` message with the same key is the same note. */
  reply(thread: number, key: string, text: Wording): Promise<void>;
  /**
   * What was said up to the moment of the command, less what earlier commands took. A start reads the issue alone.
   * A part that cannot be read is left out, and named in `omitted`.
   */
  conversation(view: View, command: Command, earlier: EarlierCommands): Promise<Conversation>;
  /** The failed checks on the view's head, as redacted Markdown: empty if there are none, null if they cannot be read. */
  failedChecks(view: View): Promise<string | null>;
  /** The branch that the view's pull request aims at now; null if there is no pull request. */
  pullBase(view: View): Promise<string | null>;
  /** A digest of the newest spec comment if someone has edited it, else null. */
  specCommentEdit(view: View): Promise<string | null>;
}
