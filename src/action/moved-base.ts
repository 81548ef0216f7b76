// A base branch has moved. GitHub tells its pull requests nothing, so one job looks at them all.
import * as core from '@actions/core';
import { z } from 'zod';
import { observeGit } from '../engine/look.ts';
import type { PipelineHandle } from '../engine/pipeline-handle.ts';
import type { RunResult } from '../engine/run.ts';
import { awaitsRun, startNextRun, wakeCommand } from '../engine/split/next-run.ts';
import { bestEffort } from '../engine/sync.ts';
import { fetchBranch, findBranch } from '../git/remote.ts';
import { isSameRepository, PullOrigin } from '../github/resources.ts';
import type { Command } from '../machine/command.ts';
import { needsUpdate, updateCommand } from '../machine/commands/update.ts';
import { problemsOf } from '../machine/problems.ts';
import { isUnderWay, mainProgress, ownsPullRequest, phaseOf, queuedOf, stopOf } from '../machine/queries.ts';
import { messageOf } from '../util/failure.ts';
import { redact } from '../util/redact.ts';
import { type ActionContext, type Drive, openPipeline } from './context.ts';
import { readSplitInputs } from './inputs.ts';
import { giveCommand, noteLease } from './lease.ts';
import { followPlan } from './plans.ts';
import { issueOfBranch } from './triggers/request.ts';
import { sendWake } from './wake.ts';

const OpenPull = PullOrigin.extend({
  number: z.int(),
  head: PullOrigin.shape.head.extend({ sha: z.string() }),
  labels: z.array(z.object({ name: z.string() })),
});
type OpenPull = z.infer<typeof OpenPull>;

/** The open pull requests into the branch that are Baton's own or that it calls done, oldest first. */
async function openPulls({ github }: ActionContext, base: string): Promise<{ issue: number; pull: OpenPull }[]> {
  const pulls = await github.list('GET /pulls', { base, state: 'open' }, z.array(OpenPull));
  return pulls
    .sort((one, other) => one.number - other.number)
    .flatMap((pull) => {
      const isDone = pull.labels.some(({ name }) => name.toLowerCase() === 'pipeline:done');
      const issue = (isSameRepository(pull) && issueOfBranch(pull.head.ref)) || (isDone && pull.number);
      return issue ? { issue, pull } : [];
    });
}

/** The command that brings the pipeline up to date, or null if it is. */
async function commandFor(
  pipeline: PipelineHandle,
  pull: OpenPull,
  base: string,
  baseTip: string,
): Promise<Command | null> {
  const { state, engine } = pipeline;
  if (state?.branch.pullRequest !== pull.number) return null;
  const command = updateCommand(state, engine.run.id, engine.clock.now());
  if (ownsPullRequest(state)) return (await isAffected(pipeline, base, baseTip)) ? command : null;
  // A push to a person's pull request may have started no workflow, as with `[skip ci]`.
  return pull.head.sha === state.branch.head ? null : { ...command, name: 'status' };
}

/** Whether the base's new tip changes how the pipeline stands, or calls for a round. It writes nothing. */
async function isAffected(
  { state, snapshot, engine }: PipelineHandle,
  base: string,
  baseTip: string,
): Promise<boolean> {
  // Any other pipeline meets the new base in its next round, or at its verdict.
  if (!state || !['REVIEW', 'DONE'].includes(phaseOf(mainProgress(state)))) return false;
  if (queuedOf(mainProgress(state))) return false;
  const tip = snapshot?.tips.get(`refs/heads/${state.branch.name}`) ?? null;
  const observed = await observeGit(engine.repo, state, { tip, base, baseTip });
  // A review that ends now may have looked at the base just before this push.
  if (mainProgress(state).status !== 'COMPLETED') return isUnderWay(state) && observed.conflicts.length > 0;
  const now = { ...state, branch: { ...state.branch, observed } };
  const hasChanged = JSON.stringify(problemsOf(now)) !== JSON.stringify(problemsOf(state));
  return hasChanged || needsUpdate(now, await engine.project.config());
}

/**
 * In one job, asks for a run for each round but the first, and then does every round that no other run has taken. So
 * nothing is lost if the workflow does not listen to the dispatch.
 */
async function runRounds(context: ActionContext, pending: PipelineHandle[], drive: Drive): Promise<RunResult> {
  for (const { engine } of pending.slice(1)) await bestEffort(engine, () => sendWake(context, engine.store.number));
  let ending: RunResult = 'continued';
  for (const pipeline of pending) {
    if (!awaitsRun((await pipeline.refresh()).state)) continue;
    noteLease(pipeline);
    ending = await drive(context, pipeline, wakeCommand(pipeline)).catch(failed(context, pipeline.engine.store.number));
    if (pipeline.hasLease) break;
    noteLease(null);
    if (pipeline.state && stopOf(pipeline.state.progress)?.failure.code === 'interrupted') break;
  }
  return ending;
}

async function dispatchRounds(context: ActionContext, pending: PipelineHandle[]): Promise<RunResult> {
  const { dispatchMs: timeoutMs } = readSplitInputs();
  const starting = pending.map((pipeline) => {
    const { number } = pipeline.engine.store;
    return startNextRun(pipeline, { wake: () => sendWake(context, number), timeoutMs }).catch(failed(context, number));
  });
  await Promise.all(starting);
  return 'continued';
}

/** An error in one pipeline fails the job, and keeps no other pipeline from its turn. */
function failed({ secrets }: ActionContext, issue: number): (error: unknown) => RunResult {
  return (error) => {
    core.setFailed(redact(`Issue ${issue} could not follow its base. ${messageOf(error)}`, secrets));
    return 'human-needed';
  };
}

/**
 * Brings every finished pipeline on the base up to date, and returns how the last one ended. A round that stops does not
 * fail the job, whose result is shown on a commit of the base.
 */
export async function followBase(context: ActionContext, base: string, drive: Drive): Promise<RunResult> {
  const pulls = await openPulls(context, base);
  const baseTip = pulls.length > 0 && (await findBranch(fetchBranch(context.repo, base)));
  if (!baseTip) return 'ignored';
  const pending: PipelineHandle[] = [];
  let ending: RunResult = 'ignored';
  for (const { issue, pull } of pulls) {
    try {
      const pipeline = await openPipeline(context, issue);
      const command = await commandFor(pipeline, pull, base, baseTip);
      if (!command) continue;
      // A round is left pending, so that no pipeline waits for another's agent.
      ending = await giveCommand(pipeline, command);
      if (awaitsRun((await pipeline.refresh()).state)) pending.push(pipeline);
      await followPlan(context, pipeline);
    } catch (error) {
      ending = failed(context, issue)(error);
    }
  }
  if (pending.length === 0) return ending;
  return context.inputs.step ? dispatchRounds(context, pending) : runRounds(context, pending, drive);
}
