// Passes the results of the gate on a base from task to task, and from pipeline to pipeline.
import { BaseTests, basesFor, withBase } from '../machine/bases.ts';
import { DOCUMENT } from '../machine/documents.ts';
import type { Outcome, Task } from '../machine/task.ts';
import { leadsToGate, mayShareBase, needsBase } from '../stages/base.ts';
import { parseJson } from '../util/json.ts';
import type { Transaction } from './transaction.ts';

/** The pipeline's own results for the task's base, or else those that other pipelines have shared. */
export async function basesForTask(tx: Transaction, task: Task): Promise<Pick<Task, 'base_tests' | 'shared_bases'>> {
  if (!needsBase(task) && !leadsToGate(task)) return {};
  const commit = task.merge ?? task.base;
  const own = BaseTests.safeParse(parseJson(await tx.document(DOCUMENT.baseTests))).data;
  if (own?.key.startsWith(commit)) return { base_tests: own };
  const shared = task.config.restricted ? [] : basesFor(await tx.sharedBases(), commit, tx.now);
  return shared.length > 0 ? { shared_bases: shared } : {};
}

/** Stores what a task found on its base. The task, and not its outcome, says which commit that is. */
export async function keepBase(tx: Transaction, task: Task, { base_tests, shared_base }: Outcome): Promise<void> {
  if (base_tests) tx.write({ [DOCUMENT.baseTests]: JSON.stringify(base_tests) });
  if (shared_base && mayShareBase(task))
    tx.bases = withBase(await tx.sharedBases(), { ...shared_base, commit: task.base }, tx.now) ?? tx.bases;
}
