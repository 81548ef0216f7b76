import { describeSettings } from '../config/summary.ts';
import { encodeTask } from '../machine/codec.ts';
import { DOCUMENT } from '../machine/documents.ts';
import { savedOutcome } from '../machine/saved-outcome.ts';
import { hasSavedOutcome, pendingSteps } from '../machine/state.ts';
import { leasedId, membersOf } from '../machine/task.ts';
import { STAGES } from '../stages/registry.ts';
import { BatonError } from '../util/failure.ts';
import { observeBranch } from './branch.ts';
import { drainInbox, type Refusals } from './commands.ts';
import { judgeOutcome } from './judge.ts';
import { requireReady, setupWarnings } from './readiness.ts';
import { staffing } from './staffing.ts';
import { buildTask, deadlineOf } from './task.ts';
import type { Transaction } from './transaction.ts';

/** Publishes the outcome that an earlier run had to store instead. */
async function publishSaved(tx: Transaction): Promise<void> {
  const { task, outcome } = await savedOutcome(tx, tx.state);
  tx.apply({ type: 'begin', task: task.nonce, deadline: deadlineOf(task, tx.now) }, () => ({
    [DOCUMENT.runningTask]: encodeTask(task),
    ...(!tx.state.sideTask && { [DOCUMENT.pausedTask]: null, [DOCUMENT.pausedOutcome]: null }),
  }));
  await judgeOutcome(tx, task, outcome);
}

async function beginStep(tx: Transaction): Promise<void> {
  const config = await tx.engine.project.config();
  // A side task needs no branch, which is often deleted once it is merged.
  if (!tx.state.sideTask || !tx.state.branch.head) await observeBranch(tx, config);
  tx.apply({
    type: 'plan',
    ...(await staffing(tx, config)),
    maxFailures: config.limits.max_retries,
    draft: config.pull_request.draft,
    warnings: await setupWarnings(tx, config),
    settings: describeSettings(config),
  });
  requireReady(tx, config);
  const [step, ...later] = pendingSteps(tx.state.progress);
  if (!step || (STAGES[step.stage].agent && !step.agent)) throw new Error('No step is planned.');
  const beside = step.stage === 'review' || step.competes ? later.filter(({ stage }) => stage === step.stage) : [];
  const task = await buildTask(tx, config, [step, ...beside.slice(0, tx.engine.width - 1)]);
  const members = task.group
    ? membersOf(task).map(({ nonce, step }) => ({ task: nonce, agent: step.agent ?? '' }))
    : undefined;
  tx.task = task;
  tx.apply({ type: 'begin', task: leasedId(task), deadline: task.deadline, members }, () => ({
    [DOCUMENT.runningTask]: encodeTask(task),
    [DOCUMENT.outcome]: null,
  }));
}

/** Carries out the commands that are due and, with `begin`, starts the next step. */
export async function advance(tx: Transaction, { begin }: { begin: boolean }): Promise<Refusals> {
  const refusals = await drainInbox(tx);
  while (begin && tx.hasLease && tx.state.progress.status === 'AWAITING_EXECUTION') {
    try {
      await (hasSavedOutcome(tx.state.progress) ? publishSaved(tx) : beginStep(tx));
    } catch (error) {
      if (!(error instanceof BatonError)) throw error;
      tx.apply({ type: 'stop', failure: error.failure });
    }
    for (const [id, refusal] of await drainInbox(tx)) refusals.set(id, refusal);
  }
  return refusals;
}
