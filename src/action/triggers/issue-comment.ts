import { z } from 'zod';
import { parseCommand } from '../../machine/command-text.ts';
import { BasePayload, PayloadTime, Thread } from './payload.ts';
import { requestFor, type Trigger } from './request.ts';

const Payload = BasePayload.extend({
  issue: Thread.extend({ pull_request: z.unknown().optional() }),
  comment: z.object({ id: z.int(), body: z.string(), created_at: PayloadTime.optional() }),
});

export const issueComment: Trigger = (data) => {
  const { action, sender, issue: thread, comment } = Payload.parse(data);
  const typed = action === 'created' ? parseCommand(comment.body) : null;
  if (!typed) return null;
  const { problem, ...input } = typed;
  const request = requestFor(
    { sender, thread, pull: thread.pull_request ? 'unknown' : null },
    {
      ...input,
      id: `comment-${comment.id}`,
      comment: comment.id,
      ...(comment.created_at && { at: comment.created_at }),
    },
  );
  return { ...request, problem };
};
