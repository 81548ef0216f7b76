// Other issues of the repository that the task or a maintainer links.
import { isBefore } from '../../util/time.ts';
import { type Comment, commentsOf, inTimeOrder, isUneditedSince, type Page, versionOf } from './comments.ts';
import { linkedBy, linksIn, type Referrer } from './references.ts';
import type { SelectionContext } from './select.ts';

export const MAX_LINKED = 5;

/** When each other issue or pull request was last linked. The links in the task itself come first. */
export function linkedNumbers(
  referrers: readonly Referrer[],
  own: readonly (number | null)[],
  { command, repoUrl }: SelectionContext,
): Map<number, string> {
  const { title = '', text = '' } = command.subject ?? {};
  const numbers = new Map<number, string>();
  for (const { text: words, writtenAt } of [{ text: `${title}\n\n${text}`, writtenAt: command.at }, ...referrers]) {
    for (const { page } of linksIn(words, repoUrl)) {
      if (!own.includes(page) && !isBefore(writtenAt, numbers.get(page) ?? writtenAt)) numbers.set(page, writtenAt);
    }
  }
  return numbers;
}

/**
 * Selects a linked issue's description, its maintainers' comments and any comment that a maintainer links. Links within
 * that issue are not followed.
 */
export function selectLinked(
  page: Page,
  linkedAt: string,
  referrers: readonly Referrer[],
  { command, seen, repoUrl }: SelectionContext,
): { comments: Comment[]; edited: Comment[] } {
  // The description of a pipeline's pull request is written by its implementer, and must not reach a reviewer.
  const wanted = new Map<Comment, string>(page.branch?.startsWith('pipeline/') ? [] : [[page.description, linkedAt]]);
  for (const comment of page.comments)
    if (comment.role === 'maintainer' && !comment.command) wanted.set(comment, linkedAt);
  for (const referrer of referrers) {
    for (const comment of linkedBy(referrer, commentsOf(page), repoUrl)) wanted.set(comment, referrer.writtenAt);
  }
  const comments: Comment[] = [];
  const edited: Comment[] = [];
  for (const [comment, referredAt] of [...wanted].sort(([first], [second]) => inTimeOrder(first, second))) {
    const time = comment.role === 'other' ? referredAt : command.at;
    const isEmpty = comment.text === '' && comment.kind !== 'description';
    if (isEmpty || comment.isHidden || isBefore(time, comment.at) || seen.has(versionOf(comment))) continue;
    (isUneditedSince(comment, time) ? comments : edited).push(comment);
  }
  return { comments, edited };
}
