// What Baton remembers of the digest issue. Runs take turns to write the issue through a lease, as for a pipeline.
import { z } from 'zod';
import { readFile } from '../git/objects.ts';
import { pushAtomically } from '../git/push.ts';
import type { Repository } from '../git/repository.ts';
import { writeRevisions } from '../git/revisions.ts';
import { parseJson } from '../util/json.ts';

export const DIGEST_REF = 'refs/baton/digest';
const DIGEST_FILE = 'digest.json';

const DigestRecord = z.object({
  issue: z.int().nullable(),
  /** When a run first set out to create the issue. It may have died before it could store the number. */
  creating_since: z.iso.datetime().nullable(),
  /** The hash of the body that was last written. */
  shown: z.string().nullable(),
  lease: z.object({ run: z.string(), attempt: z.int(), expires_at: z.iso.datetime() }).nullable(),
});
export type DigestRecord = z.infer<typeof DigestRecord>;

const BLANK: DigestRecord = { issue: null, creating_since: null, shown: null, lease: null };

/** A damaged record reads as a blank one, since the issue can be found again. */
export async function readDigest(repo: Repository, commit: string | null): Promise<DigestRecord> {
  const file = commit && (await readFile(repo, commit, DIGEST_FILE));
  return DigestRecord.catch(BLANK).parse(parseJson(String(file)));
}

/** Compare-and-swap. Returns the new commit, or null if another run has moved the ref from `expected`. */
export async function writeDigest(
  repo: Repository,
  expected: string | null,
  record: DigestRecord,
): Promise<string | null> {
  const files = { [DIGEST_FILE]: `${JSON.stringify(record, null, 2)}\n` };
  const commit = await writeRevisions(repo, expected, [{ message: 'Update the digest', files }]);
  const push = await pushAtomically(repo, [{ ref: DIGEST_REF, expected, commit }]);
  if (push.kind === 'refused') throw new Error(`The push to ${DIGEST_REF} was refused:\n${push.reason}`);
  return push.kind === 'pushed' ? commit : null;
}
