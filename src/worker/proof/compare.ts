// The one comparison of test results, which the gate, the candidates and `baton eval` all use. It runs nothing.
import type { CommandTests, TestResult } from '../../runners/runner.ts';

export interface Runs {
  base: readonly TestResult[];
  change: readonly TestResult[];
  /** Further runs, on each side, of tests that failed. */
  changeAgain?: readonly TestResult[];
  baseAgain?: readonly TestResult[];
}

/** Every test that ran on either side is in exactly one list. Only `noLongerRun` holds results of the base. */
export interface Comparison {
  /** Pass on both sides. */
  kept: TestResult[];
  added: TestResult[];
  fixed: TestResult[];
  /** Fail in every run on the change, and are new or can pass on the base. */
  broken: TestResult[];
  /** Old tests that both fail and pass on the change. */
  flaky: TestResult[];
  addedFlaky: TestResult[];
  /** Fail in every run on both sides. */
  failingAlready: TestResult[];
  noLongerRun: TestResult[];
}

export function hasFailed({ status }: TestResult): boolean {
  return status === 'failed' || status === 'unloadable';
}

export function hasPassed({ status }: TestResult): boolean {
  return status === 'passed';
}

export function testsIn(commands: readonly CommandTests[]): TestResult[] {
  return commands.flatMap(({ tests }) => tests);
}

export function idsOf(tests: readonly TestResult[]): Set<string> {
  return new Set(tests.map(({ id }) => id));
}

export function filesOf(tests: readonly TestResult[]): Set<string> {
  return new Set(tests.flatMap(({ file }) => file ?? []));
}

/** Tells a gate's command from the others. */
export function keyOf({ command, source = '' }: { command: string; source?: string | undefined }): string {
  return `${source}\n${command}`;
}

/** Makes one of commands that have the same key, as when a job runs `npm test` in two folders. */
export function merged(commands: readonly CommandTests[]): CommandTests[] {
  const byKey = new Map<string, CommandTests>();
  const unexplained = ({ command, exitCode, tests, unfinished }: CommandTests): string[] =>
    exitCode !== 0 && !tests.some(hasFailed) ? [command] : unfinished;
  for (const command of commands) {
    const known = byKey.get(keyOf(command));
    byKey.set(keyOf(command), {
      ...known,
      ...command,
      ...(known && {
        exitCode: known.exitCode === 0 ? command.exitCode : known.exitCode,
        runners: [...new Set([...known.runners, ...command.runners])],
        unfinished: [known, command].flatMap(unexplained),
        tests: [...known.tests, ...command.tests],
      }),
    });
  }
  return [...byKey.values()];
}

/** The worst result of each test that was not skipped. */
function byId(tests: readonly TestResult[]): Map<string, TestResult> {
  const worst = new Map<string, TestResult>();
  for (const test of tests) {
    const known = worst.get(test.id);
    if (known ? hasPassed(known) && hasFailed(test) : test.status !== 'skipped') worst.set(test.id, test);
  }
  return worst;
}

/** A test can pass under one command and fail under another. */
function runOf({ command, id }: TestResult): string {
  return `${command}\n${id}`;
}

/** A hook, or the loading of a file, has a result only when it fails. */
function isAroundTests({ status, isHook }: TestResult): boolean {
  return status === 'unloadable' || isHook === true;
}

/** Tells whether a failure did not happen again. */
function recoveredIn(again: readonly TestResult[]): (failure: TestResult) => boolean {
  const passed = again.filter(hasPassed);
  const [runs, files] = [new Set(passed.map(runOf)), filesOf(passed)];
  const failing = idsOf(again.filter(hasFailed));
  return (test) =>
    runs.has(runOf(test)) || (isAroundTests(test) && files.has(test.file ?? '') && !failing.has(test.id));
}

export function compareTests({ base, change, changeAgain = [], baseAgain = [] }: Runs): Comparison {
  const [recovers, recoversOnBase] = [recoveredIn(changeAgain), recoveredIn(baseAgain)];
  const before = byId(base);
  const after = byId(change);
  const loadedLater = filesOf(change.filter((test) => isAroundTests(test) && recovers(test)));
  for (const [id, test] of byId(changeAgain))
    if (loadedLater.has(test.file ?? '') && !after.has(id)) after.set(id, test);
  const oldFiles = filesOf([...before.values()]);
  const unloadedOnBase = filesOf(base.filter(({ status }) => status === 'unloadable'));
  const failingOnBase = new Set(base.filter(hasFailed).map(runOf));

  function kindOf(test: TestResult): keyof Comparison {
    const old = before.get(test.id);
    if (hasPassed(test)) {
      if (old) return hasPassed(old) || recoversOnBase(old) ? 'kept' : 'fixed';
      return unloadedOnBase.has(test.file ?? '') ? 'fixed' : 'added';
    }
    const isOld = old || (isAroundTests(test) && oldFiles.has(test.file ?? ''));
    const lasting = (failuresById.get(test.id) ?? []).filter((failure) => !recovers(failure));
    if (lasting.length === 0) return isOld ? 'flaky' : 'addedFlaky';
    const failsAlready = lasting.every((failure) => failingOnBase.has(runOf(failure)) && !recoversOnBase(failure));
    return failsAlready ? 'failingAlready' : 'broken';
  }

  const failuresById = new Map<string, TestResult[]>();
  for (const test of [...change, ...after.values()].filter(hasFailed))
    failuresById.set(test.id, [...(failuresById.get(test.id) ?? []), test]);
  const comparison: Comparison = {
    ...{ kept: [], added: [], fixed: [], broken: [], flaky: [], addedFlaky: [], failingAlready: [] },
    noLongerRun: [...before.values()].filter(({ id, status }) => !after.has(id) && status !== 'unloadable'),
  };
  for (const test of after.values()) comparison[kindOf(test)].push(test);
  return comparison;
}

/** Pairs each test that no longer runs with a new one that has the same key, and returns those that are left over. */
export function withoutPairs(
  lost: readonly TestResult[],
  added: readonly TestResult[],
  pairKey: (test: TestResult) => string | undefined,
): { lost: TestResult[]; added: TestResult[] } {
  const unpaired = (tests: readonly TestResult[], others: readonly TestResult[]): TestResult[] => {
    const left = new Map<string | undefined, number>();
    for (const key of others.map(pairKey)) if (key !== undefined) left.set(key, (left.get(key) ?? 0) + 1);
    return tests.filter((test) => {
      const key = pairKey(test);
      const count = left.get(key) ?? 0;
      left.set(key, count - 1);
      return count <= 0;
    });
  };
  return { lost: unpaired(lost, added), added: unpaired(added, lost) };
}
