// Judges a run of the gate by comparing its tests with the base's, and adds the proof to its result.
import { failedCommands } from '../../formats/gate.ts';
import { PROOF_LIMITS, type Proof } from '../../formats/proof.ts';
import type { GateResult, TestCheck } from '../../formats/results.ts';
import type { CommandTests, TestResult } from '../../runners/runner.ts';
import { failureOf } from '../../util/failure.ts';
import type { GateRun } from '../gate.ts';
import { checkHunks } from '../hunks.ts';
import type { TestSession } from '../test-session.ts';
import { namesTests } from './checks.ts';
import { filesOf, hasFailed, idsOf, keyOf, merged, testsIn } from './compare.ts';
import { openProof, type ProofContext, type Proving, undetermined } from './context.ts';
import { ownTestFiles, testsAndScripts } from './edits.ts';
import { judgeFailures } from './failures.ts';
import { guardGate, withJudgement } from './faults.ts';
import { checkByExitCode, runWithoutChange, type WithoutChange } from './new-tests.ts';
import { changedItems, failureLog, namesOf } from './report.ts';
import { newAndLost, tallyOf } from './tally.ts';

export interface Proven {
  result: GateResult;
  /** Set where only exit codes are known. */
  testCheck: TestCheck | null;
  /** The passing tests that the change adds or fixes, or whose files it edits. */
  own: TestResult[];
}

/** What the change's tests do without it. `fails` is null if that is not known. */
interface OnBase {
  without: WithoutChange | null;
  testCheck: TestCheck | null;
  fails: boolean | null;
}

const UNTRIED: OnBase = { without: null, testCheck: null, fails: null };

/** Whether the tests can be compared one by one. If so, it names the test commands that are not part of that. */
function hasResultsIn({ checks, onBase, note }: ProofContext, commands: readonly CommandTests[]): boolean {
  const silent = new Set(commands.filter(({ runners }) => runners.length === 0).map(keyOf));
  if (silent.size === commands.length) return false;
  const others = checks.filter((check) => silent.has(keyOf(check)) && namesTests(check)).map(({ command }) => command);
  if (others.length === 0) return true;
  // A runner that found no test says nothing of the commands that have the project's tests.
  if ([...onBase, ...commands].every(({ tests }) => tests.length === 0)) return false;
  note(`Only the exit code of ${namesOf(others)} is known, because it reported no result for each test.`);
  return true;
}

/** `own` is null where only exit codes are known. */
async function tryOnBase(context: ProofContext, own: TestResult[] | null, hasChanged: boolean): Promise<OnBase> {
  if (own) {
    const without = await runWithoutChange(context, own);
    return { ...UNTRIED, without, fails: without && without.failing.size + without.unloadable.size > 0 };
  }
  const testCheck = hasChanged
    ? undetermined('The change rewrites old tests, which would fail either way.')
    : await checkByExitCode(context);
  const fails = testCheck.result === 'not_determined' ? null : testCheck.result === 'fail_without_change';
  return { ...UNTRIED, testCheck, fails };
}

function bounded(texts: readonly string[]): string[] {
  return texts.slice(0, PROOF_LIMITS.notes).map((text) => text.slice(0, PROOF_LIMITS.note));
}

async function proveIn(session: TestSession, proving: Proving, run: GateRun): Promise<Proven> {
  const notes: string[] = [];
  const commands = merged(run.tests);
  const context = await openProof(proving, session, run, notes);
  const { repo, edits, note } = context;
  const hasResults = hasResultsIn(context, commands);
  const unread = new Set([...context.onBase, ...commands].flatMap((each) => (each.hasUnread ? each.command : [])));
  if (unread.size > 0)
    note(
      `The reports of ${namesOf([...unread])} are larger than Baton reads, so only part of the tests were compared.`,
    );

  const judgement = await judgeFailures(context, commands);
  const { kept, fixed } = judgement.comparison;
  const files = await ownTestFiles(edits, filesOf(testsIn(commands)));
  const { added, lost } = newAndLost(context, judgement.comparison, files);
  const { result, changed, orderDependent } = await guardGate(
    context,
    withJudgement(context, run.result, judgement),
    judgement,
    lost,
  );
  const changedIds = idsOf(changed);
  const own = [...added, ...fixed, ...kept.filter(({ file = '' }) => files.has(file))];
  const independent = own.filter(({ id }) => !orderDependent?.has(id));

  let onBase = UNTRIED;
  let hunks: Proof['hunks'];
  if (result.passed && proving.measures) {
    const { change: contents, signal } = proving;
    onBase = await tryOnBase(context, hasResults ? independent : null, changed.length > 0).catch((error: unknown) => {
      signal.throwIfAborted();
      note(`Baton could not tell whether the new tests fail without the change. ${failureOf(error).reason}`);
      return UNTRIED;
    });
    const testFiles = testsAndScripts(edits, context.checks);
    const started = performance.now();
    hunks = await checkHunks({
      ...{ repo, session, contents, tests: own, signal, warn: note },
      changes: edits.all.filter((change) => !testFiles.includes(change)),
      files: testFiles.flatMap(({ path, after }) => (after ? path : [])),
      failsWithout: independent.length < own.length ? null : onBase.fails,
      onlyFailToLoad: onBase.without?.failing.size === 0,
      gateSeconds: run.result.seconds,
    });
    if (hunks)
      proving.gate.workspaces.settings.log.info(
        `Checked the hunks in ${((performance.now() - started) / 1000).toFixed(2)} s.`,
      );
  }
  const proof: Proof = {
    base: proving.base.base,
    tests: hasResults
      ? tallyOf(context, judgement, { added, lost, changed: changedIds, without: onBase.without })
      : null,
    changed: changedItems(changed),
    ...(hunks && { hunks }),
    notes: bounded(notes),
  };
  return {
    result: { ...result, ...(result.faults && { faults: bounded(result.faults) }), proof },
    testCheck: onBase.testCheck,
    own: own.filter(({ id }) => !changedIds.has(id)),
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
