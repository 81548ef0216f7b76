// A paid outcome that could not be published is stored with its task, so that no agent is paid for it again.

import { encodeOutcome, parseOutcome, parseTask } from './codec.ts';
import { DOCUMENT, type DocumentReader, type Documents } from './documents.ts';
import { hasSavedOutcome, pendingSteps, type State } from './state.ts';
import type { Outcome, Task } from './task.ts';

/** The task that is running, or that ran last. */
export async function storedTask({ document }: DocumentReader, state: State): Promise<Task> {
  return parseTask(await document(DOCUMENT.runningTask), state);
}

export function saveOutcome(outcome: Outcome): Documents {
  return { [DOCUMENT.outcome]: encodeOutcome(outcome) };
}

/** A side task writes its own task and outcome, so the pipeline's are copied out of its way. */
export async function setOutcomeAside({ document }: DocumentReader, state: State): Promise<Documents> {
  // After an earlier side task, they are out of the way already.
  if (state.sideTask || !hasSavedOutcome(state.progress) || (await isSetAside({ document }, state))) return {};
  return {
    [DOCUMENT.pausedTask]: await document(DOCUMENT.runningTask),
    [DOCUMENT.pausedOutcome]: await document(DOCUMENT.outcome),
  };
}

async function isSetAside(reader: DocumentReader, state: State): Promise<boolean> {
  if (!(await reader.document(DOCUMENT.outcome))) return true;
  return (await storedTask(reader, state)).step.stage !== pendingSteps(state.progress)[0]?.stage;
}

/** The saved outcome of the pending step. */
export async function savedOutcome(reader: DocumentReader, state: State): Promise<{ task: Task; outcome: Outcome }> {
  const isAside = await isSetAside(reader, state);
  return {
    task: parseTask(await reader.document(isAside ? DOCUMENT.pausedTask : DOCUMENT.runningTask), state),
    outcome: parseOutcome(await reader.document(isAside ? DOCUMENT.pausedOutcome : DOCUMENT.outcome)),
  };
}
