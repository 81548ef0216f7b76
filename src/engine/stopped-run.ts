// Decides whether to resume an agent that a limit or an overload stopped. Such a run is never restarted from scratch.
import type { State } from '../machine/state.ts';
import type { Outcome, Task } from '../machine/task.ts';
import { describeCutShort, LIMIT_OF, limitSetting } from '../stages/limits.ts';
import { stageOf } from '../stages/registry.ts';
import { type Failure, failure } from '../util/failure.ts';
import type { Transaction } from './transaction.ts';

/** Resumes need a limit of their own, because no budget stops an agent that is free or not metered. */
const MAX_RESUMES = 3;

function resumesInARow({ history }: State, { step, nonce }: Task): number {
  const own = history.filter(
    (entry) => entry.agent === step.agent && entry.step === step.stage && entry.task !== nonce,
  );
  return own.length - 1 - own.findLastIndex((entry) => !entry.failure?.resumes);
}

/** Whether an implementer's patch has changed. Other stages' progress does not show in their files. */
function hasNewFiles(task: Task, patch: Buffer): boolean {
  const isNew = patch.length > 0 && patch.toString('base64') !== task.attempt?.patch;
  return isNew && stageOf(task).checks.includes('progress');
}

/** Marks the failure as resumable or as final, or returns it unchanged. `patch` is the work that is kept. */
export function judgeStoppedRun(tx: Transaction, task: Task, { run }: Outcome, patch: Buffer, given: Failure): Failure {
  const { resumes: _claimed, ...failed } = given;
  const { agent } = stageOf(task);
  // Work that a limit cut short probably failed its checks for that reason.
  const isAboutWork = failed.retryable || failed.code === 'no_progress';
  const limit = LIMIT_OF[failed.code] ?? (isAboutWork ? run?.cut_short_by : undefined);
  if (!agent || !run || !(limit || (failed.code === 'overloaded' && run.usage.turns > 0))) return failed;

  // An agent's session stays on its runner, so only a run that does the next step itself can resume it.
  const canGoOn = (run.resumable && tx.engine.chains) || hasNewFiles(task, patch);
  if (canGoOn && resumesInARow(tx.state, task) < MAX_RESUMES) return { ...failed, retryable: true, resumes: true };
  if (!canGoOn && !limit) return failed;

  const why = canGoOn
    ? `That makes ${MAX_RESUMES + 1} runs in a row that did not finish.`
    : 'Baton does not start the run again, since the same work would meet the same limit.';
  const early = run.cut_short_by && !LIMIT_OF[failed.code] && describeCutShort(agent, task, run.cut_short_by);
  const reason = `${failed.reason}\n\n${early ? `${early} ` : ''}${why}`;
  if (!limit) return { ...failed, reason, retryable: false };
  const estimate =
    limit === 'max_usd' && run.usage.estimated
      ? ' Part of the cost is an estimate: a model with no known price needs one in `prices`.'
      : '';
  const remedy = `Raise ${limitSetting(agent, task, limit)} in \`${task.config.path}\`, or make the task smaller.${estimate}`;
  return { ...failure(failed.code, reason, remedy), retryable: false };
}
