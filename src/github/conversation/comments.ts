// What people wrote on an issue or a pull request, in one form wherever they wrote it.
import type { TypedCommand } from '../../machine/command-text.ts';
import { isBefore } from '../../util/time.ts';
import type { Post, User } from '../resources.ts';

/** A description, a comment, a review's body, an inline comment, or the text that an edit gave an issue. */
export interface Posted extends Post {
  kind: 'description' | 'comment' | 'review' | 'inline' | IssueEdit['kind'];
  /** Unique within its kind. */
  id: number;
  /** The issue or pull request that it is on. */
  page: number;
  /** GitHub knows of no tie between its author and the repository. That is also so for some maintainers. */
  isOutsider: boolean;
  /** When others could first see it. */
  at: string;
  /** Earlier than `at` for a comment that waited in a pending review. */
  writtenAt: string;
  editedAt: string | null;
  /** A maintainer has hidden it, or dismissed the review that it is the body of. */
  isHidden: boolean;
  /** The review that it is the body or a part of. */
  review: { id: number; state: string } | null;
}

export interface Comment extends Posted {
  role: 'maintainer' | 'baton' | 'other';
  /** What GitHub displays of it. Of a maintainer's command, only the notes. */
  text: string;
  /** Phrases about what GitHub does not display. */
  undisplayed: string[];
  /** Something shaped like a credential was removed from the text. */
  isRedacted: boolean;
  command: TypedCommand['name'] | null;
}

export interface InlineThread<R extends Posted = Comment> {
  /** That of its first comment. */
  id: number;
  nodeId: string;
  path: string;
  /** At the head. Null for a whole file, or once the line has changed. */
  line: number | null;
  /** How many lines it is about, which are the last of the hunk. 0 for a whole file. */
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
  /** A pull request's own. */
  branch: string | null;
  description: R;
  edits: IssueEdit[];
  /** Comments and reviews' bodies. */
  comments: R[];
  threads: InlineThread<R>[];
  /** It has more than is read. */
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

/** As in the address of a link to it. */
export function anchorOf({ kind, id }: Posted): string {
  return `${ANCHOR[kind]}${id}`;
}

/** An edit makes a comment new again. */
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

/** Whether it read at `time` as it does now. An edit in that very second counts against anyone but a maintainer. */
export function stoodAt({ at, editedAt, role }: Comment, time: string): boolean {
  if (isBefore(time, at)) return false;
  return editedAt === null || (role === 'other' ? isBefore(editedAt, time) : !isBefore(time, editedAt));
}
