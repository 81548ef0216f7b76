// The triage that a state holds: when it waits for the reporter, and whether its test binds the fix.
import { isReproduced } from '../formats/triage.ts';
import { narrow } from '../util/text.ts';
import { isBefore } from '../util/time.ts';
import type { Command } from './command.ts';
import type { Result } from './events.ts';
import { mainProgress } from './queries.ts';
import { isRestricted } from './restricted.ts';
import type { State } from './state.ts';
import { enqueueMessage } from './updates.ts';

/** How many triages in a row may start by themselves. After that, a person has to ask. */
const MAX_AUTOMATIC = 3;

const DISMISSAL = /^ {0,3}dismiss +(the +)?reproduction *(?:[.:]|$)/im;

/** Whether the issue has a triage, and no pipeline that followed it. */
export function isInTriage(state: State | null): boolean {
  return state !== null && mainProgress(state).flow === 'triage';
}

function mayResume({ commands, work }: State): boolean {
  const triages = commands.filter(({ name }) => name === 'triage');
  const automatic = triages.length - 1 - triages.findLastIndex(({ unasked }) => !unasked?.automatic);
  return work.triage?.claim === 'needs_info' && automatic < MAX_AUTOMATIC;
}

/** Whether a comment of the reporter's resumes the triage, once any side task has ended. */
export function awaitsReporter(state: State): boolean {
  return isInTriage(state) && mainProgress(state).status === 'COMPLETED' && mayResume(state);
}

export function recordTriage(state: State, { triage, diff, isFinal }: Result<'triaged'>, now: Date): void {
  state.work.triage = {
    ...triage,
    reported_at: isFinal ? now.toISOString() : null,
    was_unasked: isRestricted(state),
    binds: isReproduced(triage),
  };
  if (!isFinal) return;
  const { reporter } = state.conversation;
  enqueueMessage(state, { kind: 'triage', triage, diff, reporter, resumes: mayResume(state) });
}

/**
 * The triage that a new pipeline takes over. A test that no maintainer asked for binds the fix only if it was on show
 * when they gave the start, because it then runs with all that the sandbox has.
 */
export function inheritedTriage({ work: { triage }, branch }: State, start: Command): State['work']['triage'] {
  if (!triage?.reported_at || branch.merged) return null;
  const isUnseen = triage.was_unasked && isBefore(start.at, triage.reported_at);
  return { ...triage, binds: triage.binds && !isUnseen };
}

/** A line `Dismiss the reproduction` in a maintainer's notes frees the fix from a test that is wrong. */
export function dismissReproduction({ work }: State, { notes, unasked }: Command): void {
  if (work.triage && !unasked && DISMISSAL.test(narrow(notes))) work.triage.binds = false;
}
