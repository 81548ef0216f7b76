// Says whether a gate passes once its tests are compared, and why not.
import { languageOfFile } from '../../ci/languages.ts';
import { failedCommands } from '../../formats/gate.ts';
import type { GateResult } from '../../formats/results.ts';
import type { CommandTests, TestResult } from '../../runners/runner.ts';
import { disarmedChecks, forgingChecks } from './canary.ts';
import { namesTests } from './checks.ts';
import { hasFailed, idsOf, keyOf, testsIn } from './compare.ts';
import type { ProofContext } from './context.ts';
import type { Judgement } from './failures.ts';
import { suppressedTests } from './new-tests.ts';
import { runOldTests } from './old-tests.ts';
import { failureLog, faultOf, namesOf } from './report.ts';

const DISARMED = 'can no longer fail (it passes on files that Baton broke on purpose)';

/** Commands that exited with 0 in the middle of their tests. */
function earlyExits({ onBase }: ProofContext, commands: readonly CommandTests[]): string[] {
  return commands.flatMap((command) => {
    const usual = onBase.find((each) => keyOf(each) === keyOf(command))?.unfinished ?? [];
    const subjects = command.exitCode === 0 ? command.unfinished.filter((subject) => !usual.includes(subject)) : [];
    return subjects.length > 0
      ? `${namesOf([command.command])} ended before the tests of ${namesOf(subjects)} had run`
      : [];
  });
}

function lacksTests(
  { checks, onBase, edits }: ProofContext,
  { uncovered = [] }: GateResult,
  commands: readonly CommandTests[],
): boolean {
  const reporting = new Set(commands.filter(({ runners }) => runners.length > 0).map(keyOf));
  if (reporting.size === 0 || checks.some((check) => !reporting.has(keyOf(check)) && namesTests(check))) return false;
  // A project that has no tests yet can still change its documentation.
  const hasCode = edits.all.some(({ path }) => languageOfFile(path) && !uncovered.includes(path));
  const needsTests = hasCode || testsIn([...onBase, ...commands]).length > 0;
  return needsTests && testsIn(commands).every(({ status }) => status === 'skipped');
}

/** The log of a gate that failed. It has the commands' output only where the tests' own messages do not say enough. */
function logOf(result: GateResult, { comparison, commands, log, faults }: Judgement): string {
  const { broken, addedFlaky, flaky, failingAlready } = comparison;
  const held = [...broken, ...addedFlaky];
  const hasMessage = ({ status, message }: TestResult): boolean => status === 'failed' && message !== '';
  const explained = new Set(commands.filter(({ tests }) => tests.some(hasMessage)).map(keyOf));
  const isExplained =
    held.length > 0 &&
    held.every(hasMessage) &&
    failedCommands(result).every((command) => explained.has(keyOf(command)));
  return failureLog(
    faults.length > 0 ? [...held, ...flaky, ...failingAlready] : held,
    result.log + log,
    isExplained && log === '',
  );
}

/** The gate's result once the tests that are not the change's fault are excused, and those that are have failed it. */
export function withJudgement(context: ProofContext, given: GateResult, judgement: Judgement): GateResult {
  const { broken, addedFlaky, flaky, kept, added, fixed } = judgement.comparison;
  const hasPassingTest = kept.length + added.length + fixed.length + flaky.length > 0;
  const commands = given.commands.map((command) =>
    hasPassingTest && command.exit_code && judgement.excused.has(keyOf(command))
      ? { ...command, excused: true as const }
      : command,
  );
  const faults = [
    ...faultOf(broken, ['fails', 'fail']),
    ...faultOf(addedFlaky, ['is new and flaky', 'are new and flaky']),
    ...judgement.faults,
    ...earlyExits(context, judgement.commands),
  ];
  if (faults.length === 0 && lacksTests(context, given, judgement.commands)) faults.push('no test ran');
  const result = { ...given, commands };
  if (failedCommands(result).length + faults.length === 0) return { ...result, passed: true };
  return { ...result, passed: false, log: logOf(result, judgement), ...(faults.length > 0 && { faults }) };
}

/**
 * Fails a gate that passed, if the change has disarmed it or keeps failing tests from running. Otherwise `changed` has
 * the old tests that fail on the change.
 */
export async function guardGate(
  context: ProofContext,
  result: GateResult,
  { commands }: Judgement,
  lost: readonly TestResult[],
): Promise<{ result: GateResult; changed: TestResult[]; orderDependent?: ReadonlySet<string> }> {
  if (!result.passed) return { result, changed: [] };
  const disarmed = new Set([...(await disarmedChecks(context, commands)), ...(await forgingChecks(context, commands))]);
  const { changed, hidden: old, orderDependent } = await runOldTests(context, testsIn(commands), lost);
  const failing = idsOf(testsIn(context.onBase).filter(hasFailed));
  const suppressed = old.length > 0 ? [] : await suppressedTests(context, testsIn(commands), lost);
  const hidden = [...old, ...suppressed.filter(({ id }) => !failing.has(id))];
  const faults = [
    ...[...disarmed].map(({ command }) => `${namesOf([command])} ${DISARMED}`),
    ...faultOf(hidden, ['is kept from running, and fails', 'are kept from running, and fail']),
  ];
  if (faults.length === 0) return { result, changed, orderDependent };
  return { result: { ...result, passed: false, faults, log: failureLog(hidden, result.log, true) }, changed: [] };
}
