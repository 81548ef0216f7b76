// Decides which of the gate's failures are the change's fault. It calls nothing passed that did not run.
import { posix } from 'node:path';
import { languageOfFile } from '../../ci/languages.ts';
import type { CommandTests, TestResult } from '../../runners/runner.ts';
import { codeSpan } from '../../util/text.ts';
import { type Check, endsWithTests, mayHideTests } from './checks.ts';
import {
  type Comparison,
  compareTests,
  filesOf,
  hasFailed,
  idsOf,
  keyOf,
  merged,
  type Runs,
  testsIn,
} from './compare.ts';
import { type ProofContext, wasStopped } from './context.ts';
import { editedTestFiles } from './edits.ts';
import { faultOf } from './report.ts';

/** How often an old test that fails is run again, before it counts as broken. */
const RERUNS = 2;
/** So many failures are no accident, and running them again would cost as much as the suite. */
const MAX_RERUN = 500;

export interface Judgement {
  comparison: Comparison;
  /** What each command reported on the change. A command that had to run to its end has that run's tests too. */
  commands: CommandTests[];
  /** The keys of the commands that failed only by tests which are not held against the change. */
  excused: Set<string>;
  /** Why a command with such failures is not excused, as Markdown clauses. */
  faults: string[];
  /** The output of a later part of a command, which failed once it could run. */
  log: string;
}

class FailureJudge {
  readonly #context: ProofContext;
  readonly #runs: Required<Record<keyof Runs, TestResult[]>>;
  /** The last rerun of each command. A failed test does not fail it, so its exit code is that of its other parts. */
  readonly reruns = new Map<string, CommandTests>();
  readonly #known = new Set<string>();

  constructor(context: ProofContext, commands: readonly CommandTests[]) {
    this.#context = context;
    this.#runs = { base: testsIn(context.onBase), change: testsIn(commands), changeAgain: [], baseAgain: [] };
  }

  get comparison(): Comparison {
    return compareTests(this.#runs);
  }

  /** Adds a further run of whole commands on the change. */
  add(commands: readonly CommandTests[]): void {
    this.#runs.change = [...this.#runs.change, ...testsIn(commands)];
    this.#runs.changeAgain = [...this.#runs.changeAgain, ...testsIn(commands)];
  }

  /** Runs the failed tests again that have not been run again yet. */
  async rerun(): Promise<void> {
    const { runTests, trees, edits } = this.#context;
    const runs = this.#runs;
    const { broken, failingAlready } = this.comparison;
    const failed = [...broken, ...failingAlready].filter(({ id }) => !this.#known.has(id));
    if (failed.length === 0 || broken.length > MAX_RERUN) return;
    for (const { id } of failed) this.#known.add(id);
    // A test may fail only after a neighbour or a new test has run, so those run too.
    const edited = editedTestFiles(edits);
    const own = runs.change.filter(({ file = '' }) => edited.has(file));
    const old = idsOf(runs.base);
    for (let round = 0, tests = failed; round < RERUNS && tests.length > 0; round += 1) {
      const files = [...filesOf([...tests, ...own])];
      const run = await runTests('change', trees.change, { tests, files, keepsLinters: true });
      runs.changeAgain = [...runs.changeAgain, ...run.tests];
      for (const command of merged(run.commands)) this.reruns.set(keyOf(command), command);
      // A new test that fails is held against the change, whether or not it is flaky.
      tests = wasStopped(run) ? [] : this.comparison.broken.filter(({ id }) => old.has(id));
    }
    const { broken: stillBroken, failingAlready: tests } = this.comparison;
    if (stillBroken.length > 0 || tests.length === 0) return;
    // One failure on the base may have been chance, and would then excuse a test that the change breaks.
    runs.baseAgain = [...runs.baseAgain, ...(await runTests('base', trees.base, { tests })).tests];
  }
}

/** The files and packages that cannot be loaded on either side and that the change edits, so that its edits have not run. */
function editedInVain({ failingAlready }: Comparison, { edits }: ProofContext): TestResult[] {
  const code = edits.all.map(({ path }) => path).filter(languageOfFile);
  const isEdited = ({ file, name }: TestResult): boolean =>
    code.some((path) => (file ? path === file : !path.includes('/') || name.endsWith(posix.dirname(path))));
  return failingAlready.filter((test) => test.status === 'unloadable' && isEdited(test));
}

function isExcusable(comparison: Comparison, context: ProofContext): boolean {
  return comparison.broken.length + comparison.addedFlaky.length + editedInVain(comparison, context).length === 0;
}

/** Runs a command that may have hidden something to its end. Returns why it still cannot pass, or null if it can. */
async function runToEnd(
  context: ProofContext,
  judge: FailureJudge,
  { check, command, losesCoverage }: { check: Check; command: CommandTests; losesCoverage: boolean },
  judgement: Judgement,
): Promise<string | null> {
  const { trees, runTests, runChecks } = context;
  const flaky = idsOf(judge.comparison.flaky);
  const isOnlyFlaky = command.tests.filter(hasFailed).every(({ id }) => flaky.has(id));
  if (losesCoverage && !isOnlyFlaky) return 'are not all that fails in it: it misses its threshold of coverage';
  const run = isOnlyFlaky
    ? await runChecks('change', trees.change, [check])
    : await runTests('change', trees.change, {});
  const again = merged('commands' in run ? run.commands : run.tests).find((each) => keyOf(each) === keyOf(command));
  if (again) {
    judge.add([again]);
    command.tests = [...command.tests, ...again.tests];
    command.unfinished = again.unfinished;
    await judge.rerun();
  }
  if (again?.exitCode === 0 && again.unfinished.length === 0) return null;
  judgement.log += run.result.log;
  return again?.unfinished.length === 0 ? 'are not all that fails in it' : 'keep the rest of it from running';
}

export async function judgeFailures(context: ProofContext, given: readonly CommandTests[]): Promise<Judgement> {
  const commands = given.map((command) => ({ ...command }));
  const judge = new FailureJudge(context, commands);
  await judge.rerun();
  const judgement: Judgement = { comparison: judge.comparison, commands, excused: new Set(), faults: [], log: '' };
  const root = context.edits.roots.change;
  for (const command of commands.filter(({ exitCode, tests }) => exitCode && tests.some(hasFailed))) {
    const check = context.checks.find((each) => keyOf(each) === keyOf(command));
    if (!check || !isExcusable(judge.comparison, context)) continue;
    const onBase = context.onBase.find((each) => keyOf(each) === keyOf(command));
    const lacksCoverageAlready = command.missesCoverage && onBase?.missesCoverage;
    if (lacksCoverageAlready)
      context.note(
        `${codeSpan(command.command)} misses its threshold of coverage on the base too, so that is not held against the change.`,
      );
    const losesCoverage = command.missesCoverage === true && !lacksCoverageAlready;
    const othersPass =
      judge.reruns.get(keyOf(command))?.exitCode === 0 || (lacksCoverageAlready && endsWithTests(check));
    // Baton cannot keep a failed test from failing a command that only writes a JUnit file.
    const isPlain = command.runners.includes('junit') ? endsWithTests(check) : !mayHideTests(check, root) && othersPass;
    const hidesNothing = isPlain && !losesCoverage && command.unfinished.length === 0;
    const doubt = hidesNothing ? null : await runToEnd(context, judge, { check, command, losesCoverage }, judgement);
    const late = context.baseResults.lateFailures(command);
    if (judge.comparison.failingAlready.some(({ id }) => late.has(id)))
      judgement.faults.push(
        `tests of ${codeSpan(command.command)} fail, and the base failed them only after the change could have altered the services`,
      );
    else if (doubt)
      judgement.faults.push(
        `the tests of ${codeSpan(command.command)} that are flaky or fail on the base too ${doubt}`,
      );
    else judgement.excused.add(keyOf(command));
  }
  const { comparison } = judge;
  if (!isExcusable(comparison, context)) judgement.excused.clear();
  judgement.faults.push(
    ...faultOf(editedInVain(comparison, context), ['still cannot be loaded', 'still cannot be loaded']),
  );
  return { ...judgement, comparison };
}
