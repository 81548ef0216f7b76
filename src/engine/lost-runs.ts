// Records the cost of a task whose worker was killed, or whose runner vanished.
import { parseGroup } from '../machine/codec.ts';
import { DOCUMENT } from '../machine/documents.ts';
import { settle } from '../machine/ledger.ts';
import { awaitsOutcome, runningTaskId } from '../machine/queries.ts';
import type { State } from '../machine/state.ts';
import { emptyOutcome, type Outcome, type Task } from '../machine/task.ts';
import { failure } from '../util/failure.ts';
import { assumedRun, entryOf, isAssumed } from './history.ts';
import { recordWork } from './judge.ts';
import type { PipelineHandle } from './pipeline-handle.ts';
import type { Transaction } from './transaction.ts';
import { verify } from './verify.ts';

/** The code `interrupted` lets the true cost replace the estimate if the run reports after all. */
const UNREPORTED = failure(
  'interrupted',
  'The run has not reported its cost, so its whole budget counts as spent.',
  "The vendor's console has the true cost.",
);

/** Charges an abandoned task the cost that it has recorded, or else its whole budget. */
export function chargeLostRun(tx: Transaction, task: Task): void {
  const known = tx.state.history.find((entry) => entry.task === task.nonce);
  if (known) {
    if (!isAssumed(known))
      tx.ledger = settle(tx.ledger, task.nonce, { usd: known.cost_usd, minutes: known.seconds / 60 });
    return;
  }
  const outcome = { ...emptyOutcome(task, UNREPORTED), run: assumedRun(task) };
  const entry = entryOf(tx, task, outcome, { failure: UNREPORTED, commit: null, verdict: null, artifacts: [] });
  if (entry) tx.apply({ type: 'record', pipelineId: task.pipeline_id, entry, attempt: null });
}

/** Charges the tasks of the run from which this run has just taken the lease. */
export async function chargeLostRuns(tx: Transaction, before: State): Promise<void> {
  if (!runningTaskId(before) || runningTaskId(tx.state)) return;
  // A damaged task must not keep `/cancel` from working.
  const tasks = await tx
    .document(DOCUMENT.runningTask)
    .then((text) => parseGroup(text, before).members)
    .catch(() => []);
  for (const task of tasks) if (awaitsOutcome(before, task.nonce)) chargeLostRun(tx, task);
}

/** Stores the cost and the files that were salvaged from a killed worker. It needs no lease. */
export async function recordSalvaged(pipeline: PipelineHandle, task: Task, outcome: Outcome): Promise<void> {
  const verified = await verify(pipeline.engine, task, outcome);
  await pipeline.update(async (tx) => recordWork(tx, task, outcome, verified), { cached: true });
}
