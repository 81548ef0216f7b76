// Every run ends by starting the pipelines whose turn has come, so any later event makes up for a run that died.
import * as core from '@actions/core';
import { hearsDispatch } from '../ci/baton-workflow.ts';
import type { PipelineHandle } from '../engine/pipeline-handle.ts';
import { stopPending } from '../engine/split/next-run.ts';
import { listFiles, readBlobs } from '../git/objects.ts';
import { TransferError } from '../git/remote.ts';
import { nextStartAt, startsLeft } from '../machine/pace.ts';
import { isUnderWay } from '../machine/queries.ts';
import { atWork, dueNumbers, entryIn, waiting, withoutEntry } from '../machine/queue.ts';
import { readLedger, swapLedger } from '../store/ledger-store.ts';
import { SYSTEM_CLOCK } from '../util/clock.ts';
import { failureOf, messageOf } from '../util/failure.ts';
import { CANCELLED } from './cancellation.ts';
import { type ActionContext, openActionContext } from './context.ts';
import { readEvent } from './triggers/index.ts';
import { sendWake } from './wake.ts';

/** GitHub ends a job after six hours, so a job takes no further pipeline after four. */
const TAKES_WORK_MS = 4 * 60 * 60_000;

const MAX_FAILED_WAKES = 3;

/** Carries on with a pipeline in this job. Resolves to false if that changed nothing. */
type WorkOn = (context: ActionContext, number: number) => Promise<boolean>;

/**
 * The pipelines to start now. If GitHub's hourly limit holds them back and no pipeline is at work, nothing else would
 * start them later. So with `mayPause` one run waits for that time, and says so in the ledger.
 */
export async function pipelinesToStart(context: ActionContext, mayPause = !CANCELLED.aborted): Promise<number[]> {
  const { repo, project, log } = context;
  for (;;) {
    const stored = await readLedger(repo);
    const now = SYSTEM_CLOCK.now();
    if (!stored || waiting(stored.ledger, now).length === 0) return [];
    const { commit, ledger } = stored;
    const due = dueNumbers(ledger, (await project.config()).limits, now);
    const allowed = startsLeft(ledger, now.getTime());
    const isLookedAfter = atWork(ledger, now).length > 0 || (ledger.pace?.paused_until ?? 0) > now.getTime();
    if (due.length === 0 || allowed > 0 || isLookedAfter || !mayPause || !ledger.pace) return due.slice(0, allowed);
    const until = nextStartAt(ledger, now);
    const paused = { ...ledger, pace: { ...ledger.pace, paused_until: until } };
    if (!(await swapLedger(repo, commit, paused, 'Wait for the rate limit'))) continue;
    log.info(`The queue goes on at ${new Date(until).toISOString()}, to keep within GitHub's rate limit.`);
    await SYSTEM_CLOCK.sleep(until - now.getTime(), CANCELLED);
  }
}

export async function wakeAll(context: ActionContext, numbers: readonly number[]): Promise<void> {
  for (const number of numbers) {
    await sendWake(context, number);
    context.log.info(`Asked for a run for #${number}.`);
  }
}

/**
 * Passes on the turn of a run that failed. If the pipeline that it was woken for is still due, no push has landed, so
 * the dispatch has to count the failures. The run then wakes no other pipeline, or two could wake each other for ever.
 */
export async function wakeAfterFailure(context: ActionContext): Promise<void> {
  const due = await pipelinesToStart(context, false);
  const event = readEvent(process.env);
  if (!event || !('wake' in event) || !due.includes(event.wake)) return wakeAll(context, due);
  const failures = (event.failures ?? 0) + 1;
  if (failures < MAX_FAILED_WAKES) return sendWake(context, event.wake, failures);
  const text = `This pipeline could not start, because ${MAX_FAILED_WAKES} runs in a row failed. Their logs say why. It keeps its turn in the queue, so Baton's next run tries again. Comment \`/status\` to try now.`;
  await context.forge.reply(event.wake, `not-started-${SYSTEM_CLOCK.now().toISOString().slice(0, 10)}`, text);
}

/** Removes the entry of a pipeline whose state was deleted or cannot be read, which would block a place for ever. */
export async function dropFromQueue({ repo }: ActionContext, number: number): Promise<void> {
  for (let stored = await readLedger(repo); stored && entryIn(stored.ledger, number); stored = await readLedger(repo)) {
    if (await swapLedger(repo, stored.commit, withoutEntry(stored.ledger, number), `Take #${number} off the queue`))
      return;
  }
}

/**
 * A woken pipeline that fails before it has the lease is still due, and would be woken for ever. So it is stopped, or
 * else taken off the queue. Resolves to false if neither can be pushed.
 */
export async function withdrawFailed(
  context: ActionContext,
  pipeline: PipelineHandle,
  error: unknown,
): Promise<boolean> {
  // The `post` step tries again after an outage, and releases a lease.
  if (error instanceof TransferError || pipeline.hasLease) return true;
  return stopPending(pipeline, failureOf(error), isUnderWay)
    .catch(() => dropFromQueue(context, pipeline.engine.store.number))
    .then(
      () => true,
      () => false,
    );
}

/** Whether a dispatch is sure to start a run. A workflow of an earlier release does not listen to it. */
async function canDispatch({ repo, project }: ActionContext): Promise<boolean> {
  const files = [...(await listFiles(repo, await project.tip(), ['.github/workflows']))];
  const blobs = files.flatMap(([path, { blob }]) => (/^\.github\/workflows\/[^/]+\.ya?ml$/i.test(path) ? blob : []));
  return (await readBlobs(repo, blobs)).some((text) => hearsDispatch(String(text)));
}

async function workInThisJob(first: number, workOn: WorkOn, began: Date): Promise<void> {
  const unmoved = new Set<number>();
  for (let next: number | undefined = first; next && !CANCELLED.aborted; ) {
    // Each pipeline gets the default branch and the config as they are now.
    await using context = await openActionContext();
    if (SYSTEM_CLOCK.now().getTime() - began.getTime() > TAKES_WORK_MS)
      return context.log.warn(`This job has run too long to take #${next} from the queue. Comment \`/status\` on it.`);
    const number: number = next;
    context.log.info(`Taking #${number} from the queue.`);
    const hasMoved = await workOn(context, number).catch((error: unknown) => {
      context.log.warn(`#${number} could not go on. ${messageOf(error)}`);
    });
    if (!hasMoved) unmoved.add(number);
    next = CANCELLED.aborted ? undefined : (await pipelinesToStart(context)).find((due) => !unmoved.has(due));
  }
}

async function startDue(context: ActionContext, workOn: WorkOn | undefined): Promise<void> {
  const due = await pipelinesToStart(context);
  const [first] = due;
  if (!first) return;
  // A run that Dependabot caused has none of the workflow's secrets.
  if (!workOn || context.inputs.step || process.env.GITHUB_ACTOR === 'dependabot[bot]') return wakeAll(context, due);
  try {
    if (await canDispatch(context)) return await wakeAll(context, due);
  } catch (error) {
    context.log.warn(`No run could be started for the queue. ${messageOf(error)}`);
  }
  await workInThisJob(first, workOn, context.openedAt);
}

/**
 * Asks for a run for each pipeline whose turn has come. Where that would start none, this job does the work with
 * `workOn`. It costs no request if the ledger that this run last saw has nobody waiting.
 */
export async function serveQueue(context: ActionContext, workOn?: WorkOn): Promise<void> {
  const { ledger } = context.lastSeen;
  if (ledger !== undefined && waiting(ledger, SYSTEM_CLOCK.now()).length === 0) return;
  // The `post` step takes over if this one is killed.
  core.saveState('queue', 'due');
  try {
    await startDue(context, workOn);
    core.saveState('queue', '');
  } catch (error) {
    context.log.warn(`The queue did not move, and goes on with Baton's next run. ${messageOf(error)}`);
  }
}
