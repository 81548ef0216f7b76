// Carries a change over to a tree whose files differ, such as that of a much older commit.
import { commitTree, editTree, listFiles, readBlobs, splitZ } from './objects.ts';
import type { Repository } from './repository.ts';

const CONFLICT = /^<{7} .*\r?\n([\s\S]*?)^\|{7} .*\r?\n([\s\S]*?)^={7}\r?\n([\s\S]*?)^>{7} .*\r?\n/gm;

/** Resolves each conflict in which the change only adds lines before or after lines that differ. Null if any is left. */
function withInsertions(merged: string): string | null {
  const resolved = merged.replace(CONFLICT, (conflict, target: string, before: string, after: string) => {
    if (after.startsWith(before)) return target + after.slice(before.length);
    return after.endsWith(`\n${before}`) ? after.slice(0, -before.length) + target : conflict;
  });
  return resolved !== merged && resolved.search(CONFLICT) < 0 ? resolved : null;
}

/** The tree `onto` with the change between the trees `from` and `to`. Null if they conflict. */
export async function transplant(repo: Repository, from: string, to: string, onto: string): Promise<string | null> {
  if (onto === from) return to;
  const base = await commitTree(repo, from, [], 'Base\n');
  const sides = await Promise.all([onto, to].map((tree) => commitTree(repo, tree, [base], 'Side\n')));
  const settings = ['-c', 'merge.conflictStyle=diff3', '-c', 'merge.directoryRenames=false'];
  const args = [...settings, 'merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', ...sides];
  const [tree, ...conflicts] = splitZ((await repo.tryRun(args)).stdout);
  if (!tree || conflicts.length === 0) return tree ?? null;
  let result = tree;
  for (const [path, { mode, blob }] of await listFiles(repo, tree, conflicts)) {
    const [content] = await readBlobs(repo, [blob]);
    // Latin-1 keeps every byte, whatever the file's encoding.
    const resolved = withInsertions(content?.toString('latin1') ?? '');
    if (resolved === null) return null;
    const written = await repo.text(['hash-object', '-w', '--stdin'], { input: Buffer.from(resolved, 'latin1') });
    result = await editTree(repo, result, [[path, { mode, blob: written }]]);
  }
  return result;
}
