// Collects the comments that agents receive with a command.
import { type Command, isStart } from '../../machine/command.ts';
import type { Conversation, EarlierCommands } from '../../machine/conversation.ts';
import type { View } from '../../machine/view.ts';
import { messageOf } from '../../util/failure.ts';
import { withoutInvisible } from '../../util/invisible.ts';
import { isBefore } from '../../util/time.ts';
import { redactTokens } from '../../util/tokens.ts';
import type { GitHub } from '../client.ts';
import { specEditIn } from '../comments.ts';
import { isGone } from '../errors.ts';
import { fetchImages } from '../images.ts';
import { isOwnLogin, ownLogin } from '../people.ts';
import { isIssueGone } from '../threads.ts';
import {
  anchorOf,
  type Comment,
  commentsOf,
  type InlineThread,
  inTimeOrder,
  isEdit,
  isUneditedSince,
  type Page,
  type Posted,
  versionOf,
} from './comments.ts';
import { linkedNumbers, MAX_LINKED, selectLinked } from './linked.ts';
import * as notes from './omitted.ts';
import { readPage } from './query.ts';
import { dismissalsIn, findingOf, requestsIn } from './requests.ts';
import { Roles } from './roles.ts';
import { holdsNotesOf, type SelectedComments, type SelectionContext, selectComments } from './select.ts';
import {
  commentEntry,
  linkedEntry,
  type TranscriptEntry,
  threadEntry,
  transcriptOf,
  withinLimit,
} from './transcript.ts';

interface Reading extends SelectionContext {
  github: GitHub;
  view: View;
  roles: Roles;
  /** Sentences about what could not be read. */
  faults: string[];
}

/** Reads the issues or pull requests in one request. Each that does not exist or cannot be read is null. */
async function tryPages(reading: Reading, numbers: readonly number[], isLinked: boolean): Promise<(Page | null)[]> {
  const { github, roles, faults } = reading;
  const asked = numbers.map((number): [number, Promise<Page<Posted>>] => [number, readPage(github, number)]);
  // Baton's login, which identifies its own posts, is fetched in the same request.
  await Promise.allSettled([...asked.map(([, page]) => page), asked.length > 0 && ownLogin(github)]);
  const pages = [];
  for (const [number, read] of asked) {
    try {
      const page = await roles.assign(await read, isLinked);
      if (page.isCut && !isLinked) faults.push(notes.tooLongNote(number));
      pages.push(page);
    } catch (error) {
      if (!isGone(error)) faults.push((isLinked ? notes.unreadLinkNote : notes.unreadNote)(number, messageOf(error)));
      pages.push(null);
    }
  }
  return pages;
}

/**
 * What a start reads of the last pipeline's pull request: everything if it was closed, since the reason can be anywhere,
 * and what was said after a merge, such as the reason for a revert.
 */
function forRestart(page: Page, { applied }: EarlierCommands): Page[] {
  const comments = page.comments.filter(({ role }) => role !== 'baton');
  if (page.pullState === 'CLOSED') return [{ ...page, comments }];
  const merge = applied.find(({ name }) => name === 'merge');
  return merge ? [{ ...page, comments: comments.filter(({ at }) => !isBefore(at, merge.at)), threads: [] }] : [];
}

async function readOwnPages(reading: Reading): Promise<Page[]> {
  const { view, command, earlier } = reading;
  const own = [...new Set([isIssueGone(view) ? null : view.number, view.pull.number])].filter(
    (number) => number !== null,
  );
  const pages = (await tryPages(reading, own, false)).filter((page) => page !== null);
  return pages.flatMap((page) => (isStart(command) && page.number !== view.number ? forRestart(page, earlier) : page));
}

async function readLinked(
  reading: Reading,
  { referrers }: SelectedComments,
): Promise<{ entries: TranscriptEntry[]; edited: Comment[] }> {
  const { view, command, faults } = reading;
  const numbers = [...linkedNumbers(referrers, [view.number, isStart(command) ? null : view.pull.number], reading)];
  faults.push(...notes.tooManyLinksNote(numbers.slice(MAX_LINKED).map(([number]) => number)));
  const entries = [];
  const edited = [];
  for (const [number, linkedAt] of numbers.slice(0, MAX_LINKED)) {
    const [page] = await tryPages(reading, [number], true);
    if (!page) continue;
    const linked = selectLinked(page, linkedAt, referrers, reading);
    if (linked.comments.length > 0) entries.push(linkedEntry(page, linked.comments));
    edited.push(...linked.edited);
  }
  return { entries, edited };
}

/**
 * The threads that a maintainer resolved. With a personal token, Baton resolves its own threads under a maintainer's
 * login, and replies in those still count.
 */
async function settledAmong({ github, view }: Reading, resolved: readonly InlineThread[]): Promise<Set<InlineThread>> {
  const settled = new Set<InlineThread>();
  for (const thread of resolved) {
    if (!findingOf(thread, view.id) || !(await isOwnLogin(github, thread.resolvedBy?.login ?? ''))) settled.add(thread);
  }
  return settled;
}

/** Sorts the entries by time. A thread is sorted by its last comment. */
function entriesOf({ comments, threads }: SelectedComments): TranscriptEntry[] {
  return [...comments.map(commentEntry), ...threads.map(threadEntry)]
    .flatMap((entry) => entry.comments.slice(-1).map((last) => ({ entry, last })))
    .sort((first, second) => inTimeOrder(first.last, second.last))
    .map(({ entry }) => entry);
}

/** The id that records that the status comment has mentioned a comment, so that it is mentioned only once. */
function namedId(comment: Comment): string {
  return `named:${isEdit(comment) ? versionOf(comment) : anchorOf(comment)}`;
}

/** The ids of the comment versions that are the command's own notes. A later edit is left for the next command. */
function ownNotesIds(pages: readonly Page[], command: Command): string[] {
  return pages
    .flatMap(commentsOf)
    .filter((comment) => comment.role === 'maintainer' && holdsNotesOf(comment, command))
    .map((comment) =>
      (comment.text === command.notes || isUneditedSince(comment, command.at) ? versionOf : anchorOf)(comment),
    );
}

export async function readConversation(
  github: GitHub,
  view: View,
  command: Command,
  earlier: EarlierCommands,
): Promise<Conversation> {
  const roles = new Roles(github, command);
  const reading: Reading = {
    github,
    view,
    roles,
    command,
    earlier,
    seen: new Set(earlier.seen),
    repoUrl: github.url,
    hasQuestion: view.stop?.code === 'question',
    faults: [],
  };
  const pages = await readOwnPages(reading);
  const issue = view.kind === 'issue' ? pages.find(({ number }) => number === view.number) : undefined;
  // A part's task is its text as it was approved, whatever becomes of its sub-issue.
  const edits = issue && !view.part ? await newEdits(issue, command, earlier, roles) : [];
  issue?.comments.push(...edits.filter(({ role }) => role === 'maintainer'));
  const threads = pages.flatMap((page) => page.threads);
  // The author of a pull request can resolve its threads without being a maintainer.
  const resolved = threads.filter(({ isResolved, resolvedBy }) => isResolved && roles.isMaintainer(resolvedBy));
  const selection = selectComments(pages, await settledAmong(reading, resolved), reading);
  const linked = await readLinked(reading, selection);

  const wanted = [...linked.entries, ...entriesOf(selection)];
  const kept = withinLimit(wanted, ({ comments }) =>
    comments.some((comment) => selection.maintainerComments.has(comment)),
  );
  const fetched = await fetchImages(
    github,
    [command.subject?.text ?? '', command.notes, ...kept.map(({ body }) => body)],
    [...pages.map(({ number }) => number), ...kept.flatMap(({ comments }) => comments.map(({ page }) => page))],
  );
  const [subjectText = '', commandNotes = '', ...bodies] = fetched.texts;
  const entries = kept.map((entry, index) => ({ ...entry, body: bodies[index] ?? entry.body }));

  const brought = kept.flatMap(({ comments }) => comments);
  const isUnnamed = (comment: Comment): boolean => !reading.seen.has(namedId(comment));
  const passedOver = selection.passedOver.filter(isUnnamed);
  const outsidersEdits = edits.filter((edit) => edit.role === 'other' && isUnnamed(edit));
  const firstOfEach = (list: TranscriptEntry[]): Comment[] => list.flatMap(({ comments }) => comments.slice(0, 1));
  return {
    text: transcriptOf(entries),
    images: fetched.images,
    specCommentEdit: specEditIn(
      view,
      pages.flatMap(({ comments }) => comments.filter(({ kind }) => kind === 'comment')),
    ),
    isPullClosed: pages.some(({ pullState }) => pullState === 'CLOSED'),
    rewritten: { notes: commandNotes, subject: subjectText },
    ids: [
      ...[...brought, ...(issue ? editsInSubject(issue, command) : [])].map(versionOf),
      ...ownNotesIds(pages, command),
      ...[...passedOver, ...outsidersEdits].map(namedId),
    ],
    requests: requestsIn(entries, selection, command),
    dismissed: dismissalsIn(threads, roles, view.id),
    resolvedThreads: resolved.map(({ id }) => String(id)),
    omitted: [
      ...notes.cutNote(firstOfEach(kept.filter(({ isCut }) => isCut))),
      ...notes.undisplayedNote(brought.filter((comment) => selection.maintainerComments.has(comment))),
      ...notes.redactedNote(brought),
      ...fetched.omitted,
    ],
    pending: [
      ...reading.faults,
      ...(issue && (isStart(command) || !view.pull.gate) ? notes.otherPullsNote(issue, github.url) : []),
      ...notes.uncheckedNote(roles),
      ...notes.passedOverNote(passedOver),
      ...outsidersEdits.map(notes.outsidersEditNote),
      ...notes.editedNote([...selection.edited, ...linked.edited]),
      ...notes.overflowNote(firstOfEach(wanted.filter((entry) => !kept.includes(entry)))),
    ],
  };
}

/** The last edit of the issue's title and of its description, as a comment by its editor. */
function editsOf({ edits, description, title }: Page): Comment[] {
  return edits.map(({ kind, user, at }) => ({
    ...description,
    ...{ kind, user, at, writtenAt: at, editedAt: at, role: 'other' },
    ...(kind === 'new-title' && {
      text: redactTokens(withoutInvisible(title)).trim(),
      undisplayed: [],
      isRedacted: false,
    }),
  }));
}

/** The edits whose text is already in the subject of a start command. */
function editsInSubject(issue: Page, command: Command): Comment[] {
  const { title, text } = command.subject ?? {};
  if (!isStart(command)) return [];
  return editsOf(issue).filter((edit) => edit.text === (edit.kind === 'new-title' ? title : text));
}

/** The edits from the pipeline's start up to the command that no earlier command has seen. Only a maintainer's count. */
async function newEdits(
  issue: Page,
  command: Command,
  { applied, seen }: EarlierCommands,
  roles: Roles,
): Promise<Comment[]> {
  const start = isStart(command) ? undefined : applied.find(isStart);
  const edits = editsOf(issue).filter(
    (edit) =>
      start && !isBefore(edit.at, start.at) && !isBefore(command.at, edit.at) && !seen.includes(versionOf(edit)),
  );
  for (const { user } of edits) await roles.check(user);
  return edits.map((edit) => (roles.isMaintainer(edit.user) ? { ...edit, role: 'maintainer' } : edit));
}
