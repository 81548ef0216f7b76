// Updates the forge from the state. The run with the lease then takes its next tasks, or releases the lease.
import { parseGroup } from '../machine/codec.ts';
import { callsForRepair } from '../machine/command.ts';
import { DOCUMENT } from '../machine/documents.ts';
import type { SyncResult } from '../machine/forge.ts';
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

/** Calls the webhook. The status comment is already written, so an error is posted as a comment. */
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

/**
 * Applies the commands that are due. If there is none, it sends the notifications and releases the lease, in that order:
 * a crash in between repeats a notification, where the other order would lose it. Returns false if it keeps the lease.
 */
async function tryToRelease(pipeline: PipelineHandle, shown: SyncResult): Promise<boolean> {
  const { engine } = pipeline;
  const next = await pipeline.update(
    async (tx) => {
      if (shown.blocker) stopBeforeWork(tx, shown.blocker);
      pipeline.repair = tx.state.coordination.inbox.some(callsForRepair);
      await advance(tx, { begin: engine.chains });
      if (tx.isEventful || !tx.hasLease) return 'lease kept';
      const views = engine.announce ? viewsToAnnounce(tx.state, tx.base.commit ?? '') : [];
      if (views.length > 0) return views;
      return tx.apply({ type: 'release' }) ? 'lease kept' : 'released';
    },
    { cached: true },
  );
  if (!Array.isArray(next)) return next !== 'lease kept';
  for (const waiting of next) await announce(engine, waiting);
  const sent = pipeline.state?.forge.outbox.filter(({ kind }) => kind === 'notification') ?? [];
  pipeline.lastSync = { ...shown, delivered: [...shown.delivered, ...sent.map(({ key }) => key)] };
  return tryToRelease(pipeline, { ...shown, blocker: null });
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

    if (view.running && !shown.blocker) {
      // Store the pull request's number now: commands look it up, and a later job knows only the stored state.
      if (!engine.chains || (shown.pullRequest ?? view.pull.number) !== view.pull.number)
        await pipeline.update(async () => undefined, { cached: true });
      if (pipeline.hasLease) return runningGroup(pipeline);
      break;
    }

    if (await tryToRelease(pipeline, shown)) return null;
  }
  // This run's sync may have overwritten that of the run that took the lease.
  await syncWithoutLease(pipeline);
  return null;
}

const TIDY_TRIES = 5;

/** Runs an action, and only logs its error. A failure to show something never stops the work. */
export async function bestEffort(engine: Pick<Engine, 'log'>, action: () => Promise<void>): Promise<void> {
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
