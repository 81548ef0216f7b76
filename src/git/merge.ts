// Merges commits without a working tree.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { attributesMention, MODE, readBlobs, splitZ } from './objects.ts';
import type { Repository } from './repository.ts';
import { editTree, openIndex, type TreeEntry } from './trees.ts';

export interface Merge {
  tree: string;
  /** The files in conflict, which have markers in `tree` if they are text. */
  conflicts: string[];
  /** The files that conflicted until their `merge=union` was applied. GitHub does not apply it. */
  unions: string[];
}

/** A conflicted file's versions, by git's stage: 1 is the ancestor's, 2 is ours and 3 is theirs. */
type Versions = Partial<Record<string, TreeEntry>>;

/** The repository's own attributes hide the project's, so an empty git directory in `scratch` reads them. */
async function unionPaths(repo: Repository, commit: string, paths: string[], scratch: string): Promise<string[]> {
  await using index = await openIndex(repo, commit);
  const env = { ...index.env, GIT_DIR: scratch, GIT_OBJECT_DIRECTORY: join(repo.directory, 'objects') };
  await repo.run(['init', '--quiet', '--bare', '--template='], { env: { GIT_DIR: scratch } });
  const input = paths.map((path) => `${path}\0`).join('');
  const fields = splitZ(await repo.run(['check-attr', '--cached', '-z', '--stdin', 'merge'], { env, input }));
  return paths.filter((_, position) => fields[3 * position + 2] === 'union');
}

/** The file with the lines of both sides. Null if one side deleted it, or it is not text. */
async function unite(repo: Repository, versions: Versions, scratch: string): Promise<TreeEntry | null> {
  const { 1: ancestor, 2: ours, 3: theirs } = versions;
  if (!ours || ours.mode !== theirs?.mode || (ours.mode !== MODE.file && ours.mode !== MODE.executable)) return null;
  const contents = await readBlobs(repo, [ours.blob, ancestor?.blob ?? '', theirs.blob]);
  const files = contents.map((_, index) => join(scratch, `version-${index}`));
  await Promise.all(files.map((file, index) => writeFile(file, contents[index] ?? '')));
  const { code, stdout: input } = await repo.tryRun(['merge-file', '--union', '--stdout', ...files]);
  return code === 0 ? { mode: ours.mode, blob: await repo.text(['hash-object', '-w', '--stdin'], { input }) } : null;
}

async function resolveUnions(
  repo: Repository,
  theirs: string,
  conflicts: ReadonlyMap<string, Versions>,
): Promise<Map<string, TreeEntry>> {
  const resolved = new Map<string, TreeEntry>();
  const paths = [...conflicts.keys()];
  if (!(await attributesMention(repo, theirs, paths, 'union'))) return resolved;
  const scratch = await mkdtemp(join(repo.directory, 'merge-'));
  await using _scratch = { [Symbol.asyncDispose]: (): Promise<void> => rm(scratch, { recursive: true, force: true }) };
  for (const path of await unionPaths(repo, theirs, paths, scratch)) {
    const entry = await unite(repo, conflicts.get(path) ?? {}, scratch);
    if (entry) resolved.set(path, entry);
  }
  return resolved;
}

/**
 * Merges two commits whose common history has been fetched. Only the `.gitattributes` of `theirs` count, so that an
 * agent's branch cannot declare its own conflicts resolved.
 */
export async function mergeCommits(repo: Repository, ours: string, theirs: string): Promise<Merge> {
  const { code, stdout, stderr } = await repo.tryRun([
    'merge-tree',
    '--write-tree',
    '--no-messages',
    '-z',
    ours,
    theirs,
  ]);
  const [tree, ...rows] = splitZ(stdout);
  if (!tree || (code !== 0 && code !== 1))
    throw new Error(`git merge-tree failed; it needs git 2.38: ${stderr.trim()}`);
  const conflicts = new Map<string, Versions>();
  for (const row of rows) {
    const [mode = '', blob = '', stage = ''] = row.split(/[ \t]/, 3);
    const path = row.slice(row.indexOf('\t') + 1);
    conflicts.set(path, { ...conflicts.get(path), [stage]: { mode, blob } });
  }
  const unions = await resolveUnions(repo, theirs, conflicts);
  return {
    tree: await editTree(repo, tree, [...unions]),
    conflicts: [...conflicts.keys()].filter((path) => !unions.has(path)),
    unions: [...unions.keys()],
  };
}
