// The notes of a command that was refused or dropped come with the next command.

import { LIMITS } from '../util/limits.ts';
import { type Command, startsSideTask, typedName } from './command.ts';
import type { Conversation, NewRequest } from './conversation.ts';
import type { State } from './state.ts';

/** The notes of a command for failed CI only name the workflow. */
export function hasNotesForTask({ name, notes }: Command): boolean {
  return notes !== '' && name !== 'fix-ci' && !startsSideTask(name);
}

/** The reviewer checks the notes of these commands. Those of the others are guidance. */
export function makesRequests(name: Command['name'] | null): boolean {
  return name === 'approve-spec' || name === 'fix' || name === 'retry';
}

/**
 * Keeps the notes that the forge cannot bring: those typed in a terminal, and a bot's, which is no maintainer there.
 * A person's comment is read again, so that correcting or deleting it has an effect.
 */
export function keepRefusedNotes({ conversation }: State, command: Command): void {
  const { name, by, notes, comment, review } = command;
  const isReadAgain = (comment !== null || review !== undefined) && !by.endsWith('[bot]');
  if (isReadAgain || !hasNotesForTask(command)) return;
  const others = conversation.refusedNotes.filter((kept) => kept.notes !== notes);
  conversation.refusedNotes = [...others, { name, by, notes }].slice(-LIMITS.inboxCommands);
}

/** The conversation with the kept notes, other than any that the command repeats. */
export function withRefusedNotes(conversation: Conversation, state: State, command: Command): Conversation {
  const kept = state.conversation.refusedNotes.filter(({ notes }) => notes !== command.notes);
  const requests = kept.map(
    ({ name, by, notes }): NewRequest => ({
      by,
      text: notes,
      thread: null,
      from: makesRequests(name) ? 'command' : 'comment',
    }),
  );
  return {
    ...conversation,
    text: [
      conversation.text,
      ...kept.map(({ name, by, notes }) => `# Earlier notes from ${by}, with /${typedName(name)}\n\n${notes}`),
    ]
      .filter(Boolean)
      .join('\n\n'),
    requests: [...conversation.requests, ...requests],
  };
}
