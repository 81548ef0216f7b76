import { z } from 'zod';
import type { MessageOf } from '../machine/message.ts';
import type { View } from '../machine/view.ts';
import type { GitHub } from './client.ts';
import { ensureComment } from './comments.ts';
import { isGitHubError } from './errors.ts';
import { readHead } from './head.ts';
import { marked } from './marker.ts';
import { findOwn } from './people.ts';
import { renderInlineFinding, renderReview } from './render/review.ts';
import { listReviews, Post } from './resources.ts';

/** More inline comments in one review trip GitHub's limit on creating content. The rest go in the body. */
const MAX_INLINE = 40;

export async function postReview(
  github: GitHub,
  view: View,
  pull: number,
  review: MessageOf<'review'>,
  isFresh: boolean,
): Promise<void> {
  const find = async (): Promise<Post | undefined> =>
    findOwn(github, await listReviews(github, pull, Post), review.key);
  if (!isFresh && (await find())) return;
  const anchored = review.findings.filter(({ inline, file, line }) => inline && file && line).slice(0, MAX_INLINE);

  async function isAccepted(inline: typeof anchored): Promise<boolean> {
    const params = {
      pull_number: pull,
      commit_id: review.commit,
      // GitHub lets nobody approve, or request changes on, their own pull request.
      event: 'COMMENT' as const,
      body: marked(review.key, renderReview(view, review, inline, github.url)),
      comments: inline.map((finding) => ({
        path: finding.file ?? '',
        line: finding.line ?? undefined,
        side: 'RIGHT',
        body: marked(`${review.key}:${finding.id}`, renderInlineFinding(view, finding, github.url)),
      })),
    };
    try {
      await github.create('POST /pulls/{pull_number}/reviews', params, z.unknown(), find);
      return true;
    } catch (error) {
      if (!isGitHubError(error, 422)) throw error;
      return false;
    }
  }

  if (await isAccepted(anchored)) return;
  // GitHub refuses a review of a commit that the pull request does not show yet.
  const isShownNow = (await readHead(github, pull, review.commit)).headRefOid === review.commit;
  if (isShownNow && (await isAccepted(anchored))) return;
  // One anchor that GitHub cannot place fails the whole review, and the error does not say which.
  if (anchored.length > 0 && (await isAccepted([]))) return;
  // A force-push can take the commit out of the pull request. The review is then posted as a comment.
  await ensureComment(github, pull, review.key, renderReview(view, review, [], github.url));
}
