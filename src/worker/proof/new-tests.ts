// Runs the change's own tests without its code, which blocks nothing, and without its settings.
import { isManifest } from '../../ecosystems/manifests.ts';
import { describeGate, failedCommands } from '../../formats/gate.ts';
import type { TestCheck } from '../../formats/results.ts';
import { undoChanges } from '../../git/objects.ts';
import type { TestResult } from '../../runners/runner.ts';
import type { TestRun } from '../test-session.ts';
import { onlyLints } from './checks.ts';
import { compareTests, filesOf, hasFailed, hasPassed, idsOf, keyOf, testsIn } from './compare.ts';
import { type ProofContext, undetermined, wasStopped } from './context.ts';
import { withNewTests } from './edits.ts';

const TEST_SETTINGS = /(^|\/)(\.[^/]+|[^/]*(conftest|config|setup|helper|\.opts)[^/]*)$/i;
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

/**
 * The change's failing tests that its own settings keep from running. This is looked into only if those settings also
 * stop old tests, since a new test may simply need them.
 */
export async function suppressedTests(
  { repo, trees, edits, runTests }: ProofContext,
  seen: readonly TestResult[],
  lost: readonly TestResult[],
): Promise<TestResult[]> {
  const reported = filesOf([...seen, ...lost]);
  const settings = [
    ...edits.restorable,
    ...edits.tests.filter(({ path }) => TEST_SETTINGS.test(path) && !reported.has(path)),
  ];
  const files = edits.tests.filter((change) => change.after && !settings.includes(change)).map(({ path }) => path);
  if (lost.length === 0 || settings.length === 0 || files.length === 0) return [];
  const { tests } = await runTests('change', await undoChanges(repo, trees.change, settings), {
    files: [...files, ...filesOf(lost)],
  });
  const [ran, stopped] = [idsOf(seen.filter(({ status }) => status !== 'skipped')), idsOf(lost)];
  if (!tests.some(({ id, status }) => stopped.has(id) && status !== 'skipped')) return [];
  return tests.filter(({ id, status, file = '' }) => status === 'failed' && !ran.has(id) && files.includes(file));
}
