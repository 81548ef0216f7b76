import { parseHandover } from '../../formats/handover.ts';
import { type PlanText, parsePlan, withoutBegun } from '../../formats/plan.ts';
import { readVisible } from '../../markdown/visible.ts';
import { formatBytes, LIMITS } from '../../util/limits.ts';
import { decodeUtf8 } from '../../util/text.ts';
import { isBefore } from '../../util/time.ts';
import { commandHint, commandName, type Wording, wording } from '../../util/wording.ts';
import type { Command } from '../command.ts';
import { notesAsRequests } from '../conversation.ts';
import { DOCUMENT } from '../documents.ts';
import { endAllSideTasks, enter, resetCounts } from '../follow.ts';
import { approvePlan, outdatedRevision } from '../plan/parent.ts';
import { planSoFar } from '../plan/parts.ts';
import { comingStages, mainProgress } from '../queries.ts';
import type { Spec } from '../records.ts';
import type { State } from '../state.ts';
import { setWarnings } from '../updates.ts';
import type { CommandDefinition } from './definition.ts';
import { needsOwnBranch, needsUnmerged, withAdvice } from './needs.ts';
import { amendTask } from './task-text.ts';

/** The spec's file as it is on the branch now. */
interface SpecFacts {
  commit: string;
  blob: string;
  commentEdit: string | null;
  /** The parts of the spec that GitHub does not display. Agents do not get them. */
  omitted: string[];
  plan: { text: PlanText; limitUsd: number } | null;
}

const FIX_THE_FILE = wording`Fix the file on the branch and ${commandHint('approve-spec')}, or have it rewritten with ${commandName('revise')}.`;

function omissionWarnings(omitted: readonly string[]): string[] {
  if (omitted.length === 0) return [];
  return [
    `Agents do not get the hidden parts of the spec (${omitted.join('; ')}). Text in a code block is not hidden.`,
  ];
}

function withOmissions(refusal: Wording, omitted: readonly string[]): Wording {
  const [warning] = omissionWarnings(omitted);
  return warning ? wording`${refusal}\n\n${warning}` : refusal;
}

function needsSpec(state: State): Wording | null {
  if (state.work.approval) return withAdvice(state, 'The task is approved already.');
  if (!state.work.spec) return withAdvice(state, 'There is no spec to approve yet.');
  const isBeingRevised =
    comingStages(mainProgress(state)).includes('spec') ||
    state.coordination.inbox.some(({ name }) => name === 'revise');
  if (!isBeingRevised) return null;
  return withAdvice(state, 'A revision of the spec is pending, and can be approved once it is published.');
}

/**
 * An approval covers only a text that the approver can have seen. Git does not say when a commit was pushed, so
 * an edited file counts from the moment at which Baton points it out.
 */
function refuseUnseen(spec: Spec, command: Command, { blob, commit }: SpecFacts, now: Date): Wording | undefined {
  const changed = wording`\`${spec.path}\` changed after you approved it. Read it again, then ${commandHint('approve-spec')}.`;
  if (command.spec_blob) return command.spec_blob === blob ? undefined : changed;
  if (isBefore(command.at, spec.published_at)) return changed;
  if (blob === spec.blob) return undefined;
  if (spec.noted_file?.blob === blob) return isBefore(command.at, spec.noted_file.at) ? changed : undefined;
  spec.noted_file = { blob, at: now.toISOString() };
  return wording`\`${spec.path}\` was edited after Baton posted it. Read it as it is in ${commit}, then ${commandHint('approve-spec')} again to approve that text.`;
}

/** The spec's text as a plan, or null if it is none. A person may have rewritten a first plan as an ordinary spec. */
function planIn({ work }: State, text: string): PlanText | null {
  if (!work.spec?.is_plan) return null;
  const plan = withoutBegun(parsePlan(text), planSoFar(work.plan));
  if (!work.plan && plan.parts.length === 0 && parseHandover(text).ok) return null;
  const begun = plan.ignored.map((number) => `Part ${number} has begun, so it cannot change. Take it out.`);
  return { ...plan, problems: [...plan.problems, ...begun] };
}

function refuseEditedComment(spec: Spec, branch: string | null, edit: string | null): Wording | undefined {
  if (!edit || edit === spec.noted_edit) return undefined;
  spec.noted_edit = edit;
  if (!spec.path) {
    return wording`The spec's comment was edited, but Baton keeps the spec as it posted it. Ask for your edits with ${commandName('revise')}, or ${commandHint('approve-spec')} again to approve it without them.`;
  }
  return wording`The spec's comment was edited, but the file \`${spec.path}\` on \`${String(branch)}\` is the spec, not the comment. Make your edits there or ask for them with ${commandName('revise')}, or ${commandHint('approve-spec')} again to approve the file as it is.`;
}

export const approveSpec: CommandDefinition<SpecFacts> = {
  summary: 'Approves the spec, as its file is on the branch. With `--part`, the merge leaves the issue open.',
  when: { 'awaiting-approval': 'now', 'human-needed': 'now', cancelled: 'now' },
  catchesUp: 'base-and-head',
  conversation: 'new',
  requests: notesAsRequests,
  refuse: (state) => needsUnmerged(state) ?? needsOwnBranch(state) ?? needsSpec(state) ?? outdatedRevision(state),

  async prepare(lookups, command) {
    const { spec } = lookups.state.work;
    const name = `\`${spec?.path}\``;
    const file =
      spec?.path === ''
        ? { commit: '', blob: spec.blob, content: Buffer.from(await lookups.document(DOCUMENT.handover)) }
        : spec && (await lookups.branchFile(spec.path, LIMITS.answerBytes));
    if (!file) return { refusal: wording`${name} is not on the branch. Put it back, or ${commandHint('revise')}.` };
    if (!file.content) {
      return { refusal: `${name} is larger than the limit of ${formatBytes(LIMITS.answerBytes)}. Shorten it.` };
    }
    const text = decodeUtf8(file.content);
    if (text === null)
      return { refusal: wording`${name} is not UTF-8 text. Save it as UTF-8, and ${commandHint('approve-spec')}.` };
    const { text: visible, omitted } = readVisible(text);
    const plan = planIn(lookups.state, visible);
    const parsed = plan ? null : parseHandover(visible);
    const problems = plan?.problems ?? (parsed?.ok === false ? parsed.problems : []);
    if (problems.length > 0) {
      const list = problems.map((problem) => `- ${problem}`).join('\n');
      const refusal = wording`${name} is not a valid ${plan ? 'plan' : 'handover'}:\n\n${list}\n\n${FIX_THE_FILE}`;
      return { refusal: withOmissions(refusal, omitted) };
    }
    const commentEdit = file.blob === spec?.blob ? await lookups.specCommentEdit() : null;
    return {
      facts: {
        ...{ commit: file.commit, blob: file.blob, commentEdit, omitted },
        plan: plan && { text: plan, limitUsd: (await lookups.config()).limits.max_usd },
      },
      documents: {
        ...(await amendTask(lookups, command)),
        ...(plan && { [DOCUMENT.handover]: visible }),
        [DOCUMENT.feedback]: null,
        [DOCUMENT.attempt]: null,
      },
      handover: parsed?.ok ? parsed.handover : undefined,
    };
  },

  apply(state, command, facts, now) {
    const { work, branch } = state;
    const refusal =
      work.spec &&
      (refuseUnseen(work.spec, command, facts, now) ?? refuseEditedComment(work.spec, branch.name, facts.commentEdit));
    if (refusal) return withOmissions(refusal, facts.omitted);
    setWarnings(state, 'approval', omissionWarnings(facts.omitted));
    endAllSideTasks(state);
    resetCounts(state);
    work.approval = { blob: facts.blob, by: command.by, at: command.at };
    if (command.part) state.startOptions.part = true;
    if (work.spec?.path) work.spec.commit = facts.commit;
    // The saved attempt and the gate's result were for an earlier spec.
    work.attempt = null;
    work.gate = null;
    if (facts.plan) return approvePlan(state, facts.plan.text, facts.plan.limitUsd, command);
    delete work.spec?.is_plan;
    enter(state, 'approve-spec');
  },
};
