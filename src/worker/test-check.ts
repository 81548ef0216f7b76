import { isManifest } from '../ecosystems/manifests.ts';
import { describeGate, failedCommands } from '../formats/gate.ts';
import type { TestCheck } from '../formats/results.ts';
import { applyChanges, changesBetween, treeOf } from '../git/objects.ts';
import type { Task } from '../machine/task.ts';
import { failureOf } from '../util/failure.ts';
import { isTestFile } from '../util/paths.ts';
import type { Gate } from './gate.ts';

function undetermined(reason: string): TestCheck {
  return { result: 'not_determined', reason: reason.slice(0, 500) };
}

async function gateWithoutChange(gate: Gate, task: Task, tree: string, signal: AbortSignal): Promise<TestCheck> {
  const { repo } = gate.workspaces.settings;
  if (!gate.hasTests) return undetermined('No gate is configured.');
  const base = task.merge ?? task.base;
  const own = Object.values(task.documents);
  const changes = (await changesBetween(repo, base, tree)).filter(({ path }) => !own.includes(path));
  const tests = changes.filter(({ path }) => isTestFile(path));
  if (!tests.some(({ after }) => after)) return undetermined('The change adds or edits no test file.');
  if (tests.length === changes.length) return undetermined('The change has test files only.');
  const redBase = undetermined('The gate fails on the base already.');
  const basePasses = task.merge ? null : task.base_passes;
  if (basePasses === false) return redBase;

  const baseTree = await treeOf(repo, base);
  const onBase = { commit: base, base, baseBranch: task.base_branch };
  const without = await gate.runTests({ ...onBase, tree: await applyChanges(repo, baseTree, tests) }, signal);
  if (without.passed) return { result: 'pass_without_change', reason: '' };
  if (without.timed_out || without.exceeded || failedCommands(without)[0]?.phase === 'setup')
    return undetermined(`${describeGate(without)}.`);
  if (!(basePasses ?? (await gate.runTests({ ...onBase, tree: baseTree }, signal)).passed)) return redBase;
  const manifests = changes.some(({ path }) => isManifest(path));
  return { result: 'fail_without_change', reason: manifests ? 'A manifest changed too, which alone may be why.' : '' };
}

/**
 * Checks that the change's tests fail without it, by running the gate on the base with only the test files applied. The
 * check is advisory: it gets one gate's time in all, and an error in it does not fail the stage.
 */
export async function checkTests(gate: Gate, task: Task, tree: string, signal: AbortSignal): Promise<TestCheck> {
  const overdue = AbortSignal.timeout(Math.ceil(task.config.limits.gate_minutes * 60_000));
  try {
    return await gateWithoutChange(gate, task, tree, AbortSignal.any([signal, overdue]));
  } catch (error) {
    signal.throwIfAborted();
    return undetermined(overdue.aborted ? 'The check ran out of time.' : failureOf(error).reason);
  }
}
