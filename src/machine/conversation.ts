// What people said between two commands, and what the pipeline keeps of it.
import { LIMITS } from '../util/limits.ts';
import { head } from '../util/text.ts';
import { commandName, type Wording, wording } from '../util/wording.ts';
import type { Command } from './command.ts';
import type { AppliedCommand, MaintainerRequest } from './records.ts';
import type { State } from './state.ts';
import { setWarnings } from './updates.ts';

/** Something that a maintainer asked for. */
export interface NewRequest extends Pick<MaintainerRequest, 'by' | 'text' | 'thread' | 'source'> {
  /**
   * Where the request came from: a plain `comment`, a `review` (its body or an inline thread), this command's `notes`,
   * or the notes of an earlier `command` that was refused, dropped or corrected.
   */
  from: 'comment' | 'review' | 'notes' | 'command';
  /** The command was given in this thread, so its notes need no request of their own. */
  holdsNotes?: boolean;
}

/** What the state keeps of a conversation. */
export interface SeenComments {
  /** The forge's ids of all comments that were read, so that the next command skips them. */
  ids: string[];
  requests: NewRequest[];
  /** Baton's findings, by id, whose threads a maintainer has resolved. */
  dismissed: { finding: string; by: string }[];
  /** Inline threads that are resolved, which withdraws their requests. */
  resolvedThreads: string[];
  /** What was left out and how to include it, as sentences for the status comment. */
  omitted: string[];
  /** Like `omitted`, for text that a later command can still include. The next command replaces these sentences. */
  pending: string[];
}

/** All that is new at the moment of a command. */
export interface Conversation extends SeenComments {
  /** Markdown for agents, in which text by anyone but a maintainer is marked as such. Empty if nothing was said. */
  text: string;
  /** The attached images, by the file name that the text, the notes or the subject uses for each. */
  images: Record<string, Buffer>;
  /** The command's notes and its subject's text, with image URLs replaced by those file names. */
  rewritten?: { notes: string; subject: string };
  /** For a start: the last pipeline's pull request was closed without a merge. */
  isPullClosed?: boolean;
  /** The result of `Forge.specCommentEdit`, if the spec's comment was among those read. */
  specCommentEdit?: string | null;
}

/** What the forge has around an issue. `related` is Markdown that quotes the issues and pull requests that look alike. */
export interface Surroundings {
  related: string;
  labels: { name: string; description: string }[];
}

/** The parts of the conversation that earlier commands have already used. */
export interface EarlierCommands {
  /** The forge's ids of the comments that earlier commands read. */
  seen: readonly string[];
  /** The commands that were applied, oldest first. */
  applied: readonly AppliedCommand[];
  /** The commands in the inbox, which will bring their own notes. */
  waiting: readonly Command[];
}

export const NO_CONVERSATION: Conversation = {
  text: '',
  images: {},
  ids: [],
  requests: [],
  dismissed: [],
  resolvedThreads: [],
  omitted: [],
  pending: [],
};

const KEPT_IDS = 5000;
/** Open requests are all kept. Of the closed ones, only the newest are. */
const KEPT_CLOSED_REQUESTS = 200;
/** The state keeps this much of a request's text. `task.md` has the whole text. */
const REQUEST_BYTES = 8 * 1024;

/** The open request that this one supersedes, because its thread has grown or its comment was edited. */
function replacedBy(
  { thread, source }: NewRequest,
  requests: readonly MaintainerRequest[],
): MaintainerRequest | undefined {
  return requests.find(
    (older) => older.open && (thread === null ? source && older.source === source : older.thread === thread),
  );
}

/** The requests that count with any command: an earlier command's notes, and corrections of open requests. */
export function carriedRequests({ conversation: { requests } }: State, brought: readonly NewRequest[]): NewRequest[] {
  const isKnown = ({ source, text }: NewRequest): boolean =>
    requests.some((known) => source && known.source === source && known.text === head(text, REQUEST_BYTES));
  return brought.filter(
    (request) =>
      request.thread === null && !isKnown(request) && (request.from === 'command' || replacedBy(request, requests)),
  );
}

export function addRequests({ conversation }: State, added: readonly NewRequest[]): void {
  const hasNotes = added.some(({ holdsNotes }) => holdsNotes);
  let count = Number(conversation.requests.at(-1)?.id.slice(1) ?? 0);
  for (const request of added.filter(({ from }) => !(hasNotes && from === 'notes'))) {
    const { by, text, thread, source } = request;
    const older = replacedBy(request, conversation.requests);
    if (older) older.open = false;
    const met = older?.met === false ? false : null;
    count += 1;
    conversation.requests.push({
      id: `R${count}`,
      by,
      text: head(text, REQUEST_BYTES),
      thread,
      ...(source && { source }),
      open: true,
      met,
    });
  }
  conversation.requests = conversation.requests.filter(
    ({ open }, index, all) => open || index >= all.length - KEPT_CLOSED_REQUESTS,
  );
}

/** Why a command that brings these requests is refused, or null if there is room for them. */
export function tooManyRequests(
  state: State,
  added: readonly NewRequest[],
  resolvedThreads: readonly string[],
): Wording | null {
  const ended = new Set([...resolvedThreads, ...added.map(({ thread }) => thread)]);
  const staying = state.conversation.requests.filter(
    ({ open, thread }) => open && (thread === null || !ended.has(thread)),
  );
  const total = staying.length + added.length;
  if (total <= LIMITS.openRequests) return null;
  const reason = `That would make ${total} open requests, and the limit is ${LIMITS.openRequests}.`;
  return wording`${reason} Resolve the threads and hide the comments that can wait, then give the command again. Or use ${commandName('revise')} to have them worked into a new spec.`;
}

export function notesAsRequests({ notes, by, comment, review }: Command): NewRequest[] {
  const source = comment === null ? review && `review-${review.id}` : `comment-${comment}`;
  return notes ? [{ by, text: notes, thread: null, source, from: 'notes' }] : [];
}

/** The command as agents read it, with the file names of its images. */
export function withImageNames(command: Command, { rewritten }: Conversation): Command {
  if (!rewritten) return command;
  return {
    ...command,
    notes: rewritten.notes,
    subject: command.subject && { ...command.subject, text: rewritten.subject },
  };
}

export function recordSeen(state: State, { ids, dismissed, resolvedThreads, pending }: SeenComments): void {
  const { conversation, review } = state;
  setWarnings(state, 'pending', pending);
  conversation.seen = [...new Set([...conversation.seen, ...ids])].slice(-KEPT_IDS);
  for (const request of conversation.requests) {
    if (request.thread !== null && resolvedThreads.includes(request.thread)) request.open = false;
  }
  for (const finding of review.findings.filter(({ open }) => open)) {
    const by = dismissed.find((dismissal) => dismissal.finding === finding.id)?.by;
    if (by) Object.assign(finding, { open: false, dismissed_by: by });
  }
}
