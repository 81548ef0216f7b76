// Whether a workflow's `on:` lets a pull request start it.
import { z } from 'zod';
import { type CiEvent, HEAD_BRANCH } from './contexts.ts';
import { child, fill, type Token } from './expressions.ts';
import { matchesFilter } from './filters.ts';
import type { PathFilter } from './plan.ts';

/** Where a workflow takes a list, it also takes one item. */
export const List = z.union([z.string().transform((item) => [item]), z.array(z.string())]).nullish();
const Filters = z.object({
  types: List,
  branches: List,
  'branches-ignore': List,
  tags: List,
  'tags-ignore': List,
  paths: List,
  'paths-ignore': List,
});
const Events = z.union([
  List.transform((names) => Object.fromEntries((names ?? []).map((name) => [name, null]))),
  z.object({ pull_request: Filters.nullish(), pull_request_target: Filters.nullish(), push: Filters.nullish() }),
]);

/** `pull_request_target` runs the base's code, so it checks something only if it fetches the change or reads its title. */
const READS_THE_CHANGE = /pull_request\.(head\.(sha|ref)|title)\b|refs\/pull\/|semantic-pull-request|pr-title/;

/** The events by which a pull request from one of Baton's branches starts a workflow. */
export function triggersOf(workflow: Token, base: string): { event: CiEvent; filter: PathFilter | null }[] {
  const events = Events.parse(fill(child(workflow, 'on'), {}));
  const triggers = [];
  for (const [event, branch] of [
    ['pull_request', base],
    ['push', HEAD_BRANCH],
    ['pull_request_target', base],
  ] as const) {
    if (events[event] === undefined) continue;
    if (event === 'pull_request_target' && !READS_THE_CHANGE.test(JSON.stringify(workflow))) continue;
    const {
      types,
      branches,
      'branches-ignore': ignored,
      paths,
      'paths-ignore': ignoredPaths,
      ...tags
    } = events[event] ?? {};
    if (types && !types.some((type) => ['opened', 'synchronize', 'ready_for_review'].includes(type))) continue;
    if ((branches && !matchesFilter(branches, branch)) || (ignored && matchesFilter(ignored, branch))) continue;
    if (!branches && !ignored && Object.values(tags).some(Boolean)) continue;
    const patterns = paths ?? ignoredPaths;
    triggers.push({ event, filter: patterns ? { patterns, ignore: !paths } : null });
  }
  return triggers;
}
