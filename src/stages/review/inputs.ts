// What a reviewer is given.

import { type DependencyUpdate, dependencyUpdates, updatesForReview } from '../../formats/dependency-updates.ts';
import { describeChanged, describeProof } from '../../formats/describe-proof.ts';
import { describeEvidence } from '../../formats/evidence.ts';
import { describeGate, describeUncovered, describeUnmetChecks } from '../../formats/gate.ts';
import { parseHandover } from '../../formats/handover.ts';
import { type ChangedTest, PROOF_LIMITS } from '../../formats/proof.ts';
import { interdiff } from '../../git/interdiff.ts';
import { changesBetween, readBlobs } from '../../git/objects.ts';
import { DOCUMENT, type DocumentReader } from '../../machine/documents.ts';
import { dismissedFindings, disputedFindings, openFindings } from '../../machine/findings.ts';
import type { GateRecord } from '../../machine/message.ts';
import { flowOf } from '../../machine/queries.ts';
import { describeRequests, openRequests } from '../../machine/requests.ts';
import type { Checklist, Task } from '../../machine/task.ts';
import { changedTestsOf } from '../../machine/verdict.ts';
import { codeBlock } from '../../util/text.ts';
import { examine } from '../evidence.ts';
import { documents, type StageContext } from '../stage.ts';
import { diffForReview } from './diff.ts';

const UNAPPROVED =
  "A person opened this pull request. HANDOVER.md and task.md hold its author's description, which nobody has approved.";

function changedTestReport(test: ChangedTest): string {
  const message = test.message && codeBlock(test.message, 'text');
  return `## ${test.id}\n\n${describeChanged(test, { named: 1 })}.\n\n${message}`.trim();
}

function gateReport(gate: GateRecord): string {
  const { result } = gate;
  const tests = describeProof(gate, { named: PROOF_LIMITS.listed })
    .map(({ text }) => `- ${text}`)
    .join('\n');
  const heading = `The gate ${result.passed ? 'passed' : 'FAILED'}: ${describeGate(result)}.`;
  const unmet = describeUnmetChecks(result).map(({ heading, lines }) => [`${heading}:`, ...lines].join('\n- '));
  const gaps = [describeUncovered(result), ...unmet];
  return [heading, ...gaps, tests, result.log && codeBlock(result.log, 'text')].filter(Boolean).join('\n\n');
}

export async function criteriaOf(reader: DocumentReader): Promise<string[]> {
  const parsed = parseHandover(await reader.document(DOCUMENT.handover));
  return parsed.ok ? parsed.handover.criteria : [];
}

export async function checklistOf(context: StageContext): Promise<Checklist> {
  const changed = changedTestsOf(context.state).map(({ id }) => id);
  return {
    criteria: (await criteriaOf(context)).length,
    findings: context.state.review.findings.filter(({ open }) => open).map(({ id, severity }) => ({ id, severity })),
    requests: openRequests(context.state).map(({ id }) => id),
    ...(changed.length > 0 && { changed_tests: changed }),
  };
}

export function unfinishedFile({ step }: Task): string {
  return `${DOCUMENT.unfinishedReviews}/${step.agent}.md`;
}

export function reportHeading({ commit, step }: Task): string {
  return `# Review of ${commit} by ${step.agent ?? ''}`;
}

/** What this reviewer has reported of this same commit in runs that a limit cut short. */
export async function unfinishedReview(reader: DocumentReader, task: Task): Promise<string> {
  const text = await reader.document(unfinishedFile(task));
  return text.startsWith(reportHeading(task)) ? text : '';
}

export async function updatesOf({ repo }: StageContext, { base, commit }: Task): Promise<DependencyUpdate[]> {
  const read = async (blob: string): Promise<string> => String((await readBlobs(repo, [blob]))[0] ?? '');
  return dependencyUpdates(await changesBetween(repo, base, commit), read);
}

/** Empty if the whole change has to be read again, as when a force-push has taken the reviewed commit away. */
async function sinceLastReview({ repo, state }: StageContext, task: Task): Promise<string> {
  const { commit, base_commit: base, is_partial } = state.review.lastRound ?? {};
  if (!commit || !base || is_partial || commit === task.commit) return '';
  return (await interdiff(repo, { commit, base }, task).catch(() => null)) ?? '';
}

export async function reviewInputs(context: StageContext, task: Task): Promise<Record<string, string>> {
  const { state } = context;
  const isPersons = state.subject.kind === 'pull_request';
  const { diff: whole, evidence } = await examine(context.repo, task, task.commit);
  // The reviewer has the spec as HANDOVER.md. In a person's pull request, files at these paths are that person's.
  const diff = await diffForReview(context.repo, task, whole, isPersons ? [] : Object.values(task.documents));
  const size = `The diff has ${diff.split('\n').length} lines. If it does not fit at once, read it in parts.`;
  const given = await documents(context, DOCUMENT.handover, DOCUMENT.task);
  // The reviewer gets feedback only on its own failed run. Other feedback quotes the implementer.
  const last = state.history.findLast(({ step, agent }) => step !== 'review' || agent === task.step.agent);
  const ownFailure = last?.step === 'review' && last.agent === task.step.agent ? last.failure : null;
  const isForAuthor = flowOf(state).branch === 'read-only';
  return {
    ...given,
    'changes.diff': diff || '(The commit changes nothing.)\n',
    'gate.md': state.work.gate ? gateReport(state.work.gate) : '',
    'since-last-review.diff': isForAuthor ? await sinceLastReview(context, task) : '',
    [DOCUMENT.ci]: isForAuthor ? await context.document(DOCUMENT.ci) : '',
    'dependencies.md': updatesForReview(await updatesOf(context, task)),
    'changed-tests.md': changedTestsOf(state).map(changedTestReport).join('\n\n'),
    'evidence.md': [size, ...(isPersons ? [UNAPPROVED] : []), ...describeEvidence(evidence)].join('\n'),
    'unfinished-review.md': await unfinishedReview(context, task),
    'findings.md': openFindings(state),
    'disputes.md': disputedFindings(state),
    'requests.md': describeRequests(state),
    'dismissed.md': dismissedFindings(state),
    [DOCUMENT.feedback]: ownFailure?.reason ?? '',
  };
}
