import pLimit from 'p-limit';
import type { Command } from '../machine/command.ts';
import { queuedOf, runningTaskId } from '../machine/queries.ts';
import { standingOf } from '../machine/standing.ts';
import type { Status } from '../machine/state.ts';
import { leasedId, type Outcome, type StageWorker, type Task, type TaskGroup } from '../machine/task.ts';
import { failureOf, messageOf } from '../util/failure.ts';
import type { Engine } from './engine.ts';
import type { PipelineHandle } from './pipeline-handle.ts';
import { abandon, checkpoint, publish } from './publish.ts';
import { type SubmitResult, submit } from './submit.ts';
import { bestEffort, syncAndNextTask } from './sync.ts';

const POLL_MS = 3000;

export type RunResult =
  Exclude<SubmitResult, 'taken'> | 'continued' | 'awaiting-approval' | 'done' | 'human-needed' | 'cancelled';

const RESULT_OF: Record<Status, RunResult> = {
  AWAITING_EXECUTION: 'continued',
  IN_PROGRESS: 'continued',
  AWAITING_APPROVAL: 'awaiting-approval',
  AWAITING_PARTS: 'continued',
  COMPLETED: 'done',
  HUMAN_INTERVENTION_REQUIRED: 'human-needed',
  CANCELLED: 'cancelled',
};

/** The run's result: the pipeline's status if the run worked on it, and otherwise what became of its command. */
export function runResultOf(pipeline: PipelineHandle, submitted: SubmitResult): RunResult {
  if (submitted !== 'taken') return submitted;
  const { state } = pipeline;
  if (!state) return 'ignored';
  if (queuedOf(state.progress)) return 'queued';
  // A script may merge on `done` with the verdict `APPROVE`, so an approval that is not ready is never `done`.
  const { name } = standingOf(state);
  if (name === 'awaiting-ci') return 'continued';
  return name === 'blocked' ? 'human-needed' : RESULT_OF[state.progress.status];
}

export interface LeaseWatch extends AsyncDisposable {
  lost: AbortSignal;
}

/** Polls the state, so that `/cancel` or a takeover ends the work within seconds. It needs only read access. */
export function watchLease({ store, log, clock }: Engine, task: Task): LeaseWatch {
  const [lost, over] = [new AbortController(), new AbortController()];
  const hasSlept = (): Promise<boolean> =>
    clock.sleep(POLL_MS, over.signal).then(
      () => true,
      () => false,
    );
  const polling = (async (): Promise<void> => {
    while (await hasSlept()) {
      const state = await store.peek().catch((error: unknown) => void log.warn(messageOf(error)));
      if (state === undefined || runningTaskId(state) === leasedId(task)) continue;
      log.info('The pipeline was cancelled or taken over. Stopping.');
      return lost.abort();
    }
  })();
  return {
    lost: lost.signal,
    async [Symbol.asyncDispose]() {
      over.abort();
      await polling;
    },
  };
}

/** Runs `body`. If that throws while the run holds the lease, the pipeline is stopped with the reason. */
export async function stopOnError<T>(pipeline: PipelineHandle, body: () => Promise<T>): Promise<T> {
  try {
    return await body();
  } catch (error) {
    if (pipeline.hasLease) await bestEffort(pipeline.engine, () => abandon(pipeline, failureOf(error)));
    throw error;
  }
}

/** Runs a group's tasks in parallel, and publishes each outcome as it arrives. */
async function workOn(
  pipeline: PipelineHandle,
  { members }: TaskGroup,
  worker: StageWorker,
  signal: AbortSignal,
): Promise<void> {
  await using watch = watchLease(pipeline.engine, members[0]);
  const stop = AbortSignal.any([signal, watch.lost]);
  let working = members.length;
  const inTurn = pLimit(1);
  pipeline.outcomes = [];
  const endings = members.map(async (member) => {
    const save = (part: Outcome): Promise<void> => inTurn(() => checkpoint(pipeline, member, part));
    const outcome = await worker.work(member, { signal: stop, checkpoint: save });
    pipeline.outcomes.push(outcome);
    // Stop watching first: publishing the last outcome ends the task, which would look like a lost lease.
    if (--working === 0) await watch[Symbol.asyncDispose]();
    await inTurn(() => publish(pipeline, member, outcome));
  });
  // One member's error must not cost the others their work.
  await Promise.allSettled(endings);
  await Promise.all(endings);
}

/** Claims, works and publishes in one process, until a person is needed. */
export function runPipeline(
  pipeline: PipelineHandle,
  command: Command,
  worker: StageWorker,
  signal: AbortSignal,
): Promise<RunResult> {
  // The worker prepares while the step's start is pushed and the forge is updated.
  pipeline.onGroupPlanned = (group) => worker.prepare(group);
  return stopOnError(pipeline, async () => {
    let submitted = await submit(pipeline, command);
    if (!pipeline.hasLease) return runResultOf(pipeline, submitted);
    for (let group = await syncAndNextTask(pipeline); group; group = await syncAndNextTask(pipeline)) {
      await pipeline.beforeWork?.();
      await workOn(pipeline, group, worker, signal);
      submitted = 'taken';
    }
    return runResultOf(pipeline, submitted);
  });
}
