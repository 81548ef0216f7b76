// GitHub moves the head of a pull request some time after a push: usually within seconds, now and then after hours.
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { GitHub } from './client.ts';
import { waitMs } from './octokit.ts';
import { queryPull } from './resources.ts';

/** These retries take about 14 seconds in all. */
const RETRIES = 5;

const FIELDS = 'id state isDraft autoMergeRequest { enabledAt } author { login } headRefOid headRef { target { oid } }';
const PullHead = z.object({
  id: z.string(),
  state: z.string(),
  isDraft: z.boolean(),
  autoMergeRequest: z.unknown().optional(),
  author: z.object({ login: z.string() }).nullish(),
  headRefOid: z.string(),
  headRef: z.object({ target: z.object({ oid: z.string() }).nullish() }).nullish(),
});
export type PullHead = z.infer<typeof PullHead>;

/** True if the commit is the tip of the branch, and the pull request does not show it yet. */
export function lagsBehind({ state, headRefOid, headRef }: PullHead, commit: string | null): boolean {
  return state === 'OPEN' && headRefOid !== commit && headRef?.target?.oid === commit;
}

/** Reads the pull request, and reads it again for a while if it lags behind `awaited`. */
export async function readHead(github: GitHub, number: number, awaited: string | null): Promise<PullHead> {
  for (let retry = 1; ; retry++) {
    const pull = await queryPull(github, number, FIELDS, PullHead);
    if (!lagsBehind(pull, awaited) || retry > RETRIES) return pull;
    await sleep(waitMs(retry));
  }
}
