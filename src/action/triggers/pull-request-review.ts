import { isMarked } from '../../github/marker.ts';
import { SubmittedReview } from '../../github/review-events.ts';
import { BasePayload, PullRequest } from './payload.ts';
import { issueOfBranch, lookRequest, pullOrigin, type Trigger } from './request.ts';

const Payload = BasePayload.extend({ pull_request: PullRequest, review: SubmittedReview });

export const pullRequestReview: Trigger = (data, env) => {
  const { action, sender, pull_request: pull, review } = Payload.parse(data);
  const origin = pullOrigin(sender, pull);
  if (origin && action === 'dismissed' && issueOfBranch(pull.head.ref)) return lookRequest(origin, pull.head.sha, env);
  // With a personal or an app's token, Baton's own reviews come back as events.
  if (action !== 'submitted' || isMarked(review.body ?? '')) return null;
  return origin && { ...origin, review };
};
