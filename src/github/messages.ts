import { z } from 'zod';
import type { Message, MessageOf } from '../machine/message.ts';
import type { View } from '../machine/view.ts';
import type { GitHub } from './client.ts';
import { ensureComment, noteSpec } from './comments.ts';
import { answerThreads, replyTo } from './conversation/answer.ts';
import { isGitHubError, isGone } from './errors.ts';
import { readHead } from './head.ts';
import { addLabels } from './labels.ts';
import { marked } from './marker.ts';
import { findOwn } from './people.ts';
import { openLessons } from './pull-request.ts';
import { renderAnswer, renderBlocked, renderHop, renderNote, renderSpec, renderStop } from './render/notices.ts';
import { renderInlineFinding, renderReview } from './render/review.ts';
import { renderTriage } from './render/triage.ts';
import { listReviews, Post } from './resources.ts';
import { postStatus } from './statuses.ts';
import type { Sync } from './sync.ts';
import { mainThread } from './threads.ts';

/** Delivers the view's messages, in order on each thread, and returns the keys of those that need no further try. */
export async function deliverMessages(sync: Sync): Promise<string[]> {
  const { view, report } = sync;
  const done = new Set<string>();
  const queueOf = (message: Message): string => (message.kind === 'status' ? 'statuses' : `${threadOf(view, message)}`);

  async function drain(queue: string): Promise<void> {
    for (const message of view.messages.filter((each) => queueOf(each) === queue)) {
      try {
        await deliver(sync, message);
      } catch (error) {
        const permanent = isPermanent(view, message, error);
        report(`The ${message.kind} message ${permanent ? 'was dropped' : 'is still to be posted'}`, error);
        if (!permanent) return;
      }
      done.add(message.key);
    }
  }

  await Promise.all([...new Set(view.messages.map(queueOf))].map(drain));
  return view.messages.map(({ key }) => key).filter((key) => done.has(key));
}

function isPermanent(view: View, message: Message, error: unknown): boolean {
  // A required check waits for the head's status, so that message is retried whatever the error.
  if (message.kind === 'status' && message.commit === view.head) return false;
  return isGone(error) || isGitHubError(error, 422) || (isGitHubError(error, 403) && /locked/i.test(error.message));
}

/** Null while the pull request that the message belongs on is yet to be opened. */
function threadOf(view: View, message: Message): number | null {
  if ('thread' in message && message.thread && message.thread !== view.number) return message.thread;
  if (message.kind === 'review') return message.pull_request ?? view.pull.number;
  if (message.kind === 'blocked') return view.pull.number ?? (view.pull.wanted ? null : mainThread(view));
  return mainThread(view);
}

async function postAnswer(github: GitHub, view: View, thread: number, answer: MessageOf<'answer'>): Promise<void> {
  const { inline, key } = answer;
  // A reply in the question's own thread need not quote the question.
  const reply = renderAnswer(view, { ...answer, question: '' }, github.url);
  if (inline !== undefined && (await replyTo(github, thread, inline, key, reply))) return;
  await ensureComment(github, thread, key, renderAnswer(view, answer, github.url));
}

async function deliver(sync: Sync, message: Message): Promise<unknown> {
  const { github, view, cache, fresh } = sync;
  if (message.kind === 'status') return postStatus(sync, message);
  const thread = threadOf(view, message);
  if (thread === null) throw new Error('There is no pull request yet.');
  const post = (text: string) => ensureComment(github, thread, message.key, text, fresh.includes(message.key));
  switch (message.kind) {
    case 'review':
      await postReview(sync, thread, message);
      return answerThreads(github, view, thread, message);
    case 'lessons':
      return openLessons(github, view, message);
    case 'spec': {
      const text = renderSpec(view, message, github.url);
      return noteSpec(view, thread, await post(text), marked(message.key, text), cache);
    }
    case 'note':
      // The note is always searched for, because a run without the lease may have posted it as a reply.
      return ensureComment(github, thread, message.key, renderNote(message.text));
    case 'stop':
      return post(renderStop(view, message, github.url));
    case 'triage':
      await post(renderTriage(view, message, github.url));
      return addLabels(github, thread, message.triage.labels);
    case 'blocked':
      return post(renderBlocked(message));
    case 'answer':
      return postAnswer(github, view, thread, message);
    case 'hop':
      return post(renderHop(view, message, github.url));
  }
}

/** More inline comments in one review trip GitHub's limit on creating content. The rest go in the body. */
const MAX_INLINE = 40;

async function postReview({ github, view, fresh }: Sync, pull: number, review: MessageOf<'review'>): Promise<void> {
  const find = async (): Promise<Post | undefined> =>
    findOwn(github, await listReviews(github, pull, Post), review.key);
  if (!fresh.includes(review.key) && (await find())) return;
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
        ...(finding.start_line && { start_line: finding.start_line, start_side: 'RIGHT' }),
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
