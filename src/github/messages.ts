import type { ForgeCache } from '../machine/forge-cache.ts';
import type { Message, MessageOf } from '../machine/message.ts';
import type { View } from '../machine/view.ts';
import type { GitHub } from './client.ts';
import { ensureComment, noteSpec } from './comments.ts';
import { answerThreads, replyTo } from './conversation/answer.ts';
import { isGitHubError, isGone } from './errors.ts';
import { addLabels } from './labels.ts';
import { marked } from './marker.ts';
import { openLessons } from './pull-request.ts';
import { renderAnswer, renderBlocked, renderHop, renderNote, renderStop } from './render/notices.ts';
import { renderSpec } from './render/spec.ts';
import { renderTriage } from './render/triage.ts';
import type { RestComment } from './resources.ts';
import { postReview } from './reviews.ts';
import { postStatus } from './statuses.ts';
import { mainThread } from './threads.ts';

/** Delivers the view's messages, in order on each thread, and returns the keys of those that need no further try. */
export async function deliverMessages(
  github: GitHub,
  view: View,
  cache: ForgeCache,
  fresh: readonly string[],
  report: (what: string, error: unknown) => void,
): Promise<string[]> {
  const done = new Set<string>();
  const queueOf = (message: Message): string => (message.kind === 'status' ? 'statuses' : `${threadOf(view, message)}`);

  async function drain(queue: string): Promise<void> {
    for (const message of view.messages.filter((each) => queueOf(each) === queue)) {
      try {
        await deliver(github, view, message, cache, fresh.includes(message.key));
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

/** With `isFresh`, the message is posted without first searching for an earlier copy. */
async function deliver(
  github: GitHub,
  view: View,
  message: Message,
  cache: ForgeCache,
  isFresh: boolean,
): Promise<unknown> {
  if (message.kind === 'status') return postStatus(github, view, message, isFresh);
  const thread = threadOf(view, message);
  if (thread === null) throw new Error('There is no pull request yet.');
  const post = (text: string): Promise<RestComment> => ensureComment(github, thread, message.key, text, isFresh);
  switch (message.kind) {
    case 'review':
      await postReview(github, view, thread, message, isFresh);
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
