// Keeps the title and the body of Baton's own pull request up to date. What a person has changed stays.
import { z } from 'zod';
import type { View } from '../machine/view.ts';
import { digest, type ForgeCache } from './cache.ts';
import type { GitHub } from './client.ts';
import type { Edit } from './edits.ts';
import { sectionsOf, titleOf, titleOfIssue } from './render/pull.ts';
import { ON_PULL, queryPull, Text } from './resources.ts';
import { hasSections, withNewSections, withUpdatedSections } from './sections.ts';

const MAX_BODY = 65_536;

const Words = z.object({ id: z.string(), title: z.string(), body: Text });

/** Notes the view's words as shown. */
export function noteDescription(github: GitHub, view: View, cache: ForgeCache): void {
  cache.words = `${digest(titleOf(view, github.url))} ${digest(JSON.stringify(sectionsOf(view, github.url)))}`;
}

export async function planDescription(github: GitHub, view: View, cache: ForgeCache): Promise<Edit | null> {
  if (view.kind !== 'issue' || view.branch === null) return null;
  const { number, wanted } = view.pull;
  // A repair empties the cache, and this note cannot be had from GitHub again.
  const shown = cache.words ?? view.forgeCache.words;
  const next: ForgeCache = {};
  noteDescription(github, view, next);
  if (shown) cache.words = shown;
  if (number === null || !(wanted || shown) || shown === next.words) return null;

  const pull = await queryPull(github, number, 'id title body', Words);
  const [shownTitle = digest(titleOfIssue(view, github.url))] = shown?.split(' ') ?? [];
  const title = digest(pull.title) === shownTitle ? titleOf(view, github.url) : pull.title;
  // Without a note, an older release or a person opened it. With one, a person took the sections out.
  const update = shown || hasSections(pull.body) ? withUpdatedSections : withNewSections;
  const body = update(pull.body, sectionsOf(view, github.url));
  const changes = {
    ...(title !== pull.title && { title }),
    ...(body !== pull.body && body.length <= MAX_BODY && { body }),
  };
  return async () => {
    if (Object.keys(changes).length > 0) {
      await github.mutate('updatePullRequest', { pullRequestId: pull.id, ...changes }, ON_PULL);
    }
    Object.assign(cache, next);
  };
}
