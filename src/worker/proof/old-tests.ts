// Runs the base's version of the tests on the change, where the change edits them or they no longer run.
import { describeGate } from '../../formats/gate.ts';
import type { CommandTests, TestResult } from '../../runners/runner.ts';
import type { FileChange } from '../../util/file-change.ts';
import { listSome, tail } from '../../util/text.ts';
import type { TestRun } from '../test-session.ts';
import { namesTests, onlyLints } from './checks.ts';
import { compareTests, filesOf, hasFailed, hasPassed, idsOf, keyOf, testsIn } from './compare.ts';
import { type ProofContext, wasStopped } from './context.ts';
import { filesThatUse, withOldTests } from './edits.ts';
import { namesOf } from './report.ts';

const MESSAGE_BYTES = 1000;
const NAMED_FILES = 5;
/** A runner loads this file by itself, so a new one can change what old tests do. */
const LOADED_BY_ITSELF = /(^|\/)conftest\.py$/;

interface OldTests {
  /** The tests whose old version fails on the change, with that failure. They are changed behaviour. */
  changed: TestResult[];
  /** The tests that the change keeps from running although it does not edit them, and that do not pass. */
  hidden: TestResult[];
  /** The ids of the tests that fail on the base when they run alone, so that such a run of them proves nothing. */
  orderDependent: ReadonlySet<string>;
}

/** The test files that the change edits, and those that use an edited snapshot, fixture or helper. */
async function concernedFiles({ edits, onBase }: ProofContext): Promise<Set<string>> {
  const testFiles = filesOf(testsIn(onBase));
  const files = new Set(edits.inline.filter(({ after }) => after.code !== '').map(({ path }) => path));
  for (const { path, before } of edits.tests) {
    if (testFiles.has(path)) files.add(path);
    else if (before || LOADED_BY_ITSELF.test(path))
      for (const file of (await filesThatUse(path, [...testFiles], edits.roots.base)).files) files.add(file);
  }
  return files;
}

/** The commands that may run tests but of which only the exit code is known on the base. */
function silentCommands({ checks, onBase }: ProofContext): Set<string> {
  const hasResults = onBase.some(({ runners }) => runners.length > 0);
  const mayTest = new Set(checks.filter((check) => (hasResults ? namesTests(check) : !onlyLints(check))).map(keyOf));
  const silent = onBase.filter(({ runners }) => runners.length === 0);
  return new Set(silent.map(keyOf).filter((key) => mayTest.has(key)));
}

/** The chosen tests that failed, or that did not run because their file, their build or their runner failed. */
function failuresIn(run: TestRun, chosen: readonly TestResult[], onBase: readonly CommandTests[]): TestResult[] {
  const { broken, failingAlready, noLongerRun } = compareTests({
    base: [...chosen, ...testsIn(onBase).filter(hasFailed)],
    change: run.tests,
  });
  const wanted = idsOf(chosen);
  const unloadable = broken.filter(({ status }) => status === 'unloadable');
  const skipped = idsOf(run.tests);
  const causeOf = ({ id, file, command }: TestResult): string | undefined => {
    if (skipped.has(id)) return undefined;
    const own = unloadable.find((each) => each.file === file) ?? unloadable.find((each) => !each.file);
    if (own) return own.message;
    const ran = run.commands.find((each) => each.command === command);
    if (ran?.unfinished.some((subject) => subject === file || !subject.includes('.'))) return 'The runner ended early.';
    return ran?.exitCode === 0 || run.result.passed ? undefined : tail(run.result.log.trim(), MESSAGE_BYTES);
  };
  return [
    ...[...broken, ...failingAlready].filter(({ id }) => wanted.has(id)),
    ...noLongerRun.flatMap((test): TestResult[] => {
      const message = wanted.has(test.id) ? causeOf(test) : undefined;
      return message === undefined ? [] : [{ ...test, status: 'unloadable', message }];
    }),
  ];
}

/** Judges tests that need others to run before them by a run of the whole suite. */
async function failuresInSuite(context: ProofContext, tree: string, tests: TestResult[]): Promise<TestResult[]> {
  if (tests.length === 0) return [];
  const run = await context.runTests('change', tree, {});
  const failures = failuresIn({ ...run, tests: testsIn(run.commands) }, tests, context.onBase);
  if (!wasStopped(run)) return failures;
  context.note(`Baton could not finish the old tests that pass only in the whole suite: ${describeGate(run.result)}.`);
  return failures.filter(({ status }) => status === 'failed');
}

/** Leaves out the failures that do not happen again, and those that happen only because the tests run alone. */
async function confirmed(
  context: ProofContext,
  tree: string,
  failures: TestResult[],
): Promise<{ failures: TestResult[]; orderDependent: Set<string> }> {
  const { runTests, trees, onBase } = context;
  if (failures.length === 0) return { failures, orderDependent: new Set() };
  const tests = failures.map((test): TestResult => ({ ...test, status: 'passed' }));
  const mayBeFlaky = failures.some(({ status }) => status === 'failed');
  const again = mayBeFlaky ? (await runTests('change', tree, { tests })).tests.filter(hasPassed) : [];
  const red = idsOf(testsIn(onBase).filter(hasFailed));
  const green = tests.filter(({ id }) => !red.has(id));
  const alone = green.length > 0 ? failuresIn(await runTests('base', trees.base, { tests: green }), green, onBase) : [];
  const [flaky, orderDependent] = [idsOf(again), idsOf(alone)];
  const doubtful = tests.filter(({ id }) => orderDependent.has(id) && !flaky.has(id));
  const certain = failures.filter(({ id }) => !orderDependent.has(id) && !flaky.has(id));
  return { failures: [...certain, ...(await failuresInSuite(context, tree, doubtful))], orderDependent };
}

/** One result that stands for the edited files, where a command of which only the exit code is known has failed. */
function silentFailure(run: TestRun, silent: ReadonlySet<string>, edited: FileChange[]): TestResult[] {
  const failed = run.commands.find((command) => silent.has(keyOf(command)) && command.exitCode !== 0);
  if (!failed || edited.length === 0) return [];
  const name = listSome(
    edited.map(({ path }) => path),
    NAMED_FILES,
  );
  const message = tail(run.result.log.trim(), MESSAGE_BYTES);
  const file = edited.length === 1 ? { file: name } : {};
  return [{ id: name, runner: '', command: failed.command, name, status: 'failed', message, ...file }];
}

/** `seen` ran on the change. `lost` no longer run, apart from those that only got another name. */
export async function runOldTests(
  context: ProofContext,
  seen: readonly TestResult[],
  lost: readonly TestResult[],
): Promise<OldTests> {
  const { repo, edits, checks, onBase, trees } = context;
  if (edits.doctests.length > 0)
    context.note(
      `The change rewrites or removes doctests in ${namesOf(edits.doctests)}. Baton cannot run their old versions apart from the code.`,
    );
  const files = await concernedFiles(context);
  const touched = new Set(edits.all.map(({ path }) => path));
  const hasEditedTests = edits.tests.some(({ before }) => before);
  const isRemoved = ({ file }: TestResult): boolean => (file ? touched.has(file) : hasEditedTests);
  const stopped = lost.filter((test) => hasPassed(test) && !isRemoved(test));
  const isConcerned = ({ file }: TestResult): boolean => (file ? files.has(file) : hasEditedTests);
  const stoppedIds = idsOf(stopped);
  const stillFailing = idsOf(seen.filter(hasFailed));
  const stillRed = testsIn(onBase).filter((test) => hasFailed(test) && stillFailing.has(test.id));
  const masked = [...filesOf(stillRed)].filter((file) => edits.tests.some(({ path }) => path === file));
  if (masked.length > 0)
    context.note(
      `The change edits ${namesOf(masked)}, where a test fails with and without it. Baton cannot tell whether that test was rewritten, so read the edit.`,
    );
  // A test that fails on the base may have been rewritten to pass, instead of being satisfied.
  const isMended = ({ id, status }: TestResult): boolean => status === 'failed' && !stillFailing.has(id);
  const chosen = testsIn(onBase).filter(
    (test) => (hasPassed(test) || isMended(test)) && (isConcerned(test) || stoppedIds.has(test.id)),
  );

  const isHarnessEdited = checks.some(({ isEdited }) => isEdited);
  const harness = isHarnessEdited || stopped.length > 0 ? edits.restorable : [];
  const silent = silentCommands(context);
  const reported = filesOf(testsIn(onBase));
  const isSilentEdited = checks.some((check) => check.isEdited && silent.has(keyOf(check)));
  const unreported = [...edits.tests, ...(isSilentEdited ? harness : [])].filter(
    ({ path, before }) => silent.size > 0 && before && !reported.has(path),
  );
  if (chosen.length + unreported.length === 0) return { changed: [], hidden: [], orderDependent: new Set() };

  const tree = await withOldTests(repo, trees.change, edits, harness);
  const paths = [...filesOf(chosen), ...unreported.map(({ path }) => path)];
  const run = await context.runTests('change', tree, { tests: chosen, files: paths });
  const runners = new Set(run.commands.flatMap((command) => command.runners));
  const isOtherRunner = ({ runner }: TestResult): boolean => runners.size > 0 && !runners.has(runner);
  const cannotTell =
    wasStopped(run) || run.result.commands.some(({ phase, exit_code }) => phase === 'setup' && exit_code);
  if (cannotTell || chosen.some(isOtherRunner)) {
    const cause = cannotTell ? describeGate(run.result) : 'they need another test runner';
    context.note(`Baton could not run all the old versions of the tests on the change: ${cause}.`);
  }
  const reached = cannotTell ? idsOf(run.tests) : idsOf(chosen.filter((test) => !isOtherRunner(test)));
  const judged = chosen.filter(({ id }) => reached.has(id));
  const { failures, orderDependent } = await confirmed(context, tree, failuresIn(run, judged, onBase));

  // Names can come from the code's own data, so a test may be gone as long as the rest of its file runs.
  const [failing, running] = [idsOf(failures), filesOf(run.tests)];
  const skipping = idsOf(run.tests.filter(({ status }) => status === 'skipped'));
  const isOff = ({ id, file, runner }: TestResult): boolean =>
    skipping.has(id) || (file !== undefined && runners.has(runner) && !running.has(file));
  const off = stopped.filter((test) => reached.has(test.id) && !failing.has(test.id) && isOff(test));
  const isHidden = (test: TestResult): boolean => stoppedIds.has(test.id) && !isConcerned(test);
  return {
    changed: [
      ...failures.filter((test) => !isHidden(test)),
      ...off.map((test) => ({ ...test, message: 'It does not run on the change, although its file is the same.' })),
      ...(cannotTell ? [] : silentFailure(run, silent, unreported)),
    ],
    hidden: failures.filter(isHidden),
    orderDependent,
  };
}
