// Baton's writes to inline threads: replying to requests and questions, and resolving fixed findings.
import { z } from 'zod';
import type { AnsweredRequest, MessageOf } from '../../machine/message.ts';
import type { View } from '../../machine/view.ts';
import { messageOf } from '../../util/failure.ts';
import type { GitHub } from '../client.ts';
import { isGitHubError } from '../errors.ts';
import { marked } from '../marker.ts';
import { findOwn, isOwn } from '../people.ts';
import { renderRequestReply } from '../render/answers.ts';
import type { InlineThread, Posted } from './comments.ts';
import { readPage } from './query.ts';
import { findingIn } from './requests.ts';

/**
 * False if GitHub will never accept the write, as in a locked or deleted thread. Other errors are thrown for a retry.
 */
async function unlessRefused(github: GitHub, write: Promise<unknown>): Promise<boolean> {
  try {
    await write;
    return true;
  } catch (error) {
    if (!isGitHubError(error, 403, 404, 410, 422)) throw error;
    github.log.warn(messageOf(error));
    return false;
  }
}

async function ensureReply(
  github: GitHub,
  pull: number,
  thread: InlineThread<Posted>,
  key: string,
  text: string,
): Promise<boolean> {
  if (await findOwn(github, thread.comments, key)) return true;
  const find = async (): Promise<Posted | undefined> => {
    const again = (await readPage(github, pull)).threads.find(({ id }) => id === thread.id);
    return findOwn(github, again?.comments ?? [], key);
  };
  const params = { pull_number: pull, comment_id: thread.id, body: marked(key, text) };
  const route = 'POST /pulls/{pull_number}/comments/{comment_id}/replies';
  return unlessRefused(github, github.create(route, params, z.unknown(), find));
}

/** Replies once in the thread of an inline comment. False if there is no such thread any more. */
export async function replyTo(
  github: GitHub,
  pull: number,
  comment: number,
  key: string,
  text: string,
): Promise<boolean> {
  const { threads } = await readPage(github, pull);
  const thread = threads.find(({ comments }) => comments.some(({ id }) => id === comment));
  return thread !== undefined && ensureReply(github, pull, thread, key, text);
}

/** Whether the request's thread gets its one reply now. An unmet request gets another round first. */
function isDue({ thread, met, changed }: AnsweredRequest, { verdict }: MessageOf<'review'>): boolean {
  return thread !== null && (met === null ? verdict === 'APPROVE' : met && changed);
}

/** Replies to requests and resolves fixed findings after a review. A maintainer's own thread is never resolved. */
export async function answerThreads(
  github: GitHub,
  view: View,
  pull: number,
  review: MessageOf<'review'>,
): Promise<void> {
  const requests = (review.requests ?? []).filter((request) => isDue(request, review));
  const fixed = review.earlier.filter((finding) => finding.fixed && finding.inline).map(({ id }) => id);
  if (requests.length === 0 && fixed.length === 0) return;
  for (const thread of (await readPage(github, pull)).threads) {
    const [first] = thread.comments;
    const finding = first && (await isOwn(github, first)) ? findingIn(first, view.id) : null;
    // "Met" or a resolved thread would read as if the finding were settled, and resolving could dismiss it.
    if (review.earlier.some(({ id, fixed }) => id === finding && !fixed)) continue;
    const request = requests.find((each) => each.thread === String(thread.id));
    if (request) {
      const text = renderRequestReply(request, review.commit, github.url);
      await ensureReply(github, pull, thread, `${view.id}:${request.id}`, text);
    }
    if (finding && !thread.isResolved && (request ? request.met : fixed.includes(finding))) {
      await unlessRefused(github, github.mutate('resolveReviewThread', { threadId: thread.nodeId }));
    }
  }
}
