// Reads and writes the stored files: `pipeline_state.json`, `task.json` and `outcome.json`. All have one version.
import { z } from 'zod';
import { BatonError, failure } from '../util/failure.ts';
import { parseJson } from '../util/json.ts';
import { parseStored } from '../util/parse-stored.ts';
import { deleteRef, Give, words } from '../util/wording.ts';
import { DOCUMENT } from './documents.ts';
import { fromStored, storedShape, toStored } from './fields.ts';
import { STATE_VERSION, upgradeOutcome, upgradeState, upgradeTask } from './migrations/index.ts';
import { Stop } from './records.ts';
import { Phase, Step } from './stages.ts';
import {
  BRANCH,
  CONVERSATION,
  COORDINATION,
  FORGE,
  hasSavedOutcome,
  PIPELINE,
  type Progress,
  pendingSteps,
  phaseOf,
  REVIEW,
  type State,
  SUBJECT,
  stopOf,
  WORK,
} from './state.ts';
import { Outcome, Task } from './task.ts';

const StoredProgress = z.object({
  status: z.enum([
    'AWAITING_EXECUTION',
    'IN_PROGRESS',
    'AWAITING_APPROVAL',
    'COMPLETED',
    'HUMAN_INTERVENTION_REQUIRED',
    'CANCELLED',
  ]),
  /** Written for scripts, and never read. */
  current_stage: Phase,
  steps: z.array(Step),
  stop: Stop.nullable(),
  retry_count: z.int(),
  held: z.boolean().default(false),
});
type StoredProgress = z.infer<typeof StoredProgress>;

export const StoredState = z.object({
  version: z.literal(STATE_VERSION),
  ...storedShape(PIPELINE),
  ...storedShape(SUBJECT),
  ...StoredProgress.shape,
  aside: z.object({ hops: z.int(), seconds: z.number(), resume: StoredProgress }).nullable(),
  ...storedShape(BRANCH),
  ...storedShape(WORK),
  ...storedShape(REVIEW),
  ...storedShape(CONVERSATION),
  ...storedShape(COORDINATION),
  ...storedShape(FORGE),
});
export type StoredState = z.infer<typeof StoredState>;

const UNEXPLAINED_STOP = failure('internal', 'The pipeline was stopped, and no reason was stored.', 'Have it go on.');

function decodeProgress({ status, steps, stop, retry_count: failures, held }: StoredProgress): Progress {
  if (status === 'AWAITING_APPROVAL' || status === 'COMPLETED') return { status, failures };
  const unfinished = { failures, steps, hasSavedOutcome: held };
  if (status !== 'HUMAN_INTERVENTION_REQUIRED') return { status, ...unfinished };
  return { status, ...unfinished, stop: stop ?? { failure: UNEXPLAINED_STOP, run: null } };
}

function encodeProgress(progress: Progress): StoredProgress {
  return {
    status: progress.status,
    current_stage: phaseOf(progress),
    steps: pendingSteps(progress),
    stop: stopOf(progress),
    retry_count: progress.failures,
    held: hasSavedOutcome(progress),
  };
}

/** The state as JSON data, as it is stored and as `--json` prints it. */
export function encodeState(state: State): z.input<typeof StoredState> {
  return StoredState.encode({
    version: STATE_VERSION,
    ...toStored(PIPELINE, state),
    ...toStored(SUBJECT, state.subject),
    ...encodeProgress(state.progress),
    aside: state.sideTask && { ...state.sideTask, resume: encodeProgress(state.sideTask.resume) },
    ...toStored(BRANCH, state.branch),
    ...toStored(WORK, state.work),
    ...toStored(REVIEW, state.review),
    ...toStored(CONVERSATION, state.conversation),
    ...toStored(COORDINATION, state.coordination),
    ...toStored(FORGE, state.forge),
  });
}

/** Throws a BatonError that tells a newer release's state from a damaged one. */
export function parseState(text: string, ref: string): State {
  const ifDamaged = words`To start over, delete it: ${deleteRef(ref)}.`;
  const json = parseJson(text);
  if (json === undefined) throw new BatonError('bad_state', `\`${ref}\` holds no readable state.`, ifDamaged);
  const file = { name: `\`${ref}\``, version: STATE_VERSION, ifDamaged, upgrade: upgradeState };
  const stored = parseStored(StoredState, json, file);
  return {
    ...fromStored(PIPELINE, stored),
    subject: fromStored(SUBJECT, stored),
    progress: decodeProgress(stored),
    sideTask: stored.aside && { ...stored.aside, resume: decodeProgress(stored.aside.resume) },
    branch: fromStored(BRANCH, stored),
    work: fromStored(WORK, stored),
    review: fromStored(REVIEW, stored),
    conversation: fromStored(CONVERSATION, stored),
    coordination: fromStored(COORDINATION, stored),
    forge: fromStored(FORGE, stored),
  };
}

const STEP_FILE = { version: STATE_VERSION, ifDamaged: words`${Give('retry')} with notes to have the step run again.` };

export function encodeTask(task: Task): string {
  return JSON.stringify({ version: STATE_VERSION, ...task });
}

export function parseTask(text: string, state: State): Task {
  const upgrade = (json: unknown, from: number): unknown => upgradeTask(json, from, state.branch.base);
  return parseStored(Task, parseJson(text), { ...STEP_FILE, name: `The stored \`${DOCUMENT.runningTask}\``, upgrade });
}

export function encodeOutcome(outcome: Outcome): string {
  return JSON.stringify({ version: STATE_VERSION, ...Outcome.encode(outcome) });
}

export function parseOutcome(text: string): Outcome {
  const name = `The stored \`${DOCUMENT.outcome}\``;
  return parseStored(Outcome, parseJson(text), { ...STEP_FILE, name, upgrade: upgradeOutcome });
}
