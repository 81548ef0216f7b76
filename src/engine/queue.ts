import type { Config } from '../config/schema.ts';
import { requireRoomForUnasked, requireRoomInAnyDay, usedUp } from '../machine/ledger.ts';
import { flowOf } from '../machine/queries.ts';
import { waitOf } from '../machine/queue.ts';
import type { Step } from '../machine/stages.ts';
import { unaskedRunOf } from '../machine/unasked.ts';
import { needOf } from './task.ts';
import type { Transaction } from './transaction.ts';

/** Returns false if the step has to wait, and queues the pipeline. Throws if waiting would not help. */
export function takeTurn(tx: Transaction, config: Config, step: Step): boolean {
  if (!tx.engine.hasQueue) return true;
  const { state, ledger, now } = tx;
  const { limits } = config;
  const need = needOf(tx, config, step);
  const unasked = unaskedRunOf(state);
  requireRoomInAnyDay(need, limits, unasked !== null);
  const queued = waitOf(ledger, state, need, limits, now);
  if (!queued) return true;
  if (unasked) requireRoomForUnasked(ledger, unasked, limits, now);
  // Someone waits for the answer, and the flow below takes no command meanwhile.
  if (queued.reason === 'day' && flowOf(state).needsNoPlace) throw usedUp(queued.limit);
  tx.apply({ type: 'queue', queued });
  return false;
}
