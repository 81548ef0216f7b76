// Runs the gate on each candidate, and then the new tests of each passing candidate on the others. Gates run one at a
// time: they may share the job's services, and one that is starved of CPU could time out.

import { type CrossTests, suiteResult } from '../formats/cross-tests.ts';
import type { GateResult } from '../formats/results.ts';
import { applyChanges, changesBetween, undoChanges } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import type { Task } from '../machine/task.ts';
import { candidateTrees, firstWith } from '../stages/select.ts';
import { SUITE_GATES } from '../stages/stage.ts';
import type { FileChange } from '../util/file-change.ts';
import { isTestFile } from '../util/paths.ts';

export interface Comparison {
  repo: Repository;
  task: Task;
  /** The tree that the candidates began from. */
  start: string;
  gate(what: string, tree: string, signal: AbortSignal): Promise<GateResult>;
  /** Like `gate`, but runs only the tests. */
  tests(what: string, tree: string, signal: AbortSignal): Promise<GateResult>;
  signal: AbortSignal;
  warn(text: string): void;
}

interface Survivor {
  agent: string;
  tests: FileChange[];
  withoutTests: string;
}

async function runSuite(
  comparison: Comparison,
  { agent: owner, tests }: Survivor,
  others: Survivor[],
  signal: AbortSignal,
): Promise<CrossTests['suites'][number]> {
  const { repo, start } = comparison;
  const run = async (what: string, tree: string): Promise<GateResult> =>
    comparison.tests(`${what} with the tests of ${owner}`, await applyChanges(repo, tree, tests), signal);
  const results: CrossTests['suites'][number]['results'] = {};
  for (const { agent, withoutTests } of others) results[agent] = suiteResult(await run(agent, withoutTests));
  return { owner, results, passes_on_base: (await run('the base', start)).passed };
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
    gates[agent] = await gate(`the change of ${agent}`, tree, signal);
    if (!gates[agent].passed) continue;
    const tests = (await changesBetween(repo, start, tree)).filter(({ path }) => isTestFile(path));
    survivors.push({ agent, tests, withoutTests: await undoChanges(repo, tree, tests) });
  }
  return { gates, suites: survivors.length > 1 ? await runSuites(comparison, survivors) : [] };
}
