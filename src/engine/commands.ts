import { type Command, startsSideTask } from '../machine/command.ts';
import { isLeftToPerson } from '../machine/commands/automatic-round.ts';
import type { Prepared } from '../machine/commands/definition.ts';
import { definitionOf, refusalReason, timingOf } from '../machine/commands/index.ts';
import { type SeenComments, withImageNames } from '../machine/conversation.ts';
import { DOCUMENT } from '../machine/documents.ts';
import { dueCommand } from '../machine/inbox.ts';
import { flowOf, hasSideTask, mainProgress } from '../machine/queries.ts';
import { BatonError, type Failure, remedyOf } from '../util/failure.ts';
import { type Wording, wording } from '../util/wording.ts';
import { planMerge } from './branch.ts';
import { catchUp } from './catch-up.ts';
import { handoverText } from './documents.ts';
import { withImages } from './images.ts';
import { look } from './look.ts';
import { conversationFor, lookupsFor } from './lookups.ts';
import type { Transaction } from './transaction.ts';

/** The reasons for which commands were refused, by their ids. */
export type Refusals = Map<string, Wording>;

const NO_FACTS: Prepared<undefined> = { facts: undefined };

/** Prepares a command. `stop` refuses it and stops the pipeline; `stopAfter` stops the pipeline after applying it. */
async function prepare(
  tx: Transaction,
  command: Command,
): Promise<Prepared<unknown> & { seen?: SeenComments; stop?: Failure; stopAfter?: Failure | null }> {
  const { state } = tx;
  if (timingOf(state, command) === 'ignore' || refusalReason(state, command)) return NO_FACTS;
  try {
    const { catchesUp, looks } = definitionOf(state, command);
    if (looks && mainProgress(state).status === 'COMPLETED' && state.review.lastRound && !state.branch.merged)
      await look(tx);
    const isNewSideTask = startsSideTask(command.name);
    const isForSideTask = isNewSideTask || (command.name === 'retry' && hasSideTask(state));
    // Only a person's command for the main flow adopts what a person has changed.
    const follows = catchesUp && !isForSideTask && !(looks && isLeftToPerson(tx.state));
    const [stopAfter, conversation] = await Promise.all([
      follows ? catchUp(tx, { adopts: catchesUp === 'base-and-head' }) : null,
      conversationFor(tx, command),
    ]);
    const lookups = lookupsFor(tx, conversation, stopAfter !== null);
    const named = withImageNames(command, conversation);
    const prepared = (await definitionOf(state, command).prepare?.(lookups, named)) ?? NO_FACTS;
    if ('refusal' in prepared) return { ...prepared, stopAfter };
    const given = { ...prepared.documents, ...(isNewSideTask && { [DOCUMENT.sideImages]: null }) };
    if (!definitionOf(state, command).conversation) return { ...prepared, documents: given, stopAfter };
    const directory = isForSideTask ? DOCUMENT.sideImages : DOCUMENT.images;
    const { documents, omitted } = await withImages(tx, given, conversation.images, directory);
    const seen = { ...conversation, omitted: [...conversation.omitted, ...omitted] };
    return { ...prepared, documents, seen, stopAfter };
  } catch (error) {
    if (!(error instanceof BatonError)) throw error;
    const { failure } = error;
    const stops = failure.code === 'branch_rewritten' && state.progress.status === 'AWAITING_APPROVAL';
    return stops
      ? { refusal: failure.reason, stop: failure }
      : { refusal: wording`${failure.reason}\n\n${remedyOf(failure)}` };
  }
}

/** Carries out every command in the inbox that is due. */
export async function drainInbox(tx: Transaction): Promise<Refusals> {
  const refusals: Refusals = new Map();
  for (let command = dueCommand(tx.state); command && tx.hasLease; command = dueCommand(tx.state)) {
    const { mergesBase } = definitionOf(tx.state, command);
    const preparation = await prepare(tx, command);
    const { documents, handover } = 'facts' in preparation ? preparation : {};
    const refusal = tx.apply({ type: 'command', command, preparation }, (state) => ({
      ...documents,
      ...(handover && { [DOCUMENT.handover]: handoverText(handover, state) }),
    }));
    if (preparation.stop) tx.apply({ type: 'stop', failure: preparation.stop });
    else if (refusal) refusals.set(command.id, refusal);
    else if (preparation.stopAfter && flowOf(tx.state).branch !== 'unused')
      tx.apply({ type: 'stop', failure: preparation.stopAfter });
    else if (mergesBase && tx.state.work.attempt) await planMerge(tx);
  }
  return refusals;
}
