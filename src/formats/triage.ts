// What a triage found: an agent's opinion of a report, and what Baton saw when it ran the agent's test.
import { z } from 'zod';
import { codeSpan, count, listSome, shortLine } from '../util/text.ts';

export const MAX_REPRODUCING_TESTS = 50;
export const MAX_SUSPECTS = 5;
const NAMED = 3;

export const Claim = z.enum(['bug', 'needs_info', 'duplicate', 'not_a_bug', 'request']);
export type Claim = z.infer<typeof Claim>;

const PastCommit = z.object({
  id: z.string().regex(/^[0-9a-f]{40,64}$/),
  subject: z.string().max(300),
  tag: z.string().max(300).optional(),
});
export type PastCommit = z.infer<typeof PastCommit>;

/** What became of the test on earlier commits. */
export const HistorySearch = z.object({
  /** The oldest commit that was tried and has today's result. */
  oldest: PastCommit,
  /** An earlier commit with the opposite result, if one was found. */
  opposite: PastCommit.nullable(),
  /** The commits of which one changed the result, newest first. `suspect_count` includes those that are not listed. */
  suspects: z.array(PastCommit).max(MAX_SUSPECTS),
  suspect_count: z.int().nonnegative(),
  /** How many commits were skipped, because they could not be built or the test did not run on them. */
  skipped: z.int().nonnegative(),
  /** Why the search ended early: its time was up, or older commits had not been fetched. */
  cut_by: z.enum(['time', 'history']).nullable(),
});
export type HistorySearch = z.infer<typeof HistorySearch>;

/** What a runner needs to run a test again. */
export const ChosenTest = z.object({
  id: z.string().max(1000),
  runner: z.string().max(50),
  command: z.string().max(20_000),
  name: z.string().max(1000),
  file: z.string().max(4096).optional(),
});

/** The runs of the agent's test. Only the result `fails` means that the bug is reproduced. */
export const Reproduction = z.object({
  result: z.enum(['fails', 'passes', 'flaky', 'fails_without', 'cannot_load', 'no_results', 'not_run']),
  /** The tests that the result is about. */
  tests: z.array(ChosenTest).max(MAX_REPRODUCING_TESTS),
  /** The first failure's message, or else the end of the output. */
  output: z.string().max(4000),
  history: HistorySearch.nullable(),
});
export type Reproduction = z.infer<typeof Reproduction>;

export const Triage = z.object({
  agent: z.string(),
  claim: Claim,
  /** The agent's reasons, or its question. */
  text: z.string(),
  duplicate_of: z.int().nullable(),
  labels: z.array(z.string()),
  /** The commit that the agent worked on, to which the test's patch applies. */
  written_on: z.string(),
  /** The commit that the test ran on. It is a later one if the branch moved in between. */
  commit: z.string(),
  branch: z.string(),
  test_files: z.array(z.string()),
  /** The other files that the agent changed. Baton dropped those changes. */
  dropped_files: z.array(z.string()),
  reproduction: Reproduction.nullable(),
});
export type Triage = z.infer<typeof Triage>;

export function isReproduced({ reproduction }: Pick<Triage, 'reproduction'>): boolean {
  return reproduction?.result === 'fails';
}

/** GitHub turns a bare commit id into a link. */
function short(id: string): string {
  return id.slice(0, 10);
}

function named({ id, tag }: PastCommit): string {
  return tag ? `${codeSpan(tag)} (${short(id)})` : short(id);
}

/** The one commit that changed the test's result, if the search found it. */
function culpritOf(history: HistorySearch | null | undefined): PastCommit | undefined {
  return history?.suspect_count === 1 ? history.suspects[0] : undefined;
}

const OPINIONS: Record<Claim, string> = {
  bug: 'Not reproduced: the agent thinks that it is a bug, and has no test for it',
  needs_info: 'More information is needed',
  duplicate: 'The agent thinks that this is a duplicate',
  not_a_bug: 'The agent thinks that this is not a bug',
  request: 'The agent thinks that this is a request, and not a bug',
};

const RESULTS: Record<Reproduction['result'], string> = {
  fails: 'Reproduced',
  passes: 'Not reproduced: the test passes',
  flaky: 'Not reproduced: the test fails only sometimes',
  fails_without: 'Not reproduced: only tests that already failed are failing',
  cannot_load: 'Not reproduced: the test cannot load',
  no_results: 'Not reproduced: Baton cannot tell why the tests fail',
  not_run: 'Not reproduced: the test did not run',
};

/** The result in one line, with no text but Baton's own. */
export function triageHeadline({ claim, duplicate_of, reproduction }: Triage): string {
  if (!reproduction) return OPINIONS[claim] + (duplicate_of ? ` of #${duplicate_of}` : '');
  const culprit = culpritOf(reproduction.history);
  const since = culprit && `${reproduction.result === 'fails' ? ': it broke in' : ' since'} ${short(culprit.id)}`;
  return RESULTS[reproduction.result] + (since ?? '');
}

function runFact({ branch, commit }: Triage, { result, tests }: Reproduction): string {
  const names = listSome(
    tests.map(({ name }) => codeSpan(shortLine(name, 100))),
    NAMED,
  );
  const subject = names || 'The test';
  const place = `${codeSpan(branch)} (${short(commit)})`;
  return {
    fails: `${subject} failed twice on ${place}.`,
    passes: `${subject} passed on ${place}.`,
    flaky: `${subject} failed on ${place}, and did not fail in a second run.`,
    fails_without: `${subject} failed on ${place}, with and without the agent's changes.`,
    cannot_load: `The test could not be loaded or compiled on ${place}, which shows nothing about the bug.`,
    no_results: `The tests failed on ${place}, but Baton got no result for each test, so the cause may be anything.`,
    not_run: `No test of the agent's files ran to its end on ${place}.`,
  }[result];
}

function historyFacts(history: HistorySearch, failsToday: boolean): string[] {
  const { oldest, opposite, suspects, suspect_count, skipped, cut_by } = history;
  const [today, earlier, change] = failsToday ? ['fails', 'passes', 'broke'] : ['passes', 'fails', 'fixed'];
  const describe = ({ id, subject }: PastCommit): string => `${short(id)} (${codeSpan(shortLine(subject, 80))})`;
  const culprit = culpritOf(history);
  const more = suspect_count > suspects.length ? ', and older ones' : '';
  const found = culprit
    ? `The commit that ${change} it is ${describe(culprit)}.`
    : `One of ${suspect_count} commits ${change} it: ${suspects.map(describe).join(', ')}${more}.`;
  return [
    opposite
      ? `It ${earlier} on ${named(opposite)}. ${found}`
      : `It ${today} as far back as ${named(oldest)}, and Baton found no commit on which it ${earlier}.`,
    ...(skipped > 0 && !culprit ? [`Baton skipped ${count(skipped, 'commit')} on which the test cannot run.`] : []),
    ...(cut_by === 'time' ? ['The search reached its time limit, which is `limits.gate_minutes`.'] : []),
    ...(cut_by === 'history' ? ['Older commits were not fetched. See `checkout.history`, or deepen the clone.'] : []),
  ];
}

/** What Baton itself saw, as Markdown sentences. */
export function triageFacts(triage: Triage): string[] {
  const { reproduction, dropped_files } = triage;
  if (!reproduction) return [];
  const dropped = listSome(dropped_files.map(codeSpan), NAMED);
  return [
    runFact(triage, reproduction),
    ...(reproduction.history ? historyFacts(reproduction.history, isReproduced(triage)) : []),
    ...(dropped ? [`The agent also changed ${dropped}. Baton ran the test without those changes.`] : []),
  ];
}
