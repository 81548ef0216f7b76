// Runs the change's tests on the base, to see whether they fail without the change. This blocks nothing.
import { isManifest } from '../../ecosystems/manifests.ts';
import { describeGate, failedCommands } from '../../formats/gate.ts';
import type { TestCheck } from '../../formats/results.ts';
import type { TestResult } from '../../runners/runner.ts';
import type { TestRun } from '../test-session.ts';
import { onlyLints } from './checks.ts';
import { compareTests, filesOf, hasFailed, hasPassed, idsOf, keyOf, testsIn } from './compare.ts';
import { type ProofContext, undetermined, wasStopped } from './context.ts';
import { withNewTests } from './edits.ts';

const MANIFEST_NOTE = 'A manifest changed too, which alone may be why.';

export interface WithoutChange {
  /** The tests that ran and failed. */
  failing: Set<string>;
  /** The tests that could not be loaded or built. */
  unloadable: Set<string>;
  passing: Set<string>;
}

function whyInconclusive(run: TestRun): string | null {
  const isSetup = failedCommands(run.result)[0]?.phase === 'setup';
  return wasStopped(run) || isSetup ? `${describeGate(run.result)}.` : null;
}

/** What tests that pass on the change do on another tree. `known` are the failures that this tree has anyway. */
export function outcomesIn(run: TestRun, tests: readonly TestResult[], known: readonly TestResult[]): WithoutChange {
  const { kept, broken, failingAlready, noLongerRun } = compareTests({ base: [...tests, ...known], change: run.tests });
  const unloaded = broken.filter(({ status }) => status === 'unloadable');
  const files = filesOf(unloaded);
  const isUnbuilt = unloaded.some(({ file }) => !file) || (!run.result.passed && run.tests.length === 0);
  return {
    failing: idsOf([...broken, ...failingAlready].filter(({ status }) => status === 'failed')),
    unloadable: idsOf(noLongerRun.filter((test) => hasPassed(test) && (isUnbuilt || files.has(test.file ?? '')))),
    passing: idsOf(kept),
  };
}

/** Null if it cannot be told. `own` are the passing tests that the change adds, or whose files it edits. */
export async function runWithoutChange(
  context: ProofContext,
  own: readonly TestResult[],
): Promise<WithoutChange | null> {
  const { repo, trees, edits, onBase } = context;
  if (own.length === 0 || !edits.hasCode) return null;
  const run = await context.runTests('base', await withNewTests(repo, trees.base, edits), { tests: own });
  const cause = whyInconclusive(run);
  if (cause) {
    context.note(`Baton could not tell whether the new tests fail without the change: ${cause}`);
    return null;
  }
  return outcomesIn(run, own, testsIn(onBase).filter(hasFailed));
}

/** The same question where only exit codes are known, so that the whole of the tests has to answer it. */
export async function checkByExitCode(context: ProofContext): Promise<TestCheck> {
  const { repo, trees, edits, onBase, checks } = context;
  if (!edits.tests.some(({ after }) => after)) return undetermined('The change adds or edits no test file.');
  if (!edits.hasCode) return undetermined('The change has test files only.');
  const testing = new Set(checks.filter((check) => !onlyLints(check)).map(keyOf));
  const before = onBase.filter((command) => testing.has(keyOf(command)));
  if (before.length === 0 || before.some(({ exitCode }) => exitCode !== 0))
    return undetermined('The gate fails on the base already.');
  const run = await context.runTests('base', await withNewTests(repo, trees.base, edits), {});
  const cause = whyInconclusive(run);
  if (cause) return undetermined(cause);
  const linting = new Set(checks.filter(onlyLints).map(keyOf));
  if (failedCommands(run.result).every((command) => linting.has(keyOf(command))))
    return { result: 'pass_without_change', reason: '' };
  return { result: 'fail_without_change', reason: edits.all.some(({ path }) => isManifest(path)) ? MANIFEST_NOTE : '' };
}
