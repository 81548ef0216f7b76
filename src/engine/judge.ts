import type { Files } from '../git/revisions.ts';
import { updateCommand } from '../machine/commands/update.ts';
import { DOCUMENT, prepend } from '../machine/documents.ts';
import type { Event, StepResult } from '../machine/events.ts';
import { hasProblem } from '../machine/problems.ts';
import { flowOf, isUnderWay, pendingSteps, runningTaskId } from '../machine/queries.ts';
import { costOf, resumedRuns } from '../machine/records.ts';
import { saveOutcome } from '../machine/saved-outcome.ts';
import { givesFeedback } from '../machine/stages.ts';
import type { State } from '../machine/state.ts';
import type { Outcome, Task } from '../machine/task.ts';
import { describeCutShort, LIMIT_OF, limitSetting, RESUMED_BUDGET, stageDollars } from '../stages/limits.ts';
import { objectionText } from '../stages/objection.ts';
import { stageOf } from '../stages/registry.ts';
import type { Accepted } from '../stages/stage.ts';
import { BatonError, type Failure, failure, isObjection } from '../util/failure.ts';
import { LIMITS } from '../util/limits.ts';
import { codeBlock, tail } from '../util/text.ts';
import { keepBase } from './bases.ts';
import { adoptForReview } from './catch-up.ts';
import { BranchMoved, committer } from './commit.ts';
import { handoverUpdate } from './documents.ts';
import { artifactChanges, attemptOf, cutShortWarnings, entryOf, modelWarnings, settleDay } from './history.ts';
import { look } from './look.ts';
import type { Transaction } from './transaction.ts';
import { type Verified, verify } from './verify.ts';

export const UNJUDGED = failure('interrupted', 'The run was stopped before its work was judged.', 'The work is kept.');

/** The part of a failed run that shows a person, or the next attempt, what went wrong. */
function evidenceOf({ gate, run }: Outcome, failed: Failure): string {
  if (failed.code === 'gate_failed') return tail(gate?.log ?? '', LIMITS.logBytes);
  if (failed.code === 'push_refused') return '';
  if (isObjection(failed)) return objectionText(run?.answer ?? '');
  const denied = run?.denied_tools.length ? `\n\nTools that it was denied: ${run.denied_tools.join(', ')}` : '';
  return `${tail(run?.answer.trim() ?? '', LIMITS.logBytes)}${denied}`.trim();
}

/** An implementer that gets no further than a failed gate stops the pipeline, and the stop has to say what fails. */
function withLastGate({ state }: Transaction, { nonce }: Task, failed: Failure): Failure {
  const last = state.history.findLast(({ task }) => task !== nonce)?.failure;
  if (failed.code !== 'no_progress' || last?.code !== 'gate_failed') return failed;
  return { ...failed, reason: `${failed.reason}\n\n${last.reason}` };
}

async function rejected(
  tx: Transaction,
  task: Task,
  outcome: Outcome,
  verified: Verified,
  given: Failure,
): Promise<Accepted> {
  const stage = stageOf(task);
  const failed = withLastGate(tx, task, judgeStoppedRun(tx, task, outcome, verified.patch, given));
  const saved = attemptOf(task, outcome, verified);
  const log = evidenceOf(outcome, failed);
  const outcomeSaved = failed.code === 'push_refused';
  const wasJudged = failed.code === 'gate_failed' || failed.code === 'out_of_scope';
  const onBranch = outcome.gate && failed.code === 'gate_failed' && !stage.checks.includes('progress');
  const section = `# ${task.step.stage} failed: ${failed.code}\n\n${failed.reason}\n\n${log && codeBlock(log, 'text')}`;
  const isForAuthor = given.retryable && givesFeedback(task.step.stage);
  return {
    result: {
      kind: 'failed',
      failure: failed,
      log,
      attempt: saved?.attempt ?? null,
      seenTree: wasJudged ? verified.tree : null,
      gate: onBranch && outcome.gate ? { commit: task.commit, result: outcome.gate, test_check: null } : null,
      basePassed: outcome.base_gate?.passed ?? null,
      outcomeSaved,
    },
    documents: {
      ...saved?.files,
      ...(isObjection(failed) && { [DOCUMENT.objection]: log }),
      ...(isForAuthor && (await prepend(tx, DOCUMENT.feedback, section))),
      ...(isForAuthor && (await prepend(tx, DOCUMENT.failures, section))),
      ...(outcomeSaved && saveOutcome(outcome)),
    },
  };
}

async function acceptOrReject(tx: Transaction, task: Task, outcome: Outcome, verified: Verified): Promise<Accepted> {
  const stage = stageOf(task);
  if ('propose' in stage) {
    const { candidate, files } = stage.propose(task, outcome, verified);
    return { result: { kind: 'proposed', candidate }, documents: files };
  }
  if (verified.failure) return rejected(tx, task, outcome, verified, verified.failure);
  const { repo, state, document, bytes, openWork } = tx;
  const pushed = tx.branch;
  try {
    const accepted = await stage.accept({
      ...{ repo, state, document, bytes, openWork, task, outcome, tree: verified.tree, changes: verified.changes },
      answer: outcome.run?.answer ?? '',
      isOnlyMerge: verified.tree === verified.start.cleanMerge && !task.agent && !task.attempt,
      commit: committer(tx, task, verified),
    });
    const spent: Files = {
      ...(flowOf(state).advancesTask && { [DOCUMENT.feedback]: null }),
      ...(stage.from === 'head+attempt' && { [DOCUMENT.attempt]: null, [DOCUMENT.attemptAnswer]: null }),
    };
    return { ...accepted, documents: { ...spent, ...accepted.documents } };
  } catch (error) {
    tx.branch = pushed;
    if (error instanceof BatonError) return rejected(tx, task, outcome, verified, error.failure);
    if (!(error instanceof BranchMoved)) throw error;
    const saved = attemptOf(task, outcome, verified);
    return { result: { kind: 'branchMoved', attempt: saved?.attempt ?? null }, documents: { ...saved?.files } };
  }
}

function failureIn(result: StepResult): Failure | null {
  if (result.kind === 'proposed') return result.candidate.failure;
  return result.kind === 'failed' ? result.failure : null;
}

function isLastReviewer({ progress, review }: State, { step }: Task): boolean {
  const heard = [...review.panel.map(({ agent }) => agent), step.agent];
  return pendingSteps(progress)[0]?.agents.every((agent) => heard.includes(agent)) ?? false;
}

/** Acts on how the change stands at the end of a round. `isSeen` is true if Baton looked just before the verdict. */
async function afterRound(tx: Transaction, { nonce }: Task, result: StepResult, isSeen: boolean): Promise<void> {
  if (isSeen && isUnderWay(tx.state)) return adoptForReview(tx);
  if (tx.state.progress.status !== 'COMPLETED' || !tx.state.review.lastRound) return;
  // The implementer declined the round, so what it was told is spent.
  if (result.kind === 'failed') tx.write({ [DOCUMENT.feedback]: null });
  if (!isSeen) await look(tx);
  const { coordination, branch } = tx.state;
  const isAskedFor = coordination.inbox.some(({ name, commit }) => name === 'update' && commit === branch.head);
  if (result.kind !== 'failed' && !isAskedFor && hasProblem(tx.state, 'conflict'))
    tx.apply({ type: 'receive', run: tx.engine.run, command: updateCommand(tx.state, nonce, tx.now) });
}

/** Accepts or rejects the outcome of the running task, and advances the pipeline. */
export async function judgeOutcome(tx: Transaction, task: Task, outcome: Outcome, known?: Verified): Promise<void> {
  const verified = known ?? (await verify(tx.engine, task, outcome));
  const before = tx.branch;
  const {
    result,
    documents,
    artifacts = verified.changes.map(({ path }) => path),
  } = await acceptOrReject(tx, task, outcome, verified);
  const outcomeSaved = result.kind === 'failed' && result.outcomeSaved;
  const entry = entryOf(tx, task, outcome, {
    failure: outcomeSaved ? null : failureIn(result),
    commit: tx.branch === before ? null : (tx.branch?.commit ?? null),
    verdict: result.kind === 'reviewed' ? result.verdict : null,
    artifacts,
    changes: await artifactChanges(tx, verified),
  });
  const handover = await handoverUpdate(tx);
  await keepBase(tx, task, outcome);
  settleDay(tx, task, outcome);
  const { advancesTask, branch } = flowOf(tx.state);
  // A review of a person's pull request names the result of its CI, whatever the verdict.
  const isSeen =
    result.kind === 'reviewed' && (result.approves || branch === 'read-only') && isLastReviewer(tx.state, task);
  if (isSeen) await look(tx);
  const event = {
    type: 'finish',
    task: task.nonce,
    result,
    entry,
    blockedHosts: outcome.blocked_hosts,
    hosts: outcome.hosts,
    baseChecks: outcome.base_checks,
    warnings: [...(outcome.warnings ?? []), ...modelWarnings(task, outcome), ...cutShortWarnings(task, outcome)],
  } satisfies Event;
  tx.apply(event, (state) => ({
    ...(!outcomeSaved && !runningTaskId(state) && { [DOCUMENT.runningTask]: null, [DOCUMENT.outcome]: null }),
    ...handover(state),
    ...documents,
  }));
  if (tx.movedBase) {
    tx.apply({ type: 'observe', branch: { baseCommit: tx.movedBase } });
    tx.movedBase = null;
  }
  if (advancesTask) await afterRound(tx, task, result, isSeen);
}

/** Records an agent's cost and patch without judging them: before the gate, or after the lease is lost. */
export function recordWork(
  tx: Transaction,
  task: Task,
  outcome: Outcome,
  verified: Pick<Verified, 'changes' | 'patch' | 'failure'>,
): void {
  const artifacts = verified.changes.map(({ path }) => path);
  const entry = entryOf(tx, task, outcome, { failure: UNJUDGED, commit: null, verdict: null, artifacts });
  settleDay(tx, task, outcome);
  if (!entry) return;
  const saved = attemptOf(task, outcome, verified);
  const stage = stageOf(task);
  const proposed = 'propose' in stage ? stage.propose(task, outcome, verified) : null;
  const kept = { attempt: saved?.attempt ?? null, candidate: proposed?.candidate };
  tx.apply({ type: 'record', pipelineId: task.pipeline_id, entry, ...kept }, ({ work }) => ({
    ...(saved && work.attempt === saved.attempt && saved.files),
    ...(proposed && work.candidates.includes(proposed.candidate) && proposed.files),
  }));
}

/** Resumes need a limit of their own, because no budget stops an agent that is free or not metered. */
const MAX_RESUMES = 3;
/** The least share of the stage's `max_usd` that is worth resuming with. */
const USEFUL_SHARE = 0.1;

/** Whether an implementer's patch has changed. Other stages' progress does not show in their files. */
function hasNewFiles(task: Task, patch: Buffer): boolean {
  const isNew = patch.length > 0 && patch.toString('base64') !== task.attempt?.patch;
  return isNew && stageOf(task).checks.includes('progress');
}

/**
 * Decides whether to resume an agent that a limit or an overload stopped. Such a run is never restarted from scratch.
 * Any other failure is returned unchanged. `patch` is the work that is kept.
 */
function judgeStoppedRun(tx: Transaction, task: Task, { run }: Outcome, patch: Buffer, given: Failure): Failure {
  const { resumes: _claimed, ...failed } = given;
  const { agent } = stageOf(task);
  // Work that a limit cut short probably failed its checks for that reason.
  const isAboutWork = failed.retryable || failed.code === 'no_progress';
  const limit = LIMIT_OF[failed.code] ?? (isAboutWork ? run?.cut_short_by : undefined);
  if (!agent || !run || !(limit || (failed.code === 'overloaded' && run.usage.turns > 0))) return failed;

  // An agent's session stays on its runner, so only a run that does the next step itself can resume it.
  const canGoOn = (run.resumable && tx.engine.chains) || hasNewFiles(task, patch);
  const earlier = resumedRuns(
    tx.state.history.filter((entry) => entry.task !== task.nonce),
    task.step.stage,
    task.step.agent,
  );
  const settings = agent.settings(task.config);
  const spent = costOf(earlier) + run.usage.cost_usd;
  const isSpent = canGoOn && stageDollars(settings, spent) < USEFUL_SHARE * settings.max_usd;
  if (canGoOn && !isSpent && earlier.length < MAX_RESUMES) return { ...failed, retryable: true, resumes: true };
  if (!canGoOn && !limit) return failed;

  const tally = isSpent
    ? `With its resumes it has cost $${spent.toFixed(2)}, and may cost ${RESUMED_BUDGET} times its \`max_usd\`.`
    : `That makes ${MAX_RESUMES + 1} runs in a row that did not finish.`;
  const why = canGoOn ? tally : 'Baton does not start the run again, since the same work would meet the same limit.';
  const early = run.cut_short_by && !LIMIT_OF[failed.code] && describeCutShort(agent, task, run.cut_short_by);
  const reason = `${failed.reason}\n\n${early ? `${early} ` : ''}${why}`;
  if (!limit) return { ...failed, reason, retryable: false };
  const estimate =
    limit === 'max_usd' && run.usage.estimated
      ? ' Part of the cost is an estimate: a model with no known price needs one in `prices`.'
      : '';
  const remedy = `Raise ${limitSetting(agent, task, isSpent ? 'max_usd' : limit)} in \`${task.config.path}\`, or make the task smaller.${estimate}`;
  return { ...failure(failed.code, reason, remedy), retryable: false };
}
