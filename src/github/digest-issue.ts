import { z } from 'zod';
import type { GitHub } from './client.ts';
import { nullIfGone } from './errors.ts';
import { DIGEST_KEY, isDigest, marked } from './marker.ts';
import { ownLogin } from './people.ts';
import { Text } from './resources.ts';

const TITLE = 'Baton digest';

const Issue = z.object({ number: z.int(), body: Text, pull_request: z.unknown().optional() });
type Issue = z.infer<typeof Issue>;

/** Only Baton's own issues are listed, because anyone can copy the marker. */
async function findDigest(github: GitHub, since: string | null): Promise<Issue | undefined> {
  const among = since ? ({ state: 'all', since } as const) : ({ state: 'open' } as const);
  const issues = await github.list('GET /issues', { creator: await ownLogin(github), ...among }, z.array(Issue));
  return issues.find(({ body, pull_request }) => !pull_request && isDigest(body));
}

/** Returns false if the issue was deleted or transferred. One that a person has closed stays closed. */
export async function editDigest(github: GitHub, number: number, text: string): Promise<boolean> {
  const params = { issue_number: number, body: marked(DIGEST_KEY, text) };
  return (await github.call('PATCH /issues/{issue_number}', params, Issue).catch(nullIfGone)) !== null;
}

/** Returns the issue's number. `since` is when an earlier run set out to create it, if one did. */
export async function ensureDigest(github: GitHub, text: string, since: string | null): Promise<number> {
  const find = (): Promise<Issue | undefined> => findDigest(github, since);
  const found = await find();
  if (found && (await editDigest(github, found.number, text))) return found.number;
  return (await github.create('POST /issues', { title: TITLE, body: marked(DIGEST_KEY, text) }, Issue, find)).number;
}
