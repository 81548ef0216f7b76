// The API calls that review events need. Every event loads this file, so it imports little.
import { z } from 'zod';
import type { GitHub } from './client.ts';
import { listReviews } from './resources.ts';

/** `state` is in lower case in an event, and in upper case in REST. */
export const SubmittedReview = z.object({
  id: z.int(),
  body: z.string().nullish(),
  state: z.string().toLowerCase(),
  submitted_at: z.string().nullish(),
});
export type SubmittedReview = z.infer<typeof SubmittedReview>;

export const InlineComment = z.object({ id: z.int(), body: z.string(), path: z.string(), created_at: z.string() });
export type InlineComment = z.infer<typeof InlineComment>;

export async function findReview(github: GitHub, pull: number, id: number): Promise<SubmittedReview | undefined> {
  return (await listReviews(github, pull, SubmittedReview)).find((review) => review.id === id);
}

export function listReviewComments(github: GitHub, pull: number, review: number): Promise<InlineComment[]> {
  const params = { pull_number: pull, review_id: review };
  return github.list('GET /pulls/{pull_number}/reviews/{review_id}/comments', params, z.array(InlineComment));
}
