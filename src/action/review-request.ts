// A review gives one command, however many comments it has. Each of its events resolves to that same command.
import type { GitHub } from '../github/client.ts';
import { findReview, type InlineComment, listReviewComments, type SubmittedReview } from '../github/review-events.ts';
import { parseCommand, type TypedCommand } from '../machine/command-text.ts';
import { codeSpan } from '../util/text.ts';
import { type Request, type ReviewEvent, requestFor } from './triggers/request.ts';

interface WholeReview {
  review: SubmittedReview;
  comments: InlineComment[];
}

/** `comment` is null for the review's body. */
type Found = TypedCommand & { comment: InlineComment | null };

async function readWhole(github: GitHub, event: ReviewEvent): Promise<WholeReview> {
  const pull = event.thread.number;
  if ('review' in event) return { ...event, comments: await listReviewComments(github, pull, event.review.id) };
  const { reviewId, comment } = event;
  const review = reviewId === null ? undefined : await findReview(github, pull, reviewId);
  if (review) return { review, comments: await listReviewComments(github, pull, review.id) };
  const alone = { id: reviewId ?? comment.id, state: 'commented', submitted_at: comment.created_at };
  return { review: alone, comments: [comment] };
}

function commandsIn({ review, comments }: WholeReview): Found[] {
  return [null, ...comments.toSorted((first, second) => first.id - second.id)].flatMap((comment) => {
    const typed = parseCommand((comment ?? review).body ?? '');
    return typed ? [{ ...typed, comment }] : [];
  });
}

/** Prefixes an inline comment's notes with its file. A relay's notes are its route, so they stay unchanged. */
function notesOf({ name, notes, comment }: Found): string {
  return notes && comment && name !== 'relay' ? `On ${codeSpan(comment.path)}:\n\n${notes}` : notes;
}

/** The first command of a review, with the notes of every comment that repeats it. */
export async function requestOfReview(github: GitHub, event: ReviewEvent): Promise<Request | null> {
  const whole = await readWhole(github, event);
  const { id, state, submitted_at: at } = whole.review;
  const found = commandsIn(whole);
  const [first] = found;
  const requestsChanges = state === 'changes_requested';
  if (!first && !requestsChanges && state !== 'approved') return null;
  const name = first?.name ?? (requestsChanges ? 'fix' : 'status');
  const notes = found.filter((each) => each.name === name).map(notesOf);
  const request = requestFor(event, {
    id: `review-${id}-${name}`,
    name,
    notes: notes.filter(Boolean).join('\n\n'),
    ...(first?.part && { part: true }),
    review: { id, comment: first?.comment?.id ?? null },
    ...(at && { at: new Date(at).toISOString() }),
  });
  const skipped = [...new Set(found.map((each) => each.name))].slice(1);
  return { ...request, problem: first?.problem, impliedBy: first ? undefined : 'review', skipped, requestsChanges };
}
