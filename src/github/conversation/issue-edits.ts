// Edits of the issue's title and description since the pipeline started. Only a maintainer's reach agents.
import { type Command, isStart } from '../../machine/command.ts';
import type { EarlierCommands } from '../../machine/conversation.ts';
import { withoutInvisible } from '../../util/invisible.ts';
import { isBefore } from '../../util/time.ts';
import { redactTokens } from '../../util/tokens.ts';
import { type Comment, type Page, versionOf } from './comments.ts';
import type { Roles } from './roles.ts';

/** The last edit of each part, as a comment by its editor. */
function editsOf({ edits, description, title }: Page): Comment[] {
  return edits.map(({ kind, user, at }) => ({
    ...description,
    ...{ kind, user, at, writtenAt: at, editedAt: at, role: 'other' },
    ...(kind === 'new-title' && {
      text: redactTokens(withoutInvisible(title)).trim(),
      undisplayed: [],
      isRedacted: false,
    }),
  }));
}

/** The edits whose text is already in the subject of a start command. */
export function editsInSubject(issue: Page, command: Command): Comment[] {
  const { title, text } = command.subject ?? {};
  if (!isStart(command)) return [];
  return editsOf(issue).filter((edit) => edit.text === (edit.kind === 'new-title' ? title : text));
}

/** The edits from the pipeline's start up to the command that no earlier command has seen. */
export async function newEdits(
  issue: Page,
  command: Command,
  { applied, seen }: EarlierCommands,
  roles: Roles,
): Promise<Comment[]> {
  const start = isStart(command) ? undefined : applied.find(isStart);
  const edits = editsOf(issue).filter(
    (edit) =>
      start && !isBefore(edit.at, start.at) && !isBefore(command.at, edit.at) && !seen.includes(versionOf(edit)),
  );
  for (const { user } of edits) await roles.check(user);
  return edits.map((edit) => (roles.isMaintainer(edit.user) ? { ...edit, role: 'maintainer' } : edit));
}
