// With one runner per stage, the run that ends a step starts the run for the next step.
import { Command } from '../../machine/command.ts';
import type { State } from '../../machine/state.ts';
import { type Failure, failure, messageOf } from '../../util/failure.ts';
import { advance } from '../advance.ts';
import { chargeLostRuns } from '../lost-runs.ts';
import type { PipelineHandle } from '../pipeline-handle.ts';
import { abandon } from '../publish.ts';

const POLL_MS = 1000;
/** The share of the time-out to wait after each request for a run. */
const WAITS = [0.1, 0.3, 0.6];

export interface Scheduler {
  /** Asks for a new run. Asking twice does no harm. */
  wake(): Promise<void>;
  timeoutMs: number;
}

export function wakeCommand({ engine }: PipelineHandle): Command {
  const at = engine.clock.now().toISOString();
  return Command.parse({ id: `wake-${engine.run.id}`, name: 'wake', by: 'baton', at, thread: engine.store.number });
}

export function awaitsRun(state: State | null): boolean {
  return state?.progress.status === 'AWAITING_EXECUTION' && !state.progress.queued && state.coordination.lease === null;
}

async function isTakenUp(pipeline: PipelineHandle, withinMs: number): Promise<boolean> {
  const { clock } = pipeline.engine;
  const giveUp = clock.now().getTime() + withinMs;
  do {
    await clock.sleep(Math.min(POLL_MS, withinMs));
    await pipeline.refresh();
  } while (awaitsRun(pipeline.state) && clock.now().getTime() < giveUp);
  return !awaitsRun(pipeline.state);
}

/** Requests a run and waits for it to claim the step. Returns a failure if no run does. */
async function dispatchAndWait(pipeline: PipelineHandle, { wake, timeoutMs }: Scheduler): Promise<Failure | null> {
  for (const share of WAITS) {
    try {
      await wake();
    } catch (error) {
      return failure(
        'dispatch_failed',
        `The next stage could not be started. ${messageOf(error)}`,
        "Allow the event `repository_dispatch` in the repository's Actions policy, or run Baton in one job.",
      );
    }
    if (await isTakenUp(pipeline, timeoutMs * share)) return null;
  }
  return failure(
    'dispatch_failed',
    `No run took up the next stage within ${timeoutMs / 1000} seconds, though ${WAITS.length} were asked for.`,
    'Check that the workflow on the default branch listens to `repository_dispatch`, and that a runner is free for `claim`.',
  );
}

/** If a step is pending, waits until another run has claimed it, and stops the pipeline if none does. */
export async function startNextRun(pipeline: PipelineHandle, scheduler: Scheduler): Promise<void> {
  const stop = awaitsRun(pipeline.state) && (await dispatchAndWait(pipeline, scheduler));
  if (stop) await stopPending(pipeline, stop, awaitsRun);
}

/** Stops a pipeline whose step no run can begin, if `isPending` still holds and no other run has the lease. */
export async function stopPending(
  pipeline: PipelineHandle,
  stop: Failure,
  isPending: (state: State) => boolean,
): Promise<void> {
  await pipeline.update(async (tx) => {
    if (!isPending(tx.state)) return;
    const before = tx.state;
    tx.apply({ type: 'receive', run: pipeline.engine.run, command: wakeCommand(pipeline) });
    await chargeLostRuns(tx, before);
    await advance(tx, { begin: false });
  });
  if (pipeline.hasLease) await abandon(pipeline, stop);
}
