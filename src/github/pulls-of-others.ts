// What Baton reads of a pull request that it did not open, where an event cannot be trusted to say it.
import { z } from 'zod';
import type { GitHub } from './client.ts';
import { isSameRepository, PullOrigin, readPull, Text } from './resources.ts';

/** The end of a CI run. A fork's owner chooses these names, so they only say where to search. */
export interface RunOrigin {
  commit: string;
  branch: string;
  owner: string;
  repository: number;
}

const OpenPull = z.object({
  number: z.int(),
  title: z.string(),
  body: Text,
  state: z.string(),
  draft: z.boolean().nullish(),
  user: z.object({ login: z.string(), type: z.string() }).nullish(),
  labels: z.array(z.object({ name: z.string() })),
  head: PullOrigin.shape.head.extend({ sha: z.string() }),
  base: PullOrigin.shape.base.extend({ ref: z.string() }),
});

/** The open pull request whose head is still the run's commit. Of several, one that aims at `base` comes first. */
export async function findPullOfRun(
  github: GitHub,
  { commit, branch, owner, repository }: RunOrigin,
  base: string,
): Promise<(z.infer<typeof OpenPull> & { sameRepository: boolean }) | undefined> {
  const listed = await github.list('GET /pulls', { head: `${owner}:${branch}`, state: 'open' }, z.array(OpenPull));
  const pulls = listed.filter(({ head }) => head.sha === commit && head.ref === branch && head.repo?.id === repository);
  const pull = pulls.find((each) => each.base.ref === base) ?? pulls[0];
  return pull && { ...pull, sameRepository: isSameRepository(pull) };
}

const Pushed = z.object({
  updated_at: z.string(),
  closed_at: z.string().nullish(),
  head: z.object({ repo: z.object({ pushed_at: z.string().nullish() }).nullish() }),
});

/** A time since which the head has not moved. A commit's own dates are whatever its author likes. */
export async function headUnchangedSince(github: GitHub, number: number): Promise<string> {
  const { head, closed_at, updated_at } = await readPull(github, number, Pushed);
  // A closed pull request no longer follows its branch, and deleting a fork closes it.
  return closed_at ?? head.repo?.pushed_at ?? updated_at;
}

const Ending = z.object({ closed_at: z.string().nullish(), merged_at: z.string().nullish() });

/** Null while the pull request is open. */
export async function readEnding(github: GitHub, number: number): Promise<{ at: string; isMerged: boolean } | null> {
  const { closed_at, merged_at } = await readPull(github, number, Ending);
  return closed_at ? { at: closed_at, isMerged: Boolean(merged_at) } : null;
}
