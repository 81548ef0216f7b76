// Runs a triage's test: on the base, to see whether it shows the bug, and then on older commits.
import { MAX_REPRODUCING_TESTS, type Reproduction } from '../formats/triage.ts';
import { applyChanges, treeOf } from '../git/objects.ts';
import { fetchCommits } from '../git/remote.ts';
import { transplant } from '../git/transplant.ts';
import type { Task } from '../machine/task.ts';
import type { Selection, TestResult } from '../runners/runner.ts';
import { openTest, type TestPatch, withTest } from '../stages/triage/test.ts';
import { head, tail } from '../util/text.ts';
import { type Probe, searchHistory } from './bisect.ts';
import type { Gate } from './gate.ts';
import type { TestRun, TestSession } from './test-session.ts';
import type { Contents } from './workspace-factory.ts';

const OUTPUT_BYTES = 2000;
/** An old commit on which the test hangs may take this long, so that it cannot use up the whole search. */
const PROBE = { minMs: 120_000, timesToday: 5 };

/** A test that imports inside its body fails in the ordinary way when the import does. */
const LOAD_ERROR =
  /^.{0,100}?(Cannot find (module|package)|ERR_MODULE_NOT_FOUND|\b(ModuleNotFound|Import|Load|NoClassDefFound)Error\b)/;

function statusOf({ status, message }: TestResult): TestResult['status'] {
  return status === 'failed' && LOAD_ERROR.test(message) ? 'unloadable' : status;
}

/** The result of these tests in one run. It is `skipped` if none failed and any did not run. */
export function probeOf({ commands }: TestRun, wanted: readonly { id: string }[]): Probe {
  const ids = new Set(wanted.map(({ id }) => id));
  const results = commands.flatMap(({ tests }) => tests).filter(({ id }) => ids.has(id));
  const failed = results.find((test) => statusOf(test) === 'failed');
  // Line numbers and times differ from one commit to the next.
  if (failed) return { result: 'fails', detail: failed.message.split('\n', 1)[0]?.replace(/\d+/g, '') };
  const passed = new Set(results.filter(({ status }) => status === 'passed').map(({ id }) => id));
  return { result: passed.size === ids.size ? 'passes' : 'skipped' };
}

interface Context {
  gate: Gate;
  task: Task;
  test: TestPatch;
  session: TestSession;
  signal: AbortSignal;
}

function contentsAt({ base, base_branch }: Task, commit: string, tree: string): Contents {
  return { commit, tree, base, baseBranch: base_branch };
}

/** What the test did on the base. `isNew` is false if its tests existed before, and the patch only changed them. */
interface Finding {
  result: Reproduction['result'];
  tests: TestResult[];
  run: TestRun;
  isNew?: boolean;
}

/** Why a run in which none of the test's results passed or failed shows nothing. */
function withoutResults(run: TestRun): Finding {
  const unloadable = run.tests.filter((test) => statusOf(test) === 'unloadable');
  if (unloadable.length > 0) return { result: 'cannot_load', tests: unloadable, run };
  const isUnknown = run.commands.length > 0 && run.commands.every(({ runners }) => runners.length === 0);
  if (!isUnknown || run.result.timed_out) return { result: 'not_run', tests: [], run };
  return { result: run.result.passed ? 'not_run' : 'no_results', tests: [], run };
}

async function runOnBase({ gate, task, test, session, signal }: Context): Promise<Finding> {
  const { repo } = gate.workspaces.settings;
  const base = await treeOf(repo, task.commit);
  const tested = await withTest(repo, base, test);
  const runOn = (tree: string, selection: Selection): Promise<TestRun> =>
    session.run(contentsAt(task, task.commit, tree), selection, { signal });

  let selection: Selection = { files: test.changes.map(({ path }) => path) };
  let run = await runOn(tested, selection);
  // Test data has no tests of its own, and some runners do not say which file a test is in.
  if (run.tests.length === 0 && run.commands.some(({ runners }) => runners.length > 0) && !run.result.timed_out) {
    selection = {};
    run = await runOn(tested, selection);
  }
  const results = run.tests.filter((each) => ['passed', 'failed'].includes(statusOf(each)));
  if (results.length === 0) return withoutResults(run);

  const hasOnlyNewFiles = selection.files && test.changes.every(({ before }) => !before);
  const before = new Map(
    hasOnlyNewFiles ? [] : (await runOn(base, selection)).tests.map((each) => [each.id, each.status]),
  );
  const failed = results.filter(({ status }) => status === 'failed');
  const failing = failed.filter(({ id }) => before.get(id) !== 'failed').slice(0, MAX_REPRODUCING_TESTS);
  if (failing.length > 0) {
    const second = await runOn(tested, { tests: failing });
    const again = failing.filter((each) => probeOf(second, [each]).result === 'fails');
    return again.length > 0 ? { result: 'fails', tests: again, run } : { result: 'flaky', tests: failing, run };
  }
  const added = results.filter(({ id }) => !before.has(id));
  const unloadable = run.tests.filter((each) => statusOf(each) === 'unloadable' && before.get(each.id) !== each.status);
  if (unloadable.some(({ file }) => !file || test.changes.some(({ path }) => path === file)))
    return { result: 'cannot_load', tests: unloadable, run };
  if (added.length > 0) return { result: 'passes', tests: added, run, isNew: true };
  if (failed.length > 0) return { result: 'fails_without', tests: failed, run };
  return selection.files ? { result: 'passes', tests: results, run } : { result: 'not_run', tests: [], run };
}

/** The trees on which to try the test at an old commit: with its patch applied, and with its files as they are today. */
async function treesAt({ gate, test }: Context, commit: string, found: Finding): Promise<string[]> {
  const { repo } = gate.workspaces.settings;
  await fetchCommits(repo, [commit]);
  const tree = await treeOf(repo, commit);
  const patched = await transplant(repo, test.from, test.to, tree);
  // Today's version of an old test may fail on an old commit for reasons that have nothing to do with the report.
  const mayReplace = found.result === 'fails' || found.isNew;
  const replaced = mayReplace ? await applyChanges(repo, tree, test.changes) : null;
  return [...new Set([patched, replaced])].filter((each) => each !== null);
}

async function search(context: Context, found: Finding): Promise<Reproduction['history']> {
  const { gate, task, session } = context;
  const { config, log } = gate.workspaces.settings;
  const overdue = AbortSignal.timeout(Math.ceil(config.limits.gate_minutes * 60_000));
  const signal = AbortSignal.any([context.signal, overdue]);
  const timeoutMs = Math.max(PROBE.minMs, PROBE.timesToday * found.run.result.seconds * 1000);
  const history = await gate.workspaces.history(task.commit, signal);

  async function probe(commit: string): Promise<Probe> {
    let probed: Probe = { result: 'skipped' };
    for (const tree of await treesAt(context, commit, found)) {
      const run = await session.run(contentsAt(task, commit, tree), { tests: found.tests }, { signal, timeoutMs });
      probed = probeOf(run, found.tests);
      if (probed.result !== 'skipped' || run.result.timed_out) break;
    }
    log.info(`The test on ${commit.slice(0, 10)}: ${probed.result}.`);
    return probed;
  }

  return searchHistory({
    repo: history.repo,
    shallow: await history.shallow(),
    tip: task.commit,
    today: probeOf(found.run, found.tests),
    versions: task.reproduction?.versions ?? [],
    overdue,
    probe,
  });
}

function outputOf({ result, tests: [first], run }: Finding): string {
  if (result === 'passes') return '';
  return first?.message ? head(first.message, OUTPUT_BYTES) : tail(run.result.log, OUTPUT_BYTES);
}

export async function reproduce(gate: Gate, task: Task, signal: AbortSignal): Promise<Reproduction> {
  if (!task.reproduction) throw new Error('The task has no test to run.');
  if (!gate.hasTests) return { result: 'not_run', tests: [], output: 'The gate has no tests to run.', history: null };
  await using session = gate.testSession();
  const context = {
    gate,
    task,
    session,
    signal,
    test: await openTest(gate.workspaces.settings.repo, task.reproduction),
  };
  const found = await runOnBase(context);
  found.tests = found.tests.slice(0, MAX_REPRODUCING_TESTS);
  const { result, tests } = found;
  return {
    result,
    tests: tests.map(({ id, runner, command, name, file }) => ({ id, runner, command, name, file })),
    output: outputOf(found),
    history: result === 'fails' || result === 'passes' ? await search(context, found) : null,
  };
}
