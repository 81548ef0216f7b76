// Moves a flow along its route, and side tasks on and off the stack. Nothing else chooses a pipeline's next stage.
import { type Failure, remedyOf } from '../util/failure.ts';
import { wording } from '../util/wording.ts';
import type { Edge, Exit, Flow } from './flows/flow.ts';
import { FLOWS, type FlowName, type KeyIn } from './flows/index.ts';
import { flowOf, hasSavedOutcome, hasSideTask, pendingSteps } from './queries.ts';
import type { StepFailure } from './records.ts';
import { StageName, type Step, stepsOf } from './stages.ts';
import type { FlowStatus, State } from './state.ts';
import { enqueueMessage, enqueueNote } from './updates.ts';

/** Removes the current flow's unsent notification, because the flow no longer waits. */
function withdrawNotification({ forge, paused }: State): void {
  forge.outbox = forge.outbox.filter((message) => message.kind !== 'notification' || message.depth !== paused.length);
}

export function notify(state: State): void {
  const depth = state.paused.length;
  withdrawNotification(state);
  state.forge.outbox.push({ kind: 'notification', key: `notification-${depth}`, depth });
}

export function setStatus(state: State, status: FlowStatus): void {
  const { flow, failures, agentSeconds } = state.progress;
  state.progress = { flow, failures, agentSeconds, ...status };
  if (['AWAITING_APPROVAL', 'COMPLETED', 'HUMAN_INTERVENTION_REQUIRED'].includes(status.status)) notify(state);
  else withdrawNotification(state);
}

/** Makes the steps pending. With none, the pipeline waits for approval. */
export function setSteps(state: State, steps: Step[], { hasSavedOutcome = false } = {}): void {
  if (steps.length === 0) setStatus(state, { status: 'AWAITING_APPROVAL' });
  else setStatus(state, { status: 'AWAITING_EXECUTION', steps, hasSavedOutcome });
}

/** Resets the failure count, the time used and the trees seen, when a maintainer tells the pipeline to go on. */
export function resetCounts(state: State): void {
  state.progress.failures = 0;
  state.progress.agentSeconds = 0;
  state.work.seenTrees = [];
}

function entryStage({ entries }: Flow, entry: string): StageName {
  if (!entries[entry]) throw new Error(`The flow has no entry for ${entry}.`);
  return StageName.parse(entries[entry]);
}

/**
 * Drops the pending steps and any half-finished review, and moves to the stage at which the command enters the flow.
 */
export function enter(state: State, entry: KeyIn<'entries'>, flow: FlowName = state.progress.flow): void {
  const stage = entryStage(FLOWS[flow], entry);
  state.progress.flow = flow;
  state.review.panel = [];
  // Finished candidates are paid for, so keep them if the next stage can use them.
  if (!flowOf(state).route[stage]?.candidatesReady) state.work.candidates = [];
  setSteps(state, stepsOf(stage));
}

/** Pauses the current flow for a side task, which has one step for each part of the command. */
export function startSideTask(state: State, flow: FlowName, parts: Omit<Step, 'stage'>[]): void {
  const stage = entryStage(FLOWS[flow], flow);
  const steps = parts.map((part) => ({ stage, ...part }));
  state.paused.push(state.progress);
  state.progress = { flow, status: 'AWAITING_EXECUTION', failures: 0, agentSeconds: 0, steps, hasSavedOutcome: false };
}

/** Ends the side task on top of the stack, if there is one, and restores the flow below it. */
export function endSideTask(state: State): void {
  if (hasSideTask(state)) withdrawNotification(state);
  state.progress = state.paused.pop() ?? state.progress;
}

export function endAllSideTasks(state: State): void {
  while (hasSideTask(state)) endSideTask(state);
}

/** Stops the flow, and keeps its pending steps for `/retry`. A flow that never waits ends with a reply instead. */
export function stopFlow(state: State, failure: Failure, log = ''): void {
  const { progress, coordination } = state;
  const { onFailure } = flowOf(state);
  const steps = pendingSteps(progress);
  if (onFailure !== 'wait') {
    const text = wording`${onFailure.reply} ${failure.reason}\n\n${remedyOf(failure)}`;
    enqueueNote(state, steps[0]?.thread ?? state.subject.number, text);
    endSideTask(state);
    return;
  }
  const stop = { failure, run: coordination.lease?.run.id ?? null };
  setStatus(state, { status: 'HUMAN_INTERVENTION_REQUIRED', steps, hasSavedOutcome: hasSavedOutcome(progress), stop });
  enqueueMessage(state, { kind: 'stop', failure, log });
}

function countFailure(state: State, { failure, log }: StepFailure): void {
  if (failure.resumes) return;
  const { progress, maxFailures } = state;
  // `/review` does not reset the failure count, which may therefore be at its limit already.
  progress.failures = Math.min(progress.failures + 1, maxFailures);
  if (progress.failures < maxFailures) return;
  const tally = `That is failure ${progress.failures} of the ${maxFailures} that \`limits.max_retries\` allows.`;
  stopFlow(state, { ...failure, reason: `${failure.reason}\n\n${tally}` }, log);
}

/** The pending stage's edge for this exit, if its flow has one. */
export function edgeOf(state: State, exit: Exit): Edge | undefined {
  return flowOf(state).route[pendingSteps(state.progress)[0]?.stage ?? '']?.[exit];
}

function moveTo(state: State, { to }: Edge, planned: Step[]): void {
  if (to === 'awaiting-approval') setSteps(state, []);
  else if (to === 'done') {
    setStatus(state, { status: 'COMPLETED' });
    // A round opens a closed pull request again.
    state.branch.closed = false;
  } else if (to === 'resume') {
    // Without a branch, the side task was the only work on the issue, so its end is announced.
    const wasWholeJob = state.branch.name === null && flowOf(state).onFailure === 'wait';
    endSideTask(state);
    if (wasWholeJob) notify(state);
  } else {
    // A step that is repeated keeps its instruction.
    setSteps(state, to === 'stop' || to === planned[0]?.stage ? planned : stepsOf(StageName.parse(to)));
  }
}

/** Leaves the pending stage by one of its exits. `failed` is needed if the edge is counted or leads to a stop. */
export function follow(state: State, exit: Exit, failed?: StepFailure): void {
  const planned = pendingSteps(state.progress);
  const edge = edgeOf(state, exit);
  if (!edge) throw new Error(`The flow ${state.progress.flow} has no exit ${exit} from ${planned[0]?.stage}.`);
  moveTo(state, edge, exit === 'nextHop' ? planned.slice(1) : planned);

  if (!edge.counted && !edge.stops && edge.to !== 'stop') return;
  if (!failed) throw new Error(`The exit ${exit} from ${planned[0]?.stage} comes with no failure.`);
  if (edge.counted && failed.failure.retryable) countFailure(state, failed);
  else stopFlow(state, failed.failure, failed.log);
}

/** Carries on after an interruption. */
export function resume(state: State): void {
  const isSaved = hasSavedOutcome(state.progress);
  if (state.work.attempt && !isSaved && edgeOf(state, 'attemptSaved')) follow(state, 'attemptSaved');
  else setSteps(state, pendingSteps(state.progress), { hasSavedOutcome: isSaved });
}
