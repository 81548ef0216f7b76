import { z } from 'zod';
import { PartOf, PartReport } from './plan/records.ts';

export const Hop = z.object({ agent: z.string(), instruction: z.string() });
export type Hop = z.infer<typeof Hop>;

export const COMMENT_COMMANDS = [
  'approve-spec',
  'revise',
  'fix',
  'review',
  'retry',
  'cancel',
  'status',
  'relay',
  'learn',
  'ask',
  'triage',
  'adopt',
] as const;
export type CommentCommand = (typeof COMMENT_COMMANDS)[number];

export const CommandName = z.enum([
  ...COMMENT_COMMANDS,
  'start',
  'quick',
  /** Given automatically when the repository's own CI fails. */
  'fix-ci',
  /** Given automatically when the base branch has moved. */
  'update',
  /** Given automatically to a plan when its current part has news. */
  'part',
  /** The issue or the pull request was closed. */
  'close',
  'merge',
  /** A person added or removed a state label that stands for no command. */
  'relabel',
  /** Continues pending work. It authorises nothing new. */
  'wake',
]);
export type CommandName = z.infer<typeof CommandName>;

/** An authorised request from a person, whichever way it was made. */
export const Command = z.object({
  /** Every delivery of the same event has the same id. */
  id: z.string(),
  name: CommandName,
  by: z.string(),
  /** When the person gave the command, which may be well before it is handled. */
  at: z.iso.datetime(),
  /** The text after the command, without anything that GitHub hides. */
  notes: z.string().default(''),
  /** The issue or pull request on which the command was given. */
  thread: z.int(),
  comment: z.int().nullable().default(null),
  /** Set if the command was given in a review. `comment` is the inline comment's id, or null for the review's body. */
  review: z.object({ id: z.int(), comment: z.int().nullable() }).optional(),
  /**
   * Set if no maintainer asked for the work, which then gets a narrower sandbox and draws on `limits.outsiders`.
   * `automatic` means that an event stood for the command. `has_role` means that `by` has the triage role or a higher one.
   */
  unasked: z.object({ automatic: z.boolean(), has_role: z.boolean() }).optional(),
  /** The label that was added or removed, if a label gave the command. */
  label: z.string().nullable().default(null),
  /** True if the label was removed, not added. */
  removed: z.boolean().default(false),
  /** For a start: the branch to start from. */
  base: z.string().optional(),
  /** For a start or an approval: the pull request leaves the issue open. */
  part: z.boolean().optional(),
  /** Set if a plan gives the command to its part. A start also has the plan's text, as `context`. */
  part_of: PartOf.optional(),
  context: z.string().optional(),
  /** For `part`. */
  report: PartReport.optional(),
  /** For a start in a terminal: the absolute path of the file that `--config` names. */
  config: z.string().optional(),
  /** The labels of the issue or pull request, other than Baton's own. */
  labels: z.array(z.string()).optional(),
  /** Set if CI or a push gave the command: the commit that it is about. For CI, `notes` names the workflow file. */
  commit: z.string().optional(),
  /** For `merge`: the pull request's last commit, and the base's commit that has it. */
  merged: z.object({ head: z.string(), commit: z.string() }).optional(),
  /** For `approve-spec`: the blob of the spec that the person was shown, if that is known. */
  spec_blob: z.string().optional(),
  /** Sentences for the status comment that say which parts of the person's text agents do not get. */
  warnings: z.array(z.string()).optional(),
  /** For a command that can start a pipeline: the issue or pull request, as the event described it. */
  subject: z
    .object({
      title: z.string(),
      text: z.string(),
      /** The login of whoever opened it. */
      author: z.string().optional(),
      /** For `quick`: a finished handover, to use in place of the text. */
      handover: z.string().optional(),
      /** Set for a pull request that Baton did not open. */
      pull: z
        .object({
          head: z.string(),
          base_branch: z.string(),
          is_fork: z.boolean().optional(),
          /** Set if the config lets Baton push to such pull requests; null for a fork. */
          head_branch: z.string().nullable().optional(),
        })
        .nullable()
        .default(null),
    })
    .nullable()
    .default(null),
});
export type Command = z.infer<typeof Command>;

export function isStart({ name }: Pick<Command, 'name'>): boolean {
  return name === 'start' || name === 'quick';
}

/** The word after the slash that gives the command. */
export function typedName(name: CommandName): string {
  return isStart({ name }) ? 'start-pipeline' : name;
}

/** A side task leaves the pipeline unchanged, and its notes do not join the task. */
export function startsSideTask(name: CommandName): boolean {
  return name === 'ask' || name === 'relay' || name === 'learn';
}

/** True if, after this command, the forge may differ from what Baton last wrote or read there. */
export function callsForRepair({ name, label }: Command): boolean {
  return name === 'status' || label !== null;
}
