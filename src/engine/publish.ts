// What a run does with its worker's outcome: publishes it, saves it early, or keeps it when the run has to give up.

import { parseGroup } from '../machine/codec.ts';
import { DOCUMENT } from '../machine/documents.ts';
import { awaitsOutcome, isUnderWay, queuedOf } from '../machine/queries.ts';
import { saveOutcome } from '../machine/saved-outcome.ts';
import type { Outcome, Task } from '../machine/task.ts';
import { STAGES } from '../stages/registry.ts';
import { type Failure, failureOf } from '../util/failure.ts';
import { redactTokens } from '../util/tokens.ts';
import { advance } from './advance.ts';
import { publishDesk } from './desk.ts';
import { judgeOutcome, recordWork, UNJUDGED } from './judge.ts';
import { retryWhileUnreachable, SAVE_MS } from './outage.ts';
import type { PipelineHandle } from './pipeline-handle.ts';
import { bestEffort, syncAndNextTask } from './sync.ts';
import type { Transaction } from './transaction.ts';
import { verify } from './verify.ts';

/** Verifies an outcome and advances the pipeline. A run that has lost the lease records only its cost and its patch. */
export function publish(pipeline: PipelineHandle, task: Task, outcome: Outcome): Promise<void> {
  return retryWhileUnreachable(pipeline.engine, async () => {
    const verified = await verify(pipeline.engine, task, outcome);
    await pipeline.refresh();
    const warnings = [...(await publishDesk(pipeline, task, outcome)), ...(outcome.warnings ?? [])];
    await pipeline.update(
      async (tx) => {
        if (!tx.hasLease || !awaitsOutcome(tx.state, task.nonce)) return recordWork(tx, task, outcome, verified);
        await judgeOutcome(tx, task, { ...outcome, warnings }, verified);
        pipeline.repair = tx.state.coordination.inbox.some(({ label }) => label !== null);
        await advance(tx, { begin: pipeline.engine.chains });
      },
      { cached: true },
    );
  });
}

/** Stores the outcome if it is the running task's, for whichever run goes on to publish it. */
function keepOutcome(tx: Transaction, outcome: Outcome): void {
  const refusal = tx.apply({ type: 'outcomeSaved', task: outcome.nonce });
  if (!refusal) tx.write(saveOutcome(outcome));
}

/** Whether the agent's outcome can be published if the later checks never finish, such as the gate on the base. */
function isPublishable({ step, config }: Task): boolean {
  const { checks } = STAGES[step.stage];
  return !checks.includes('gate') && !(checks.includes('format') && config.format.length > 0);
}

/** Saves an agent's work before the gate, so that a crash during the gate does not lose it. */
export async function checkpoint(pipeline: PipelineHandle, task: Task, outcome: Outcome): Promise<void> {
  await bestEffort(pipeline.engine, async () => {
    const verified = await verify(pipeline.engine, task, outcome);
    await publishDesk(pipeline, task, outcome);
    await pipeline.update(
      async (tx) => {
        if (isPublishable(task)) keepOutcome(tx, outcome);
        recordWork(tx, task, outcome, verified);
        // Leave the ledger unchanged: all pipelines compete for it, and publishing will update it soon.
        tx.ledger = tx.base.ledger;
      },
      { cached: true },
    );
  });
}

/** How much of an unpublished outcome to keep. */
type Keeping = 'all' | 'without tokens' | 'cost only';

/** Redacts the lines that a patch adds, one by one, so that the patch still applies. Latin-1 keeps every other byte. */
function withoutTokens(patch: Buffer): Buffer {
  return Buffer.from(patch.toString('latin1').replace(/^\+.*/gm, redactTokens), 'latin1');
}

async function keepUnpublished(tx: Transaction, outcome: Outcome, keeping: Keeping): Promise<void> {
  const { members } = parseGroup(await tx.document(DOCUMENT.runningTask), tx.state);
  const task = members.find(({ nonce }) => nonce === outcome.nonce);
  if (!task) return;
  // A patch that is kept here is verified again before it is committed.
  const patch = Buffer.from(outcome.change?.patch ?? '', 'base64');
  if (keeping !== 'all') {
    const kept = keeping === 'cost only' ? Buffer.alloc(0) : withoutTokens(patch);
    recordWork(tx, task, outcome, { changes: [], patch: kept, failure: UNJUDGED });
  } else if (task.group) recordWork(tx, task, outcome, { changes: [], patch, failure: outcome.failure });
  else keepOutcome(tx, outcome);
}

/** Stops the pipeline for a reason outside any stage, reports the stop, and releases the lease. */
export async function abandon(pipeline: PipelineHandle, failure: Failure): Promise<void> {
  const stop = async (tx: Transaction, keeping: Keeping): Promise<void> => {
    // A job that is cut short takes nothing from a pipeline that only waits for its turn.
    if (failure.code === 'interrupted' && queuedOf(tx.state.progress)) return;
    // Waiting commands would restart the pipeline, with no run left to do the work.
    tx.apply({ type: 'dropInbox' });
    const kept = pipeline.outcomes.filter(({ nonce }) => awaitsOutcome(tx.state, nonce));
    for (const outcome of kept) await keepUnpublished(tx, outcome, keeping);
    if (isUnderWay(tx.state)) tx.apply({ type: 'stop', failure });
  };
  const save = (keeping: Keeping): Promise<void> =>
    retryWhileUnreachable(pipeline.engine, () => pipeline.update((tx) => stop(tx, keeping)), SAVE_MS);
  // The remote would refuse the same content again, and the stop with it.
  await save(failure.code === 'push_refused' ? 'without tokens' : 'all').catch((error: unknown) => {
    if (failureOf(error).code !== 'push_refused') throw error;
    return save('cost only');
  });
  pipeline.repair = true;
  if (pipeline.hasLease) await syncAndNextTask(pipeline);
}
