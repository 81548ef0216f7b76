// The few lines in which a pull request, a review, the reviewer's input and the terminal all state the proof.

import { showInvisible } from '../util/invisible.ts';
import { codeSpan, count, listSome } from '../util/text.ts';
import type { ChangedTest, HunkProof, NamedTest, Proof, TestList, TestProof } from './proof.ts';
import type { GateResult, TestCheck } from './results.ts';

export interface ProofLine {
  mark: 'good' | 'warning' | 'neutral';
  /** Markdown. Names and paths are in code spans. */
  text: string;
}

export interface ProofStyle {
  /** How many tests or hunks one line names. */
  named: number;
  /** Makes a place a link. `commit` is set if the place is not in the change's own version of the file. */
  link?(label: string, place: { file: string; line?: number | undefined; commit?: string | undefined }): string;
  /** Makes a worker's sentence safe to show. */
  clean?(markdown: string): string;
  /** What the review said of a changed test. */
  answer?(id: string): string;
}

const TEST_CHECK: Record<TestCheck['result'], ProofLine> = {
  fail_without_change: { mark: 'good', text: 'The new tests fail without the change, as they should.' },
  pass_without_change: { mark: 'warning', text: 'The new tests do not notice the change: they pass without it.' },
  not_determined: { mark: 'neutral', text: 'Baton could not tell whether new tests fail without the change.' },
};
const NAMED_ON_BASE = 5;
const EXIT_CODE_ONLY = 'Only the exit code is known, because the gate reported no result for each test.';
/** Another command may have run tests of which it reported nothing. */
const NO_TEST_SEEN = 'Only the exit code is known, because no runner reported a test that ran.';

function agree(number: number, one: string, many: string): string {
  return `${number} ${number === 1 ? one : many}`;
}

function placeOf({ file, line }: Omit<NamedTest, 'name'>, style: ProofStyle, commit?: string): string {
  if (!file) return '';
  const label = codeSpan(showInvisible(line ? `${file}:${line}` : file));
  return style.link?.(label, { file, line, commit }) ?? label;
}

function nameOf(test: NamedTest, style: ProofStyle, commit?: string): string {
  const place = placeOf(test, style, commit);
  if (test.name === test.file) return place;
  return `${codeSpan(showInvisible(test.name))}${place && ` (${place})`}`;
}

function namesOf(names: string[], all: number, { named }: ProofStyle): string {
  const shown = names.slice(0, named);
  return `${listSome(shown, named)}${all > shown.length ? ` and ${all - shown.length} more` : ''}`;
}

/** The first tests of a list by name and place, as Markdown. */
export function describeTests(list: TestList, style: ProofStyle, commit?: string): string {
  const names = list.named.map((test) => nameOf(test, style, commit));
  return namesOf(names, list.count, style);
}

/** What a gate that fails on the base means for a change, as a Markdown sentence. */
export function describeRedBase({ failing }: GateResult): string {
  if (!failing) return 'The change will have to pass it.';
  return `Tests that fail there are not held against the change: ${describeTests(failing, { named: NAMED_ON_BASE })}.`;
}

function newTestsClause({ added, fail_without: failing, vacuous }: TestProof): string {
  const areNew = agree(added, 'is new', 'are new');
  if (added === 0) return 'none is new';
  if (vacuous.count === added) return `${areNew}, but ${added === 1 ? 'passes' : 'pass'} without the change`;
  if (!failing) return areNew;
  if (failing === added) return `${areNew}, and ${added === 1 ? 'fails' : 'fail'} without the change`;
  return `${areNew}, and ${agree(failing, 'of them fails', 'of them fail')} without the change`;
}

function hunksClause(hunks: HunkProof | undefined): string {
  const all = hunks ? hunks.tested + hunks.untested.count : 0;
  return hunks && all > 0 ? `${hunks.tested} of ${agree(all, 'hunk is', 'hunks are')} tested` : '';
}

function summaryOf(tests: TestProof, { changed, hunks }: Proof, passed: boolean): ProofLine {
  const { added, fail_without, vacuous, extended, fixed, skipped } = tests;
  if (tests.passed + tests.flaky.count === 0)
    return { mark: 'warning', text: passed ? NO_TEST_SEEN : 'No test passes.' };
  const clauses = [
    `${agree(tests.passed, 'test passes', 'tests pass')}${skipped > 0 ? ` (${skipped} skipped)` : ''}`,
    (added > 0 || (passed && extended + fixed === 0)) && newTestsClause(tests),
    extended > 0 && `${agree(extended, 'was extended, and fails', 'were extended, and fail')} without the change`,
    fixed > 0 && `${fixed} failed on the base`,
    hunksClause(hunks),
  ];
  const isProven = passed && (fail_without ?? 0) + extended + fixed > 0;
  const isInDoubt = changed.length > 0 || Boolean(hunks?.untested.count) || (!isProven && vacuous.count > 0);
  return {
    mark: isInDoubt ? 'warning' : isProven ? 'good' : 'neutral',
    text: `${clauses.filter(Boolean).join('; ')}.`,
  };
}

/** Names an old test that fails on the change, without its id. */
export function describeChanged(test: ChangedTest, style: ProofStyle, base?: string): string {
  const name = nameOf(test, style, base);
  if (test.name === test.file) return `The base's version of ${name} fails on the change`;
  if (test.count === 1) return `The old test ${name} fails on the change`;
  return `The old test ${name} and ${test.count - 1} more fail on the change`;
}

function exceptionsOf({ tests, changed, hunks, base }: Proof, style: ProofStyle): ProofLine[] {
  const about = (mark: ProofLine['mark'], title: string, list?: TestList, commit?: string): ProofLine[] =>
    list?.count ? [{ mark, text: `${title}: ${describeTests(list, style, commit)}.` }] : [];
  const warning = (text: string): ProofLine => ({ mark: 'warning', text });
  const places = ({ named, count }: HunkProof['untested']): string =>
    namesOf(
      named.map((hunk) => (hunk.operand ? nameOf({ ...hunk, name: hunk.operand }, style) : placeOf(hunk, style))),
      count,
      style,
    );
  return [
    ...changed
      .slice(0, style.named)
      .map((test) =>
        warning(`${test.id}: ${describeChanged(test, style, base)}. ${style.answer?.(test.id) ?? ''}`.trim()),
      ),
    ...(changed.length > style.named
      ? [warning(`Old tests fail on the change in ${count(changed.length - style.named, 'more place')}.`)]
      : []),
    ...about('warning', 'No longer run', tests?.no_longer_run, base),
    ...(hunks?.untested.count ? [warning(`No test of the change notices ${places(hunks.untested)}.`)] : []),
    ...about('neutral', 'New, but passing without the change', tests?.vacuous),
    ...about('warning', 'Flaky, and not held against the change', tests?.flaky),
    ...about('warning', 'Failing on the base too, and not held against the change', tests?.failing_already),
    ...(hunks?.unreached.count
      ? [
          {
            mark: 'neutral',
            text: `The time did not suffice to check ${count(hunks.unreached.count, 'hunk')}: ${places(hunks.unreached)}.`,
          } as const,
        ]
      : []),
  ];
}

/** A summary, and then a line for each kind of exception. */
export function describeProof(
  { result: { proof, passed }, test_check }: { result: GateResult; test_check: TestCheck | null },
  style: ProofStyle,
): ProofLine[] {
  const clean = style.clean ?? String;
  const checked = test_check
    ? [
        {
          ...TEST_CHECK[test_check.result],
          text: `${TEST_CHECK[test_check.result].text} ${clean(test_check.reason)}`.trim(),
        },
      ]
    : [];
  if (!proof) return checked;
  const hunks = hunksClause(proof.hunks);
  const summary: ProofLine[] = proof.tests
    ? [summaryOf(proof.tests, proof, passed)]
    : [{ mark: 'neutral', text: `${EXIT_CODE_ONLY}${hunks && ` ${hunks}.`}` }, ...checked];
  const notes = proof.notes.map((note): ProofLine => ({ mark: 'neutral', text: clean(note) }));
  return [...summary, ...exceptionsOf(proof, style), ...notes];
}
