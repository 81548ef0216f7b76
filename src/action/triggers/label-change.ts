import { commandOfLabel, isStateLabel } from '../../machine/labels.ts';
import type { CommandInput, RequestOrigin } from './request.ts';

/** The command that adding or removing a label stands for. */
export function labelCommand(
  { action, label }: { action?: string | undefined; label?: { name: string } | undefined },
  thread: RequestOrigin['thread'],
): CommandInput | null {
  if (!label) return null;
  if (action === 'labeled') {
    const name = commandOfLabel(label.name);
    return name && { name, label: label.name };
  }
  // If one state label is swapped for another, only the event for the added label gives a command.
  const isBare =
    action === 'unlabeled' && isStateLabel(label.name) && !thread.labels.some(({ name }) => isStateLabel(name));
  return isBare ? { name: 'relabel', label: label.name, removed: true } : null;
}
