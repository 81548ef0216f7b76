import { pullHandover } from '../../formats/handover.ts';
import { narrow } from '../../util/text.ts';
import { capitalisedHint, type Wording, wording } from '../../util/wording.ts';
import type { Command } from '../command.ts';
import { DOCUMENT } from '../documents.ts';
import { endAllSideTasks, enter, resetCounts } from '../follow.ts';
import { ownsPullRequest } from '../queries.ts';
import type { State } from '../state.ts';
import { type CommandDefinition, type Lookups, type Prepared, WHEN_IDLE } from './definition.ts';
import { needsApproval, needsOwnBranch, needsUnmerged, withAdvice } from './needs.ts';
import { amendTaskAndFeedback, notesSection, taskText } from './task-text.ts';

/** The current head and base of a person's pull request. Null for Baton's own pull request. */
export type PullPosition = Pick<State['branch'], 'head' | 'base' | 'baseCommit' | 'reviewsPushes'> | null;

function needsCommit(state: State): Wording | null {
  return state.branch.head ? null : withAdvice(state, 'Nothing has been committed yet.');
}

export async function positionOf(
  lookups: Lookups,
  { head, base_branch: base }: { head: string; base_branch: string },
): Promise<PullPosition> {
  const baseCommit = await lookups.forkPoint(head, base);
  const reviewsPushes = (await lookups.config()).auto.review_pulls === 'all';
  return { head, base, baseCommit, reviewsPushes };
}

export async function prepareReview(lookups: Lookups, command: Command): Promise<Prepared<PullPosition>> {
  const { subject } = command;
  if (ownsPullRequest(lookups.state)) return { facts: null, documents: await amendTaskAndFeedback(lookups, command) };
  if (!subject?.pull) return { refusal: wording`${capitalisedHint('review')} on the pull request.` };
  const facts = await positionOf(lookups, subject.pull);
  const task = taskText(lookups, command) + notesSection(command);
  const limit = command.unasked && (await lookups.admit(command, 'review'));
  if (limit) return { refusal: `${limit} A maintainer can take it from here.` };
  return {
    facts,
    documents: { [DOCUMENT.task]: task, [DOCUMENT.ci]: (await lookups.failedChecks(subject.pull.head)) || null },
    handover: pullHandover(subject.title, subject.text),
  };
}

export function startReview(state: State, pull: PullPosition): undefined {
  endAllSideTasks(state);
  if (pull) {
    state.branch.name = null;
    state.work.approval = null;
    state.work.attempt = null;
    state.work.gate = null;
    // The last review may have had another sandbox.
    state.work.baseGate = null;
    resetCounts(state);
  }
  state.branch = { ...state.branch, ...pull, pendingMerge: null };
  enter(state, 'review', pull ? 'pull-review' : state.progress.flow);
}

/** A line of the notes that holds `Dismiss F1, F2` and nothing else, or a reason after a colon or a full stop. */
const DISMISSAL = /^ {0,3}dismiss +(F\d+(?:(?:,|,? and)? +F\d+|,F\d+)*) *(?:[.:]|$)/gim;

/** Dismisses the findings that the notes name. This also works for a finding that has no thread to resolve. */
function dismissNamed({ review: { findings } }: State, { notes, by }: Command): Wording | undefined {
  const ids = [...narrow(notes).matchAll(DISMISSAL)].flatMap(
    ([, list = '']) => list.toUpperCase().match(/F\d+/g) ?? [],
  );
  const unknown = ids.find((id) => !findings.some((finding) => finding.id === id));
  if (unknown) return `There is no finding ${unknown} to dismiss. Each finding's id is in the review that reported it.`;
  for (const finding of findings.filter(({ id, open }) => open && ids.includes(id)))
    Object.assign(finding, { open: false, dismissed_by: by });
  return undefined;
}

/** One waiting review is enough, and more would let an author fill the inbox. */
function isRepeatedByAuthor({ coordination: { inbox } }: State, { id, unasked }: Command): boolean {
  const first = inbox.find(({ name }) => name === 'review');
  return unasked !== undefined && first !== undefined && first.id !== id;
}

export const review: CommandDefinition<PullPosition> = {
  summary: 'Gates the head, unless it has passed already, and reviews it.',
  when: { none: 'now', running: 'when-idle', ...WHEN_IDLE },
  timing: (state, command) =>
    (state ? isRepeatedByAuthor(state, command) : !command.subject?.pull) ? 'ignore' : undefined,
  catchesUp: 'base-and-head',
  conversation: 'new',
  // The notes of `/review` are for the reviewer, and a plain comment before it rarely asks for a change.
  requests: (_command, brought) => brought.filter(({ from }) => from === 'review'),
  refuse: (state, command) =>
    needsUnmerged(state) ??
    // An author's request may have waited while a maintainer adopted the pull request.
    (command?.unasked && ownsPullRequest(state) ? 'The work goes on in another pull request.' : null) ??
    (!ownsPullRequest(state) ? null : (needsOwnBranch(state) ?? needsApproval(state) ?? needsCommit(state))),
  prepare: prepareReview,
  apply: (state, command, pull) => dismissNamed(state, command) ?? startReview(state, pull),
};
