// Selects the comments that go with a command: maintainers' new ones, and the others that those refer to.
import { type Command, isStart, startsSideTask, typedName } from '../../machine/command.ts';
import type { EarlierCommands } from '../../machine/conversation.ts';
import { isBefore } from '../../util/time.ts';
import { isBot } from '../people.ts';
import {
  authorOf,
  type Comment,
  commentsOf,
  type InlineThread,
  inTimeOrder,
  isEdit,
  isUneditedSince,
  type Page,
  versionOf,
} from './comments.ts';
import { linkedBy, type Referrer, referredToBy } from './references.ts';

export interface SelectionContext {
  command: Command;
  earlier: EarlierCommands;
  seen: ReadonlySet<string>;
  repoUrl: string;
  /** The pipeline has stopped for an agent's question. */
  hasQuestion: boolean;
}

export interface SelectedComments {
  /** Maintainers' new comments, each with the other people's comments that it refers to. */
  maintainerComments: Map<Comment, Comment[]>;
  /** Maintainers' new comments, and the command's notes. */
  referrers: Referrer[];
  /** Comments and reviews' bodies. */
  comments: Comment[];
  /** Inline threads, with only the comments that agents get. */
  threads: InlineThread[];
  /** Comments that are left out because they were edited after the reference or the command. */
  edited: Comment[];
  /** Other people's comments that no maintainer referred to. */
  passedOver: Comment[];
}

export function givesCommand(comment: Comment, { name, comment: id, review }: Command): boolean {
  if (comment.kind === 'comment') return comment.id === id;
  return review !== undefined && comment.review?.id === review.id && comment.command === name;
}

/** Whether the comment gave this command, or is an earlier command with the same notes. */
export function holdsNotesOf(comment: Comment, command: Command): boolean {
  if (comment.kind === 'inline') return false;
  const isRepeated = comment.command !== null && comment.editedAt === null && comment.text === command.notes;
  return givesCommand(comment, command) || isRepeated;
}

function saysSomething(comment: Comment, command: Command, unused: ReadonlySet<Comment>): boolean {
  if (holdsNotesOf(comment, command)) return false;
  return givesCommand(comment, command) || (comment.command === null ? comment.text !== '' : unused.has(comment));
}

/** An earlier `/ask` and its answer are left out, unless a maintainer replies to them. */
function isReply(comment: Comment, command: Command): boolean {
  return comment.role === 'maintainer' && (comment.command !== 'ask' || givesCommand(comment, command));
}

/** The command's notes as they were in the event. A bot's notes never bring in other people's comments. */
function notesOf({ by, at, notes, comment, review }: Command): Referrer[] {
  const id = comment ?? review?.id ?? Number.MAX_SAFE_INTEGER;
  return notes && !isBot({ login: by }) ? [{ id, at, writtenAt: at, text: notes }] : [];
}

/** The reporter's comments are part of the report, and of the answer to an agent's question. */
function reportersOf(pages: readonly Page[], { command, hasQuestion }: SelectionContext): Comment[] {
  if (!isStart(command) && command.name !== 'triage' && !hasQuestion) return [];
  return pages.flatMap(({ comments }) =>
    comments.filter(({ isReporter, role, command }) => isReporter && role === 'other' && !command),
  );
}

/** A bot's plain comment is usually a coverage report or a preview, which nobody expects agents to get. */
function isWorthNaming({ user, kind, command, role }: Comment): boolean {
  return role === 'other' && command === null && (kind === 'inline' || !user || !isBot(user));
}

/** `settled` are the threads that a maintainer has resolved. */
export function selectComments(
  pages: readonly Page[],
  settled: ReadonlySet<InlineThread>,
  context: SelectionContext,
): SelectedComments {
  const { command, earlier, seen, repoUrl } = context;
  const threads = pages.flatMap((page) => page.threads);
  const isThere = (comment: Comment): boolean =>
    !comment.isHidden && !isBefore(command.at, comment.at) && (comment.text !== '' || comment.command !== null);
  const all = pages.flatMap((page) => [page.description, ...commentsOf(page)].filter(isThere)).sort(inTimeOrder);
  const isNew = (comment: Comment): boolean => comment.kind !== 'description' && !seen.has(versionOf(comment));
  const inSettled = new Set([...settled].flatMap(({ comments }) => comments));
  const inResolved = new Set(threads.flatMap(({ isResolved, comments }) => (isResolved ? comments : [])));
  const edited = new Set<Comment>();
  const brought = new Set<Comment>();

  /** Includes and returns the comments that have not been edited since `time`. */
  function bring(comments: readonly Comment[], time: string): Comment[] {
    const present = comments.filter((comment) => isThere(comment) && !isBefore(time, comment.at));
    for (const comment of present) (isUneditedSince(comment, time) ? brought : edited).add(comment);
    return present.filter((comment) => isUneditedSince(comment, time));
  }

  function follow(referrer: Referrer): Comment[] {
    const referred = referredToBy(referrer, all).filter((comment) => !inResolved.has(comment));
    const targets = new Set([...linkedBy(referrer, all, repoUrl), ...referred]);
    const others = [...targets].filter((comment) => comment.role === 'other' && isNew(comment));
    return bring(others, referrer.writtenAt);
  }

  const unused = unusedNotes(all, command, earlier);
  const unseen = all.filter(
    (comment) =>
      comment.role === 'maintainer' &&
      isNew(comment) &&
      saysSomething(comment, command, unused) &&
      (!inSettled.has(comment) || givesCommand(comment, command)),
  );
  // The mentions and quotations in an edited issue may be the reporter's.
  const maintainerComments = new Map(
    bring(unseen, command.at).map((comment) => [comment, isEdit(comment) ? [] : follow(comment)]),
  );
  const notes = notesOf(command);
  for (const referrer of notes) follow(referrer);
  bring(reportersOf(pages, context).filter(isNew), command.at);

  const grown = threads.filter(({ comments }) => comments.some((comment) => brought.has(comment)));
  for (const { comments } of grown) {
    const replies = comments.filter((comment) => isReply(comment, command));
    // A maintainer's reply brings in all earlier comments of its thread.
    for (const reply of bring(replies, command.at)) {
      const above = comments.slice(0, comments.indexOf(reply)).filter((comment) => !replies.includes(comment));
      bring(above, reply.writtenAt);
    }
  }

  const rest = all.filter((comment) => isNew(comment) && !brought.has(comment));
  return {
    maintainerComments,
    referrers: [...maintainerComments.keys(), ...notes],
    comments: all.filter((comment) => comment.kind !== 'inline' && brought.has(comment)),
    threads: grown.map((thread) => ({
      ...thread,
      comments: thread.comments.filter((comment) => brought.has(comment)),
    })),
    edited: rest.filter((comment) => edited.has(comment)),
    passedOver: rest.filter((comment) => !edited.has(comment) && !inResolved.has(comment) && isWorthNaming(comment)),
  };
}

/** The commands that ignore their notes. */
const IGNORES_NOTES: readonly Comment['command'][] = ['cancel', 'status'];

/** Finds the comment of an applied command by author, command and time, because the state does not keep its id. */
function commentOf(
  { name, by, at }: EarlierCommands['applied'][number],
  comments: readonly Comment[],
): Comment | undefined {
  return comments.find(
    (comment) =>
      comment.command !== null &&
      typedName(comment.command) === typedName(name) &&
      authorOf(comment) === by &&
      Date.parse(comment.at) === Date.parse(at),
  );
}

/** Commands from before this time were meant for a pipeline that a start has replaced. */
function pipelineBoundary(command: Command, { applied }: EarlierCommands): string | undefined {
  return isStart(command) ? applied.at(-1)?.at : applied.find(isStart)?.at;
}

/** The maintainers' commands whose notes no agent has had: Baton refused or dropped them, or their author corrected them. */
function unusedNotes(comments: readonly Comment[], command: Command, earlier: EarlierCommands): Set<Comment> {
  const commands = comments
    .filter(({ role, command }) => role === 'maintainer' && command !== null && !startsSideTask(command))
    .sort(inTimeOrder);
  // Commands in reviews are tracked by their seen ids instead, since one review may hold several.
  const plain = commands.filter(({ kind, command }) => kind === 'comment' && !IGNORES_NOTES.includes(command));
  const used = new Set([
    ...earlier.applied.map((applied) => commentOf(applied, plain)),
    ...plain.filter(({ id }) => earlier.waiting.some(({ comment }) => comment === id)),
  ]);
  const since = pipelineBoundary(command, earlier);
  return new Set(
    commands.filter(
      (comment) =>
        comment.text !== '' &&
        (comment.editedAt !== null || !used.has(comment)) &&
        !(since && isBefore(comment.editedAt ?? comment.at, since)),
    ),
  );
}
