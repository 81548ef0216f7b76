// Counts a comparison as people would: a test that is only renamed or moved is neither new nor gone.
import type { TestProof } from '../../formats/proof.ts';
import type { TestResult } from '../../runners/runner.ts';
import { type Comparison, idsOf, testsIn, withoutPairs } from './compare.ts';
import type { ProofContext } from './context.ts';
import type { Judgement } from './failures.ts';
import type { WithoutChange } from './new-tests.ts';
import { listOf } from './report.ts';

interface NewAndLost {
  added: TestResult[];
  lost: TestResult[];
}

/** Runners differ in how they join a test's name to those of its groups. */
function plainName({ name }: TestResult): string {
  return name.replace(/[^\p{L}\p{N}]+/gu, ' ').trim();
}

/** The tests that the change writes and those that it stops, as far as that shows without another run. */
export function newAndLost(
  { edits, onBase }: ProofContext,
  { added, noLongerRun }: Comparison,
  ownFiles: ReadonlySet<string>,
): NewAndLost {
  const status = new Map(edits.all.map((change) => [change.path, change.status]));
  const isEdited = ({ file }: TestResult): boolean => file === undefined || status.has(file);
  // In a file that the change leaves alone, a name is random, comes from the code's data, or is another runner's.
  const inPlace = withoutPairs(noLongerRun, added, (test) =>
    isEdited(test) ? undefined : `${test.file}:${test.line}`,
  );
  const named = withoutPairs(inPlace.lost, inPlace.added, (test) => (isEdited(test) ? undefined : test.file));
  const moved = withoutPairs(named.lost, named.added, (test) => (isEdited(test) ? plainName(test) : undefined));
  const isBaseKnown = onBase.some(({ runners }) => runners.length > 0);
  const isWritten = (test: TestResult): boolean =>
    isBaseKnown ? isEdited(test) || ownFiles.has(test.file ?? '') : status.get(test.file ?? '') === 'added';
  return { lost: moved.lost, added: moved.added.filter(isWritten) };
}

export function tallyOf(
  { edits }: ProofContext,
  { comparison, commands }: Judgement,
  { added, lost, changed, without }: NewAndLost & { changed: ReadonlySet<string>; without: WithoutChange | null },
): TestProof {
  const { kept, fixed, flaky, failingAlready } = comparison;
  const status = new Map(edits.all.map((change) => [change.path, change.status]));
  const failsWithout = ({ id }: TestResult): boolean =>
    Boolean(without?.failing.has(id) || without?.unloadable.has(id));
  const passesWithout = ({ id }: TestResult): boolean => Boolean(without?.passing.has(id));
  const placeOf = ({ file = '' }: TestResult): string => (status.get(file) === 'modified' ? file : 'moved');
  const renamed = withoutPairs(
    lost.filter(({ id }) => !changed.has(id)),
    added.filter((test) => !failsWithout(test)),
    (test) => (status.has(test.file ?? '') || !test.file ? placeOf(test) : undefined),
  );
  const proving = added.filter(failsWithout);
  const failedByChance = fixed.filter((test) => passesWithout(test) && !status.has(test.file ?? ''));
  const ran = idsOf(testsIn(commands).filter((test) => test.status !== 'skipped'));
  return {
    passed: kept.length + comparison.added.length + fixed.length,
    skipped: [...idsOf(testsIn(commands))].filter((id) => !ran.has(id)).length,
    added: proving.length + renamed.added.length,
    fail_without: without && proving.length,
    vacuous: listOf(renamed.added.filter(passesWithout)),
    extended: kept.filter(({ id }) => without?.failing.has(id) && !changed.has(id)).length,
    fixed: fixed.filter((test) => !passesWithout(test) && !changed.has(test.id)).length,
    flaky: listOf([...flaky, ...failedByChance]),
    failing_already: listOf(failingAlready),
    no_longer_run: listOf(renamed.lost),
  };
}
