// What Baton answers to a command that it does not carry out.

import { perForge, type Wording, wording } from '../util/wording.ts';
import { type Command, typedName } from './command.ts';
import { hasNotesForTask, keepRefusedNotes } from './refused-notes.ts';
import type { State } from './state.ts';
import { enqueueNote } from './updates.ts';

export function refusalText({ name, label, removed }: Command, reason: Wording): Wording {
  if (name === 'close') return wording`Closing this did not stop the pipeline. ${reason}`;
  if (!label) return wording`Baton did not act on ${perForge(`\`/${typedName(name)}\``, 'that')}. ${reason}`;
  if (removed) return wording`Baton put the label \`${label}\` back. ${reason}`;
  return wording`Baton did not act on the label \`${label}\`, and took it off. ${reason}`;
}

/** Nobody waits for a reply to a command that CI or another event stood for. */
export function awaitsReply({ commit, report, unasked }: Command): boolean {
  return !commit && !report && !unasked?.automatic;
}

export function replyKey(command: Command): string {
  return `reply-${command.id}`;
}

/** Stores the notes of a refused command, and tells the maintainer so after the reason. */
export function keepingNotes(state: State, command: Command, reason: Wording): Wording {
  keepRefusedNotes(state, command);
  return hasNotesForTask(command) ? wording`${reason}\n\nYour notes come with the next command.` : reason;
}

export function enqueueRefusal(state: State, command: Command, reason: Wording): void {
  if (!awaitsReply(command)) return;
  enqueueNote(state, command.thread, refusalText(command, keepingNotes(state, command, reason)), replyKey(command));
}

export function dropInbox(state: State): void {
  for (const command of state.coordination.inbox.splice(0)) {
    enqueueRefusal(state, command, 'The pipeline stopped before its turn came. Ask again if you still want it.');
  }
}
