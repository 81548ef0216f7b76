import { quickHandover, readHandover } from '../../formats/handover.ts';
import { codeBlock, codeSpan } from '../../util/text.ts';
import { isBefore } from '../../util/time.ts';
import { encodeState } from '../codec.ts';
import type { Command } from '../command.ts';
import { DOCUMENT, type Documents, EARLIER_FILE } from '../documents.ts';
import { enter } from '../follow.ts';
import { noteAbandonedParts, partsMerged } from '../plan/parent.ts';
import { inheritedPart, withApprovedTask } from '../plan/part.ts';
import { hasPipeline, isUnderWay } from '../queries.ts';
import { situationOf } from '../situation.ts';
import { blankState, type State } from '../state.ts';
import { inheritedTriage, isInTriage } from '../triage.ts';
import { enqueueNote } from '../updates.ts';
import { type CommandDefinition, type Lookups, WHEN_IDLE } from './definition.ts';
import { notesSection, partSection, taskText } from './task-text.ts';

export type NewPipeline = Awaited<ReturnType<Lookups['newPipeline']>>;

/** What became of the last pipeline's pull request. The conversation has what maintainers said of it. */
async function earlierWork({
  state: { branch, work },
  conversation,
  hasFile,
  revertOfChange,
}: Lookups): Promise<string> {
  const section = (text: string): string =>
    `\n# Earlier work on this issue\n\nPull request ${branch.pullRequest} ${text}\n`;
  if (conversation.isPullClosed) {
    return section('was closed without a merge. If a maintainer says why above, do not repeat what they turned down.');
  }
  if (!branch.merged || !branch.pullRequest) return '';
  const merged = `was merged into ${codeSpan(branch.base)}`;
  const log = await revertOfChange();
  if (log !== null) {
    return section(
      `${merged}, and all or part of it was then reverted. Find out what was wrong with it, and do not repeat that. These are the latest commits to its files:\n\n${codeBlock(log, 'text')}`,
    );
  }
  const path = work.spec?.path;
  const spec = path && (await hasFile(path)) ? ` Its spec is ${codeSpan(path)}, which stays as it is.` : '';
  return section(`${merged}.${spec} Build on it, and do only what is still missing.`);
}

/** Removes the old pipeline's documents but those of its triage, and appends its last state to `earlier.jsonl`. */
export async function freshDocuments(lookups: Lookups, given: Command): Promise<Documents> {
  const { state, document } = lookups;
  const command = withApprovedTask(state, given);
  const plan = inheritedPart(state, command) ? (command.context ?? (await document(DOCUMENT.plan))) : '';
  const background = plan + partsMerged(state) + (await earlierWork(lookups));
  const kept: string[] = inheritedTriage(state, command) ? [DOCUMENT.triage, DOCUMENT.reproduction] : [];
  const cleared = Object.fromEntries(
    Object.values(DOCUMENT).flatMap((name) => (kept.includes(name) ? [] : [[name, null]])),
  );
  const replaced = JSON.stringify({ ...encodeState(state), lease: null, inbox: [], outbox: [], seen: [] });
  const earlier = state.history.length > 0 && { [EARLIER_FILE]: `${await document(EARLIER_FILE)}${replaced}\n` };
  return {
    ...cleared,
    ...earlier,
    [DOCUMENT.plan]: plan || null,
    [DOCUMENT.task]: taskText(lookups, command) + background + partSection(command) + notesSection(command),
  };
}

/** Resets the state for a new pipeline, with no steps yet. */
export function restart(state: State, command: Command, pipeline: NewPipeline, now: Date): void {
  const { subject, coordination, forge, branch } = state;
  const fresh = blankState(
    { ...subject, title: withApprovedTask(state, command).subject?.title ?? subject.title },
    pipeline,
    state.maxFailures,
    now,
  );
  fresh.createdAt = now.toISOString();
  const { base, part, config } = command;
  fresh.startOptions = { ...(base && { base }), ...(part && { part }), ...(config && { config }) };
  fresh.coordination = coordination;
  fresh.work.triage = inheritedTriage(state, command);
  fresh.work.part = inheritedPart(state, command);
  fresh.branch.name = pipeline.branch;
  fresh.branch.isEdited = false;
  fresh.branch.namesUsed = pipeline.namesUsed;
  fresh.forge.labelChanges = forge.labelChanges;
  // Other messages of the old pipeline would land on the new one's pull request.
  fresh.forge.outbox = forge.outbox.filter(({ kind }) => kind === 'note' || kind === 'triage');
  noteAbandonedParts(state, fresh);
  Object.assign(state, fresh);
  if (branch.pullRequest && !branch.merged && !branch.closed) {
    const text = `The pipeline was started over on \`${pipeline.branch}\`. Baton no longer works on this pull request.`;
    enqueueNote(state, branch.pullRequest, text);
  }
}

export const start: CommandDefinition<NewPipeline> = {
  summary: 'Starts a pipeline. It works on the issue only, and Baton takes the label off again.',
  when: { none: 'now', running: 'ignore', 'awaiting-approval': 'ignore', ...WHEN_IDLE },
  conversation: 'all',

  timing(state, command) {
    // A start command that is older than this pipeline is a duplicate of the one that started it.
    if (state && isBefore(command.at, state.createdAt)) return 'ignore';
    if (state && isUnderWay(state) && (isInTriage(state) || !hasPipeline(state))) return 'when-idle';
    // A label that is added twice needs no reply, but a comment does.
    return command.comment !== null && start.when[situationOf(state)] === 'ignore' ? 'refuse' : undefined;
  },

  prepare: async (lookups, command) => ({
    facts: await lookups.newPipeline(command.base),
    documents: await freshDocuments(lookups, command),
  }),

  apply(state, command, pipeline, now) {
    restart(state, command, pipeline, now);
    enter(state, 'start');
  },
};

export const quick: CommandDefinition<NewPipeline> = {
  ...start,
  summary: "Starts at implement, with the issue's text as the approved task.",

  async prepare(lookups, command) {
    const { title = '', text = '', handover } = withApprovedTask(lookups.state, command).subject ?? {};
    return {
      facts: await lookups.newPipeline(command.base),
      documents: await freshDocuments(lookups, command),
      handover: handover
        ? readHandover(handover)
        : quickHandover(title, [text, lookups.conversation.text, command.notes].filter(Boolean).join('\n\n')),
    };
  },

  apply(state, command, pipeline, now) {
    restart(state, command, pipeline, now);
    state.work.approval = { blob: null, by: command.by, at: command.at };
    enter(state, 'quick');
  },
};
