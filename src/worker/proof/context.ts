import { describeGate } from '../../formats/gate.ts';
import type { TestCheck } from '../../formats/results.ts';
import { changesBetween } from '../../git/objects.ts';
import type { Repository } from '../../git/repository.ts';
import type { CommandTests, Selection } from '../../runners/runner.ts';
import type { Gate, GateRun } from '../gate.ts';
import type { TestRun, TestSession } from '../test-session.ts';
import type { Contents } from '../workspace-factory.ts';
import type { BaseResults } from './base-results.ts';
import { type Check, followChecks, mayHideTests, onlyLints, rootOf } from './checks.ts';
import { filesOf, hasFailed, idsOf, keyOf, testsIn } from './compare.ts';
import { type Edits, sortEdits } from './edits.ts';

/** A run of chosen tests has hung if it takes this many times as long as the whole gate did, and some more seconds. */
const HANG = { factor: 3, seconds: 60 };

export interface Proving {
  gate: Gate;
  base: Contents;
  change: Contents;
  /** Filled in as far as the proof needs it. */
  baseResults: BaseResults;
  /** The commands that the config's rules add. */
  added: readonly string[];
  /** Baton's own documents, which are no part of the change. */
  documents: readonly string[];
  /** Whether to find out which tests fail without the change and which hunks are tested. Neither blocks a change. */
  measures: boolean;
  signal: AbortSignal;
}

export type Side = 'base' | 'change';

/** What each part of a proof knows of the change, and the runs that it can ask for. */
export interface ProofContext {
  repo: Repository;
  trees: Record<Side, string>;
  edits: Edits;
  /** The gate's commands that ran on the change. */
  checks: Check[];
  /** What each of them reported on the base. Empty if the base could tell nothing. */
  onBase: CommandTests[];
  baseResults: Pick<BaseResults, 'lateFailures'>;
  /** Runs chosen tests, and goes on after a failed one. `side` says from which commit the tree was made. */
  runTests(side: Side, tree: string, selection: Selection): Promise<TestRun>;
  /** Runs some of the gate's commands as the gate itself does. */
  runChecks(side: Side, tree: string, checks: readonly Check[]): Promise<GateRun>;
  /** Records what could not be found out, as a Markdown sentence. */
  note(sentence: string): void;
}

export function undetermined(reason: string): TestCheck {
  return { result: 'not_determined', reason: reason.slice(0, 500) };
}

export function wasStopped({ result }: Pick<TestRun, 'result'>): boolean {
  return result.timed_out || result.exceeded !== undefined;
}

/** Looks at the change, and runs on the base those commands whose results there are needed and not yet known. */
export async function openProof(
  { gate, baseResults, added, documents, signal, ...sides }: Proving,
  session: Pick<TestSession, 'run'>,
  { tests, result }: GateRun,
  notes: string[],
): Promise<ProofContext> {
  const { repo, config, log } = gate.workspaces.settings;
  const trees = { base: sides.base.tree, change: sides.change.tree };
  const timeoutMs = 1000 * Math.min(HANG.factor * result.seconds + HANG.seconds, config.limits.gate_minutes * 60);
  const runTests: ProofContext['runTests'] = (side, tree, selection) =>
    session.run({ ...sides[side], tree }, selection, { signal, timeoutMs });
  const runChecks: ProofContext['runChecks'] = (side, tree, only) =>
    gate.runOnly({ ...sides[side], tree }, only, signal);

  const roots = { base: await rootOf(repo, trees.base), change: await rootOf(repo, trees.change) };
  const all = (await changesBetween(repo, trees.base, trees.change)).filter(({ path }) => !documents.includes(path));
  const ran = new Set(tests.map(keyOf));
  const commands = gate.commands(added).filter((command) => ran.has(keyOf(command)));
  const checks = await followChecks(commands, roots, new Set(all.map(({ path }) => path)));
  const sort = (): Promise<Edits> =>
    sortEdits(repo, { roots, all, checks, reported: filesOf(testsIn([...tests, ...baseResults.of(checks)])) });

  let edits = await sort();
  const reporting = new Set(tests.filter(({ runners }) => runners.length > 0).map(keyOf));
  const mayDiffer = edits.addsExit || edits.tests.length + edits.harness.length > 0;
  const isNeeded = (check: Check): boolean => reporting.has(keyOf(check)) || (mayDiffer && !onlyLints(check));
  // A dependency or the date may have broken a test since another pipeline saw it pass, which is no change's fault.
  const mayBeStale = (known: CommandTests): boolean => {
    const red = idsOf(known.tests.filter(hasFailed));
    const onChange = testsIn(tests.filter((command) => keyOf(command) === keyOf(known)));
    return known.isBorrowed === true && onChange.some((test) => hasFailed(test) && !red.has(test.id));
  };
  const unknown = checks.filter((check) => isNeeded(check) && baseResults.of([check]).every(mayBeStale));
  if (unknown.length > 0) {
    const onBase = await runChecks('base', trees.base, unknown);
    log.info(`The tests on the base: ${describeGate(onBase.result)} (${onBase.result.seconds.toFixed(1)} s).`);
    baseResults.add(onBase.tests);
    if (baseResults.of(unknown).length === 0)
      notes.push(`Baton could not compare the tests with those of the base, where ${describeGate(onBase.result)}.`);
    edits = await sort();
  }
  const isCutShort = (check: Check): boolean =>
    baseResults
      .of([check])
      .filter(({ runners }) => !runners.includes('junit'))
      .some(
        ({ exitCode, unfinished, tests }) =>
          exitCode && tests.some(hasFailed) && (unfinished.length > 0 || mayHideTests(check, roots.base)),
      );
  // A failed test may have kept later ones from running there, and a change could then rewrite those unseen.
  if (checks.some(isCutShort)) {
    const whole = await runTests('base', trees.base, {});
    if (!wasStopped(whole)) baseResults.add(whole.commands.filter(({ tests }) => tests.length > 0));
    edits = await sort();
  }
  const note = (sentence: string): void => void notes.push(sentence);
  const onBase = baseResults.of(checks);
  if (onBase.some(({ exitCode }) => exitCode === null))
    note('The run on the base timed out or was stopped, so only part of its tests were compared.');
  return { repo, trees, edits, checks, onBase, baseResults, runTests, runChecks, note };
}
