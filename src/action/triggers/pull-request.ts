import { z } from 'zod';
import { labelCommand } from './label-change.ts';
import { BasePayload, Label, PullRequest } from './payload.ts';
import { type CommandInput, issueOfBranch, lookRequest, pullOrigin, requestFor, type Trigger } from './request.ts';

const Payload = BasePayload.extend({
  pull_request: PullRequest,
  label: Label.optional(),
  changes: z.object({ base: z.unknown().optional() }).optional(),
});

export const pullRequest: Trigger = (data, env) => {
  const { sender, pull_request: pull, ...change } = Payload.parse(data);
  const origin = pullOrigin(sender, pull);
  const id = `run-${env.GITHUB_RUN_ID}`;
  const isChanged = change.action === 'reopened' || change.action === 'synchronize' || change.changes?.base;
  if (origin && isChanged && issueOfBranch(pull.head.ref)) return lookRequest(origin, pull.head.sha, env);
  if (change.action === 'opened' || change.action === 'ready_for_review') {
    // Baton's own pull request is recognised by its branch, as this event can arrive before its number is stored.
    if (!origin || pull.draft || pull.head.ref.startsWith('pipeline/')) return null;
    return { ...requestFor(origin, { name: 'review', id }), impliedBy: 'pull-request' };
  }
  const input: CommandInput | null =
    change.action === 'closed' ? { name: pull.merged ? 'merge' : 'close' } : labelCommand(change, pull);
  return origin && input && requestFor(origin, { ...input, id });
};
