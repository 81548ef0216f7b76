// Sentences for the status comment, about what agents did not get and how to include it.

import { isMeantToBeHidden } from '../../markdown/omissions.ts';
import { formatBytes } from '../../util/limits.ts';
import { codeSpan, count, listSome } from '../../util/text.ts';
import { authorOf, type Comment, type Page } from './comments.ts';
import { MAX_LINKED } from './linked.ts';
import { MAX_READ } from './query.ts';
import { MAX_PEOPLE, type Roles } from './roles.ts';
import { ENTRY_BYTES, TRANSCRIPT_BYTES } from './transcript.ts';

const NAMED = 5;

/** Names comments by their authors, because the status comment does not render links to issues in a warning. */
function sentence(comments: readonly Comment[], say: (named: string, them: string) => string): string[] {
  const [first] = comments;
  if (!first) return [];
  const authors = listSome([...new Set(comments.map(authorOf))].map(codeSpan), NAMED);
  if (comments.length > 1) return [say(`${count(comments.length, 'comment')} by ${authors}`, 'one')];
  return [say(first.kind === 'description' ? `the description of #${first.page}` : `a comment by ${authors}`, 'it')];
}

export function passedOverNote(comments: readonly Comment[]): string[] {
  return sentence(
    comments,
    (named, them) =>
      `Agents did not get ${named}, which no maintainer referred to. To include ${them}, quote it, link it or mention its author, and then give a command.`,
  );
}

/** Names the open pull requests that would close the issue too. Those of its own earlier pipelines are no news. */
export function otherPullsNote({ number, closedBy }: Page, repoUrl: string): string[] {
  return closedBy
    .filter(({ branch }) => !new RegExp(`^pipeline/issue-${number}(-\\d+)?$`).test(branch))
    .map(
      ({ url, user }) =>
        `${codeSpan(user?.login ?? 'ghost')} already has pull request ${url.startsWith(`${repoUrl}/`) ? url.split('/').at(-1) : codeSpan(url)} open for this issue. If that is enough, comment \`/cancel\`.`,
    );
}

export function editedNote(comments: readonly Comment[]): string[] {
  return sentence(
    comments,
    (named, them) =>
      `Agents did not get ${named}, edited since it was referred to or since the command. To include ${them} as it is now, link it in your next command.`,
  );
}

export function outsidersEditNote(edit: Comment): string {
  const part = edit.kind === 'new-title' ? 'title' : 'description';
  return `Agents did not get the new ${part} of #${edit.page}, which ${codeSpan(authorOf(edit))} edited after the start. To include it, edit it yourself or repeat it in a comment, and then give a command.`;
}

export function overflowNote(comments: readonly Comment[]): string[] {
  return sentence(
    comments,
    (named) =>
      `Agents did not get ${named}: a command brings at most ${formatBytes(TRANSCRIPT_BYTES)}. Link what matters in your next command.`,
  );
}

export function cutNote(comments: readonly Comment[]): string[] {
  return sentence(
    comments,
    (named) =>
      `Agents got ${named} only in part: a comment or a thread is cut at ${formatBytes(ENTRY_BYTES)}. Put what matters of the rest in a new comment.`,
  );
}

export function undisplayedNote(comments: readonly Comment[]): string[] {
  const partsOf = ({ undisplayed }: Comment): string[] => undisplayed.filter((part) => !isMeantToBeHidden(part));
  const partial = comments.filter(
    (comment) => comment.role === 'maintainer' && !comment.command && partsOf(comment).length > 0,
  );
  const [part] = partial.flatMap(partsOf);
  return sentence(
    partial,
    (named) =>
      `Agents did not get part of ${named}, such as ${part}. To include it, put it in a code block in a new comment.`,
  );
}

export function redactedNote(comments: readonly Comment[]): string[] {
  return sentence(
    comments.filter(({ isRedacted }) => isRedacted),
    (named) =>
      `Baton replaced text shaped like a credential with \`[redacted]\` in ${named}. If it is real, revoke it.`,
  );
}

export function unreadNote(number: number, reason: string): string {
  return `Baton could not read what was said on #${number}, so agents go on without it. Your next command tries again. ${reason}`;
}

export function unreadLinkNote(number: number, reason: string): string {
  return `Baton could not read the linked #${number}. To try again, link it in your next command. ${reason}`;
}

export function tooLongNote(number: number): string {
  return `Baton reads the newest ${MAX_READ} comments, reviews and threads of #${number}, and the first 100 comments of a thread. Repeat what matters of the rest in a new comment.`;
}

export function tooManyLinksNote(numbers: readonly number[]): string[] {
  if (numbers.length === 0) return [];
  return [
    `A command brings ${MAX_LINKED} linked issues, so agents did not get ${listSome(
      numbers.map((number) => `#${number}`),
      NAMED,
    )}. To include one, link it in your next command.`,
  ];
}

export function uncheckedNote({ failed, hasTooMany }: Roles): string[] {
  return [
    failed.length > 0 &&
      `Baton could not check the write access of ${listSome(failed.map(codeSpan), NAMED)}, and took them for no maintainer. Your next command tries again.`,
    hasTooMany && `Baton checks the write access of ${MAX_PEOPLE} people, and took the others for no maintainers.`,
  ].filter((note) => note !== false);
}
