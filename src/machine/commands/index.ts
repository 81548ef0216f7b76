import type { Wording } from '../../util/wording.ts';
import type { Command, CommandName } from '../command.ts';
import { addRequests, carriedRequests, recordSeen, tooManyRequests } from '../conversation.ts';
import type { Preparation } from '../events.ts';
import { flowOf, hasSideTask, ownsPullRequest } from '../queries.ts';
import { recordOrigin } from '../restricted.ts';
import { adviceFor, situationOf } from '../situation.ts';
import { awaitsAuthor, shownLabelOf, standingOf } from '../standing.ts';
import type { State } from '../state.ts';
import { dismissReproduction, isInTriage } from '../triage.ts';
import { replacesQueuedWork } from '../unasked.ts';
import { setWarnings } from '../updates.ts';
import { adopt } from './adopt.ts';
import { approveSpec } from './approve-spec.ts';
import { ask } from './ask.ts';
import { cancel, close, merge } from './cancel.ts';
import type { CommandDefinition, Timing } from './definition.ts';
import { fix } from './fix.ts';
import { fixCi } from './fix-ci.ts';
import { fixOthers } from './fix-others.ts';
import { learn } from './learn.ts';
import { part } from './part.ts';
import { relay } from './relay.ts';
import { relabel, status, wake } from './repair.ts';
import { retry } from './retry.ts';
import { review } from './review.ts';
import { reviewPush } from './review-push.ts';
import { revise } from './revise.ts';
import { quick, start } from './start.ts';
import { triage, triageAgain } from './triage.ts';
import { update } from './update.ts';

/** Each `apply` gets the facts of its own `prepare`, so nothing outside a definition needs their type. */
export const COMMANDS: Record<CommandName, CommandDefinition<unknown>> = {
  start,
  quick,
  'approve-spec': approveSpec,
  revise,
  fix,
  'fix-ci': fixCi,
  update,
  part,
  review,
  retry,
  cancel,
  status,
  relay,
  learn,
  ask,
  triage,
  adopt,
  close,
  merge,
  relabel,
  wake,
};

/**
 * `pipeline:implement` approves a spec that is not yet approved, and otherwise asks for another round. So does `/retry`
 * on a finished pull request that needs a person.
 */
function resolveAlias(state: State | null, { name, label }: Command): CommandName {
  if (name === 'retry' && state && (standingOf(state).name === 'blocked' || awaitsAuthor(state)))
    return ownsPullRequest(state) ? 'fix' : 'review';
  return name === 'fix' && label && state?.work.spec && !state.work.approval ? 'approve-spec' : name;
}

export function definitionOf(state: State | null, command: Command): CommandDefinition<unknown> {
  // A maintainer vouches for the report as it is now. The copy that an unasked triage took may say something else.
  const takesOver = !command.unasked && state?.commands[0]?.unasked;
  if (command.name === 'triage' && isInTriage(state) && !takesOver) return triageAgain;
  if (command.name === 'review' && command.commit) return reviewPush;
  const isOthers = state ? !ownsPullRequest(state) : Boolean(command.subject?.pull);
  return command.name === 'fix' && isOthers ? fixOthers : COMMANDS[resolveAlias(state, command)];
}

export function timingOf(state: State | null, command: Command): Timing {
  // Adding the current state's label, or removing another state's, changes nothing.
  if (state && command.label && (command.label.toLowerCase() === shownLabelOf(state)) !== command.removed)
    return 'ignore';
  const definition = definitionOf(state, command);
  const timing = definition.timing?.(state, command) ?? definition.when[situationOf(state)] ?? 'refuse';
  const needsIdle = (timing === 'when-idle' || timing === 'refuse') && definition.when.done === 'now';
  if (needsIdle && state && replacesQueuedWork(state, command)) return 'now';
  // A command never takes effect between the steps of a side task.
  return timing === 'after-step' && state && hasSideTask(state) ? 'when-idle' : timing;
}

/** Why the command cannot be carried out in this state, or null if it can. */
export function refusalReason(state: State | null, command: Command): Wording | null {
  const unmet = state && definitionOf(state, command).refuse?.(state, command);
  return unmet ?? (timingOf(state, command) === 'refuse' ? adviceFor(state) : null);
}

/** Applies a command that is due. Returns the reason if it is refused. */
export function applyCommand(state: State, command: Command, preparation: Preparation, now: Date): Wording | null {
  if (timingOf(state, command) === 'ignore') return null;
  const refusal = refusalReason(state, command);
  if (refusal) return refusal;
  if ('refusal' in preparation) return preparation.refusal;
  const name = resolveAlias(state, command);
  const { apply, requests } = definitionOf(state, command);
  if (!apply) return null;
  const { seen } = preparation;
  const brought = seen?.requests ?? [];
  const added = requests ? [...new Set([...carriedRequests(state, brought), ...requests(command, brought)])] : [];
  const lateRefusal =
    tooManyRequests(state, added, seen?.resolvedThreads ?? []) ?? apply(state, command, preparation.facts, now);
  if (lateRefusal) return lateRefusal;
  const { by, at, unasked, thread } = command;
  const elsewhere = thread !== state.subject.number && { thread };
  state.commands.push({ name, by, at, ...(unasked && { unasked }), ...elsewhere });
  recordOrigin(state, command);
  // Only an event on the pipeline's own issue or pull request shows that a label was removed.
  const kept = command.labels && thread === state.subject.number ? [] : state.labels;
  state.labels = [...new Set([...kept, ...(command.labels ?? []), ...(state.work.part?.labels ?? [])])];
  const warnings = [...(command.warnings ?? []), ...(seen?.omitted ?? [])];
  setWarnings(state, 'side-task', hasSideTask(state) ? warnings : []);
  // A side task does not mark comments as seen, so the main flow's next command still gets them.
  if (!flowOf(state).advancesTask) return null;
  dismissReproduction(state, command);
  if (seen) {
    // Warnings about what the first command left out are permanent. Each later command replaces those of the last.
    setWarnings(state, state.commands.length === 1 ? 'task' : 'conversation', warnings);
    recordSeen(state, seen);
    state.conversation.refusedNotes = [];
  }
  if (state.work.approval) addRequests(state, added);
  return null;
}
