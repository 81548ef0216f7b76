// Finds the commands whose notes no agent has had, because Baton refused or dropped them or their author corrected them.
import { type Command, startsSideTask, typedName } from '../../machine/command.ts';
import type { EarlierCommands } from '../../machine/conversation.ts';
import { isBefore } from '../../util/time.ts';
import { authorOf, type Comment, inTimeOrder } from './comments.ts';

/** They are carried out without a look at their notes. */
const IGNORES_NOTES: readonly Comment['command'][] = ['cancel', 'status'];

export function isStart({ name }: Pick<Command, 'name'>): boolean {
  return name === 'start' || name === 'quick';
}

/** The state keeps no id of a command's comment, so it is the first one with that author, command and time. */
function commentOf(
  { name, by, at }: EarlierCommands['applied'][number],
  comments: readonly Comment[],
): Comment | undefined {
  return comments.find(
    (comment) =>
      comment.command !== null &&
      typedName(comment.command) === typedName(name) &&
      authorOf(comment) === by &&
      Date.parse(comment.at) === Date.parse(at),
  );
}

/** Commands from before this time were meant for a pipeline that a start has replaced. */
function pipelineBoundary(command: Command, { applied }: EarlierCommands): string | undefined {
  return isStart(command) ? applied.at(-1)?.at : applied.find(isStart)?.at;
}

/** The maintainers' commands among `comments` whose notes this command has to bring, unless it has seen them. */
export function unusedNotes(comments: readonly Comment[], command: Command, earlier: EarlierCommands): Set<Comment> {
  const commands = comments
    .filter(({ role, command }) => role === 'maintainer' && command !== null && !startsSideTask(command))
    .sort(inTimeOrder);
  // A review's command is told by the ids that were seen, since one review may hold several.
  const plain = commands.filter(({ kind, command }) => kind === 'comment' && !IGNORES_NOTES.includes(command));
  const used = new Set([
    ...earlier.applied.map((applied) => commentOf(applied, plain)),
    ...plain.filter(({ id }) => earlier.waiting.some(({ comment }) => comment === id)),
  ]);
  const since = pipelineBoundary(command, earlier);
  return new Set(
    commands.filter(
      (comment) =>
        comment.text !== '' &&
        (comment.editedAt !== null || !used.has(comment)) &&
        !(since && isBefore(comment.editedAt ?? comment.at, since)),
    ),
  );
}
