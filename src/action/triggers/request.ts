// The requests into which triggers turn events.

import type { z } from 'zod';
import type { RunOrigin } from '../../github/pulls-of-others.ts';
import type { PullFacts } from '../../github/resources.ts';
import type { InlineComment, SubmittedReview } from '../../github/review-events.ts';
import type { Command } from '../../machine/command.ts';
import type { PayloadUser, PullRequest, Thread } from './payload.ts';

export interface RequestOrigin {
  sender: z.infer<typeof PayloadUser>;
  thread: z.infer<typeof Thread>;
  /** Set on a pull request; `unknown` when the event does not describe it. */
  pull: PullFacts | 'unknown' | null;
}

/** What someone asks for, before anyone has checked that they may. */
export interface Request extends RequestOrigin {
  command: Omit<Command, 'subject'>;
  /** Why the command is invalid as typed. */
  problem?: string | undefined;
  /** Set if nobody typed the command. The config then decides whether the event stands for one. */
  impliedBy?: 'review' | 'ci' | 'change' | 'push' | 'pull-request' | 'issue' | undefined;
  /** The other commands of the same review, which are not obeyed. */
  skipped?: Command['name'][];
  requestsChanges?: boolean;
}

/** A review's event. It has only a part of the review, so the command has to be read through the API. */
export type ReviewEvent = RequestOrigin &
  ({ review: SubmittedReview } | { reviewId: number | null; comment: InlineComment });

export type CiEnd = RunOrigin & Pick<Command, 'id' | 'at'>;

/**
 * An event that gives no command: a base branch has moved, a pipeline's pending step needs a run, the schedule is due,
 * or CI has ended on a branch that is not Baton's.
 */
export type Signal =
  { movedBase: string } | { wake: number; failures?: number | undefined } | { scheduled: true } | { ciEnd: CiEnd };

/** Turns an event into a request, or null if it asks nothing of Baton. A trigger makes no API call. */
export type Trigger = (payload: unknown, env: NodeJS.ProcessEnv) => Request | ReviewEvent | Signal | null;

export type CommandInput = Pick<Command, 'name'> & Partial<Omit<Command, 'subject'>>;

export function requestFor(origin: RequestOrigin, input: CommandInput & Pick<Command, 'id'>): Request {
  const { sender, thread } = origin;
  const { at = thread.updated_at ?? new Date().toISOString() } = input;
  const defaults = { by: sender.login, thread: thread.number, comment: null, notes: '', label: null, removed: false };
  return { sender, thread, pull: origin.pull, command: { ...defaults, ...input, at } };
}

/** Asks Baton to look again at its pull request, which someone has changed. */
export function lookRequest(origin: RequestOrigin, commit: string, env: NodeJS.ProcessEnv): Request {
  return { ...requestFor(origin, { name: 'status', id: `run-${env.GITHUB_RUN_ID}`, commit }), impliedBy: 'change' };
}

/** Null for a fork's pull request, whose events come with no key and a token that cannot write. */
export function pullOrigin(sender: RequestOrigin['sender'], thread: z.infer<typeof PullRequest>): RequestOrigin | null {
  const { head, base } = thread;
  if (head.repo?.full_name !== base.repo?.full_name) return null;
  return { sender, thread, pull: { head: head.sha, headBranch: head.ref, baseBranch: base.ref, sameRepository: true } };
}

/** The issue whose pipeline a branch is named after. */
export function issueOfBranch(branch: string): number | null {
  const issue = /^pipeline\/issue-(\d+)(-\d+)?$/.exec(branch)?.[1];
  return issue ? Number(issue) : null;
}
