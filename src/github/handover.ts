// Hands a finished pull request to a person: takes it out of draft, and requests their review.
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { View } from '../machine/view.ts';
import { BatonError, messageOf } from '../util/failure.ts';
import { once } from '../util/memo.ts';
import type { GitHub } from './client.ts';
import { ensureComment } from './comments.ts';
import { isGitHubError } from './errors.ts';
import { lagsBehind, type PullHead, readHead } from './head.ts';
import { peopleToNotify } from './people.ts';
import type { Edit, PlannedEdit, Sync } from './sync.ts';

const STILL_A_DRAFT =
  'The gate passed and the review approves, but GitHub did not let Baton take this pull request out of draft. Press **Ready for review**.';

interface Handover extends Sync {
  number: number;
  read(): Promise<PullHead>;
}

/** Once the edits are planned, `cache.lagging` names the head if the pull request does not show it yet. */
export function planHandover(sync: Sync): PlannedEdit[] {
  const { github, view, cache, report } = sync;
  const { number, ready } = view.pull;
  if (view.kind !== 'issue' || number === null) return [];
  // If Baton already waited in vain for this head, it waits again only after `/status`.
  const awaited = ready && cache.lagging !== view.head ? view.head : null;
  const handover = { ...sync, number, read: once(() => readHead(github, number, awaited)) };
  return [
    { edit: planDraftState(handover), onError: (error) => report("The pull request's draft state", error) },
    { edit: planReviewRequest(handover), onError: (error) => report('The request for a review', error) },
  ];
}

async function planDraftState({ github, view, number, cache, read }: Handover): Promise<Edit | null> {
  const { wanted, ready, epoch, draft } = view.pull;
  const followsReview = draft === 'until-approved';
  const wasReady = view.forgeCache.draft?.pull === number && view.forgeCache.draft.ready;
  const note = { pull: number, ready, epoch };
  if (!(ready || (followsReview && (wanted || wasReady))) || isDeepStrictEqual(cache.draft, note)) return null;
  // The head is read again before the pull request is marked ready, because posting the review took time.
  const pull = await read();
  if (ready && view.head && lagsBehind(pull, view.head)) {
    cache.lagging = view.head;
    return null;
  }
  delete cache.lagging;
  // Leaving draft notifies code owners each time, so a round at work makes no draft. Auto-merge is the exception, since
  // it could merge the round's commit before the review.
  const isAtWork = view.status === 'IN_PROGRESS' || view.status === 'AWAITING_EXECUTION';
  if (!ready && wasReady && isAtWork && !pull.autoMergeRequest) {
    cache.draft = view.forgeCache.draft;
    return null;
  }
  const isDue = followsReview && pull.state === 'OPEN' && pull.isDraft === ready;
  if (isDue && ready && pull.headRefOid !== view.head) return null;
  return async () => {
    if (isDue) await (ready ? markReady(github, view, number, pull.id) : convertToDraft(github, pull.id));
    cache.draft = note;
  };
}

/** The token has pushed and has opened the pull request, so a refusal is not for a permission that could be added. */
async function markReady(github: GitHub, view: View, number: number, pullRequestId: string): Promise<void> {
  try {
    await github.mutate('markPullRequestReadyForReview', { pullRequestId }, { mayLag: true });
  } catch (error) {
    if (!(error instanceof BatonError || isGitHubError(error, 403, 422))) throw error;
    github.log.warn(`The pull request stays a draft: ${messageOf(error.cause)}`);
    await ensureComment(github, number, `${view.id}-draft-${view.head}`, STILL_A_DRAFT);
  }
}

/** Some plans have no drafts, and some tokens may not make one. Neither is a reason to stop. */
async function convertToDraft(github: GitHub, pullRequestId: string): Promise<void> {
  await github.mutate('convertPullRequestToDraft', { pullRequestId }, { mayLag: true }).catch((error) => {
    if (error instanceof BatonError) github.log.warn(`The pull request stays out of draft. ${error.message}`);
    else if (!isGitHubError(error, 422)) throw error;
  });
}

/**
 * Requests a review from the last person who gave a command, or from the one before if GitHub refuses. The request may
 * be repeated after a crash.
 */
async function planReviewRequest({ github, view, number, cache, read }: Handover): Promise<Edit | null> {
  const people = peopleToNotify(view);
  const note = { pull: number, head: view.head, login: people[0] ?? '' };
  if (!view.pull.ready || people.length === 0 || isDeepStrictEqual(cache.reviewer, note)) return null;
  const { state, author } = await read();
  // GitHub refuses to ask the author, who follows the pull request already.
  const candidates = state === 'OPEN' ? people.filter((login) => login !== author?.login) : [];
  return async () => {
    for (const login of candidates) if (await requestReview(github, number, login)) break;
    cache.reviewer = note;
  };
}

/** False if GitHub refuses this person, such as one who has lost access. */
async function requestReview(github: GitHub, number: number, login: string): Promise<boolean> {
  try {
    const params = { pull_number: number, reviewers: [login] };
    await github.call('POST /pulls/{pull_number}/requested_reviewers', params, z.unknown());
    return true;
  } catch (error) {
    if (!isGitHubError(error, 422)) throw error;
    github.log.info(`${login} was not asked for a review. ${error.message}`);
    return false;
  }
}
