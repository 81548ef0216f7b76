import { z } from 'zod';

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
] as const;
export type CommentCommand = (typeof COMMENT_COMMANDS)[number];

export const CommandName = z.enum([
  ...COMMENT_COMMANDS,
  'start',
  'quick',
  /** The repository's own CI has failed. No person gives it. */
  'fix-ci',
  /** The issue or the pull request was closed. */
  'close',
  'merge',
  /** A person added or removed a state label that stands for no command. */
  'relabel',
  /** Carries on with whatever is pending, and has no authority of its own. */
  'wake',
]);
export type CommandName = z.infer<typeof CommandName>;

/** An authorised request from a person, whichever way it was made. */
export const Command = z.object({
  /** The same on every delivery of one event. */
  id: z.string(),
  name: CommandName,
  by: z.string(),
  /** When the person made it, which may be well before it is handled. */
  at: z.iso.datetime(),
  /** The text after the command, less anything hidden. */
  notes: z.string().default(''),
  /** The issue or pull request that it was made on. */
  thread: z.int(),
  comment: z.int().nullable().default(null),
  /** Set if it was made in a review: in its body, or in the inline comment of this id. */
  review: z.object({ id: z.int(), comment: z.int().nullable() }).optional(),
  /** The label that was added or removed, if that is how it was made. */
  label: z.string().nullable().default(null),
  /** The label was taken off. */
  removed: z.boolean().default(false),
  /** For a start: the branch to start from, and whether the pull request leaves the issue open. */
  base: z.string().optional(),
  part: z.boolean().optional(),
  /** Those of the thread, other than Baton's own. */
  labels: z.array(z.string()).optional(),
  /** Set if the end of a run of CI gave the command: the commit that it ran on. The notes then name the workflow's file. */
  commit: z.string().optional(),
  /** For `approve-spec`: the version of the spec's file that the person had before them, where that is known. */
  spec_blob: z.string().optional(),
  /** What of the person's text does not reach an agent, as sentences for the status comment. */
  warnings: z.array(z.string()).optional(),
  /** What a command that can begin a pipeline is about, as it stood in the event. */
  subject: z
    .object({
      title: z.string(),
      text: z.string(),
      /** For `quick`: a finished handover, to use in place of the text. */
      handover: z.string().optional(),
      /** Set for a pull request that Baton did not open. */
      pull: z
        .object({
          head: z.string(),
          base_branch: z.string(),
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

/** The word after the slash that gives the command. */
export function typedName(name: CommandName): string {
  return name === 'start' || name === 'quick' ? 'start-pipeline' : name;
}

/** A side task leaves the pipeline as it was, and its notes are no part of the task. */
export function startsSideTask(name: CommandName): boolean {
  return name === 'ask' || name === 'relay' || name === 'learn';
}

/** After such a command the forge may differ from what Baton last showed or saw there. */
export function callsForRepair({ name, label }: Command): boolean {
  return name === 'status' || name === 'fix-ci' || label !== null;
}
