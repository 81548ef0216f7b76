// Receives commands. A run takes the lease to apply one, or leaves it in the inbox if another run has the lease.
import { failure } from '../util/failure.ts';
import { LIMITS } from '../util/limits.ts';
import type { Wording } from '../util/wording.ts';
import type { Command } from './command.ts';
import { applyCommand, definitionOf, refusalReason, timingOf } from './commands/index.ts';
import type { EventOf, TransitionContext } from './events.ts';
import { resume, setSteps, stopFlow } from './follow.ts';
import { hasSavedOutcome, isUnderWay, pendingSteps, runningTaskId, stopOf } from './queries.ts';
import type { Run } from './records.ts';
import { enqueueRefusal, keepingNotes } from './replies.ts';
import { ADVICE } from './situation.ts';
import type { State } from './state.ts';

const SEEN_COMMANDS = 2000;

/** A step that kills its runner must not be recovered for ever. */
const MAX_RECOVERIES = 2;
const KEEPS_DYING = failure(
  'interrupted',
  `The runner was lost ${MAX_RECOVERIES + 1} times in a row during this step.`,
  'Check whether it runs out of memory or disk space. Finished stages are kept.',
);

/** A later attempt of the same run proves that the earlier one is dead. */
function isLeasedToAnother({ coordination: { lease } }: State, run: Run, now: Date): boolean {
  if (!lease || Date.parse(lease.expires_at) <= now.getTime()) return false;
  return !(lease.run.id === run.id && lease.run.attempt < run.attempt);
}

function takeLease(state: State, run: Run, { leaseId }: TransitionContext): void {
  const { progress, history } = state;
  const abandoned = runningTaskId(state);
  state.coordination.lease = { nonce: leaseId, run, expires_at: state.updatedAt, task: null, members: [] };
  if (!abandoned) return;
  if (history.some((entry) => entry.task === abandoned)) resume(state);
  else setSteps(state, pendingSteps(progress), { hasSavedOutcome: hasSavedOutcome(progress) });
}

/** Takes the lease to finish what a dead run left. Even an ignored or repeated command does this. */
function recover(state: State, run: Run, isRepeated: boolean, context: TransitionContext): void {
  const stop = stopOf(state.progress);
  const code = stop?.run === run.id ? stop.failure.code : null;
  const wasCutShort = isRepeated && (code === 'interrupted' || code === 'internal');
  const isUnfinished = state.coordination.lease !== null || isUnderWay(state) || state.forge.outbox.length > 0;
  if (!isUnfinished && !wasCutShort) return;
  takeLease(state, run, context);
  if (wasCutShort) resume(state);
}

/** Counts that Baton has taken a step over with no word from a person. */
function countRecovery(state: State): void {
  state.coordination.recoveries += 1;
  if (state.coordination.recoveries <= MAX_RECOVERIES) return;
  state.coordination.recoveries = 0;
  stopFlow(state, KEEPS_DYING);
}

/** Takes the lease if it is free, and puts the command in the inbox. Returns a refusal that the run has to deliver. */
export function receive(
  state: State,
  { command, run }: EventOf<'receive'>,
  context: TransitionContext,
): Wording | null {
  const { coordination } = state;
  const isBusy = isLeasedToAnother(state, run, context.now);
  const isRepeated = coordination.seenCommands.includes(command.id);
  if (!isRepeated && command.name !== 'wake') {
    coordination.seenCommands = [...coordination.seenCommands, command.id].slice(-SEEN_COMMANDS);
    definitionOf(state, command).record?.(state, command);
  }

  const timing = isRepeated ? 'ignore' : timingOf(state, command);
  if (timing === 'ignore') {
    // A wake is not remembered, but the re-run of its job is a repetition too.
    if (!isBusy) recover(state, run, isRepeated || (command.name === 'wake' && run.attempt > 1), context);
    return null;
  }

  const { interrupts, apply } = definitionOf(state, command);
  const refusal = refusalReason(state, command);
  if (interrupts && !refusal) {
    takeLease(state, run, context);
    return applyCommand(state, command, { facts: undefined }, context.now);
  }
  const isRecovery = !isBusy && command.name === 'wake' && runningTaskId(state) !== null;
  if (!isBusy) takeLease(state, run, context);
  else if (refusal) return keepingNotes(state, command, refusal);
  else if (timing === 'if-lease-expired') return keepingNotes(state, command, ADVICE.running);
  // A CI result is queued, because the other run may have read the checks just before it arrived.
  else if (!apply && !command.commit) return null;
  else if (coordination.inbox.length >= LIMITS.inboxCommands)
    return keepingNotes(state, command, `${LIMITS.inboxCommands} commands are waiting already.`);
  if (isRecovery) countRecovery(state);
  coordination.inbox.push(command);
  return null;
}

/** The first command in the inbox that can take effect now. */
export function dueCommand(state: State): Command | undefined {
  if (runningTaskId(state)) return undefined;
  // Candidates and their comparison are one step, or a command in between would throw paid work away.
  const waiting = ['when-idle', ...(state.work.candidates.length > 0 ? ['after-step'] : [])];
  return state.coordination.inbox.find((command) => !isUnderWay(state) || !waiting.includes(timingOf(state, command)));
}

/** Applies the due command from the inbox. A refusal is returned, and also put in the outbox. */
export function applyFromInbox(state: State, { command, preparation }: EventOf<'command'>, now: Date): Wording | null {
  const { coordination } = state;
  if (dueCommand(state)?.id !== command.id) return 'The command is not due.';
  coordination.inbox = coordination.inbox.filter((waiting) => waiting.id !== command.id);
  const refusal = applyCommand(state, command, preparation, now);
  if (refusal) enqueueRefusal(state, command, refusal);
  return refusal;
}
