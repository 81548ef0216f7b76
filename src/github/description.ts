// Keeps the title and the body of Baton's own pull request up to date. What a person has changed stays.
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { ForgeCache } from '../machine/forge-cache.ts';
import type { View } from '../machine/view.ts';
import type { GitHub } from './client.ts';
import type { Edit } from './graphql.ts';
import { digest } from './marker.ts';
import { sectionsOf, titleOf, titleOfIssue, withIssueLine } from './render/pull.ts';
import { ON_PULL, queryPull, Text } from './resources.ts';
import { hasSections, withNewSections, withUpdatedSections } from './sections.ts';

const MAX_BODY = 65_536;

const Description = z.object({ id: z.string(), title: z.string(), body: Text });

export function descriptionDigests(view: View, repoUrl: string): ForgeCache['description'] {
  const body = [view.pull.isPart, sectionsOf(view, repoUrl)];
  return { title: digest(titleOf(view, repoUrl)), sections: digest(JSON.stringify(body)) };
}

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
