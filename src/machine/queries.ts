// Questions about a pipeline's state. None of them changes it.
import type { CommandName } from './command.ts';
import type { Flow, Phase } from './flows/flow.ts';
import { FLOWS } from './flows/index.ts';
import type { HistoryEntry, Queued, Stop } from './records.ts';
import { STAGE_DISPLAY, type StageName, type Step, stagesFrom } from './stages.ts';
import type { Progress, State } from './state.ts';

export function pendingSteps(progress: Progress): Step[] {
  return 'steps' in progress ? progress.steps : [];
}

export function hasSavedOutcome(progress: Progress): boolean {
  return 'steps' in progress && progress.hasSavedOutcome;
}

export function queuedOf(progress: Progress): Queued | null {
  return (progress.status === 'AWAITING_EXECUTION' && progress.queued) || null;
}

export function stopOf(progress: Progress): Stop | null {
  return progress.status === 'HUMAN_INTERVENTION_REQUIRED' ? progress.stop : null;
}

export function phaseOf(progress: Progress): Phase {
  const [step] = pendingSteps(progress);
  if (step) return STAGE_DISPLAY[step.stage].phase;
  if (progress.status === 'AWAITING_PARTS') return 'IMPLEMENTATION';
  return progress.status === 'COMPLETED' ? 'DONE' : 'SPECIFICATION';
}

/** The pending stage, and those that follow it without a person if all goes well. */
export function comingStages(progress: Progress): StageName[] {
  const [step] = pendingSteps(progress);
  return step ? stagesFrom(progress.flow, step.stage) : [];
}

/** The progress of the main flow, whether or not a side task has paused it. */
export function mainProgress({ paused, progress }: State): Progress {
  return paused[0] ?? progress;
}

/** The flow on top of the stack. */
export function flowOf({ progress }: Pick<State, 'progress'>): Flow {
  return FLOWS[progress.flow];
}

export function mainFlowOf(state: State): Flow {
  return FLOWS[mainProgress(state).flow];
}

/** The state as it would be without its side tasks. It shares all its parts with `state`. */
export function withoutSideTasks(state: State): State {
  return { ...state, progress: mainProgress(state), paused: [] };
}

/** `/ask`, and the commands that can end it early. */
const OF_A_QUESTION: readonly CommandName[] = ['ask', 'cancel', 'close', 'merge'];

/** False where people have only asked questions, which leave an issue or a pull request as it was. */
export function hasPipeline({ commands }: State): boolean {
  return commands.length === 0 || commands.some(({ name }) => !OF_A_QUESTION.includes(name));
}

export function hasSideTask({ paused }: State): boolean {
  return paused.length > 0;
}

/** Whether Baton makes the branch and the pull request, and not a person. */
export function ownsPullRequest(state: State): boolean {
  return ['own', 'unused'].includes(mainFlowOf(state).branch);
}

export function isUnderWay({ progress: { status } }: State): boolean {
  return status === 'AWAITING_EXECUTION' || status === 'IN_PROGRESS';
}

/** The id of the group of tasks that is running. */
export function runningTaskId(state: State | null): string | null {
  return state?.coordination.lease?.task ?? null;
}

/** Whether the lease waits for the outcome of this task. */
export function awaitsOutcome(state: State | null, nonce: string): boolean {
  return state?.coordination.lease?.members.some(({ task }) => task === nonce) ?? false;
}

/** The agents that are at work or, between steps, those of the next step. */
export function activeAgents({ coordination: { lease }, progress }: State): string[] {
  return lease?.task ? lease.members.flatMap(({ agent }) => agent ?? []) : (pendingSteps(progress)[0]?.agents ?? []);
}

/**
 * The history that agents may see: the main flow's runs, without the current round of review, so that reviewers stay
 * independent.
 */
export function historyForAgents({ history, review }: State): HistoryEntry[] {
  const entries = history.filter(({ stage }) => stage !== 'RELAY');
  if (review.panel.length === 0) return entries;
  return entries.slice(0, entries.findLastIndex(({ stage }) => stage !== 'REVIEW') + 1);
}
