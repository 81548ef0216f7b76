// Gives each part of an approved plan a sub-issue. Its text is for people: agents get the part from the state.
import { z } from 'zod';
import type { ForgeCache } from '../machine/forge-cache.ts';
import { messageOf } from '../util/failure.ts';
import { memo } from '../util/memo.ts';
import type { GitHub } from './client.ts';
import { isGitHubError, nullIfGone } from './errors.ts';
import { digest, marked, markerKey } from './marker.ts';
import { findOwn } from './people.ts';
import { renderSubIssue } from './render/plan.ts';
import { Post } from './resources.ts';
import type { Sync } from './sync.ts';

const Issue = Post.extend({ id: z.number(), number: z.int() });
type Issue = z.infer<typeof Issue>;
type Shown = NonNullable<ForgeCache['parts']>[number];

/** Allows for clocks that differ. */
const SKEW_MS = 10 * 60_000;

/** The issue whose plan a body claims to be a part of. Anyone can write a marker, so the plan has to confirm it. */
export function claimedParent(body: string | null | undefined): number | null {
  const issue = /^part:(\d{1,9}):/.exec(markerKey(body?.trimStart() ?? '') ?? '')?.[1];
  return issue ? Number(issue) : null;
}

/** An issue that was deleted or transferred counts as closed. */
export async function isIssueClosed(github: GitHub, issue_number: number): Promise<boolean> {
  const Reply = z.object({ state: z.string() });
  return (await github.call('GET /issues/{issue_number}', { issue_number }, Reply).catch(nullIfGone))?.state !== 'open';
}

/** The plan works without the link, which an older server lacks, and GitHub refuses if it exists or the parent is full. */
async function link(github: GitHub, parent: number, { id, number }: Issue): Promise<void> {
  try {
    await github.call(
      'POST /issues/{issue_number}/sub_issues',
      { issue_number: parent, sub_issue_id: id },
      z.unknown(),
    );
  } catch (error) {
    if (!isGitHubError(error, 404, 410, 422)) throw error;
    github.log.info(`Issue ${number} was not added as a sub-issue. ${messageOf(error)}`);
  }
}

/**
 * Creates the missing sub-issues in order, and rewrites those whose part was revised. GitHub would create an issue twice,
 * so the recent issues are searched for its marker first. The search API lags, and the list does not.
 */
export async function ensureSubIssues({ github, view, cache }: Sync): Promise<void> {
  const { plan } = view;
  if (!plan) return;
  const since = new Date(Date.parse(plan.first_approved_at) - SKEW_MS).toISOString();
  const list = (): Promise<Issue[]> => github.list('GET /issues', { state: 'all', since }, z.array(Issue));
  const listOnce = memo(list);

  for (const [index, part] of plan.parts.entries()) {
    const key = `part:${view.number}:${view.id}:${index + 1}`;
    const { title, text } = renderSubIssue(view, part, index + 1, github.url);
    const content = { title, body: marked(key, text) };
    const wanted = digest(JSON.stringify(content));
    const remember = (shown: Shown): void => {
      cache.parts = (cache.parts ?? []).toSpliced(index, 1, shown);
    };
    let shown = cache.parts?.[index];
    if (!shown) {
      const find = async (): Promise<Issue | undefined> => findOwn(github, await list(), key);
      const found = await findOwn(github, await listOnce(), key);
      if (!found && part.state === 'removed') return;
      const issue = found ?? (await github.create('POST /issues', content, Issue, find));
      await link(github, view.number, issue);
      shown = { issue: issue.number, digest: digest(issue.body) === digest(content.body) ? wanted : '' };
      remember(shown);
    }
    if (shown.digest === wanted) continue;
    const params = { issue_number: shown.issue, ...content };
    await github.call('PATCH /issues/{issue_number}', params, z.unknown()).catch(nullIfGone);
    remember({ ...shown, digest: wanted });
  }
}
