import { z } from 'zod';
import { PayloadUser } from './payload.ts';
import { issueOfBranch, lookRequest, type Trigger } from './request.ts';

const Payload = z.object({
  ref: z.string(),
  after: z.string(),
  deleted: z.boolean().default(false),
  sender: PayloadUser.catch({ login: 'ghost', type: 'User' }),
});

/** A push reaches Baton also when the pull request has conflicts, which `synchronize` does not. */
export const push: Trigger = (data, env) => {
  const { ref, after, deleted, sender } = Payload.parse(data);
  const branch = /^refs\/heads\/(.+)$/.exec(ref)?.[1];
  if (!branch || deleted) return null;
  const number = issueOfBranch(branch);
  if (number === null) return branch.startsWith('pipeline/') ? null : { movedBase: branch };
  return lookRequest({ sender, thread: { number, title: '', labels: [] }, pull: null }, after, env);
};
