// The verdict of a round of review. It follows from the reviewers' answers and from what is still open, so a
// reviewer's last line can withhold an approval but never grant one against those facts.

import { describeChanged } from '../formats/describe-proof.ts';
import type { ChangedTest } from '../formats/proof.ts';
import type { Verdict } from '../formats/results.ts';
import { listSome } from '../util/text.ts';
import { isBlocking, trackFindings } from './findings.ts';
import type { Decision, MessageOf, Opinion, TrackedFinding } from './message.ts';
import type { KeptFinding, MaintainerRequest } from './records.ts';
import { openRequests } from './requests.ts';
import type { State } from './state.ts';

export interface ReviewFacts {
  panel: readonly Opinion[];
  /** The spec's acceptance criteria, in order. */
  criteria: readonly string[];
  /** Not counting Baton's own documents. */
  changedFiles: number;
  /** The criteria that an earlier review of this same commit found unmet. */
  unmetCriteria: readonly string[];
  /** The findings and the requests as they were before this round. */
  findings: readonly KeptFinding[];
  requests: readonly MaintainerRequest[];
  /** The old tests that fail on the change. */
  changedTests?: readonly ChangedTest[];
}

const NAMED_IDS = 20;

export function changedTestsOf({ work }: State): ChangedTest[] {
  return work.gate?.result.proof?.changed ?? [];
}

export function factsOf(state: State, round: Pick<ReviewFacts, 'panel' | 'criteria' | 'changedFiles'>): ReviewFacts {
  const { lastRound, findings } = state.review;
  const isSameCommit = lastRound?.commit === round.panel[0]?.commit;
  const unmetCriteria = (isSameCommit && lastRound?.unmet_criteria) || [];
  return { ...round, unmetCriteria, findings, requests: openRequests(state), changedTests: changedTestsOf(state) };
}

/** False if any reviewer says no, and null if none answers. */
function consensus(answers: readonly { met: boolean }[]): boolean | null {
  return answers.length === 0 ? null : answers.every(({ met }) => met);
}

function criterionMet({ panel }: ReviewFacts, number: number): boolean | null {
  return consensus(panel.flatMap(({ criteria }) => criteria.filter((answer) => answer.number === number)));
}

function requestMet({ panel }: ReviewFacts, id: string): boolean | null {
  return consensus(panel.flatMap(({ requests }) => requests.filter((answer) => answer.id === id)));
}

/** Calling a changed test intended counts only with a reason. */
function isIntended({ panel }: Pick<ReviewFacts, 'panel'>, id: string): boolean | null {
  const answers = panel.flatMap(({ changed_tests = [] }) => changed_tests);
  return consensus(answers.filter((answer) => answer.id === id && (!answer.met || answer.note.trim() !== '')));
}

/** The criteria that remain unmet, which the next review of the same commit has to answer. */
export function unmetCriteriaOf(facts: ReviewFacts): string[] {
  return facts.criteria.filter(
    (text, index) => !(criterionMet(facts, index + 1) ?? !facts.unmetCriteria.includes(text)),
  );
}

/** One sentence about the ids, or none if there are none. */
function about(ids: readonly (string | number)[], sentence: (listed: string, isOne: boolean) => string): string[] {
  return ids.length === 0 ? [] : [sentence(listSome(ids, NAMED_IDS), ids.length === 1)];
}

function idsOf(items: readonly { id: string }[]): string[] {
  return items.map(({ id }) => id);
}

function stillFails({ rerun }: TrackedFinding): boolean {
  return rerun?.result === 'fails';
}

/** The problems that the reviewers found in this round, which the implementer has to fix. */
function faultsOf(facts: ReviewFacts): string[] {
  const { findings, earlier } = trackFindings(facts.findings, facts.panel);
  const open = [...earlier.filter(({ fixed }) => fixed === false), ...findings].filter(isBlocking);
  const criteria = facts.panel.flatMap(({ criteria }) =>
    criteria.filter(({ met }) => !met).map(({ number }) => number),
  );
  const requests = facts.requests.filter(({ id }) => requestMet(facts, id) === false);
  return [
    ...about(idsOf(open), (ids, isOne) =>
      isOne ? `Finding ${ids} is open and must be fixed.` : `Findings ${ids} are open and must be fixed.`,
    ),
    ...about(idsOf(open.filter(stillFails)), (ids) => `Baton ran the proof of ${ids} again, and it still fails.`),
    ...about([...new Set(criteria)], (ids, isOne) =>
      isOne ? `Criterion ${ids} is not met.` : `Criteria ${ids} are not met.`,
    ),
    ...about(idsOf(requests), (ids, isOne) => (isOne ? `Request ${ids} is not met.` : `Requests ${ids} are not met.`)),
    ...(facts.changedTests ?? [])
      .filter(({ id }) => isIntended(facts, id) === false)
      .map((test) => `${describeChanged(test, { named: 1 })}, and the task does not call for that (${test.id}).`),
  ];
}

/** The problems from an earlier round that no reviewer has answered. They stay open. */
function unansweredFaultsOf(facts: ReviewFacts): string[] {
  const { earlier } = trackFindings(facts.findings, facts.panel);
  const undecided = earlier.filter((finding) => finding.fixed === null && isBlocking(finding));
  const names = [
    ...idsOf(undecided.filter((finding) => !stillFails(finding))),
    ...idsOf(facts.requests.filter(({ id, met }) => met === false && requestMet(facts, id) === null)),
    ...facts.criteria.flatMap((text, index) =>
      facts.unmetCriteria.includes(text) && criterionMet(facts, index + 1) === null ? [`criterion ${index + 1}`] : [],
    ),
  ];
  return [
    ...about(names, (ids) => `An earlier review left ${ids} open, and this one gives no clear answer on that.`),
    ...about(
      idsOf(undecided.filter(stillFails)),
      (ids) =>
        `The implementer disputes ${ids}, whose proof still fails, and the review neither upholds nor withdraws it.`,
    ),
  ];
}

function unansweredCriteria(facts: ReviewFacts): number[] {
  return facts.criteria.map((_, index) => index + 1).filter((number) => criterionMet(facts, number) === null);
}

/** The ways in which the reviews are incomplete. */
function gapsOf(facts: ReviewFacts): string[] {
  const { panel, findings } = facts;
  // An approval that lists no criteria covers them all. An approval that lists only some is incomplete.
  const answering = panel.filter(({ criteria }) => criteria.length > 0);
  const skipped = [...new Set(answering.flatMap((opinion) => unansweredCriteria({ ...facts, panel: [opinion] })))];
  const isKnown = (id: string): boolean =>
    findings.some((known) => known.id === id && (known.open || known.dismissed_by));
  const strays = panel.flatMap(({ earlier }) => earlier.filter(({ id, fixed }) => !fixed && !isKnown(id)));
  const unaccounted = (facts.changedTests ?? []).filter(({ id }) => isIntended(facts, id) === null);
  return [
    ...about(idsOf(unaccounted), (ids) => `The review does not say why the task calls for old tests to fail: ${ids}.`),
    ...about(skipped, (ids, isOne) => `The review gives no answer on ${isOne ? 'criterion' : 'criteria'} ${ids}.`),
    ...about(idsOf(strays), (ids) => `The review calls ${ids} not fixed, but no such finding is open.`),
    ...(panel.every(({ stated }) => stated) ? [] : ['The review ends without a verdict.']),
    ...(panel.some(({ unchecked }) => unchecked.length > 0) ? ['A part of the change was not checked.'] : []),
  ];
}

export function decideVerdict(facts: ReviewFacts): Decision {
  const faults = faultsOf(facts);
  const unanswered = unansweredFaultsOf(facts);
  if (faults.length > 0) return { result: 'rejected', reasons: [...faults, ...unanswered] };

  // A reviewer that could not check everything withholds its approval for that reason, and asks for no change.
  const objectors = facts.panel.filter(({ verdict, unchecked }) => verdict !== 'APPROVE' && unchecked.length === 0);
  const objectsInProse = ({ findings, earlier }: Opinion): boolean =>
    findings.length === 0 && earlier.every(({ fixed }) => fixed);
  if (objectors.some(objectsInProse) || (objectors.length > 0 && unanswered.length > 0)) {
    return { result: 'rejected', reasons: unanswered };
  }

  if (facts.changedFiles === 0)
    return { result: 'empty', reasons: ['The branch changes no file, so there is nothing to approve.'] };
  const gaps = [...unanswered, ...gapsOf(facts)];
  if (gaps.length > 0) return { result: 'incomplete', reasons: gaps };
  if (objectors.length === 0) return { result: 'approved', reasons: [] };

  // Baton overrules a rejection only if the review says that every criterion and request is met.
  const minor = 'The reviewer requests changes, but reports only minor or dismissed findings.';
  return unansweredCriteria(facts).length === 0 && facts.requests.every(({ id }) => requestMet(facts, id))
    ? { result: 'approved', reasons: [minor, 'Every criterion is met, so Baton approves.'] }
    : { result: 'incomplete', reasons: [minor, 'It does not say that every criterion and request is met.'] };
}

export function verdictOf({ result }: Decision): Verdict {
  return result === 'approved' ? 'APPROVE' : 'CHANGES_REQUESTED';
}

/** Describes a reviewer's verdict, as text that follows the reviewer's name. */
export function stanceOf(
  { verdict, stated, same_vendor }: Pick<Opinion, 'verdict' | 'stated' | 'same_vendor'>,
  round: MessageOf<'review'>,
): { text: string; isOverruled: boolean } {
  // A reviewer who approves does not count as overruled when another reviewer rejects.
  const isOverruled =
    verdict !== round.verdict && (verdict !== 'APPROVE' || round.opinions.every((each) => each.verdict === 'APPROVE'));
  const word = verdict === 'APPROVE' ? 'approves' : 'requests changes';
  const said = stated ? word : 'gave no verdict, which counts as changes requested';
  const caveat = same_vendor ? ' (same vendor as the implementer, so less independent)' : '';
  return { text: `${said}${isOverruled ? ', but Baton decides otherwise' : ''}${caveat}`, isOverruled };
}
