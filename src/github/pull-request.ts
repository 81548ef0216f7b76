import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { ForgeCache } from '../machine/forge-cache.ts';
import type { MessageOf } from '../machine/message.ts';
import type { View } from '../machine/view.ts';
import { BatonError } from '../util/failure.ts';
import type { GitHub } from './client.ts';
import { ensureComment } from './comments.ts';
import { isGitHubError } from './errors.ts';
import { addLabels } from './labels.ts';
import { digest, marked } from './marker.ts';
import { findOwn } from './people.ts';
import {
  compareUrl,
  type Proposal,
  proposeChange,
  proposeLessons,
  renderUnopenedLessons,
  sectionsOf,
  titleOf,
  titleOfIssue,
  withIssueLine,
} from './render/pull.ts';
import { isSameRepository, ON_PULL, Post, PullOrigin, queryPull, readPull, Text } from './resources.ts';
import { hasSections, withNewSections, withUpdatedSections } from './sections.ts';
import type { Edit } from './sync.ts';
import { mainThread } from './threads.ts';

const Pull = z.object({ number: z.int(), body: Text });
type Pull = z.infer<typeof Pull>;

const ListedPull = z.object({ ...Pull.shape, ...Post.shape, ...PullOrigin.shape });
const PullState = Pull.extend({ state: z.string(), merged_at: z.string().nullish() });

/** For each client, the pull request that `pullBase` has just found open, which saves the next sync a request. */
const foundOpen = new WeakMap<GitHub, ForgeCache['opened']>();

/** Opens, adopts or reopens Baton's own pull request if the view wants one. Returns its number if it was read. */
export async function ensurePullRequest(github: GitHub, view: View, cache: ForgeCache): Promise<number | undefined> {
  const { number, wanted, epoch } = view.pull;
  const isDue = wanted && (number === null || !isDeepStrictEqual(cache.opened, { pull: number, epoch }));
  if (view.kind !== 'issue' || view.branch === null || !isDue) return undefined;
  const isOpen = number !== null && isDeepStrictEqual(foundOpen.get(github), { pull: number, epoch });
  const opened = isOpen ? number : (await openOrReopen(github, view, view.branch, cache)).number;
  cache.opened = { pull: opened, epoch };
  return opened;
}

async function openOrReopen(github: GitHub, view: View, branch: string, cache: ForgeCache): Promise<Pull> {
  const { number, draft } = view.pull;
  if (number !== null) return reopen(github, await readPull(github, number, PullState));
  const proposal = proposeChange(view, branch, github.url);
  const pull = await open(github, proposal, draft !== 'never');
  if (pull.body === proposal.body) cache.description = descriptionDigests(view, github.url);
  return pull;
}

async function pullsFrom(github: GitHub, branch: string, state: 'open' | 'all'): Promise<z.infer<typeof ListedPull>[]> {
  const pulls = await github.list('GET /pulls', { head: `${github.owner}:${branch}`, state }, z.array(ListedPull));
  // A fork in the same organisation has the same owner, and can have a branch of the same name.
  return pulls.filter((pull) => pull.head.ref === branch && isSameRepository(pull));
}

async function open(github: GitHub, proposal: Proposal, draft: boolean): Promise<Pull> {
  const find = async (): Promise<Pull | undefined> => (await pullsFrom(github, proposal.head, 'open'))[0];
  try {
    return await github.create('POST /pulls', { ...proposal, draft }, Pull, find);
  } catch (error) {
    if (!isGitHubError(error, 403, 422)) throw error;
    // A pull request may be open already, from a run that was killed or from a person who used the link below.
    const existing = await find();
    if (existing) return existing;
    if (draft && error.status === 422 && /draft/i.test(error.message)) return open(github, proposal, false);
    const byHand = `[open the pull request yourself](${compareUrl(proposal, github.url)})`;
    if (!/not permitted to create/i.test(error.message)) {
      throw new BatonError('github_setting', error.message, `Fix that, or ${byHand}.`, { cause: error });
    }
    throw new BatonError(
      'github_setting',
      'This repository does not let GitHub Actions open pull requests. The work is safe on its branch.',
      `Turn on **Allow GitHub Actions to create and approve pull requests** under [Settings > Actions > General](${github.url}/settings/actions), or ${byHand}. If the box is greyed out, an owner has to turn it on in [the organisation's settings](${github.serverUrl}/organizations/${github.owner}/settings/actions) first, or in the enterprise's if it is greyed out there too.`,
      { cause: error },
    );
  }
}

async function reopen(github: GitHub, pull: z.infer<typeof PullState>): Promise<Pull> {
  if (pull.state === 'open') return pull;
  const startOver = 'the label `pipeline:start` to start over on a new branch.';
  if (pull.merged_at) {
    throw new BatonError('github_setting', `Pull request ${pull.number} is already merged.`, `Add ${startOver}`);
  }
  try {
    return await github.call('PATCH /pulls/{pull_number}', { pull_number: pull.number, state: 'open' }, Pull);
  } catch (error) {
    if (!isGitHubError(error, 422)) throw error;
    const reason = `Pull request ${pull.number} is closed and cannot be reopened. ${error.message}`;
    throw new BatonError('github_setting', reason, `Restore its branch, or add ${startOver}`, { cause: error });
  }
}

export async function openLessons(github: GitHub, view: View, message: MessageOf<'lessons'>): Promise<void> {
  if (await findOwn(github, await pullsFrom(github, message.branch, 'all'), message.key)) return;
  const proposal = proposeLessons(view, message);
  try {
    const { number } = await open(github, { ...proposal, body: marked(message.key, proposal.body) }, false);
    await addLabels(github, number, view.pull.labels);
  } catch (error) {
    const thread = mainThread(view);
    if (!(error instanceof BatonError) || thread === null) throw error;
    await ensureComment(github, thread, message.key, renderUnopenedLessons(view, message, github.url));
  }
}

export async function pullBase(github: GitHub, { pull }: View): Promise<string | null> {
  if (pull.number === null) return null;
  const Fields = z.object({ baseRefName: z.string(), state: z.string() });
  const { baseRefName, state } = await queryPull(github, pull.number, 'baseRefName state', Fields);
  // The command that is being prepared begins the next epoch.
  foundOpen.set(github, state === 'OPEN' ? { pull: pull.number, epoch: pull.epoch + 1 } : undefined);
  return baseRefName;
}

const MAX_BODY = 65_536;

const Description = z.object({ id: z.string(), title: z.string(), body: Text });

function descriptionDigests(view: View, repoUrl: string): ForgeCache['description'] {
  const body = [view.pull.isPart, sectionsOf(view, repoUrl), ...(view.part ? [view.part.closes] : [])];
  return { title: digest(titleOf(view, repoUrl)), sections: digest(JSON.stringify(body)) };
}

/** Keeps the title and the body of Baton's own pull request up to date. What a person has changed stays. */
export async function planDescription(github: GitHub, view: View, cache: ForgeCache): Promise<Edit | null> {
  if (view.kind !== 'issue' || view.branch === null) return null;
  const { number, wanted } = view.pull;
  const shown = cache.description;
  const next = descriptionDigests(view, github.url);
  if (number === null || !(wanted || shown) || isDeepStrictEqual(shown, next)) return null;

  const pull = await queryPull(github, number, 'id title body', Description);
  const shownTitle = shown?.title ?? digest(titleOfIssue(view, github.url));
  const title = digest(pull.title) === shownTitle ? titleOf(view, github.url) : pull.title;
  // Baton adds its sections to a pull request that it adopted, but does not put back those that a person removed.
  const update = shown || hasSections(pull.body) ? withUpdatedSections : withNewSections;
  const body = update(withIssueLine(view, pull.body), sectionsOf(view, github.url));
  const changes = {
    ...(title !== pull.title && { title }),
    ...(body !== pull.body && body.length <= MAX_BODY && { body }),
  };
  return async () => {
    if (Object.keys(changes).length > 0) {
      await github.mutate('updatePullRequest', { pullRequestId: pull.id, ...changes }, ON_PULL);
    }
    cache.description = next;
  };
}
