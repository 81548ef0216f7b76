import { describeSettings } from '../config/summary.ts';
import { encodeGroup } from '../machine/codec.ts';
import { DOCUMENT, type Documents } from '../machine/documents.ts';
import { flowOf, hasSavedOutcome, hasSideTask, pendingSteps, queuedOf } from '../machine/queries.ts';
import { withheldSettings } from '../machine/restricted.ts';
import { savedOutcome } from '../machine/saved-outcome.ts';
import { leasedId, type TaskGroup } from '../machine/task.ts';
import { STAGES } from '../stages/registry.ts';
import { BatonError } from '../util/failure.ts';
import { assignAgents } from './assign-agents.ts';
import { observeBranch, planMerge, pushAdopted } from './branch.ts';
import { drainInbox, type Refusals } from './commands.ts';
import { chooseDraft } from './drafts.ts';
import { judgeOutcome } from './judge.ts';
import { takeTurn } from './queue.ts';
import { requireReady, setupWarnings } from './readiness.ts';
import { buildGroup, deadlineOf } from './task.ts';
import type { Transaction } from './transaction.ts';

function beginGroup(tx: Transaction, group: TaskGroup, deadline: string, files: Documents): void {
  const members = group.members.map(({ nonce, step }) => ({ task: nonce, agent: step.agent }));
  tx.apply({ type: 'begin', task: leasedId(group.members[0]), deadline, members }, () => ({
    [DOCUMENT.runningTask]: encodeGroup(group),
    ...files,
  }));
}

/** Publishes the outcome that an earlier run had to store instead. */
async function publishSaved(tx: Transaction): Promise<void> {
  const { group, outcome } = await savedOutcome(tx, tx.state);
  const [task] = group.members;
  const spent: Documents = hasSideTask(tx.state) ? {} : { [DOCUMENT.pausedTask]: null, [DOCUMENT.pausedOutcome]: null };
  beginGroup(tx, group, deadlineOf(task, tx.now), spent);
  await judgeOutcome(tx, task, outcome);
}

async function beginStep(tx: Transaction): Promise<void> {
  const config = await tx.engine.project.config();
  // Without a branch, any flow has to be told where the base is now.
  if (flowOf(tx.state).branch !== 'unused' || !tx.state.branch.head) await observeBranch(tx, config);
  // A saved attempt may hold resolved conflicts, which would not apply to a newer merge.
  if (!tx.state.work.attempt) await planMerge(tx);
  const { draft, notes } = await chooseDraft(tx, config);
  tx.apply({
    type: 'plan',
    ...(await assignAgents(tx, config)),
    maxFailures: config.limits.max_retries,
    draft,
    pullLabels: config.pull_request.labels,
    warnings: await setupWarnings(tx, config),
    settings: [...describeSettings(config), ...notes],
    withheld: withheldSettings(tx.state, config),
  });
  requireReady(tx, config);
  const [step] = pendingSteps(tx.state.progress);
  if (!step || (STAGES[step.stage].agent && step.agents.length === 0)) throw new Error('No step is planned.');
  if (!takeTurn(tx, config, step)) return;
  if (flowOf(tx.state).branch === 'own') pushAdopted(tx);
  tx.group = await buildGroup(tx, config, step);
  beginGroup(tx, tx.group, tx.group.members[0].deadline, { [DOCUMENT.outcome]: null });
}

/** Carries out the commands that are due and, with `begin`, starts the next step or queues it. */
export async function advance(tx: Transaction, { begin }: { begin: boolean }): Promise<Refusals> {
  const refusals = await drainInbox(tx);
  while (begin && tx.hasLease && tx.state.progress.status === 'AWAITING_EXECUTION') {
    try {
      await (hasSavedOutcome(tx.state.progress) ? publishSaved(tx) : beginStep(tx));
    } catch (error) {
      if (!(error instanceof BatonError)) throw error;
      tx.apply({ type: 'stop', failure: error.failure });
    }
    const { state } = tx;
    for (const [id, refusal] of await drainInbox(tx)) refusals.set(id, refusal);
    if (queuedOf(state.progress) && tx.state === state) break;
  }
  return refusals;
}
