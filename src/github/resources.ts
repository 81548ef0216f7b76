// Each schema requires only the fields that Baton cannot do without.
import { z } from 'zod';
import type { FieldOptions, GitHub } from './client.ts';

/** A pull request cannot be deleted, so one that GitHub does not find was opened a moment ago. */
export const ON_PULL: FieldOptions = { needs: 'pull-requests', mayLag: true };

export const Text = z
  .string()
  .nullish()
  .transform((text) => text ?? '');

const User = z.object({ login: z.string(), type: z.string().optional() });
export type User = z.infer<typeof User>;

/** A post that someone wrote. `user` is null once the account is deleted. */
export const Post = z.object({ user: User.nullable().catch(null), body: Text });
export type Post = z.infer<typeof Post>;

export const RestComment = Post.extend({ id: z.number(), node_id: z.string() });
export type RestComment = z.infer<typeof RestComment>;

const Repository = z.object({ id: z.number() });

/** Where a pull request comes from. `head.repo` is null once a fork is deleted. */
export const PullOrigin = z.object({
  head: z.object({ ref: z.string(), repo: Repository.nullish() }),
  base: z.object({ repo: Repository }),
});

export function isSameRepository({ head, base }: z.infer<typeof PullOrigin>): boolean {
  return head.repo?.id === base.repo.id;
}

const PostedStatus = z.object({ context: z.string(), state: z.string().toLowerCase(), description: Text });
export type PostedStatus = z.infer<typeof PostedStatus>;

export function listComments<T>(github: GitHub, thread: number, comment: z.ZodType<T>): Promise<T[]> {
  return github.list('GET /issues/{issue_number}/comments', { issue_number: thread }, z.array(comment));
}

export function listReviews<T>(github: GitHub, pull: number, review: z.ZodType<T>): Promise<T[]> {
  return github.list('GET /pulls/{pull_number}/reviews', { pull_number: pull }, z.array(review));
}

export function readPull<T>(github: GitHub, number: number, fields: z.ZodType<T>): Promise<T> {
  return github.call('GET /pulls/{pull_number}', { pull_number: number }, fields);
}

/** As {@link readPull}, in GraphQL, where it shares a request with other reads. */
export async function queryPull<T>(github: GitHub, number: number, fields: string, pull: z.ZodType<T>): Promise<T> {
  const query = `pullRequest(number: ${number}) { ${fields} }`;
  return (await github.queryRepository(query, z.object({ pullRequest: pull }), ON_PULL)).pullRequest;
}

const Statuses = z.object({
  object: z.object({ status: z.object({ contexts: z.array(PostedStatus) }).nullish() }).nullish(),
});

/** The newest status of each context. */
export async function listStatuses(github: GitHub, commit: string): Promise<PostedStatus[]> {
  const query = `object(oid: ${JSON.stringify(commit)}) { ... on Commit { status { contexts { context state description } } } }`;
  return (await github.queryRepository(query, Statuses, { needs: 'statuses' })).object?.status?.contexts ?? [];
}

export interface PullFacts {
  head: string;
  headBranch: string;
  sameRepository: boolean;
  baseBranch: string;
}

const Branches = z.object({
  head: PullOrigin.shape.head.extend({ sha: z.string() }),
  base: PullOrigin.shape.base.extend({ ref: z.string() }),
});

export async function getPull(github: GitHub, number: number): Promise<PullFacts> {
  const pull = await readPull(github, number, Branches);
  return {
    head: pull.head.sha,
    headBranch: pull.head.ref,
    sameRepository: isSameRepository(pull),
    baseBranch: pull.base.ref,
  };
}

/** A dispatch only wakes a run, so one that is sent twice does no harm. */
export async function dispatch(github: GitHub, eventType: string, payload: Record<string, unknown>): Promise<void> {
  await github.call('POST /dispatches', { event_type: eventType, client_payload: payload }, z.unknown());
}
