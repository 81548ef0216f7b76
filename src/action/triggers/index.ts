import { issueComment } from './issue-comment.ts';
import { issues } from './issues.ts';
import { readPayload } from './payload.ts';
import { pullRequest } from './pull-request.ts';
import { pullRequestReview } from './pull-request-review.ts';
import { pullRequestReviewComment } from './pull-request-review-comment.ts';
import { push } from './push.ts';
import { repositoryDispatch } from './repository-dispatch.ts';
import type { Trigger } from './request.ts';
import { schedule } from './schedule.ts';
import { workflowRun } from './workflow-run.ts';

/** The triggers, by event name. */
const TRIGGERS: Record<string, Trigger> = {
  issues,
  issue_comment: issueComment,
  pull_request: pullRequest,
  pull_request_review: pullRequestReview,
  pull_request_review_comment: pullRequestReviewComment,
  push,
  repository_dispatch: repositoryDispatch,
  schedule,
  workflow_dispatch: schedule,
  workflow_run: workflowRun,
};

export function readEvent(env: NodeJS.ProcessEnv): ReturnType<Trigger> {
  return TRIGGERS[env.GITHUB_EVENT_NAME ?? '']?.(readPayload(env), env) ?? null;
}
