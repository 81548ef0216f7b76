// One runner per stage: claim, work and publish, each in a job of its own.

import { existsSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { keyVendorOf } from '../../config/models.ts';
import { secretsOf } from '../../config/schema.ts';
import { isAssumed } from '../../engine/history.ts';
import { retryWhileUnreachable } from '../../engine/outage.ts';
import type { PipelineHandle } from '../../engine/pipeline-handle.ts';
import { publish } from '../../engine/publish.ts';
import { type RunResult, runResultOf, stopOnError, watchLease } from '../../engine/run.ts';
import { startNextRun } from '../../engine/split/next-run.ts';
import { isLeasedTo, loadClaimedGroup, ticketOf } from '../../engine/split/ticket.ts';
import { submit } from '../../engine/submit.ts';
import { runningGroup, syncAndNextTask } from '../../engine/sync.ts';
import { parseGroup } from '../../machine/codec.ts';
import type { Command } from '../../machine/command.ts';
import { awaitsOutcome } from '../../machine/queries.ts';
import { emptyOutcome, type Outcome, type Task, type TaskGroup } from '../../machine/task.ts';
import { STAGES } from '../../stages/registry.ts';
import { SYSTEM_CLOCK } from '../../util/clock.ts';
import { failure } from '../../util/failure.ts';
import { journalsBeside } from '../../worker/journal.ts';
import { cancellation } from '../cancellation.ts';
import { type ActionContext, openActionContext, openPipeline, salvageTask, workerFor } from '../context.ts';
import { refreshDigest } from '../digest.ts';
import { readSplitInputs, roleNamed, type SplitInputs } from '../inputs.ts';
import { setOutputs } from '../outputs.ts';
import { followPlan } from '../plans.ts';
import { keepOutcome } from '../post.ts';
import { serveQueue } from '../queue.ts';
import { finish, run } from '../run.ts';
import { readEvent } from '../triggers/index.ts';
import { sendWake } from '../wake.ts';
import { readOutcome, readTask, writeOutcome, writeTask } from './exchange.ts';

const CUT_SHORT = failure('interrupted', 'The `work` job died before the gate ended.', "The agent's work is kept.");

const NOT_STARTED = failure('interrupted', 'The `work` job ended before it started the agent.', 'Its log says why.');

const NO_PROVIDER_JOB = failure(
  'github_setting',
  'The agent has a provider, and the workflow has no job `work-provider`.',
  "Copy that job from Baton's `stages.yml` into your own copy, and add it to the `needs` of `publish`.",
);

function dispatchNext(context: ActionContext, pipeline: PipelineHandle, { dispatchMs }: SplitInputs): Promise<void> {
  return startNextRun(pipeline, { wake: () => sendWake(context, pipeline.engine.store.number), timeoutMs: dispatchMs });
}

function keyOf({ agent }: Task): string {
  return agent && 'cli' in agent ? (keyVendorOf(agent) ?? 'provider') : 'none';
}

async function offer(pipeline: PipelineHandle, group: TaskGroup, exchange: string): Promise<void> {
  await writeTask(exchange, group);
  const [task] = group.members;
  const { checks } = STAGES[task.step.stage];
  const members: Record<string, number[]> = {};
  for (const [index, key] of group.members.map(keyOf).entries()) members[key] = [...(members[key] ?? []), index];
  setOutputs({
    ticket: ticketOf(pipeline),
    // A gate needs the machine that the implementation had.
    stage: checks.includes('gate') || checks.includes('compare') ? 'implement' : task.step.stage,
    vendor: keyOf(task),
    members: JSON.stringify(members),
  });
}

function claimFor(
  context: ActionContext,
  pipeline: PipelineHandle,
  command: Command,
  inputs: SplitInputs,
): Promise<RunResult> {
  return stopOnError(pipeline, async () => {
    const submitted = await submit(pipeline, command);
    if (!pipeline.hasLease) return runResultOf(pipeline, submitted);
    const group = await syncAndNextTask(pipeline);
    await (group ? offer(pipeline, group, inputs.exchange) : dispatchNext(context, pipeline, inputs));
    return runResultOf(pipeline, group ? 'taken' : submitted);
  });
}

async function claimStep(inputs: SplitInputs): Promise<void> {
  const event = readEvent(process.env);
  if (!event) return setOutputs({ outcome: 'ignored' });
  await run(event, (context, pipeline, command) => claimFor(context, pipeline, command, inputs));
}

/** The group that `claim` passed on, and this job's task in it. */
async function openTask(
  context: ActionContext,
  { exchange, member }: SplitInputs,
): Promise<{ pipeline: PipelineHandle; claimed: TaskGroup; task: Task }> {
  const { number, text } = await readTask(exchange);
  const pipeline = await openPipeline(context, number);
  if (!pipeline.state) throw new Error('The task in `exchange` belongs to no pipeline. No agent was started.');
  const claimed = parseGroup(text, pipeline.state);
  const task = claimed.members[member ?? 0];
  if (!task) throw new Error('The input `member` has to be one of the numbers in the output `members` of `claim`.');
  return { pipeline, claimed, task };
}

async function leaveOutcome(
  context: ActionContext,
  { exchange, member }: SplitInputs,
  outcome: Outcome,
): Promise<void> {
  setOutputs({ outcome: 'continued', digest: await writeOutcome(exchange, outcome, context.secrets, member !== null) });
  context.log.info('Left the outcome as it stands for `publish`.');
}

/**
 * Reports that no agent started, or `publish` would charge the whole budget. A re-run cannot know that, so skips it.
 */
async function reportNotStarted(context: ActionContext, inputs: SplitInputs, task: Task): Promise<void> {
  if (context.runner.run.attempt === 1) await leaveOutcome(context, inputs, emptyOutcome(task, NOT_STARTED));
}

/** The `work` job only reads the repository. Its result goes into the outcome, for `publish` to verify. */
async function workStep(inputs: SplitInputs): Promise<void> {
  const cancelled = cancellation();
  await using context = await openActionContext();
  const { pipeline, claimed, task } = await openTask(context, inputs);
  if (!isLeasedTo(pipeline.state, context.runner.run, task) || !awaitsOutcome(pipeline.state, task.nonce)) {
    context.log.info(
      'This run does not hold the task: it was cancelled, taken over or has ended. No agent was started.',
    );
    await reportNotStarted(context, inputs, task);
    return setOutputs({ outcome: 'ignored' });
  }
  if (!isDeepStrictEqual(claimed, await runningGroup(pipeline))) {
    throw new Error('The task in `exchange` is not the one that was claimed. No agent was started.');
  }
  context.secrets.push(...secretsOf(task.config, process.env));
  const leave = (outcome: Outcome): Promise<void> => leaveOutcome(context, inputs, outcome);
  await using worker = workerFor(context);
  await using watch = watchLease(pipeline.engine, task);
  const signal = AbortSignal.any([cancelled, watch.lost]);
  await leave(await worker.work(task, { signal, checkpoint: (partial) => leave({ ...partial, failure: CUT_SHORT }) }));
}

/** Follows a `work` step that left no outcome, in the same job. A `post` step would come too late for the upload. */
async function salvageStep(inputs: SplitInputs): Promise<void> {
  await using context = await openActionContext();
  const { task } = await openTask(context, inputs);
  if (!existsSync(journalsBeside(context.scratch))) return reportNotStarted(context, inputs, task);
  context.secrets.push(...secretsOf(task.config, process.env));
  const outcome = await salvageTask(context, task);
  if (outcome) await leaveOutcome(context, inputs, outcome);
}

/** A digest counts only from the job that had the member's key, so no vendor's job can speak for another's. */
function outcomeOf({ exchange, digest, needs }: SplitInputs, member: Task, index: number): Promise<Outcome> {
  if (!needs) return readOutcome(exchange, digest, member);
  const name = `work-${keyOf(member)}`;
  if (!needs[name] && name === 'work-provider') return Promise.resolve(emptyOutcome(member, NO_PROVIDER_JOB));
  return readOutcome(exchange, needs[name]?.outputs[`digest-${index}`] ?? '', member, true);
}

async function publishStep(inputs: SplitInputs): Promise<void> {
  await using context = await openActionContext();
  const waiting = { clock: SYSTEM_CLOCK, log: context.log };
  const { group, leaseId } = await retryWhileUnreachable(waiting, () =>
    loadClaimedGroup(context.repo, context.runner.run, inputs.ticket),
  );
  const pipeline = await retryWhileUnreachable(waiting, () => openPipeline(context, group.number));
  pipeline.leaseId = leaseId;
  await finish(context, pipeline, () =>
    stopOnError(pipeline, async () => {
      const arrived: [Task, Outcome][] = [];
      for (const [index, member] of group.members.entries()) {
        // A re-run finds the task already published, and only finishes what was left.
        const isPublished = pipeline.state?.history.some((entry) => entry.task === member.nonce && !isAssumed(entry));
        if (!isPublished) arrived.push([member, keepOutcome(context, member, await outcomeOf(inputs, member, index))]);
      }
      // If publishing fails, these paid outcomes are stored with the stop.
      pipeline.outcomes = arrived.map(([, outcome]) => outcome).filter(({ change, run }) => change || run);
      for (const [member, outcome] of arrived) await publish(pipeline, member, outcome);
      // Without the lease, this only brings the status comment's cost up to date.
      await syncAndNextTask(pipeline);
      await dispatchNext(context, pipeline, inputs);
      await followPlan(context, pipeline);
      return runResultOf(pipeline, 'taken');
    }),
  ).finally(() => refreshDigest(context).then(() => serveQueue(context)));
}

export function runStep(name: string): Promise<void> {
  return { claim: claimStep, work: workStep, salvage: salvageStep, publish: publishStep }[roleNamed(name)](
    readSplitInputs(),
  );
}
