import { isUtf8 } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { FileChange } from '../util/file-change.ts';
import { splitFileNames } from './inventory.ts';
import type { Repository } from './repository.ts';

export type TreeEntry = NonNullable<FileChange['after']>;

export const DIFF = ['diff-tree', '-r', '--no-renames', '--no-ext-diff', '--no-textconv', '--ignore-submodules=none'];

export async function changesBetween(repo: Repository, from: string, to: string): Promise<FileChange[]> {
  if (from === to) return [];
  const fields = splitFileNames(await repo.run([...DIFF, '-z', from, to]));
  const side = (mode = '', blob = ''): TreeEntry | null => (/^0+$/.test(mode) ? null : { mode, blob });
  return Array.from({ length: fields.length / 2 }, (_, index) => {
    const [oldMode, newMode, oldBlob, newBlob] = (fields[2 * index] ?? '').slice(1).split(' ');
    const [before, after] = [side(oldMode, oldBlob), side(newMode, newBlob)];
    const bytes = Buffer.from(fields[2 * index + 1] ?? '', 'latin1');
    return {
      path: bytes.toString(),
      ...(!isUtf8(bytes) && { bytes }),
      status: before ? (after ? 'modified' : 'deleted') : 'added',
      before,
      after,
    };
  });
}

/** The old path of each file that git takes to be renamed, by its new path. */
export async function renamesBetween(repo: Repository, from: string, to: string): Promise<Map<string, string>> {
  const listing = await repo.run([...DIFF, '--find-renames', '--diff-filter=R', '--name-status', '-z', from, to]);
  const rows = listing.toString().matchAll(/R\d+\0([^\0]*)\0([^\0]*)\0/g);
  return new Map([...rows].map(([, old = '', path = '']) => [path, old]));
}

/** Whether two commits or trees have different content at the path. */
export async function differsAt(repo: Repository, one: string, other: string, path: string): Promise<boolean> {
  const [first, second] = await Promise.all([one, other].map((at) => repo.object(`${at}:${path}`)));
  return first?.id !== second?.id;
}

interface Index extends AsyncDisposable {
  env: Record<string, string>;
}

/** A throwaway index that holds the tree. */
export async function openIndex(repo: Repository, tree: string): Promise<Index> {
  const file = join(repo.directory, `index-${randomUUID()}`);
  const env = { GIT_INDEX_FILE: file };
  await repo.run(['read-tree', tree], { env });
  return { env, [Symbol.asyncDispose]: () => rm(file, { force: true }) };
}

/** The tree with the patch applied, or null if it does not apply. `merge` lets it apply to a tree that has moved on. */
export async function applyPatch(
  repo: Repository,
  tree: string,
  patch: Buffer,
  { merge }: { merge: boolean },
): Promise<string | null> {
  if (patch.length === 0) return tree;
  await using index = await openIndex(repo, tree);
  const args = ['apply', '--cached', '--whitespace=nowarn', ...(merge ? ['--3way'] : [])];
  const { code } = await repo.tryRun(args, { env: index.env, input: patch });
  return code === 0 ? await repo.text(['write-tree'], index) : null;
}

/** The tree with some paths replaced; null removes one. */
export async function editTree(
  repo: Repository,
  tree: string,
  edits: readonly (readonly [path: string | Buffer, entry: TreeEntry | null])[],
): Promise<string> {
  if (edits.length === 0) return tree;
  await using index = await openIndex(repo, tree);
  const none = '0'.repeat(tree.length);
  const rows = edits.flatMap(([path, entry]) => [`${entry?.mode ?? 0} ${entry?.blob ?? none}\t`, path, '\0']);
  const input = Buffer.concat(rows.map((part) => Buffer.from(part)));
  await repo.run(['update-index', '--replace', '-z', '--index-info'], { env: index.env, input });
  return await repo.text(['write-tree'], index);
}

export function undoChanges(repo: Repository, tree: string, changes: readonly FileChange[]): Promise<string> {
  return editTree(
    repo,
    tree,
    changes.map(({ path, bytes, before }) => [bytes ?? path, before]),
  );
}

export function applyChanges(repo: Repository, tree: string, changes: readonly FileChange[]): Promise<string> {
  return editTree(
    repo,
    tree,
    changes.map(({ path, bytes, after }) => [bytes ?? path, after]),
  );
}
