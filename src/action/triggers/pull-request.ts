import { z } from 'zod';
import { labelCommand } from './label-change.ts';
import { BasePayload, Label, PullRequest } from './payload.ts';
import { type CommandInput, issueOfBranch, lookRequest, pullOrigin, requestFor, type Trigger } from './request.ts';

const Payload = BasePayload.extend({
  pull_request: PullRequest,
  label: Label.optional(),
  changes: z.object({ base: z.unknown().optional() }).optional(),
});

function endingOf({
  merged,
  merged_at: at,
  merge_commit_sha: commit,
  head,
}: z.infer<typeof PullRequest>): CommandInput {
  if (!merged) return { name: 'close' };
  return { name: 'merge', ...(at && { at }), ...(commit && { merged: { head: head.sha, commit } }) };
}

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
  const input: CommandInput | null = change.action === 'closed' ? endingOf(pull) : labelCommand(change, pull);
  return origin && input && requestFor(origin, { ...input, id });
};
