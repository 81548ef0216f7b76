import type { ProjectFiles } from '../util/project-files.ts';
import { parseSettings } from './environment.ts';
import { refuseObstacle } from './obstacles.ts';
import type { Repository } from './repository.ts';
import { editTree, openIndex, type TreeEntry } from './trees.ts';

export { diffBetween, patchBetween } from './diffs.ts';
export { tooLarge } from './size.ts';
export { applyChanges, applyPatch, changesBetween, differsAt, editTree, undoChanges } from './trees.ts';

export const MODE = { file: '100644', executable: '100755', symlink: '120000', gitlink: '160000' } as const;

export function splitZ(output: Buffer): string[] {
  return output.toString().split('\0').slice(0, -1);
}

/** Reads blobs by id or as `COMMIT:PATH`. Anything that is missing or is not a file gives null. */
export async function readBlobs(repo: Repository, names: readonly string[]): Promise<(Buffer | null)[]> {
  const objects = await Promise.all(names.map((name) => repo.object(name)));
  return objects.map((object) => (object?.type === 'blob' ? object.content : null));
}

export async function readFile(repo: Repository, treeish: string, path: string): Promise<Buffer | null> {
  return (await readBlobs(repo, [`${treeish}:${path}`]))[0] ?? null;
}

/** A committed file in the format of git's config. It is empty if the file is missing or malformed. */
export async function readGitConfig(repo: Repository, commit: string, path: string): Promise<Map<string, string>> {
  const input = await readFile(repo, commit, path);
  if (!input) return new Map();
  const { stdout } = await repo.tryRun(['config', '--file=-', '--no-includes', '--list', '-z'], { input });
  return new Map(parseSettings(stdout.toString()));
}

/** The files at or under the paths; with none, all of them. */
export async function listFiles(
  repo: Repository,
  treeish: string,
  paths: readonly string[],
): Promise<Map<string, TreeEntry>> {
  const rows = splitZ(await repo.run(['ls-tree', '-r', '-z', treeish, '--', ...paths]));
  return new Map(
    rows.map((row) => {
      const tab = row.indexOf('\t');
      const [mode = '', , blob = ''] = row.slice(0, tab).split(' ');
      return [row.slice(tab + 1), { mode, blob }];
    }),
  );
}

export async function projectFiles(repo: Repository, commit: string): Promise<ProjectFiles> {
  const names = splitZ(await repo.run(['ls-tree', '--name-only', '-z', commit]));
  const read = async (path: string): Promise<Buffer | null> =>
    names.includes(path.split('/')[0] ?? '') ? readFile(repo, commit, path) : null;
  return { names, read };
}

export function treeOf(repo: Repository, commit: string): Promise<string> {
  return repo.resolve(`${commit}^{tree}`);
}

/** Throws if a file would take the place of anything but an ordinary file at its own path. */
export async function writeFiles(
  repo: Repository,
  tree: string,
  files: Readonly<Record<string, string | Buffer>>,
): Promise<string> {
  const edits: [string, TreeEntry][] = [];
  for (const [path, input] of Object.entries(files)) {
    const [blob] = await Promise.all([
      repo.text(['hash-object', '-w', '--stdin'], { input }),
      refuseObstacle(repo, tree, path),
    ]);
    edits.push([path, { mode: MODE.file, blob }]);
  }
  return editTree(repo, tree, edits);
}

/** Whether any `.gitattributes` above the paths has a word. This is far cheaper than `git check-attr`. */
export async function attributesMention(
  repo: Repository,
  tree: string,
  paths: readonly string[],
  word: string,
): Promise<boolean> {
  if (paths.some((path) => path.includes('\n'))) return true;
  const above = paths.flatMap((path) => [...path.matchAll(/^|(?<=\/)/g)].map(({ index }) => path.slice(0, index)));
  const names = [...new Set(above)].map((directory) => `${tree}:${directory}.gitattributes`);
  return (await readBlobs(repo, names)).some((content) => content?.includes(word));
}

async function withAttribute(
  repo: Repository,
  tree: string,
  paths: readonly string[],
  [attribute, ...values]: [string, ...string[]],
): Promise<string[]> {
  if (!(await attributesMention(repo, tree, paths, attribute))) return [];
  await using index = await openIndex(repo, tree);
  const input = paths.map((path) => `${path}\0`).join('');
  const fields = splitZ(
    await repo.run(['check-attr', '--cached', '-z', '--stdin', attribute], { env: index.env, input }),
  );
  return paths.filter((_, position) => values.includes(fields[3 * position + 2] ?? ''));
}

/** The paths that the tree's `.gitattributes` assign to Git LFS. */
export function lfsPaths(repo: Repository, tree: string, paths: readonly string[]): Promise<string[]> {
  return withAttribute(repo, tree, paths, ['filter', 'lfs']);
}

/** The paths that the tree's `.gitattributes` tell GitHub to hide in a diff. */
export function markedAsGenerated(repo: Repository, tree: string, paths: readonly string[]): Promise<string[]> {
  return withAttribute(repo, tree, paths, ['linguist-generated', 'set', 'true']);
}

export function commitTree(
  repo: Repository,
  tree: string,
  parents: readonly string[],
  message: string,
): Promise<string> {
  return repo.text(['commit-tree', tree, ...parents.flatMap((parent) => ['-p', parent])], { input: message });
}
