import { z } from 'zod';
import { isMarked } from '../../github/marker.ts';
import { parseCommand, type TypedCommand } from '../../machine/command-text.ts';
import { BasePayload, PayloadTime, Thread } from './payload.ts';
import { requestFor, type Trigger } from './request.ts';

const Payload = BasePayload.extend({
  issue: Thread.extend({ pull_request: z.unknown().optional() }),
  comment: z.object({ id: z.int(), body: z.string(), created_at: PayloadTime.optional() }),
});

/** Whether the comment is the reporter's, on an issue that waits for their answer. */
function isAnswer({ sender, issue, comment }: z.infer<typeof Payload>): boolean {
  const isWaiting = issue.state !== 'closed' && issue.labels.some(({ name }) => /^pipeline:needs-info$/i.test(name));
  return isWaiting && !issue.pull_request && sender.login === issue.user?.login && !isMarked(comment.body);
}

export const issueComment: Trigger = (data) => {
  const payload = Payload.parse(data);
  const { action, sender, issue: thread, comment } = payload;
  if (action !== 'created') return null;
  const typed = parseCommand(comment.body);
  if (!typed && !isAnswer(payload)) return null;
  const { problem, ...input }: TypedCommand = typed ?? { name: 'triage', notes: '' };
  const request = requestFor(
    { sender, thread, pull: thread.pull_request ? 'unknown' : null },
    {
      ...input,
      id: `comment-${comment.id}`,
      comment: comment.id,
      ...(comment.created_at && { at: comment.created_at }),
    },
  );
  return typed ? { ...request, problem } : { ...request, impliedBy: 'issue' };
};
