// Runs the gate on each candidate, and then the new tests of each passing candidate on the others. Gates run one at a
// time: they may share the job's services, and one that is starved of CPU could time out.

import type { CrossTests, SuiteResult } from '../formats/cross-tests.ts';
import { failedCommands } from '../formats/gate.ts';
import { applyChanges, changesBetween, undoChanges } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import type { Task } from '../machine/task.ts';
import type { Selection, TestResult } from '../runners/runner.ts';
import { candidateTrees, firstWith } from '../stages/select.ts';
import { SUITE_GATES } from '../stages/stage.ts';
import type { FileChange } from '../util/file-change.ts';
import { isTestFile } from '../util/paths.ts';
import { outcomesIn } from './proof/new-tests.ts';
import type { Proven } from './proof/prove.ts';
import type { TestRun } from './test-session.ts';

export interface Comparison {
  repo: Repository;
  task: Task;
  /** The tree that the candidates began from. */
  start: string;
  gate(what: string, tree: string, signal: AbortSignal): Promise<Proven>;
  tests(tree: string, selection: Selection, signal: AbortSignal): Promise<TestRun>;
  signal: AbortSignal;
  warn(text: string): void;
}

interface Survivor {
  agent: string;
  tests: FileChange[];
  withoutTests: string;
  /** The passing tests in those files. Null if only exit codes are known. */
  own: TestResult[] | null;
}

function suiteResult(run: TestRun, tests: TestResult[] | null): SuiteResult {
  if (failedCommands(run.result)[0]?.phase === 'setup') return 'not_loaded';
  if (!tests) return run.result.passed ? 'passed' : 'failed';
  const { failing, passing } = outcomesIn(run, tests, []);
  if (run.result.timed_out || tests.some(({ id }) => failing.has(id))) return 'failed';
  return passing.size === tests.length ? 'passed' : 'not_loaded';
}

async function runSuite(
  comparison: Comparison,
  { agent: owner, tests, own }: Survivor,
  others: Survivor[],
  signal: AbortSignal,
): Promise<CrossTests['suites'][number]> {
  const { repo, start } = comparison;
  const run = async (tree: string, chosen: TestResult[] | null): Promise<TestRun> =>
    comparison.tests(await applyChanges(repo, tree, tests), chosen ? { tests: chosen } : {}, signal);
  const results: CrossTests['suites'][number]['results'] = {};
  const onBase = own?.length === 0 ? null : await run(start, own);
  if (!onBase || suiteResult(onBase, own) === 'passed') return { owner, results, passes_on_base: true };
  const passing = outcomesIn(onBase, own ?? [], []).passing;
  const telling = own?.filter(({ id }) => !passing.has(id)) ?? null;
  for (const { agent, withoutTests } of others) results[agent] = suiteResult(await run(withoutTests, telling), telling);
  return { owner, results, passes_on_base: false };
}

async function runSuites(comparison: Comparison, survivors: Survivor[]): Promise<CrossTests['suites']> {
  const overdue = AbortSignal.timeout(Math.ceil(SUITE_GATES * comparison.task.config.limits.gate_minutes * 60_000));
  const signal = AbortSignal.any([comparison.signal, overdue]);
  const suites: CrossTests['suites'] = [];
  try {
    for (const owner of survivors.filter(({ tests }) => tests.some(({ after }) => after))) {
      const others = survivors.filter((other) => other !== owner);
      suites.push(await runSuite(comparison, owner, others, signal));
    }
    return suites;
  } catch (error) {
    if (!overdue.aborted) throw error;
    comparison.warn("Running the candidates on each other's tests took too long, so those tests took no part.");
    // Discard the suites that did run, because a partial set would favour their owners.
    return [];
  }
}

export async function compare(comparison: Comparison): Promise<CrossTests> {
  const { repo, task, start, gate, signal } = comparison;
  const trees = await candidateTrees(repo, task, start);
  const gates: CrossTests['gates'] = {};
  const survivors: Survivor[] = [];
  for (const [agent, tree] of trees) {
    if (firstWith(trees, tree) !== agent) continue;
    const { result, own } = await gate(`the change of ${agent}`, tree, signal);
    gates[agent] = result;
    if (!result.passed) continue;
    const tests = (await changesBetween(repo, start, tree)).filter(({ path }) => isTestFile(path));
    survivors.push({
      agent,
      tests,
      withoutTests: await undoChanges(repo, tree, tests),
      own: result.proof?.tests ? own : null,
    });
  }
  return { gates, suites: survivors.length > 1 ? await runSuites(comparison, survivors) : [] };
}
