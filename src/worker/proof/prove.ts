// Judges a run of the gate by comparing its tests with the base's, and adds the proof to its result.
import { languageOfFile } from '../../ci/languages.ts';
import { failedCommands } from '../../formats/gate.ts';
import { PROOF_LIMITS, type Proof } from '../../formats/proof.ts';
import type { GateResult, TestCheck } from '../../formats/results.ts';
import type { CommandTests, TestResult } from '../../runners/runner.ts';
import { listSome } from '../../util/display.ts';
import { failureOf } from '../../util/failure.ts';
import { codeSpan } from '../../util/text.ts';
import type { GateRun } from '../gate.ts';
import { checkHunks } from '../hunks.ts';
import type { TestSession } from '../test-session.ts';
import { disarmedChecks } from './canary.ts';
import { namesTests } from './checks.ts';
import { hasFailed, idsOf, keyOf, merged, testsIn } from './compare.ts';
import { openProof, type ProofContext, type Proving, undetermined } from './context.ts';
import { editedTestFiles } from './edits.ts';
import { type Judgement, judgeFailures } from './failures.ts';
import { checkByExitCode, runWithoutChange, type WithoutChange } from './new-tests.ts';
import { type OldTests, runOldTests } from './old-tests.ts';
import { changedItems, failureLog, faultOf } from './report.ts';
import { newAndLost, tallyOf } from './tally.ts';

const NAMED = 3;

export interface Proven {
  result: GateResult;
  /** Set where only exit codes are known. */
  testCheck: TestCheck | null;
  /** The passing tests that the change adds or fixes, or whose files it edits. */
  own: TestResult[];
}

function names(texts: readonly string[]): string {
  return listSome(
    texts.map((text) => codeSpan(text.slice(0, 100))),
    NAMED,
  );
}

/** The ways in which commands that exited with 0 did not pass, going by their own reports. */
function falsePasses({ checks, onBase, edits }: ProofContext, commands: readonly CommandTests[]): string[] {
  const endedEarly = commands.filter((command) => {
    const usual = onBase.find((each) => keyOf(each) === keyOf(command))?.unfinished ?? [];
    return command.exitCode === 0 && command.unfinished.some((subject) => !usual.includes(subject));
  });
  if (endedEarly.length > 0) {
    const subjects = names(endedEarly.flatMap(({ unfinished }) => unfinished));
    return [`${names(endedEarly.map(({ command }) => command))} ended before the tests of ${subjects} had run`];
  }
  const reporting = new Set(commands.filter(({ runners }) => runners.length > 0).map(keyOf));
  const hasOtherTests = checks.some((check) => !reporting.has(keyOf(check)) && namesTests(check));
  const hasRun = (tests: TestResult[]): boolean => tests.some((test) => test.status !== 'skipped');
  // A project that has no tests yet can still change its documentation.
  const needsTests = hasRun(testsIn(onBase)) || edits.all.some(({ path }) => languageOfFile(path));
  return reporting.size > 0 && !hasOtherTests && needsTests && !hasRun(testsIn(commands)) ? ['no test ran'] : [];
}

/** The gate's result once tests that are not the change's fault are excused, and those that are have failed it. */
function judged(context: ProofContext, given: GateResult, judgement: Judgement): GateResult {
  const { broken, addedFlaky, flaky, failingAlready, kept, added, fixed } = judgement.comparison;
  const mayExcuse = kept.length + added.length + fixed.length + flaky.length > 0;
  const commands = given.commands.map((command) =>
    mayExcuse && command.exit_code && judgement.excused.has(keyOf(command))
      ? { ...command, excused: true as const }
      : command,
  );
  const failed = failedCommands({ ...given, commands });
  const faults = [
    ...faultOf(broken, ['fails', 'fail']),
    ...faultOf(addedFlaky, ['is new and flaky', 'are new and flaky']),
    ...judgement.faults,
    ...falsePasses(context, judgement.commands),
  ];
  if (failed.length + faults.length === 0) return { ...given, commands, passed: true };
  const reporting = new Set(
    judgement.commands.filter(({ tests }) => tests.some(({ status }) => status === 'failed')).map(keyOf),
  );
  const held = [...broken, ...addedFlaky];
  const isExplained =
    held.length > 0 &&
    held.every(({ message, status }) => message && status === 'failed') &&
    failed.every((command) => reporting.has(keyOf(command)));
  const logged =
    held.length > 0 || failed.every((command) => !reporting.has(keyOf(command))) ? held : [...flaky, ...failingAlready];
  const log = failureLog(logged, given.log + judgement.log, isExplained);
  return { ...given, commands, passed: false, log, ...(faults.length > 0 && { faults }) };
}

/** Fails a result that passed, if the change has made the gate deaf or keeps failing tests from running. */
async function guarded(
  context: ProofContext,
  result: GateResult,
  commands: readonly CommandTests[],
  lost: readonly TestResult[],
): Promise<{ result: GateResult; old: OldTests }> {
  const disarmed = await disarmedChecks(context, commands);
  const old = await runOldTests(context, lost);
  const faults = [
    ...(disarmed.length > 0
      ? [
          `${names(disarmed.map(({ command }) => command))} can no longer fail: it passes with files that Baton broke on purpose, and on the base it does not`,
        ]
      : []),
    ...faultOf(old.hidden, ['no longer runs, and does not pass', 'no longer run, and do not pass']),
  ];
  if (faults.length === 0) return { result, old };
  return { result: { ...result, passed: false, faults, log: failureLog(old.hidden, result.log, true) }, old };
}

/** An error in a part of the proof that blocks nothing must not lose the work. */
async function unlessError<T>({ note }: ProofContext, { signal }: Proving, work: Promise<T>): Promise<T | null> {
  try {
    return await work;
  } catch (error) {
    signal.throwIfAborted();
    note(`Baton could not tell whether the new tests fail without the change. ${failureOf(error).reason}`);
    return null;
  }
}

function noteSilence({ checks, note }: ProofContext, commands: readonly CommandTests[]): void {
  const silent = new Set(commands.filter(({ runners }) => runners.length === 0).map(keyOf));
  const tests = checks.filter((check) => silent.has(keyOf(check)) && namesTests(check));
  if (tests.length > 0 && silent.size < commands.length)
    note(
      `Only the exit code of ${names(tests.map(({ command }) => command))} is known, because it reported no result for each test.`,
    );
}

async function proveIn(session: TestSession, proving: Proving, run: GateRun): Promise<Proven> {
  const notes: string[] = [];
  const commands = merged(run.tests);
  const hasResults = commands.some(({ runners }) => runners.length > 0);
  const context = await openProof(proving, session, run, notes);
  const { edits } = context;
  noteSilence(context, commands);

  const judgement = await judgeFailures(context, commands);
  const { comparison } = judgement;
  const { added, lost } = newAndLost(context, comparison);
  const first = judged(context, run.result, judgement);
  const { result, old } = first.passed
    ? await guarded(context, first, judgement.commands, lost)
    : { result: first, old: { changed: [], hidden: [] } };

  const [files, changed] = [editedTestFiles(edits), idsOf(old.changed)];
  const own = [...added, ...comparison.fixed, ...comparison.kept.filter(({ file = '' }) => files.has(file))];
  let without: WithoutChange | null = null;
  let testCheck: TestCheck | null = null;
  let hunks: Proof['hunks'];
  if (result.passed && proving.measures) {
    if (hasResults) without = await unlessError(context, proving, runWithoutChange(context, own));
    else if (changed.size > 0)
      testCheck = undetermined('The change rewrites old tests, which alone may be why they would.');
    else testCheck = await unlessError(context, proving, checkByExitCode(context));
    const isKnown = without !== null || (testCheck !== null && testCheck.result !== 'not_determined');
    const fails = without
      ? without.failing.size + without.unloadable.size > 0
      : testCheck?.result === 'fail_without_change';
    hunks = await checkHunks({
      ...{ repo: context.repo, session, contents: proving.change, changes: edits.all, signal: proving.signal },
      tests: own,
      files: edits.tests.flatMap(({ path, after }) => (after ? path : [])),
      failsWithout: isKnown ? fails : null,
      gateSeconds: run.result.seconds,
      warn: context.note,
    });
  }
  const proof: Proof = {
    base: proving.base.base,
    tests: hasResults ? tallyOf(context, judgement, { added, lost, changed, without }) : null,
    changed: result.passed ? changedItems(old.changed) : [],
    ...(hunks && { hunks }),
    notes: notes.slice(0, PROOF_LIMITS.notes).map((note) => note.slice(0, PROOF_LIMITS.note)),
  };
  const faults = result.faults?.slice(0, PROOF_LIMITS.notes).map((fault) => fault.slice(0, PROOF_LIMITS.note));
  return {
    result: { ...result, ...(faults && { faults }), proof },
    testCheck,
    own: own.filter(({ id }) => !changed.has(id)),
  };
}

export async function prove(proving: Proving, run: GateRun): Promise<Proven> {
  const { result, tests } = run;
  const failed = testsIn(tests).filter(hasFailed);
  const wasCutShort =
    result.timed_out || result.exceeded || failedCommands(result).some(({ phase }) => phase === 'setup');
  // Nothing can excuse a failure that no test explains.
  if (tests.length === 0 || wasCutShort || (!result.passed && failed.length === 0))
    return { result: { ...result, log: failureLog(failed, result.log, false) }, testCheck: null, own: [] };
  await using session = proving.gate.testSession(proving.added, proving.change.tree);
  return await proveIn(session, proving, run);
}
