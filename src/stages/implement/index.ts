import { type Config, gateOfCi } from '../../config/schema.ts';
import { passedChecks } from '../../formats/gate.ts';
import { hasSetupFailure } from '../../machine/candidates.ts';
import { candidateFiles, DOCUMENT } from '../../machine/documents.ts';
import type { Result } from '../../machine/events.ts';
import { type Dispute, dismissedFindings, isBlocking, openFindings } from '../../machine/findings.ts';
import { describeRequests } from '../../machine/requests.ts';
import type { Outcome } from '../../machine/task.ts';
import { BatonError } from '../../util/failure.ts';
import { codeSpan } from '../../util/text.ts';
import { firedRules, requiredChecks } from '../evidence.ts';
import { OBJECTION_PROMPT } from '../objection.ts';
import { codeList } from '../prompt.ts';
import { type Accepted, documents, type Stage, type StageAgent, type StepReport } from '../stage.ts';
import {
  describeChange,
  descriptionPrompt,
  earlierDescriptions,
  numbersPrompt,
  parseChangeDescription,
  styleOf,
} from './description.ts';
import { DISPUTE_PROMPT, onlyDisputes, readDisputes } from './disputes.ts';

function gated({ gate, test_check }: Outcome, tree: string, commit: string, author: string | null): Result<'gated'> {
  if (!gate?.passed)
    throw new BatonError('bad_outcome', 'The outcome has no passing gate.', "Check the work job's log.");
  return { kind: 'gated', tree, author, gate: { commit, result: gate, test_check } };
}

/** The disputes of this answer, and those of the saved attempt that it builds on. */
async function disputesOf({ task, answer, document }: StepReport): Promise<Dispute[]> {
  const saved = task.attempt ? await document(DOCUMENT.attemptAnswer) : '';
  const reasons = new Map([saved, answer].flatMap((text) => [...readDisputes(text).reasons]));
  return [...reasons].map(([id, reason]) => ({ id, reason, by: task.step.agent ?? task.attempt?.agent ?? '' }));
}

async function commitWork(report: StepReport): Promise<Accepted> {
  const { task, outcome, tree } = report;
  const disputes = await disputesOf(report);
  if (onlyDisputes(task, report.answer, report.changes)) return { result: { kind: 'disputed', disputes } };
  const { message, description } = await describeChange(report);
  const commit = await report.commit(message, { handoverTo: task.config.stages.review.agents.join(', ') });
  return {
    result: {
      ...gated(outcome, tree, commit, task.step.agent ?? task.attempt?.agent ?? null),
      isOnlyMerge: report.isOnlyMerge,
      disputes,
      ...(description && { description: { ...description, commit } }),
    },
  };
}

function gateText(config: Config): string {
  return gateOfCi(config) ? "the project's checks" : codeList([...config.setup, ...(config.gate ?? [])]);
}

const agent: StageAgent = {
  settings: (config) => config.stages.implement,
  access: 'write',
  hasDependencies: true,
  effort: 'high',
  resumes: true,
  mayObject: true,
  hasForm: (message) => parseChangeDescription(message) !== null || readDisputes(message).reasons.size > 0,
  rules: 'replace',
  inputs: async (context, task) => ({
    ...(await documents(
      context,
      DOCUMENT.handover,
      DOCUMENT.task,
      DOCUMENT.feedback,
      DOCUMENT.triage,
      DOCUMENT.research,
    )),
    [DOCUMENT.attemptAnswer]: task.attempt ? await context.document(DOCUMENT.attemptAnswer) : '',
    // The implementer needs the findings' text, because a later review says only "F2: not fixed".
    'findings.md': openFindings(context.state),
    'requests.md': describeRequests(context.state),
    'dismissed.md': dismissedFindings(context.state),
    'description.md': earlierDescriptions(context.state),
  }),
  async details(context, task, defaultTip) {
    const open = context.state.review.findings.filter((finding) => finding.open);
    const disputable = open.filter((finding) => isBlocking(finding) && !finding.upheld).map(({ id }) => id);
    return { ...(await styleOf(context, task, defaultTip)), ...(open.length > 0 && { disputable }) };
  },

  prompt: (task) => ({
    role: 'You implement an approved spec. Another agent will review the diff, and will not see what you say about it.',
    work: [
      'A good result meets every acceptance criterion, stays within the scope, and reads like the code or the text around it.',
      'Where behaviour changes, add tests that fail without your change; a change to documentation alone needs none.',
      'Section 3 of the spec says what its author has found out and tried.',
      'Never weaken, skip or delete a test to get it through: Baton also runs the old version of each test that you edit.',
      task.reproduction
        ? 'The test with which the triage reproduced the bug is in the workspace. It has to stay, and to pass as it was written. If you find it wrong, ask.'
        : '',
      task.step.variant === 'candidate'
        ? 'Other agents solve the same task, and your tests will run on their changes too, so test what the spec asks for through the interface that it names.'
        : '',
      task.disputable ? DISPUTE_PROMPT : '',
      task.attempt ? "The workspace may already hold an earlier attempt's changes; build on them." : '',
      task.config.gate?.length || gateOfCi(task.config)
        ? `Baton will run ${gateText(task.config)} on a fresh copy of your files, ` +
          'without anything that git ignores unless you add it with `git add -f`, so run the tests yourself first.'
        : '',
      task.base_passes === false
        ? 'The gate already fails without your change. Where Baton gets a result for each test, one that fails there too is not held against you. All else has to pass.'
        : '',
      numbersPrompt(task),
      'Leave your changes in the working tree, and no scratch files; Baton makes the commit.',
      task.removed_documents.length > 0
        ? `Baton has taken its own ${codeList(task.removed_documents)} out of the change on purpose.`
        : '',
      `These paths must not change: ${codeList(task.protected)}.`,
    ]
      .filter(Boolean)
      .join(' '),
    objection: OBJECTION_PROMPT,
    extra: task.config.stages.implement.instructions,
    answer: descriptionPrompt(task),
  }),
};

export const implement = {
  agent,
  from: 'head+attempt',
  output: 'tree',
  checks: ['format', 'progress', 'gate'],

  accept: commitWork,
} satisfies Stage;

/** One of several implementers. Its work is gated later, together with that of the others. */
export const candidate: Stage = {
  agent,
  from: 'head+candidate',
  output: 'tree',
  checks: ['format', 'progress'],

  propose({ step }, { run, change }, { patch, failure }) {
    const proposed = { agent: step.agent ?? '', failure };
    const names = candidateFiles(proposed.agent);
    // If the outcome was lost, keep the candidate's existing files.
    const isLost = !change && hasSetupFailure(proposed);
    return { candidate: proposed, files: isLost ? {} : { [names.patch]: patch, [names.answer]: run?.answer ?? '' } };
  },
};

/** Judges the saved attempt again, or a merge of the base alone, and commits it if it passes. */
export const regate: Stage = { ...implement, agent: null, commitsAs: 'implement' };

/**
 * Judges a commit that a person pushed, or one to which a new check applies. If it still has Baton's documents, the
 * gate runs without them, and the tree that passed is committed.
 */
export const gate: Stage = {
  agent: null,
  from: 'head',
  output: 'none',
  checks: ['gate'],

  async accept({ repo, outcome, tree, task, commit }) {
    const result = gated(outcome, tree, task.commit, null);
    // Without this check, the review would send the commit back to the gate forever.
    const passed = passedChecks(result.gate.result);
    const missing = requiredChecks(task.config, await firedRules(repo, task, tree)).find(
      (check) => !passed.includes(check),
    );
    if (missing !== undefined) {
      const reason = `The outcome lacks the check ${codeSpan(missing)}.`;
      throw new BatonError('bad_outcome', reason, "Check the work job's log.");
    }
    if (task.removed_documents.length === 0) return { result };
    const made = await commit(`docs: remove the working documents of issue ${task.number}`, {
      handoverTo: task.config.stages.review.agents.join(', '),
    });
    return { result: { ...gated(outcome, tree, made, null), isCleanUp: true } };
  },
};
