// A paid outcome that could not be published is stored with its task, so that no agent is paid for it again.

import { encodeOutcome, parseGroup, parseOutcome } from './codec.ts';
import { DOCUMENT, type DocumentReader, type Documents } from './documents.ts';
import { hasSavedOutcome, hasSideTask } from './queries.ts';
import type { State } from './state.ts';
import type { Outcome, TaskGroup } from './task.ts';

export function saveOutcome(outcome: Outcome): Documents {
  return { [DOCUMENT.outcome]: encodeOutcome(outcome) };
}

/** A side task writes its own task and outcome, so those of the main flow are copied out of its way. */
export async function setOutcomeAside({ document }: DocumentReader, state: State): Promise<Documents> {
  if (hasSideTask(state) || !hasSavedOutcome(state.progress) || (await isSetAside({ document }, state))) return {};
  return {
    [DOCUMENT.pausedTask]: await document(DOCUMENT.runningTask),
    [DOCUMENT.pausedOutcome]: await document(DOCUMENT.outcome),
  };
}

/** Whether an earlier side task has already moved the saved task and outcome to the `paused-` files. */
async function isSetAside({ document }: DocumentReader, state: State): Promise<boolean> {
  if (!(await document(DOCUMENT.outcome))) return true;
  return parseGroup(await document(DOCUMENT.runningTask), state).members[0].flow !== state.progress.flow;
}

/** The saved outcome of the pending step. Only a group of one is ever saved. */
export async function savedOutcome(
  { document }: DocumentReader,
  state: State,
): Promise<{ group: TaskGroup; outcome: Outcome }> {
  const isAside = await isSetAside({ document }, state);
  return {
    group: parseGroup(await document(isAside ? DOCUMENT.pausedTask : DOCUMENT.runningTask), state),
    outcome: parseOutcome(await document(isAside ? DOCUMENT.pausedOutcome : DOCUMENT.outcome)),
  };
}
