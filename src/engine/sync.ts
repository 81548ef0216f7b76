// Updates the forge from the state. The run with the lease then takes its next tasks, or releases the lease.
import { parseGroup } from '../machine/codec.ts';
import { callsForRepair } from '../machine/command.ts';
import { DOCUMENT } from '../machine/documents.ts';
import { settle } from '../machine/ledger.ts';
import type { TaskGroup } from '../machine/task.ts';
import { type View, viewsToAnnounce } from '../machine/view.ts';
import { type Failure, messageOf } from '../util/failure.ts';
import { advance } from './advance.ts';
import type { Engine } from './engine.ts';
import { retryWhileUnreachable } from './outage.ts';
import type { PipelineHandle } from './pipeline-handle.ts';
import type { Transaction } from './transaction.ts';

/** Stops the pipeline, and frees the reservations of a step that has begun but has not reached a worker. */
function stopBeforeWork(tx: Transaction, failure: Failure): void {
  const members = tx.state.coordination.lease?.members ?? [];
  if (tx.apply({ type: 'stop', failure })) return;
  for (const member of members) tx.ledger = settle(tx.ledger, member.task, null);
}

export async function runningGroup({ engine, snapshot }: PipelineHandle): Promise<TaskGroup> {
  if (!snapshot?.state) throw new Error('No task is running.');
  return parseGroup(String(await engine.store.file(snapshot, DOCUMENT.runningTask)), snapshot.state);
}

/** Calls the webhook. Without the lease the status comment cannot be updated, so an error is posted as a comment. */
async function announce(engine: Engine, view: View): Promise<void> {
  try {
    await engine.announce?.(view);
  } catch (error) {
    engine.log.warn(messageOf(error));
    await bestEffort(engine, () => engine.forge.reply(view.number, `${view.id}-notify`, messageOf(error)));
  }
}

/**
 * Brings the forge up to date, and returns the group of tasks that this run has to work on.
 * With none, it releases the lease, which it does only when no command is due.
 */
export function syncAndNextTask(pipeline: PipelineHandle): Promise<TaskGroup | null> {
  return retryWhileUnreachable(pipeline.engine, () => syncUntilSettled(pipeline));
}

async function syncUntilSettled(pipeline: PipelineHandle): Promise<TaskGroup | null> {
  const { engine } = pipeline;
  for (let view = pipeline.view; view && pipeline.hasLease; view = pipeline.view) {
    const shown = await engine.forge.sync(view, { repair: pipeline.repair, fresh: pipeline.fresh.splice(0) });
    await pipeline.acknowledging;
    for (const error of shown.errors) engine.log.warn(error);
    pipeline.lastSync = shown;
    pipeline.syncErrors = shown.errors;
    pipeline.repair = false;
    const { blocker } = shown;

    if (view.running && !blocker) {
      // Store the pull request's number now: commands look it up, and a later job knows only the stored state.
      if (!engine.chains || (shown.pullRequest ?? view.pull.number) !== view.pull.number)
        await pipeline.update(async () => undefined, { cached: true });
      if (pipeline.hasLease) return runningGroup(pipeline);
      break;
    }

    const toAnnounce = await pipeline.update(
      async (tx) => {
        if (blocker) stopBeforeWork(tx, blocker);
        pipeline.repair = tx.state.coordination.inbox.some(callsForRepair);
        await advance(tx, { begin: engine.chains });
        const views = viewsToAnnounce(tx.state, tx.base.commit ?? '');
        return tx.isEventful || tx.apply({ type: 'release' }) ? 'lease kept' : views;
      },
      { cached: true },
    );
    if (toAnnounce === 'lease kept') continue;
    // The notifications have already left the outbox, so a crash cannot cause one to be sent twice.
    for (const waiting of toAnnounce ?? []) await announce(engine, waiting);
    return null;
  }
  // This run's sync may have overwritten that of the run that took the lease.
  await syncWithoutLease(pipeline);
  return null;
}

const TIDY_TRIES = 5;

/** Runs an action, and only logs its error. A failure to show something never stops the work. */
export async function bestEffort(engine: Engine, action: () => Promise<void>): Promise<void> {
  try {
    await action();
  } catch (error) {
    engine.log.warn(messageOf(error));
  }
}

/**
 * Updates the forge from a run without the lease. It repeats if the state changed meanwhile, to leave nothing stale.
 */
export async function syncWithoutLease(pipeline: PipelineHandle): Promise<void> {
  const { engine } = pipeline;
  const looks = (): string => JSON.stringify({ ...pipeline.view, stateCommit: null, forgeCache: null, messages: null });
  for (let tries = 0; tries < TIDY_TRIES; tries += 1) {
    const { view } = pipeline;
    if (!view) return;
    const shown = looks();
    await bestEffort(engine, () => engine.forge.syncWithoutLease(view));
    await pipeline.refresh();
    if (looks() === shown) return;
  }
}
