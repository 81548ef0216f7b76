import { HANDOVER_TEMPLATE, parseAgentHandover, readHandover, renderHandover } from '../../formats/handover.ts';
import { pathsIn } from '../../formats/handover-fields.ts';
import { renderPlan } from '../../formats/plan.ts';
import { differsAt, readFile } from '../../git/objects.ts';
import { DOCUMENT } from '../../machine/documents.ts';
import { overlapsWith } from '../../machine/open-work.ts';
import { partsOf, planSoFar } from '../../machine/plan/parts.ts';
import { isFromTerminal } from '../../machine/standing.ts';
import type { State } from '../../machine/state.ts';
import type { Task } from '../../machine/task.ts';
import { escapeHidden } from '../../markdown/escape.ts';
import { describeCutShort } from '../limits.ts';
import { OBJECTION_PROMPT } from '../objection.ts';
import { codeList } from '../prompt.ts';
import { documents, type Stage, type StageAgent, type StageContext } from '../stage.ts';
import { describeOpenWork } from './open-work.ts';
import { planPrompt, proposedPlan, SUBMIT_PLAN, splitText } from './plan.ts';

function pathOf(task: Task): string | null {
  return task.config.commit_specs ? task.documents.spec : null;
}

function render(task: Task, answer: string, submission?: unknown): string {
  const plan = proposedPlan(task, answer, submission);
  if (plan) return escapeHidden(renderPlan(plan, task.plan?.begun.length));
  const text = renderHandover(readHandover(answer), {
    source: task.step.agent ?? '',
    target: task.config.stages.implement.agents.join(),
    timestamp: task.started_at,
    pipelineId: task.pipeline_id,
    baseCommit: task.merge ?? task.base,
  });
  // Putting the sections in order can change how their Markdown is read.
  return escapeHidden(text);
}

/** The state's copy of the current spec, if the branch does not have the file that the revision will replace. */
async function storedSpec({ repo, state, document }: StageContext, task: Task): Promise<string> {
  const path = pathOf(task);
  if (!state.work.spec || (path && (await differsAt(repo, task.base, task.commit, path)))) return '';
  return document(DOCUMENT.handover);
}

function approvedParts({ work: { plan } }: State): string {
  if (!plan) return '';
  const parts = partsOf(plan).map(({ title, text, state }) => ({ title, text: `State: ${state}.\n\n${text}` }));
  const legend =
    'The repository has the work of the merged parts only. A dropped part was cancelled, or its pull request was closed.';
  return renderPlan({ intro: legend, parts });
}

const agent: StageAgent = {
  settings: (config) => config.stages.spec,
  access: 'write',
  hasDependencies: true,
  effort: 'high',
  resumes: true,
  mayObject: true,
  resultTool: SUBMIT_PLAN,
  hasForm: (message) => parseAgentHandover(message).ok || splitText(message) !== null,
  inputs: async (context, task) => ({
    ...(await documents(context, DOCUMENT.task, DOCUMENT.feedback, DOCUMENT.triage, DOCUMENT.research)),
    'spec.md': await storedSpec(context, task),
    'parts.md': approvedParts(context.state),
    'open-work.md': describeOpenWork(await context.openWork(), await context.document(DOCUMENT.task)),
  }),
  // A part is not split again, and a terminal has no sub-issues.
  details: async ({ state }) => (state.work.part || isFromTerminal(state) ? {} : { plan: planSoFar(state.work.plan) }),

  prompt: (task) => ({
    role: 'You write the spec for a task. A maintainer will approve it, and another agent will implement it from your words alone.',
    work: [
      'Study what the task touches. If it reports a bug, reproduce it before you specify the fix, and find its cause. Put what',
      'you ran and saw in section 3, which reaches the implementer whole, and say so if you could not reproduce it.',
      'A good spec asks for the smallest change that does all of the task, and is no longer than',
      'that change deserves. Make each acceptance criterion something that a reviewer can check. Put what a maintainer may want',
      'to decide under Open Questions, with the answer you assumed. You may write interface files, such as types or schemas,',
      'but no implementation. Whatever you leave in the repository is committed, so experiment in /tmp, or undo it.',
      pathOf(task) && !task.inputs['spec.md']
        ? `If ${pathOf(task)} exists, it is the current spec: revise it, and keep a maintainer's edits. Do not write that file or commit; Baton does both.`
        : 'If there is a current spec, revise it. Write the spec to no file, and do not commit.',
      ...(task.inputs[DOCUMENT.triage]
        ? ['If the triage reproduced the bug, Baton adds its test to the change by itself.']
        : []),
      ...(task.inputs['open-work.md']
        ? [
            'If other open work does the same or changes the same files, say so under Open Questions, and do not repeat it.',
          ]
        : []),
      `These paths must not change: ${codeList(task.protected)}.`,
    ].join(' '),
    objection: OBJECTION_PROMPT,
    handIn: planPrompt(task),
    extra: task.config.stages.spec.instructions,
    answer: `${task.plan ? 'Unless you give a plan, it' : 'It'} must be the whole spec, in this form, with these English headings. Put code and file names in backticks. Baton fills in section 1.\n\n${HANDOVER_TEMPLATE}`,
  }),
};

export const spec: Stage = {
  agent,
  from: 'head+attempt',
  output: 'tree',
  checks: ['clean-merge', 'format', 'base-gate'],
  file: { path: pathOf, render },

  async accept({ repo, state, task, outcome, answer, tree, changes, commit, openWork }) {
    const path = pathOf(task);
    const text = path ? String(await readFile(repo, tree, path)) : render(task, answer, outcome.submission);
    const plan = proposedPlan(task, answer, outcome.submission);
    const handover = plan ? null : readHandover(text);
    const overlaps = overlapsWith(handover?.scope ?? pathsIn(text), await openWork());
    const subject = path
      ? `docs: ${state.work.spec ? 'revise the spec of' : 'specify'} issue ${task.number}`
      : `chore: add the interfaces for issue ${task.number}`;
    const handoverTo = task.config.stages.implement.agents.join();
    const made = path || task.merge || changes.length > 0 ? await commit(subject, { handoverTo }) : '';
    return {
      result: {
        kind: 'specified',
        blob: await (path ? repo.resolve(`${made}:${path}`) : repo.text(['hash-object', '--stdin'], { input: text })),
        spec: {
          agent: task.step.agent ?? '',
          path: path ?? '',
          commit: made,
          text,
          open_questions: handover?.openQuestions ?? [],
          cut_short: outcome.run?.cut_short_by && describeCutShort(agent, task, outcome.run.cut_short_by),
          files: changes.map((change) => change.path).filter((other) => other !== path),
          base_gate: outcome.base_gate,
          ...(plan && { plan: { limit_usd: task.config.limits.max_usd, ignored: plan.ignored } }),
          ...(overlaps.length > 0 && { overlaps }),
        },
      },
      documents: { [DOCUMENT.handover]: text },
    };
  },
};
