// What people wrote on an issue or a pull request, in one form wherever they wrote it.
import type { TypedCommand } from '../../machine/command-text.ts';
import { isBefore } from '../../util/time.ts';
import type { Post, User } from '../resources.ts';

/** A description, a comment, a review's body, an inline comment, or the text that an edit gave an issue. */
export interface Posted extends Post {
  kind: 'description' | 'comment' | 'review' | 'inline' | IssueEdit['kind'];
  /** Unique among the posts of the same kind. */
  id: number;
  /** The number of the issue or pull request. */
  page: number;
  /** GitHub's author association is `NONE`. That can be true of a maintainer too. */
  isOutsider: boolean;
  /** When the post became visible to others. */
  at: string;
  /** Earlier than `at` for a comment that waited in a pending review. */
  writtenAt: string;
  editedAt: string | null;
  /** A maintainer has hidden the post, or dismissed the review whose body it is. */
  isHidden: boolean;
  /** The review that the post belongs to. */
  review: { id: number; state: string } | null;
}

export interface Comment extends Posted {
  role: 'maintainer' | 'baton' | 'other';
  /** The author also opened the issue or pull request. */
  isReporter: boolean;
  /** The text that GitHub displays. For a maintainer's command, only its notes. */
  text: string;
  /** Descriptions of the parts that GitHub does not display. */
  undisplayed: string[];
  /** Something shaped like a credential was removed from the text. */
  isRedacted: boolean;
  command: TypedCommand['name'] | null;
}

export interface InlineThread<R extends Posted = Comment> {
  /** The id of the thread's first comment. */
  id: number;
  nodeId: string;
  path: string;
  /** The line at the head commit. Null for a comment on a whole file, or once the line has changed. */
  line: number | null;
  /** How many lines at the end of the hunk the thread is about. 0 for a whole file. */
  span: number;
  hunk: string;
  isResolved: boolean;
  resolvedBy: User | null;
  comments: R[];
}

/** The last change of an issue's description or of its title. */
export interface IssueEdit {
  kind: 'new-description' | 'new-title';
  user: User | null;
  at: string;
}

export interface Page<R extends Posted = Comment> {
  number: number;
  title: string;
  /** The head branch of a pull request. Null for an issue. */
  branch: string | null;
  /** The state of a pull request, such as `MERGED`. Null for an issue. */
  pullState: string | null;
  /** The open pull requests that would close an issue. */
  closedBy: { url: string; branch: string; user: User | null }[];
  description: R;
  edits: IssueEdit[];
  /** Comments and reviews' bodies. */
  comments: R[];
  threads: InlineThread<R>[];
  /** The page has more posts than Baton reads. */
  isCut: boolean;
}

const ANCHOR = {
  description: 'issue-',
  comment: 'issuecomment-',
  review: 'pullrequestreview-',
  inline: 'discussion_r',
  'new-description': 'description-',
  'new-title': 'title-',
};

/** The fragment of a link to the post. */
export function anchorOf({ kind, id }: Posted): string {
  return `${ANCHOR[kind]}${id}`;
}

/** Identifies a comment and its last edit, so that an edited comment counts as new. */
export function versionOf(comment: Posted): string {
  return comment.editedAt ? `${anchorOf(comment)}@${comment.editedAt}` : anchorOf(comment);
}

export function isEdit({ kind }: Posted): boolean {
  return kind === 'new-description' || kind === 'new-title';
}

export function authorOf({ user }: Posted): string {
  return user?.login ?? 'ghost';
}

export function inTimeOrder(first: Pick<Posted, 'at' | 'id'>, second: Pick<Posted, 'at' | 'id'>): number {
  return Date.parse(first.at) - Date.parse(second.at) || first.id - second.id;
}

export function commentsOf<R extends Posted>({ comments, threads }: Page<R>): R[] {
  return [...comments, ...threads.flatMap((thread) => thread.comments)];
}

/**
 * Whether the comment already had its current text at `time`. An edit in that same second counts as later, unless the
 * author is a maintainer or Baton.
 */
export function isUneditedSince({ at, editedAt, role }: Comment, time: string): boolean {
  if (isBefore(time, at)) return false;
  return editedAt === null || (role === 'other' ? isBefore(editedAt, time) : !isBefore(time, editedAt));
}
