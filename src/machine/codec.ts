// Reads and writes the stored files: `pipeline_state.json`, `task.json` and `outcome.json`. All have one version.
import { z } from 'zod';
import { BatonError, failure } from '../util/failure.ts';
import { parseJson } from '../util/json.ts';
import { parseStored } from '../util/parse-stored.ts';
import { capitalisedHint, deleteRef, wording } from '../util/wording.ts';
import { DOCUMENT } from './documents.ts';
import { fromStored, storedShape, toStored } from './fields.ts';
import { Phase } from './flows/flow.ts';
import { FlowName } from './flows/index.ts';
import { STATE_VERSION, upgradeOutcome, upgradeState, upgradeTask } from './migrations/index.ts';
import { hasSavedOutcome, mainProgress, pendingSteps, phaseOf, queuedOf, stopOf } from './queries.ts';
import { Queued, Stop } from './records.ts';
import { Step } from './stages.ts';
import {
  BRANCH,
  CONVERSATION,
  COORDINATION,
  FORGE,
  PIPELINE,
  type Progress,
  REVIEW,
  type State,
  SUBJECT,
  WORK,
} from './state.ts';
import { Outcome, TaskGroup } from './task.ts';

const StoredProgress = z.object({
  flow: FlowName,
  status: z.enum([
    'AWAITING_EXECUTION',
    'IN_PROGRESS',
    'AWAITING_APPROVAL',
    'AWAITING_PARTS',
    'COMPLETED',
    'HUMAN_INTERVENTION_REQUIRED',
    'CANCELLED',
  ]),
  /** This field is written for users' scripts. Baton never reads it. */
  current_stage: Phase,
  steps: z.array(Step),
  stop: Stop.nullable(),
  retry_count: z.int(),
  agent_seconds: z.number(),
  held: z.boolean(),
  queued: Queued.optional(),
});
type StoredProgress = z.infer<typeof StoredProgress>;

export const StoredState = z.object({
  version: z.literal(STATE_VERSION),
  ...storedShape(PIPELINE),
  ...storedShape(SUBJECT),
  ...StoredProgress.shape,
  paused: z.array(StoredProgress),
  ...storedShape(BRANCH),
  ...storedShape(WORK),
  ...storedShape(REVIEW),
  ...storedShape(CONVERSATION),
  ...storedShape(COORDINATION),
  ...storedShape(FORGE),
});
export type StoredState = z.infer<typeof StoredState>;

const UNEXPLAINED_STOP = failure('internal', 'The pipeline was stopped, and no reason was stored.', 'Have it go on.');

function decodeProgress(stored: StoredProgress): Progress {
  const { flow, status, steps, stop, queued } = stored;
  const totals = { flow, failures: stored.retry_count, agentSeconds: stored.agent_seconds };
  if (status === 'AWAITING_APPROVAL' || status === 'AWAITING_PARTS' || status === 'COMPLETED')
    return { status, ...totals };
  const unfinished = { ...totals, steps, hasSavedOutcome: stored.held };
  if (status === 'AWAITING_EXECUTION' && queued) return { status, ...unfinished, queued };
  if (status !== 'HUMAN_INTERVENTION_REQUIRED') return { status, ...unfinished };
  return { status, ...unfinished, stop: stop ?? { failure: UNEXPLAINED_STOP, run: null } };
}

function encodeProgress(progress: Progress): StoredProgress {
  const queued = queuedOf(progress);
  return {
    flow: progress.flow,
    status: progress.status,
    current_stage: phaseOf(progress),
    steps: pendingSteps(progress),
    stop: stopOf(progress),
    retry_count: progress.failures,
    agent_seconds: progress.agentSeconds,
    held: hasSavedOutcome(progress),
    ...(queued && { queued }),
  };
}

/** The state as JSON data, as it is stored and as `--json` prints it. */
export function encodeState(state: State): z.input<typeof StoredState> {
  return StoredState.encode({
    version: STATE_VERSION,
    ...toStored(PIPELINE, state),
    ...toStored(SUBJECT, state.subject),
    ...encodeProgress(state.progress),
    paused: state.paused.map(encodeProgress),
    ...toStored(BRANCH, state.branch),
    ...toStored(WORK, state.work),
    ...toStored(REVIEW, state.review),
    ...toStored(CONVERSATION, state.conversation),
    ...toStored(COORDINATION, state.coordination),
    ...toStored(FORGE, state.forge),
  });
}

/** Throws a BatonError if the state is damaged or was written by a newer release. */
export function parseState(text: string, ref: string): State {
  const ifDamaged = wording`To start over, delete it: ${deleteRef(ref)}.`;
  const json = parseJson(text);
  if (json === undefined) throw new BatonError('bad_state', `\`${ref}\` holds no readable state.`, ifDamaged);
  const file = { name: `\`${ref}\``, version: STATE_VERSION, ifDamaged, upgrade: upgradeState };
  const stored = parseStored(StoredState, json, file);
  return {
    ...fromStored(PIPELINE, stored),
    subject: fromStored(SUBJECT, stored),
    progress: decodeProgress(stored),
    paused: stored.paused.map(decodeProgress),
    branch: fromStored(BRANCH, stored),
    work: fromStored(WORK, stored),
    review: fromStored(REVIEW, stored),
    conversation: fromStored(CONVERSATION, stored),
    coordination: fromStored(COORDINATION, stored),
    forge: fromStored(FORGE, stored),
  };
}

const STEP_FILE = {
  version: STATE_VERSION,
  ifDamaged: wording`${capitalisedHint('retry')} with notes to have the step run again.`,
};

export function encodeGroup(group: TaskGroup): string {
  return JSON.stringify({ version: STATE_VERSION, ...group });
}

export function parseGroup(text: string, state: State): TaskGroup {
  const upgrade = (json: unknown, from: number): unknown =>
    upgradeTask(json, from, { baseBranch: state.branch.base, mainFlow: mainProgress(state).flow });
  return parseStored(TaskGroup, parseJson(text), {
    ...STEP_FILE,
    name: `The stored \`${DOCUMENT.runningTask}\``,
    upgrade,
  });
}

export function encodeOutcome(outcome: Outcome): string {
  return JSON.stringify({ version: STATE_VERSION, ...Outcome.encode(outcome) });
}

export function parseOutcome(text: string): Outcome {
  const name = `The stored \`${DOCUMENT.outcome}\``;
  return parseStored(Outcome, parseJson(text), { ...STEP_FILE, name, upgrade: upgradeOutcome });
}
