// Where a pipeline is shown. That is its issue, or its pull request once the issue has been deleted or transferred.
import { z } from 'zod';
import type { ForgeCache } from '../machine/forge-cache.ts';
import type { View } from '../machine/view.ts';
import type { FieldOptions, GitHub } from './client.ts';
import { isGone } from './errors.ts';
import { ON_PULL } from './resources.ts';

export function isIssueGone({ forgeCache }: View): boolean {
  return forgeCache.issue_gone === true;
}

/** The thread of the status comment. Null if the issue is gone and the pull request is yet to be opened. */
export function mainThread(view: View): number | null {
  return isIssueGone(view) ? view.pull.number : view.number;
}

export function labelledThreads(view: View): number[] {
  if (!view.hasPipeline) return [];
  return [...new Set([view.pull.number, mainThread(view)])].filter((thread) => thread !== null);
}

export function onThread(view: View, thread: number): FieldOptions {
  return thread === view.pull.number ? ON_PULL : { needs: 'issues' };
}

/** Requests the issue's comments, because a request for a transferred issue itself is redirected and succeeds. */
export function findIssueGone(github: GitHub, issue: number): Promise<boolean> {
  return github
    .call('GET /issues/{issue_number}/comments', { issue_number: issue, per_page: 1 }, z.unknown())
    .then(() => false, isGone);
}

/** Marks the issue as gone, and forgets the status comment that was on it. */
export function withIssueGone({ status: _status, ...cache }: ForgeCache): ForgeCache {
  return { ...cache, issue_gone: true };
}
