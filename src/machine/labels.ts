import type { CommandName } from './command.ts';
import type { State } from './state.ts';

export const STATE_LABELS = [
  'pipeline:queued',
  'pipeline:triage',
  'pipeline:triaged',
  'pipeline:needs-info',
  'pipeline:research',
  'pipeline:spec',
  'pipeline:awaiting-approval',
  'pipeline:implement',
  'pipeline:review',
  'pipeline:relay',
  'pipeline:done',
  'pipeline:human-needed',
  'pipeline:cancelled',
] as const;
export type StateLabel = (typeof STATE_LABELS)[number];

/** Labels that start a pipeline and show no state. Baton removes them again. */
export const START_LABELS = ['pipeline:start', 'pipeline:quick'] as const;

export const COMMAND_OF_LABEL: Record<string, CommandName> = {
  'pipeline:start': 'start',
  'pipeline:quick': 'quick',
  'pipeline:triage': 'triage',
  'pipeline:spec': 'revise',
  'pipeline:implement': 'fix',
  'pipeline:review': 'review',
  'pipeline:cancelled': 'cancel',
};

export function isStateLabel(name: string): boolean {
  return STATE_LABELS.some((label) => label === name.toLowerCase());
}

/** The command that a person gives by adding the label. Null if the label is not one of Baton's. */
export function commandOfLabel(name: string): CommandName | null {
  if (!name.toLowerCase().startsWith('pipeline:')) return null;
  return COMMAND_OF_LABEL[name.toLowerCase()] ?? (isStateLabel(name) ? 'relabel' : null);
}

/** How long after a state has ended Baton may still be adding its label, allowing for clock skew. */
const ECHO_MS = 30_000;

/** Whether the pipeline's state had this label at about that time, so that Baton itself may have added it. */
export function wasDue(state: State, name: string, at: string): boolean {
  const time = Date.parse(at);
  return state.forge.labelChanges.some(({ label, at: from }, index) => {
    const until = state.forge.labelChanges[index + 1]?.at;
    return (
      label === name.toLowerCase() &&
      Date.parse(from) - ECHO_MS <= time &&
      (!until || time <= Date.parse(until) + ECHO_MS)
    );
  });
}
