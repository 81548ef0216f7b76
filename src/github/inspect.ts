// Reads what decides whether a reviewed pull request is ready to merge, apart from what git knows.
import { z } from 'zod';
import type { PullReport } from '../machine/forge.ts';
import type { ChangeRequest, CiResults } from '../machine/observation.ts';
import type { View } from '../machine/view.ts';
import { messageOf } from '../util/failure.ts';
import { type Check, readChecks } from './checks/read.ts';
import type { GitHub } from './client.ts';
import { mayCommand } from './people.ts';
import { getPull, listReviews, Post, queryPull, Text } from './resources.ts';

const KEPT_NAMES = 20;
const NAME_LENGTH = 100;
/** Anyone can request changes on a public repository, and each permission check costs a request. */
const CHECKED_PEOPLE = 20;

const Review = Post.extend({ id: z.int(), state: z.string(), submitted_at: Text, author_association: Text });
const Position = z.object({ baseRefName: z.string(), state: z.enum(['OPEN', 'CLOSED', 'MERGED']) });

/** Whether the end of one of the checks will start Baton. `branch` is null for a person's pull request. */
export type HearsEnd = (checks: readonly Check[], branch: string | null) => Promise<boolean>;

async function ciResults(github: GitHub, view: View, commit: string, hearsEnd?: HearsEnd): Promise<CiResults> {
  const { checks, missing } = await readChecks(github, commit);
  const names: CiResults['names'] = {};
  for (const { state, name } of checks) {
    names[state] = [...new Set([...(names[state] ?? []), name.slice(0, NAME_LENGTH)])].slice(0, KEPT_NAMES);
  }
  const isAwaited = await hearsEnd?.(checks, view.kind === 'issue' ? view.branch : null).catch(() => false);
  return { names, missing, ...(isAwaited && { is_awaited: true }) };
}

/** As on GitHub, a person's request stands until they approve or it is dismissed. A plain comment changes nothing. */
async function changeRequests(github: GitHub, number: number): Promise<ChangeRequest[]> {
  const reviews = await listReviews(github, number, Review);
  const opinions = reviews.filter(({ state }) => ['APPROVED', 'CHANGES_REQUESTED', 'DISMISSED'].includes(state));
  const standing = [...new Map(opinions.map((review) => [review.user?.login, review])).values()]
    .filter(({ state }) => state === 'CHANGES_REQUESTED')
    .sort((one, other) => Number(one.author_association === 'NONE') - Number(other.author_association === 'NONE'));
  const requests: ChangeRequest[] = [];
  for (const { id, user, submitted_at } of standing.slice(0, CHECKED_PEOPLE)) {
    if (user && (await mayCommand(github, user, [])))
      requests.push({ id, by: user.login, at: new Date(submitted_at).toISOString() });
  }
  return requests;
}

async function position(github: GitHub, { kind }: View, number: number): Promise<PullReport> {
  if (kind === 'pull_request') {
    const { head, baseBranch, sameRepository } = await getPull(github, number);
    return { head, base: baseBranch, isFork: !sameRepository };
  }
  const { baseRefName, state } = await queryPull(github, number, 'baseRefName state', Position);
  return { base: baseRefName, isClosed: state === 'CLOSED', isMerged: state === 'MERGED' };
}

/** An error is only logged, because it must not cost a paid review. */
export async function inspectPull(github: GitHub, view: View, hearsEnd?: HearsEnd): Promise<PullReport> {
  const { number } = view.pull;
  if (number === null) return {};
  const unread = (what: string) => (error: unknown) =>
    void github.log.warn(`Could not read the pull request's ${what}: ${messageOf(error)}`);
  const [where, checks, requests] = await Promise.all([
    position(github, view, number).catch(unread('base')),
    view.head ? ciResults(github, view, view.head, hearsEnd).catch(unread('checks')) : undefined,
    view.kind === 'issue' ? changeRequests(github, number).catch(unread('reviews')) : undefined,
  ]);
  return { ...where, checks, changeRequests: requests };
}
