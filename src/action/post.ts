import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as core from '@actions/core';
import { z } from 'zod';
import { isAssumed } from '../engine/history.ts';
import { chargeLostRun, recordSalvaged } from '../engine/lost-runs.ts';
import { PipelineHandle } from '../engine/pipeline-handle.ts';
import { abandon, checkpoint, publish } from '../engine/publish.ts';
import { bestEffort, runningGroup } from '../engine/sync.ts';
import { awaitsOutcome, runningTaskId } from '../machine/queries.ts';
import { Outcome, type StageWorker, type Task } from '../machine/task.ts';
import { failure, messageOf } from '../util/failure.ts';
import { type ActionContext, engineFor, openActionContext, salvageTask } from './context.ts';
import { refreshDigest } from './digest.ts';
import { NotedLease } from './lease.ts';
import { followPlan } from './plans.ts';
import { wakeAfterFailure } from './queue.ts';

const CUT_SHORT = failure(
  'interrupted',
  'The job was cancelled, ran out of time or crashed.',
  'Finished stages are kept.',
);

/** An outcome saved on disk. `whole` is false if its gate has not run yet. */
const Kept = z.object({ outcome: Outcome, whole: z.boolean() });

function keptPath({ runner }: ActionContext, { nonce }: Task): string {
  return join(runner.temp, `baton-outcome-${nonce}.json`);
}

/** Puts an outcome on disk before it is pushed, where the `post` step finds it if this process is killed. */
export function keepOutcome(context: ActionContext, task: Task, outcome: Outcome, whole = true): Outcome {
  const path = keptPath(context, task);
  try {
    writeFileSync(`${path}.new`, JSON.stringify(Kept.encode({ outcome, whole })), { mode: 0o600 });
    renameSync(`${path}.new`, path);
  } catch (error) {
    // A full disk must not keep the outcome from being pushed.
    context.log.warn(`The outcome has no spare copy: ${messageOf(error)}`);
  }
  return outcome;
}

export function keepingOutcomes(worker: StageWorker, context: ActionContext): StageWorker {
  return {
    prepare: (group) => worker.prepare(group),
    async work(task, options) {
      const outcome = await worker.work(task, {
        ...options,
        checkpoint: (part) => options.checkpoint(keepOutcome(context, task, part, false)),
      });
      return keepOutcome(context, task, outcome);
    },
  };
}

/** Stores the most complete record of a task on disk: its outcome, its checkpoint, or its journal. */
async function saveTask(context: ActionContext, pipeline: PipelineHandle, task: Task): Promise<void> {
  // The config names secrets that have to be redacted.
  await context.project.config();
  const path = keptPath(context, task);
  if (existsSync(path)) {
    const { outcome, whole } = Kept.parse(JSON.parse(readFileSync(path, 'utf8')));
    if (whole) pipeline.outcomes.push(outcome);
    await (whole ? publish : checkpoint)(pipeline, task, outcome);
    if (whole) return;
  } else {
    const salvaged = await salvageTask(context, task);
    if (salvaged) return recordSalvaged(pipeline, task, salvaged);
  }
  // Until `claim` has ended, no agent can have started on its task.
  if (pipeline.hasLease && core.getInput('step') !== 'claim')
    await pipeline.update(async (tx) => chargeLostRun(tx, task));
}

/** Stores the work of this job's tasks. After `/cancel` has taken the lease, this replaces their estimated costs. */
async function saveWork(context: ActionContext, pipeline: PipelineHandle): Promise<void> {
  const isUnsettled = ({ nonce }: Task): boolean =>
    pipeline.hasLease
      ? awaitsOutcome(pipeline.state, nonce)
      : Boolean(pipeline.state?.history.some((entry) => entry.task === nonce && isAssumed(entry)));
  if (pipeline.hasLease ? !runningTaskId(pipeline.state) : !pipeline.state?.history.some(isAssumed)) return;
  for (const task of (await runningGroup(pipeline)).members) {
    if (isUnsettled(task)) await bestEffort(pipeline.engine, () => saveTask(context, pipeline, task));
  }
}

async function releaseLease(context: ActionContext, saved: string): Promise<void> {
  const { number, leaseId } = NotedLease.parse(JSON.parse(saved));
  // The `post` step runs no agent, so it must not begin another stage.
  const pipeline = new PipelineHandle({ ...engineFor(context, number), chains: false });
  pipeline.leaseId = leaseId;
  await pipeline.refresh();
  await bestEffort(pipeline.engine, () => saveWork(context, pipeline));
  if (pipeline.hasLease) await abandon(pipeline, CUT_SHORT);
  await followPlan(context, pipeline);
  await refreshDigest(context);
}

/**
 * The `post` step of a job that was cancelled or killed. It saves the job's work, releases its lease, reports the stop
 * and passes its place on.
 */
export async function cleanUp(lease: string | undefined): Promise<void> {
  await using context = await openActionContext();
  if (lease) await releaseLease(context, lease);
  await bestEffort(context, () => wakeAfterFailure(context));
}
