import { makerOf } from '../../config/models.ts';
import { anchorsOf } from '../../formats/diff.ts';
import { readFile } from '../../git/objects.ts';
import { DOCUMENT, prepend } from '../../machine/documents.ts';
import { isBlocking } from '../../machine/findings.ts';
import type { Opinion } from '../../machine/message.ts';
import { pendingSteps } from '../../machine/queries.ts';
import { openRequests } from '../../machine/requests.ts';
import type { State } from '../../machine/state.ts';
import type { Checklist, Task } from '../../machine/task.ts';
import { changedTestsOf, decideVerdict, factsOf, type ReviewFacts, verdictOf } from '../../machine/verdict.ts';
import { escapeHidden } from '../../markdown/escape.ts';
import { BatonError } from '../../util/failure.ts';
import { LIMITS } from '../../util/limits.ts';
import { head } from '../../util/text.ts';
import { examine } from '../evidence.ts';
import { describeCutShort } from '../limits.ts';
import type { Stage, StageAgent, StepReport } from '../stage.ts';
import {
  checklistOf,
  criteriaOf,
  reportHeading,
  reviewInputs,
  unfinishedFile,
  unfinishedReview,
  updatesOf,
} from './inputs.ts';
import { parseReview } from './markdown.ts';
import { reviewPrompt } from './prompt.ts';
import { confirmedProofs, proofsOf, withProofRuns } from './proofs.ts';
import { type ReviewReport, renderReviewReport } from './report.ts';
import { hasSuggestion, placeSuggestion } from './suggestions.ts';
import { reportOf, SUBMIT_REVIEW, Submission } from './tool.ts';

/** How much of a review's text the state keeps. It keeps every finding, and the audit report has the full text. */
const KEPT_BYTES = { allFindings: 400_000, prose: 100_000 };

/** The review that the agent submitted, or else its last message. `text` is the same as Markdown. */
function readReview(answer: string, submission: unknown, checklist: Checklist): { report: ReviewReport; text: string } {
  const written = parseReview(answer);
  const submitted = Submission.safeParse(submission).data;
  const isTakenBack = submitted?.verdict === 'APPROVE' && written.verdict === 'CHANGES_REQUESTED';
  if (!submitted || isTakenBack) return { report: written, text: answer.trim() };
  const report = reportOf(submitted, checklist);
  return { report, text: renderReviewReport(report) };
}

/** Throws if the reviewer has to try again. Only a `command` agent may approve with nothing but its last line. */
function requireUsable(report: ReviewReport, criteria: readonly string[], { state, task }: StepReport): void {
  if (report.findings.length > LIMITS.reviewFindings) {
    const reason = `The review has ${report.findings.length} findings, and the limit is ${LIMITS.reviewFindings}.`;
    throw new BatonError('too_large', reason, 'Have the reviewer combine findings of one kind.');
  }
  const isUnmet = [...report.criteria, ...report.requests, ...(report.changed_tests ?? [])].some(({ met }) => !met);
  const withholdsApproval = isUnmet || report.findings.some(isBlocking) || report.unchecked.length > 0;
  if (!task.agent || !('cli' in task.agent) || withholdsApproval) return;
  const remedy = "Check the reviewer's run in the log, or choose another agent for the review.";
  if (report.verdict === null && report.findings.length === 0) {
    const reason = `The reviewer handed in no review with \`${SUBMIT_REVIEW.name}\`, and its last message has no verdict.`;
    throw new BatonError('invalid_output', reason, remedy);
  }
  const numbers = criteria.map((_, index) => index + 1);
  const unanswered = [
    ...numbers.filter((n) => !report.criteria.some(({ number }) => number === n)).map((n) => `criterion ${n}`),
    ...openRequests(state).flatMap(({ id }) => (report.requests.some((answer) => answer.id === id) ? [] : id)),
    ...changedTestsOf(state).flatMap(({ id }) => (report.changed_tests?.some((answer) => answer.id === id) ? [] : id)),
  ];
  if (report.verdict === 'APPROVE' && unanswered.length > 0) {
    const reason = `The review approves without saying whether these are met: ${unanswered.join(', ')}.`;
    throw new BatonError('invalid_output', reason, remedy);
  }
}

/** Makes a finding's path relative to the repository. Reviewers also give sandbox paths, or the diff's `b/` form. */
function inRepository(file: string, changed: readonly string[]): string {
  if (changed.includes(file) || !/^(\/|b\/)/.test(file)) return file.replace(/^\.\//, '');
  const named = changed.filter(
    (path) => file.endsWith(`/${path}`) && /^(\/[^/]+|b)?$/.test(file.slice(0, -path.length - 1)),
  );
  return named[0] ?? file.replace(/^\/workspace\//, '');
}

function sharesVendor(
  { history, work: { selection, commits } }: State,
  task: Task,
  served: string | undefined,
): boolean {
  const vendor = task.agent && makerOf(task.agent, served);
  const candidates = selection?.standings.map(({ agent }) => agent) ?? [];
  const losers = candidates.filter(
    (agent) => agent !== selection?.winner && !commits.some(({ author }) => author === agent),
  );
  const authors = history.filter(
    ({ step, agent, commit }) => step === 'implement' && (commit || !losers.includes(agent)),
  );
  return vendor !== null && authors.some((entry) => entry.vendor === vendor);
}

async function opinionOf(
  report: ReviewReport,
  { repo, state, task, outcome }: StepReport,
  diff: string,
  paths: string[],
): Promise<Opinion> {
  const isInDiff = anchorsOf(diff);
  const runs = outcome.finding_proofs;
  const findingBytes = Math.floor(KEPT_BYTES.allFindings / report.findings.length);
  const findings = withProofRuns(report.findings, runs).map(async ({ severity, proof, ...finding }) => {
    const file = finding.file && inRepository(finding.file, paths);
    const isShown = (line: number | null): boolean => file !== null && line !== null && isInDiff(file, line);
    const kept = { text: head(finding.text, findingBytes), line: finding.line };
    const content =
      file && paths.includes(file) && hasSuggestion(kept.text) && (await readFile(repo, task.commit, file));
    const placed = content ? placeSuggestion(kept, content.toString(), isShown) : kept;
    // A proof that was cut short could not run again.
    return {
      file,
      severity,
      ...placed,
      inline: isShown(placed.line),
      ...(proof && kept.text === finding.text && { proof }),
    };
  });
  return {
    ...report,
    agent: task.step.agent ?? '',
    commit: task.commit,
    verdict: report.verdict ?? 'CHANGES_REQUESTED',
    stated: report.verdict !== null,
    same_vendor: sharesVendor(state, task, outcome.run?.models?.[0]?.name),
    prose: head(report.prose, KEPT_BYTES.prose),
    ...(runs?.earlier.length && { reruns: runs.earlier }),
    findings: await Promise.all(findings),
  };
}

/** The facts for judging one reviewer alone. It may leave earlier findings and requests to the rest of the panel. */
function ownFacts(facts: ReviewFacts, opinion: Opinion): ReviewFacts {
  const findings = facts.findings.filter(({ id, open }) => !open || opinion.earlier.some((answer) => answer.id === id));
  const requests = facts.requests.filter(({ id }) => opinion.requests.some((answer) => answer.id === id));
  const changedTests = (facts.changedTests ?? []).filter(({ id }) =>
    opinion.changed_tests?.some((answer) => answer.id === id),
  );
  return { ...facts, panel: [opinion], findings, requests, changedTests, unmetCriteria: [] };
}

const agent: StageAgent = {
  settings: (config) => config.stages.review,
  access: 'read',
  hasDependencies: true,
  effort: 'high',
  resumes: true,
  rules: 'add',
  resultTool: SUBMIT_REVIEW,
  inputs: reviewInputs,
  details: async (context) => ({
    checklist: await checklistOf(context),
    finding_proofs: confirmedProofs(context.state),
  }),
  proofsIn: ({ checklist }, answer, submission) =>
    checklist ? proofsOf(readReview(answer, submission, checklist).report.findings) : [],
  prompt: reviewPrompt,
};

export const review: Stage = {
  agent,
  from: 'head',
  output: 'none',
  checks: [],

  async accept(step) {
    const { repo, state, task, outcome, document } = step;
    const { report, text } = readReview(step.answer, outcome.submission, await checklistOf(step));
    const limit = outcome.run?.cut_short_by;
    if (limit) report.unchecked.unshift(describeCutShort(agent, task, limit));
    const criteria = await criteriaOf(step);
    requireUsable(report, criteria, step);
    const { diff, paths, evidence } = await examine(repo, task, task.commit);
    const opinion = await opinionOf(report, step, diff, paths);
    const updates = await updatesOf(step, task);

    const panel = [...state.review.panel, opinion];
    const facts = factsOf(state, { panel, criteria, changedFiles: evidence.files });
    const soFar = decideVerdict(facts);
    const isAlone = panel.length === 1 && pendingSteps(state.progress).length === 1;
    const own = isAlone ? soFar : decideVerdict(ownFacts(facts, opinion));

    const section = `${reportHeading(task)}\n\n${escapeHidden(text)}\n`;
    const audit = panel.length > 1 ? `${await document(DOCUMENT.audit)}\n${section}` : section;
    const reasons = soFar.reasons.length > 0 ? `# Why Baton did not approve\n\n${soFar.reasons.join(' ')}\n\n` : '';
    return {
      result: {
        kind: 'reviewed',
        opinion,
        verdict: verdictOf(own),
        criteria,
        evidence: { ...evidence, ...(updates.length > 0 && { updates }) },
        approves: soFar.result === 'approved',
      },
      documents: {
        [DOCUMENT.audit]: audit,
        [unfinishedFile(task)]: limit ? `${section}\n${await unfinishedReview(step, task)}` : null,
        [DOCUMENT.feedback]: soFar.result === 'approved' ? null : reasons + audit,
        ...(own.result === 'rejected' && (await prepend(step, DOCUMENT.failures, section))),
      },
      artifacts: [],
    };
  },
};
