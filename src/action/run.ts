import * as core from '@actions/core';
import type { PipelineHandle } from '../engine/pipeline-handle.ts';
import { type RunResult, runPipeline } from '../engine/run.ts';
import { wakeCommand } from '../engine/split/next-run.ts';
import { TransferError } from '../git/remote.ts';
import { ensureComment } from '../github/comments.ts';
import { renderStatus } from '../github/render/status.ts';
import { mainThread } from '../github/threads.ts';
import { COMMENT_COMMANDS, type Command, isStart } from '../machine/command.ts';
import { parseCommand } from '../machine/command-text.ts';
import { stopOf } from '../machine/queries.ts';
import { entryIn } from '../machine/queue.ts';
import { awaitsReply, replyKey } from '../machine/replies.ts';
import { type Failure, failureOf, messageOf } from '../util/failure.ts';
import { redact } from '../util/redact.ts';
import { authorize, autoOf } from './authorize.ts';
import { cancellation } from './cancellation.ts';
import { type ActionContext, type Drive, openActionContext, openPipeline, workerFor } from './context.ts';
import { refreshDigest, refreshingDigest } from './digest.ts';
import { noteLease } from './lease.ts';
import { followBase } from './moved-base.ts';
import { report } from './outputs.ts';
import { followingPlans } from './plans.ts';
import { keepingOutcomes } from './post.ts';
import { missedEnding, requestOfCiEnd } from './pulls-of-others.ts';
import { dropFromQueue, serveQueue, withdrawFailed } from './queue.ts';
import { requestOfReview } from './review-request.ts';
import { runSchedule } from './schedule.ts';
import type { Request, ReviewEvent, Signal } from './triggers/request.ts';

/** Whether this run has stopped the pipeline for a person. */
function wasStoppedBy({ runner }: ActionContext, { state }: PipelineHandle): boolean {
  return state !== null && stopOf(state.progress)?.run === runner.run.id;
}

/** Runs `body` and reports. The `post` step releases the lease only if `body` fails, as a later job may need it. */
export async function finish(
  context: ActionContext,
  pipeline: PipelineHandle,
  body: () => Promise<RunResult>,
): Promise<void> {
  noteLease(pipeline);
  const ending = await body().catch((error: unknown) => {
    if (wasStoppedBy(context, pipeline)) core.setOutput('outcome', 'human-needed');
    throw error;
  });
  noteLease(null);
  await report(context, pipeline, ending);
}

/** Says how to try again. A re-run uses the old workflow file, so a change to the set-up needs a new event. */
function howToRepeat(event: Request | ReviewEvent, { code }: Failure): string {
  const rerun = 'Then re-run the job.';
  if (code === 'internal') return rerun;
  if (!('command' in event) || event.command.comment !== null) return 'Then give the command again.';
  const { name } = event.command;
  if (isStart(event.command)) return `Then add the label \`pipeline:${name}\` again.`;
  return COMMENT_COMMANDS.some((typed) => typed === name) ? `Then comment \`/${name}\`.` : rerun;
}

/** Posts why the run failed, for an error that the pipeline's own stop does not report. */
async function explain(context: ActionContext, event: Request | ReviewEvent, error: unknown): Promise<void> {
  const failure = failureOf(error);
  const advice = `${failure.remedy} ${howToRepeat(event, failure)}`;
  const text = redact(`Baton could not go on. ${failure.reason}\n\n${advice}`, context.secrets);
  if (!('command' in event)) {
    // Most reviews hold no command, and need no answer.
    const { id, body } = 'review' in event ? event.review : event.comment;
    if (parseCommand(body ?? '')) await context.forge.reply(event.thread.number, `error-review-${id}`, text);
    return;
  }
  const { command, impliedBy } = event;
  // Nobody waits for these, and the failed job shows the error.
  if (impliedBy === 'ci' || impliedBy === 'change' || impliedBy === 'push' || impliedBy === 'issue') return;
  // Remove the start label, or the maintainer could not add it again.
  await context.forge.acknowledge({ ...command, subject: null }, false);
  await context.forge.reply(command.thread, `error-${command.id}`, text);
}

/** The default layout: one job, from the event until a person is needed. */
async function inOneJob(context: ActionContext, pipeline: PipelineHandle, command: Command): Promise<RunResult> {
  const signal = cancellation();
  await using worker = workerFor(context);
  return await runPipeline(pipeline, command, refreshingDigest(keepingOutcomes(worker, context), context), signal);
}

/** Carries on with a pipeline's pending step, by way of `conclude`. Resolves to false if that changed nothing. */
async function wake(context: ActionContext, number: number, drive: Drive, conclude = finish): Promise<boolean> {
  const pipeline = await openPipeline(context, number, { project: true }).catch(async (error: unknown) => {
    if (failureOf(error).code === 'bad_state') await dropFromQueue(context, number);
    throw error;
  });
  const { commit, ledger = null } = pipeline.snapshot ?? {};
  const isDeleted = !commit && entryIn(ledger, number) !== undefined;
  if (isDeleted) await dropFromQueue(context, number);
  try {
    const command = (await missedEnding(context, pipeline)) ?? wakeCommand(pipeline);
    await conclude(context, pipeline, () => drive(context, pipeline, command));
  } catch (error) {
    if (await withdrawFailed(context, pipeline, error)) throw error;
    // The pipeline is still due, so neither this step nor the `post` step may serve the queue.
    noteLease(null);
    core.setFailed(redact(messageOf(error), context.secrets));
    return false;
  }
  // A plan may have started a part, which changes only that part's state.
  return isDeleted || pipeline.snapshot?.commit !== commit || pipeline.state?.progress.status === 'AWAITING_PARTS';
}

/** Like `finish`, for a pipeline from the queue. The job's outputs and result stay those of its own event. */
const finishQuietly: typeof finish = async ({ log }, pipeline, body) => {
  noteLease(pipeline);
  log.info(`#${pipeline.engine.store.number}: ${await body()}`);
  noteLease(null);
};

/** Acts on the event as the layout does, reports the result, and starts what waits in the queue. */
export async function run(event: Request | ReviewEvent | Signal, layout: Drive = inOneJob): Promise<void> {
  const drive = followingPlans(layout);
  await using context = await openActionContext();
  if ('scheduled' in event) {
    await refreshDigest(context, { readsConfig: true });
    return await runSchedule(context);
  }
  let servesQueue = true;
  try {
    // A wake that came twice must not cause further wakes.
    if ('wake' in event) servesQueue = await wake(context, event.wake, drive);
    else await act(context, event, drive);
  } catch (error) {
    // The pipeline may still be due, so the queue is left to the `post` step, which counts the failures.
    servesQueue = !('wake' in event && error instanceof TransferError);
    if (!servesQueue) core.saveState('queue', 'due');
    throw error;
  } finally {
    // The digest comes first, because the queue may wait for GitHub's rate limit.
    await refreshDigest(context);
    const workOn = (fresh: ActionContext, number: number): Promise<boolean> =>
      wake(fresh, number, drive, finishQuietly).finally(() => refreshDigest(fresh));
    if (servesQueue) await serveQueue(context, workOn);
  }
}

async function act(
  context: ActionContext,
  event: Exclude<Request | ReviewEvent | Signal, { wake: number } | { scheduled: true }>,
  drive: Drive,
): Promise<void> {
  if ('movedBase' in event) return core.setOutput('outcome', await followBase(context, event.movedBase, drive));
  if ('ciEnd' in event) {
    const request = await requestOfCiEnd(context, event.ciEnd, autoOf(context));
    return request ? await obey(context, request, drive) : core.setOutput('outcome', 'ignored');
  }
  await obey(context, event, drive);
  // A workflow may not listen to pushes, or not to those of this base.
  const isMerge = 'command' in event && event.command.name === 'merge';
  if (isMerge && event.pull && event.pull !== 'unknown') await followBase(context, event.pull.baseBranch, drive);
}

/** `/status` gets a reply wherever the thread has no status comment to repair. */
async function answerStatus({ github }: ActionContext, { view }: PipelineHandle, command: Command): Promise<void> {
  if (command.name !== 'status' || !awaitsReply(command) || !view?.hasPipeline) return;
  if (!view.hasStatusComment || command.thread !== mainThread(view))
    await ensureComment(github, command.thread, replyKey(command), renderStatus(view, github.url));
}

/** Authorises the request, and carries out its command. */
async function obey(context: ActionContext, event: Request | ReviewEvent, drive: Drive): Promise<void> {
  let isExplained = (): boolean => false;
  let request: Request | null = null;
  try {
    request = 'command' in event ? event : await requestOfReview(context.github, event);
    if (!request) return core.setOutput('outcome', 'ignored');
    const authorization = await authorize(context, request);
    const { pipeline, command } = authorization;
    if (!command) return await report(context, pipeline, authorization.ending);
    isExplained = () => wasStoppedBy(context, pipeline);
    noteLease(pipeline);
    const ending = await drive(context, pipeline, command);
    noteLease(null);
    await answerStatus(context, pipeline, command);
    await report(context, pipeline, ending);
  } catch (error) {
    context.log.info(String(error instanceof Error ? error.stack : error));
    if (isExplained()) core.setOutput('outcome', 'human-needed');
    else await explain(context, request ?? event, error);
    core.setFailed(redact(failureOf(error).reason, context.secrets));
  }
}
