// The tool through which a reviewer hands in its review.
import { z } from 'zod';
import { proofBlocks } from '../../formats/finding-proof.ts';
import { Finding, Verdict } from '../../formats/results.ts';
import { isBlocking } from '../../machine/findings.ts';
import type { Checklist } from '../../machine/task.ts';
import { showInvisible } from '../../util/invisible.ts';
import { LIMITS } from '../../util/limits.ts';
import { codeBlock } from '../../util/text.ts';
import type { ResultTool } from '../stage.ts';
import type { ReviewReport } from './report.ts';

const answer = {
  status: z.enum(['met', 'not_met', 'not_checked']),
  evidence: z.string().describe('What you read or ran, in a sentence.'),
};

// The tool's input. It has no unions and no nulls, because not every vendor's tool schemas allow them.
export const Submission = z.strictObject({
  summary: z.string().describe('A few sentences of Markdown for the maintainer. Problems belong in `findings`.'),
  criteria: z
    .array(z.strictObject({ number: z.int().min(1), ...answer }))
    .describe("One answer for each acceptance criterion, numbered from 1 in the spec's order."),
  findings: z
    .array(
      z.strictObject({
        severity: Finding.shape.severity,
        file: z.string().optional().describe("Its path from the repository's root."),
        line: z.int().min(1).optional().describe('In the new version of the file.'),
        text: z.string().trim().min(1).describe('What is wrong, the input that shows it, and how to fix it.'),
        replaces: z
          .string()
          .optional()
          .describe('If the fix is small: the whole lines that it replaces, copied exactly.'),
        suggestion: z.string().optional().describe('The new text of those lines, with their indentation.'),
        proof_command: z.string().optional().describe('A bash command that fails until this is fixed.'),
        proof_test: z.string().optional().describe('The whole text of a test file that does the same.'),
        proof_test_path: z.string().optional().describe("Where that file goes, from the repository's root."),
      }),
    )
    .describe('Each new problem. Do not repeat those of findings.md.'),
  earlier_findings: z
    .array(
      z.strictObject({
        id: z.string().describe('Such as F1.'),
        status: z.enum(['fixed', 'not_fixed', 'withdrawn', 'not_checked']),
        evidence: answer.evidence,
      }),
    )
    .default([])
    .describe('One answer for each finding in findings.md.'),
  requests: z
    .array(z.strictObject({ id: z.string().describe('Such as R1.'), ...answer }))
    .default([])
    .describe('One answer for each request in requests.md.'),
  changed_tests: z
    .array(
      z.strictObject({
        id: z.string().describe('Such as T1.'),
        status: z.enum(['intended', 'not_intended']),
        evidence: z.string().trim().min(1),
      }),
    )
    .default([])
    .describe('One answer for each item in changed-tests.md.'),
  not_checked: z
    .array(z.string().trim().min(1))
    .default([])
    .describe('Each part of the change that you had to judge and could not. Any entry rules out an approval.'),
  verdict: Verdict,
});
type Submission = z.infer<typeof Submission>;

function criterionNumbers({ criteria }: Checklist): string[] {
  return Array.from({ length: criteria }, (_, index) => String(index + 1));
}

function mismatches(field: string, expected: readonly string[], given: readonly string[]): string[] {
  const faults: [string, string[]][] = [
    ['has no answer for', expected.filter((id) => !given.includes(id))],
    ['answers what does not exist or is not open', given.filter((id) => !expected.includes(id))],
    ['has more than one answer for', expected.filter((id) => given.indexOf(id) !== given.lastIndexOf(id))],
  ];
  return faults.flatMap(([fault, ids]) => (ids.length > 0 ? [`\`${field}\` ${fault}: ${ids.join(', ')}.`] : []));
}

function contradictions(review: Submission, checklist: Checklist): string[] {
  const stillBlocks = ({ id, status }: Submission['earlier_findings'][number]): boolean =>
    status === 'not_fixed' && checklist.findings.some((open) => open.id === id && isBlocking(open));
  const answers = [...review.criteria, ...review.requests, ...review.earlier_findings];
  const hasObstacle =
    review.findings.some(isBlocking) ||
    review.earlier_findings.some(stillBlocks) ||
    answers.some(({ status }) => status === 'not_met' || status === 'not_checked') ||
    review.changed_tests.some(({ status }) => status === 'not_intended') ||
    review.not_checked.length > 0;
  if (hasObstacle === (review.verdict === 'CHANGES_REQUESTED')) return [];
  return [
    hasObstacle
      ? 'The verdict cannot be APPROVE with an open blocker or major finding, or with anything not met, not intended or not checked.'
      : 'The verdict is CHANGES_REQUESTED, but nothing in the review calls for a change. Report what must be fixed as a blocker or major finding, or approve.',
  ];
}

function proofProblems({ findings, earlier_findings }: Submission, { still_failing = [] }: Checklist): string[] {
  const isHalfGiven = findings.some((each) => Boolean(each.proof_test) !== Boolean(each.proof_test_path));
  return [
    ...(isHalfGiven ? ['Give `proof_test` and `proof_test_path` together.'] : []),
    ...earlier_findings.flatMap(({ id, status, evidence }) => {
      if (status === 'withdrawn' && evidence.trim() === '') return `Say why you withdraw ${id}.`;
      if (status !== 'fixed' || !still_failing.includes(id)) return [];
      return `The proof of ${id} still fails. Answer not_fixed, or withdrawn if the proof is wrong, and say why.`;
    }),
  ];
}

function problemsOf(review: Submission, checklist: Checklist): string[] {
  const idsOf = (items: readonly { id: string }[]): string[] => items.map(({ id }) => id);
  const problems = [
    ...mismatches(
      'criteria',
      criterionNumbers(checklist),
      review.criteria.map(({ number }) => String(number)),
    ),
    ...mismatches('earlier_findings', idsOf(checklist.findings), idsOf(review.earlier_findings)),
    ...mismatches('requests', checklist.requests, idsOf(review.requests)),
    ...proofProblems(review, checklist),
    ...mismatches('changed_tests', checklist.changed_tests ?? [], idsOf(review.changed_tests)),
  ];
  if (review.findings.length > LIMITS.reviewFindings)
    problems.push(`A review may have ${LIMITS.reviewFindings} findings. Combine those of one kind.`);
  // The missing answers may yet justify the verdict.
  return problems.length > 0 ? problems : contradictions(review, checklist);
}

export const SUBMIT_REVIEW: ResultTool = {
  name: 'submit_review',
  description: 'Hands in your whole review. The last call counts.',
  input: Submission,
  problems: (given, { checklist }) => (checklist ? problemsOf(Submission.parse(given), checklist) : []),
};

/** Lists the criteria and requests with no answer. An agent may end its run without correcting its submission. */
function omissions({ criteria, requests }: Submission, checklist: Checklist): string[] {
  const numbers = criterionNumbers(checklist).filter((number) => !criteria.some((each) => `${each.number}` === number));
  const ids = checklist.requests.filter((id) => !requests.some((each) => each.id === id));
  return [...numbers.map((number) => `Criterion ${number}`), ...ids].map((name) => `${name}: no answer was given.`);
}

/** A finding's text in the Markdown form. Models fill an optional field with an empty string, which counts as none. */
function textOf(finding: Omit<Submission['findings'][number], 'severity'>): string {
  const { text, replaces, suggestion, proof_command: command, proof_test: content, proof_test_path: path } = finding;
  const proof = proofBlocks({ command, ...(content && path && { test: { path, content } }) });
  const fix = suggestion && [
    replaces && codeBlock(replaces.trimEnd(), 'replaces'),
    codeBlock(suggestion.trimEnd(), 'suggestion'),
  ];
  return [text, ...(fix || []), ...proof].filter(Boolean).join('\n\n');
}

export function reportOf(review: Submission, checklist: Checklist): ReviewReport {
  const { summary, verdict, criteria, requests } = review;
  const unchecked = [...review.not_checked.map(showInvisible), ...omissions(review, checklist)];
  const checked = <Answer extends { status: string; evidence: string }>(
    answers: Answer[],
    nameOf: (answer: Answer) => string,
  ): (Answer & { note: string })[] =>
    answers.flatMap((each) => {
      const note = showInvisible(each.evidence);
      if (each.status !== 'not_checked') return [{ ...each, note }];
      unchecked.push(`${nameOf(each)}: ${note}`);
      return [];
    });
  const changed = review.changed_tests.map(({ id, status, evidence }) => ({
    id,
    met: status === 'intended',
    note: showInvisible(evidence),
  }));
  return {
    verdict,
    prose: showInvisible(summary),
    criteria: checked(criteria, ({ number }) => `Criterion ${number}`).map(({ number, status, note }) => ({
      number,
      met: status === 'met',
      note,
    })),
    earlier: checked(review.earlier_findings, ({ id }) => id).map(({ id, status, note }) => ({
      id,
      fixed: status !== 'not_fixed',
      note,
      ...(status === 'withdrawn' && { withdrawn: true as const }),
    })),
    requests: checked(requests, ({ id }) => id).map(({ id, status, note }) => ({ id, met: status === 'met', note })),
    ...(changed.length > 0 && { changed_tests: changed }),
    findings: review.findings.map(({ severity, file, line, ...finding }) => ({
      severity,
      file: file ? showInvisible(file) : null,
      line: (file && line) || null,
      text: showInvisible(textOf(finding)),
    })),
    unchecked,
  };
}
