import { codeBlock } from '../../util/text.ts';
import { commandName, wording } from '../../util/wording.ts';
import { DOCUMENT, type Documents } from '../documents.ts';
import { endAllSideTasks, enter, resetCounts } from '../follow.ts';
import { hasSideTask, isUnderWay } from '../queries.ts';
import { awaitsReporter } from '../triage.ts';
import { type CommandDefinition, type Lookups, WHEN_IDLE } from './definition.ts';
import { freshDocuments, type NewPipeline, restart } from './start.ts';
import { notesSection } from './task-text.ts';

async function surroundingDocuments({ surroundings }: Lookups, title: string): Promise<Documents> {
  const { related, labels } = await surroundings(title);
  return { [DOCUMENT.related]: related || null, [DOCUMENT.labels]: JSON.stringify(labels) };
}

export const triage: CommandDefinition<NewPipeline> = {
  summary: '[Looks into the issue](../guide/triage.md), tries to reproduce it, and reports. It opens no pull request.',
  when: { none: 'now', ...WHEN_IDLE },
  conversation: 'all',
  // Only the opening of an issue starts a first triage by itself.
  timing: (state, { unasked, comment }) =>
    unasked?.automatic && (state?.commands.length || comment !== null) ? 'ignore' : undefined,
  refuse: ({ branch }) =>
    branch.name !== null && !branch.merged
      ? wording`A pipeline has started on this issue, and a triage would replace it. Use ${commandName('ask')} for a question.`
      : null,

  async prepare(lookups, command) {
    const [pipeline, fresh, surrounding] = await Promise.all([
      lookups.newPipeline(command.base),
      freshDocuments(lookups, command),
      surroundingDocuments(lookups, command.subject?.title ?? ''),
    ]);
    return { facts: pipeline, documents: { ...fresh, ...surrounding } };
  },

  apply(state, command, pipeline, now) {
    const { createdAt, branch } = state;
    restart(state, command, pipeline, now);
    // A triage takes no branch, and a start that was given just before it still counts.
    state.branch = { ...state.branch, name: null, namesUsed: branch.namesUsed };
    state.createdAt = createdAt;
    state.conversation.reporter = command.subject?.author ?? null;
    enter(state, 'triage', 'triage');
  },
};

/** `/triage` on an issue that has had one, and the reporter's answer. The task grows by what was said since. */
export const triageAgain: CommandDefinition = {
  summary: triage.summary,
  when: WHEN_IDLE,
  conversation: 'new',

  timing(state, { unasked, comment }) {
    if (!unasked?.automatic) return undefined;
    if (comment === null || !state || !awaitsReporter(state)) return 'ignore';
    if (isUnderWay(state)) return 'when-idle';
    // A side task that has stopped is a maintainer's to finish or cancel.
    return hasSideTask(state) ? 'ignore' : 'now';
  },

  // A later answer brings the earlier ones with it, so the reporter cannot fill the inbox.
  record({ coordination }, { unasked }) {
    if (unasked?.automatic) coordination.inbox = coordination.inbox.filter((waiting) => !waiting.unasked?.automatic);
  },

  async prepare(lookups, command) {
    const { state, conversation, document } = lookups;
    const earlier = state.work.triage;
    const question =
      earlier?.claim === 'needs_info'
        ? `\n# An agent asked the reporter\n\n${codeBlock(earlier.text, 'markdown')}\n`
        : '';
    const said = (conversation.text && `\n${conversation.text}\n`) + notesSection(command);
    const task = (await document(DOCUMENT.task)) + question + said;
    const surrounding = await surroundingDocuments(lookups, state.subject.title);
    return { facts: undefined, documents: { ...surrounding, [DOCUMENT.task]: task } };
  },

  apply(state) {
    endAllSideTasks(state);
    resetCounts(state);
    enter(state, 'triage');
  },
};
