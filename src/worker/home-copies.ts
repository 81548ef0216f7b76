import { lstat, readFile, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { readBlobs } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import type { FileChange } from '../util/file-change.ts';

/** A literal `~`, Baton's settings for a CLI, and the files in which the CLIs keep logins and sessions. */
const PRIVATE =
  /(^|\/)(~\/|\.baton-agent|\.claude\.json|\.claude\/(\.credentials\.json|projects\/|sessions\/)|\.(codex|grok)\/(auth\.json|sessions\/)|\.gemini\/(oauth_creds\.json|tmp\/))/;

/** Whether the file is a copy of one in the home. It is read only if the home has that path, as it may be huge. */
async function isInHome(repo: Repository, home: string, { path, after }: FileChange): Promise<boolean> {
  const inHome = path.slice(path.search(/(?<=^|\/)[.~]/));
  const file = join(home, inHome);
  const stats = await lstat(file).catch(() => null);
  // The agent made this directory, so a symlink in it may lead anywhere.
  if (!stats?.isFile() || stats.size === 0 || (await realpath(file)) !== join(await realpath(home), inHome))
    return false;
  const [content] = await readBlobs(repo, [after?.blob ?? '']);
  return content?.length === stats.size && ((await readFile(file).catch(() => null))?.equals(content) ?? false);
}

/** The added files that the agent copied from its home, such as settings and logins. They are not part of its work. */
export async function homeCopies(
  repo: Repository,
  home: string,
  changes: readonly FileChange[],
): Promise<FileChange[]> {
  const added = changes.filter(({ status, path }) => status === 'added' && /(^|\/)[.~]/.test(path));
  const verdicts = await Promise.all(added.map((change) => PRIVATE.test(change.path) || isInHome(repo, home, change)));
  return added.filter((_, index) => verdicts[index]);
}
