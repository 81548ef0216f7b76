// What Baton saw when it last looked at a reviewed commit: its branch, its base, its CI and people's reviews.
import { z } from 'zod';
import { ObjectId, Time } from './records.ts';

/** `ended` is a check that passed or was cancelled, so nobody needs to act on it. */
export const CheckState = z.enum(['failed', 'held', 'skipped', 'running', 'ended']);
export type CheckState = z.infer<typeof CheckState>;

/** The token permissions that Baton uses if it has them. */
export const OptionalPermission = z.enum(['actions', 'checks']);
export type OptionalPermission = z.infer<typeof OptionalPermission>;

const CiResults = z.object({
  names: z.partialRecord(CheckState, z.array(z.string())),
  missing: z.array(OptionalPermission),
  /** Set if a workflow is running whose end will start Baton. */
  is_awaited: z.literal(true).optional(),
});
export type CiResults = z.infer<typeof CiResults>;

/** A maintainer's "Request changes" that they have not withdrawn. */
const ChangeRequest = z.object({ id: z.int(), by: z.string(), at: Time });
export type ChangeRequest = z.infer<typeof ChangeRequest>;

export const Observation = z.object({
  /** The reviewed commit, which the other fields are about. */
  commit: ObjectId,
  /** The tips of the branch and of the base. Null if the branch is gone. */
  tip: ObjectId.nullable(),
  base_tip: ObjectId.nullable(),
  /** The pull request's base, if it is another branch than was reviewed, or has lost commits since. */
  new_base: z.string().nullable(),
  /** The first files that conflict with the base. */
  conflicts: z.array(z.string()),
  /** False if git resolves every conflict by the project's `merge=union`, which GitHub ignores. */
  needs_agent: z.boolean(),
  /** True if merging would change no file. */
  is_redundant: z.boolean(),
  /** True if people without write access can change the pull request. */
  is_fork: z.boolean(),
  checks: CiResults.nullable(),
  change_requests: z.array(ChangeRequest),
});
export type Observation = z.infer<typeof Observation>;

/** The checks that are running, or wait for a maintainer's approval. */
export function pendingChecks(checks: CiResults | null | undefined): string[] {
  return [...(checks?.names.running ?? []), ...(checks?.names.held ?? [])];
}
