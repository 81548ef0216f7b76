// The notes of a command that was refused or dropped come with the next command.

import { LIMITS } from '../util/limits.ts';
import { type Command, startsSideTask, typedName } from './command.ts';
import type { Conversation, NewRequest } from './conversation.ts';
import type { State } from './state.ts';

/** Whether the command has notes for the task. The notes of `fix-ci` only name the workflow. */
export function hasNotesForTask({ name, notes, unasked }: Command): boolean {
  return notes !== '' && !unasked && name !== 'fix-ci' && !startsSideTask(name);
}

/** Whether the command's notes become requests, which the reviewer checks. Other notes are only guidance. */
export function makesRequests(name: Command['name'] | null): boolean {
  return name === 'approve-spec' || name === 'fix' || name === 'retry';
}

/**
 * Stores a refused command's notes if they cannot be read from the forge later: a terminal's and a bot's. A person's
 * comment is read again instead, so that editing or deleting it has an effect.
 */
export function keepRefusedNotes({ conversation }: State, command: Command): void {
  const { name, by, notes, comment, review } = command;
  const isReadAgain = (comment !== null || review !== undefined) && !by.endsWith('[bot]');
  if (isReadAgain || !hasNotesForTask(command)) return;
  const others = conversation.refusedNotes.filter((kept) => kept.notes !== notes);
  conversation.refusedNotes = [...others, { name, by, notes }].slice(-LIMITS.inboxCommands);
}

/** Adds the stored notes of refused commands to the conversation, except those that this command repeats. */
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
