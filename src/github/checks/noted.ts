// The checks as Baton last read them. They are kept in the forge's cache, so that every run shows the same.

import type { ForgeCache } from '../../machine/forge-cache.ts';
import type { View } from '../../machine/view.ts';
import { messageOf } from '../../util/failure.ts';
import type { GitHub } from '../client.ts';
import { readChecks } from './read.ts';

const KEPT_NAMES = 20;
const NAME_LENGTH = 100;

export type NotedChecks = NonNullable<ForgeCache['checks']>;

/** Checks matter once Baton has finished with a commit of its own. */
function awaitsChecks({ status, kind, branch, pull, stop }: View): boolean {
  const isOthersFixed = kind === 'pull_request' && branch !== null && status === 'COMPLETED';
  return pull.number !== null && (pull.ready || isOthersFixed || stop?.code === 'ci_failed');
}

/** The cached checks. Null if they were read for another head, or before the last command. */
export function notedChecks(view: View, cache: ForgeCache = view.forgeCache): NotedChecks | null {
  const noted = cache.checks;
  return noted?.head === view.head && noted.epoch === view.pull.epoch && awaitsChecks(view) ? noted : null;
}

/** Reads the checks into the cache. They are only displayed, so an error is logged and not thrown. */
export async function noteChecks(github: GitHub, view: View, cache: ForgeCache): Promise<void> {
  if (view.head === null || !awaitsChecks(view) || notedChecks(view, cache)) return;
  try {
    const { checks, missing } = await readChecks(github, view.head);
    const names: NotedChecks['names'] = {};
    for (const { state, name } of checks) {
      names[state] = [...new Set([...(names[state] ?? []), name.slice(0, NAME_LENGTH)])].slice(0, KEPT_NAMES);
    }
    cache.checks = { head: view.head, epoch: view.pull.epoch, names, missing };
  } catch (error) {
    github.log.warn(`Could not read the pull request's checks: ${messageOf(error)}`);
  }
}
