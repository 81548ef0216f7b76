// Work that no maintainer asked for: an event stood for the command, or someone without write access gave it.
import { type Command, startsSideTask } from './command.ts';
import type { UnaskedRun } from './ledger.ts';
import { hasSideTask, queuedOf } from './queries.ts';
import type { State } from './state.ts';

/** The origin of the current flow's work, for the ledger. Null if a maintainer asked for it. */
export function unaskedRunOf(state: State): UnaskedRun | null {
  // A maintainer who only begins or cancels a side task does not take over the flow below it.
  const index = state.commands.findLastIndex(
    ({ name }) => name !== 'cancel' && (hasSideTask(state) || !startsSideTask(name)),
  );
  const command = state.commands[index];
  return command ? unaskedRunAt(state, index, command) : null;
}

/** The origin of the work of the command that has, or will have, this index among the applied ones. */
export function unaskedRunAt(state: State, index: number, command: Pick<Command, 'by' | 'unasked'>): UnaskedRun | null {
  if (!command.unasked) return null;
  return { cause: `${state.id}-${index}`, outsider: command.unasked.has_role ? null : command.by.toLowerCase() };
}

/** A maintainer's command replaces work that nobody asked for if that only waits in the queue, perhaps for days. */
export function replacesQueuedWork(state: State, { name, unasked, commit }: Command): boolean {
  const isMaintainers = !unasked && !commit && !startsSideTask(name);
  return isMaintainers && queuedOf(state.progress) !== null && unaskedRunOf(state) !== null;
}
