// Finds the commands whose notes no agent has had, because Baton refused or dropped them or their author corrected them.
import { type Command, isStart, startsSideTask, typedName } from '../../machine/command.ts';
import type { EarlierCommands } from '../../machine/conversation.ts';
import { isBefore } from '../../util/time.ts';
import { authorOf, type Comment, inTimeOrder } from './comments.ts';

/** The commands that ignore their notes. */
const IGNORES_NOTES: readonly Comment['command'][] = ['cancel', 'status'];

/** Finds the comment of an applied command by author, command and time, because the state does not keep its id. */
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

/** The maintainers' commands among `comments` whose notes no agent has received. */
export function unusedNotes(comments: readonly Comment[], command: Command, earlier: EarlierCommands): Set<Comment> {
  const commands = comments
    .filter(({ role, command }) => role === 'maintainer' && command !== null && !startsSideTask(command))
    .sort(inTimeOrder);
  // Commands in reviews are tracked by their seen ids instead, since one review may hold several.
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
