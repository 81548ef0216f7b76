// Which tasks need to know what the gate does on the base, and which may tell other pipelines.
import { nextStage, type Task } from '../machine/task.ts';
import { STAGES } from './registry.ts';

/** Whether the task runs a check that depends on the base's result. */
export function needsBase({ step }: Pick<Task, 'step'>): boolean {
  return STAGES[step.stage].checks.some((check) => check !== 'format');
}

/** Whether the task, or the one that follows it without a person, runs the gate. */
export function leadsToGate(task: Task): boolean {
  const next = nextStage(task);
  return STAGES[task.step.stage].checks.includes('gate') || Boolean(next && STAGES[next].checks.includes('base-gate'));
}

/**
 * Whether the task begins with the base's files alone, so that no agent's or stranger's file reaches its runs there.
 * Services keep their data. A borrowed pass is checked after the change has run, whose data could then fail the base too.
 */
export function mayShareBase({ commit, base, merge, attempt, candidates, reproduction, config }: Task): boolean {
  if (config.sandbox.ports.length > 0) return false;
  return commit === base && !merge && !attempt && !candidates && !reproduction && !config.restricted;
}
