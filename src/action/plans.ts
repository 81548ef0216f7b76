// Keeps a plan and its parts in step. A part that is to begin is left pending, and the queue gives it a run.
import * as core from '@actions/core';
import type { PipelineHandle } from '../engine/pipeline-handle.ts';
import { wakeCommand } from '../engine/split/next-run.ts';
import { bestEffort } from '../engine/sync.ts';
import { claimedParent, isIssueClosed } from '../github/sub-issues.ts';
import type { Command } from '../machine/command.ts';
import { DOCUMENT } from '../machine/documents.ts';
import { nextMove } from '../machine/plan/moves.ts';
import { currentPart } from '../machine/plan/parts.ts';
import { mainProgress, stopOf } from '../machine/queries.ts';
import { situationOf } from '../machine/situation.ts';
import type { State } from '../machine/state.ts';
import { messageOf } from '../util/failure.ts';
import { LIMITS } from '../util/limits.ts';
import { once } from '../util/memo.ts';
import { redact } from '../util/redact.ts';
import { type ActionContext, type Drive, openPipeline } from './context.ts';
import { giveCommand, noteLease } from './lease.ts';
import type { Request } from './triggers/request.ts';

/** Far more than a plan needs to settle, even if it skips every part. */
const MAX_MOVES = 3 * LIMITS.planParts;

/** Finishes what this run's earlier attempt left. A command that the pipeline has seen before does just that. */
async function resumeAttempt(pipeline: PipelineHandle): Promise<void> {
  const { state, engine } = pipeline;
  const id = state?.coordination.seenCommands.at(-1);
  const runs = state && [state.coordination.lease?.run.id, stopOf(state.progress)?.run];
  if (id && runs?.includes(engine.run.id)) await giveCommand(pipeline, { ...wakeCommand(pipeline), id });
}

/** A plan's pipeline and that of its current part, as they are now. */
async function openPair(context: ActionContext, number: number): Promise<[PipelineHandle, PipelineHandle?]> {
  const parent = await openPipeline(context, number);
  const issue = parent.state && currentPart(parent.state)?.issue;
  return issue ? [parent, await openPipeline(context, issue)] : [parent];
}

/** `busy` is the issue of a part that this job is working on, which gets its commands once that work has ended. */
async function settle(context: ActionContext, number: number, busy?: number): Promise<void> {
  const given = new Set<string>();
  while (given.size < MAX_MOVES) {
    const [parent, child] = await openPair(context, number);
    const { state, snapshot, engine } = parent;
    if (!state || !snapshot || !child) return;
    // Whoever has the parent's lease applies the waiting news, and goes on from there.
    if (given.size > 0 && state.coordination.inbox.some(({ report }) => report)) return;
    const command = await nextMove(state, child.state, {
      id: `${snapshot.commit}-${child.snapshot?.commit}`,
      now: engine.clock.now(),
      given,
      isClosed: (issue) => isIssueClosed(context.github, issue),
      limitUsd: async () => (await context.project.config().catch(() => null))?.limits.max_usd,
      task: async () => String(await engine.store.file(snapshot, DOCUMENT.task)),
    });
    // A command that comes up again was refused, and has had its reply.
    if (!command || given.has(command.id) || command.thread === busy) return;
    given.add(command.id);
    await giveCommand(command.thread === number ? parent : child, command);
  }
}

/** Repairs what a run that died, or an event that never came, has left of the plan. */
async function repair(context: ActionContext, number: number, command: Command): Promise<void> {
  const isForPlan = command.thread === number && (command.name === 'status' || command.name === 'wake');
  const isRerun = context.runner.run.attempt > 1 && command.name !== 'wake';
  if (!isForPlan && !isRerun) return;
  const [parent, child] = await openPair(context, number);
  if (isRerun) for (const pipeline of child ? [parent, child] : [parent]) await resumeAttempt(pipeline);
  // A wake looks only at a finished part, whose merge may have come with no event.
  else if (child && (command.name === 'status' || situationOf(child.state) === 'done'))
    await giveCommand(child, { ...command, name: 'status', thread: child.engine.store.number, comment: null });
}

/** Call this once a run has let go of a pipeline. It does nothing unless that has a plan, or is a part of one. */
export async function followPlan(context: ActionContext, pipeline: PipelineHandle, command?: Command): Promise<void> {
  const { work, subject } = pipeline.state ?? {};
  const number = work?.plan ? subject?.number : work?.part?.issue;
  if (!number || pipeline.hasLease) return;
  try {
    if (command) await repair(context, number, command);
    await settle(context, number);
  } catch (error) {
    const text = `The plan in issue ${number} could not go on. ${messageOf(error)}\n\nComment \`/status\` there to try again.`;
    core.setFailed(redact(text, context.secrets));
    await context.forge.reply(number, `plan-${context.runner.run.id}`, redact(text, context.secrets));
  }
}

/** Without this, the plan would show a part as queued, stopped or ready for as long as its job works. */
async function showAtWork(context: ActionContext, pipeline: PipelineHandle): Promise<void> {
  const part = pipeline.state?.work.part;
  if (!part) return;
  await bestEffort(context, () => settle(context, part.issue, pipeline.engine.store.number));
  // A command for the plan has replaced the noted lease.
  noteLease(pipeline);
}

export function followingPlans(drive: Drive): Drive {
  return async (context, pipeline, command) => {
    pipeline.beforeWork = once(() => showAtWork(context, pipeline));
    const ending = await drive(context, pipeline, command);
    await followPlan(context, pipeline, command);
    return ending;
  };
}

/** Why no pipeline may start on the issue: it is a part whose turn has not come. */
export async function waitingPartProblem(context: ActionContext, thread: Request['thread']): Promise<string | null> {
  const number = claimedParent(thread.body);
  const parent = number ? (await openPipeline(context, number)).state : null;
  const index = parent?.forge.cache.parts?.findIndex(({ issue }) => issue === thread.number) ?? -1;
  if (parent?.work.plan?.parts[index]?.state !== 'waiting' || mainProgress(parent).status === 'CANCELLED') return null;
  return `This is part ${index + 1} of the plan in issue ${number}, which starts it in its turn. To change the order, comment \`/revise NOTES\` there.`;
}

/** The issues whose plan and current part disagree, as after a run that died between its two pushes. */
export async function plansOutOfStep(states: readonly State[], now: Date): Promise<number[]> {
  // Only whether there is a move matters here, and not what it says.
  const lookups = { id: '', now, isClosed: async () => false, limitUsd: async () => undefined, task: async () => '' };
  const numbers = [];
  for (const parent of states.filter(({ work }) => work.plan)) {
    const child = states.find(({ subject }) => subject.number === currentPart(parent)?.issue) ?? null;
    if (await nextMove(parent, child, lookups)) numbers.push(parent.subject.number);
  }
  return numbers;
}
