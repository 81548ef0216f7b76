import { createHash, randomUUID } from 'node:crypto';
import { createReadStream, lstatSync, type Stats } from 'node:fs';
import { realpath, rm, writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { exec } from '../host/exec.ts';
import { BatonError } from '../util/failure.ts';
import { LIMITS } from '../util/limits.ts';
import { codeBlock } from '../util/text.ts';
import { ignoreRules } from './git-directory.ts';
import { decodeName, encodeName, joinNames, splitFileNames, stepsTo } from './inventory.ts';
import { MODE } from './objects.ts';
import { refuseTooManyBytes, refuseTooManyFiles } from './size.ts';
import { INPUTS_DIRECTORY, inside, isInput, type Workspace } from './workspace.ts';

/** Which files a snapshot takes. Ignored ones are left out, unless `only` or `forced` names them. */
export interface SnapshotOptions {
  /** Paths under which new files are left out. */
  excluded: readonly string[];
  only?: readonly string[] | undefined;
  forced?: readonly string[];
  /** Paths that stay as they were checked out. */
  leftOut?: readonly string[];
}

/** A file that is new or edited. Its name is bytes, as Latin-1. */
interface Written {
  name: string;
  size: number;
  /** How much the file has grown, or 0 if it may be a moved file. */
  growth: number;
  mayBeMoved: boolean;
}

/** Removes anything that could make git run a program, record a gitlink or block on a pipe, and undoes `chmod 0`. */
async function removeHazards(directory: string): Promise<void> {
  const find = (expression: string): Promise<unknown> => exec('find', [directory, ...expression.split(' ')]);
  await find('-type d ! -perm -u+rwx -exec chmod u+rwx {} ; -o -type f ! -perm -u+r -exec chmod u+r {} +');
  await find('-mindepth 1 ( -iname .git -o -type p -o -type s ) -prune -exec rm -rf {} +');
}

async function listCandidates(
  workspace: Workspace,
  { excluded, only, forced = [], leftOut = [] }: SnapshotOptions,
): Promise<string[]> {
  const list = async (...flags: string[]): Promise<string[]> =>
    splitFileNames(await workspace.repo.run(['ls-files', '-z', '--others', ...flags], inside(workspace)));
  const rules = join(workspace.repo.directory, `exclude-${randomUUID()}`);
  await writeFile(rules, ignoreRules([INPUTS_DIRECTORY, ...excluded]));
  const listed = await list(
    '--modified',
    ...(only ? ['--', ...only] : ['--exclude-standard', `--exclude-from=${rules}`]),
  );
  await rm(rules);
  // The agent chose these names, so they only pick from what git itself finds.
  const wanted = new Set(forced.map(encodeName));
  const added = wanted.size > 0 && !only ? (await list()).filter((name) => wanted.has(name)) : [];
  const dropped = new Set(leftOut.map(encodeName));
  return [...new Set([...listed, ...added])].filter(
    (name) => !isInput(name) && !stepsTo(name).some((step) => dropped.has(step)),
  );
}

async function digest(algorithm: string, prefix: string, file: Buffer): Promise<string> {
  const hash = createHash(algorithm).update(prefix);
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  return hash.digest('hex');
}

/**
 * Tests whether a file that git calls modified is in fact untouched, as an LFS file or one with other line endings is.
 */
function untouchedTest({ files, lfs }: Workspace): (name: string, file: Buffer, stats: Stats) => Promise<boolean> {
  const pointers = new Map(lfs.map((pointer) => [encodeName(pointer.path), pointer]));
  return async (name, file, stats) => {
    const [tracked, pointer] = [files.get(name), pointers.get(name)];
    if (!stats.isFile() || tracked?.mode !== (stats.mode & 0o100 ? MODE.executable : MODE.file)) return false;
    if (stats.size === pointer?.size && (await digest('sha256', '', file)) === pointer.sha256) return true;
    return stats.size === tracked.size && (await digest('sha1', `blob ${stats.size}\0`, file)) === tracked.id;
  };
}

/** Lists what has changed, without having git store any of it. */
async function survey(
  workspace: Workspace,
  select: SnapshotOptions,
): Promise<{ written: Written[]; removed: string[] }> {
  const { repo, directory, files } = workspace;
  const names = await listCandidates(workspace, select);
  const deletions = ['diff-files', '-z', '--name-only', '--diff-filter=D'];
  const gone = new Set(
    names.some((name) => files.has(name)) ? splitFileNames(await repo.run(deletions, inside(workspace))) : [],
  );
  const removed = names.filter((name) => gone.has(name));
  const removedSizes = new Map<number | undefined, number>();
  for (const size of removed.map((name) => files.get(name)?.size))
    removedSizes.set(size, (removedSizes.get(size) ?? 0) + 1);

  const isUntouched = untouchedTest(workspace);
  const written: Written[] = [];
  for (const name of names.filter((name) => !gone.has(name))) {
    const file = Buffer.concat([Buffer.from(`${directory}/`), Buffer.from(name, 'latin1')]);
    const stats = lstatSync(file, { throwIfNoEntry: false });
    if (stats && (await isUntouched(name, file, stats))) continue;
    const size = stats?.size ?? 0;
    const sameSize = files.has(name) ? 0 : (removedSizes.get(size) ?? 0);
    if (sameSize > 0) removedSizes.set(size, sameSize - 1);
    written.push({
      name,
      size,
      growth: sameSize > 0 ? 0 : size - (files.get(name)?.size ?? 0),
      mayBeMoved: sameSize > 0,
    });
  }
  return { written, removed };
}

/** Refuses an oversized change before git reads it. The exact size is checked later, on the patch. */
function refuseOversized({ files }: Workspace, written: readonly Written[], removed: readonly string[]): void {
  refuseTooManyFiles(written.length - removed.length);
  const before = [...written.map(({ name }) => name), ...removed].reduce(
    (sum, name) => sum + (files.get(name)?.size ?? 0),
    0,
  );
  refuseTooManyBytes(
    written.map(({ name, growth }) => ({ path: decodeName(name), bytes: growth })),
    written.reduce((sum, { size }) => sum + size, 0) - before,
  );
}

/** Git refuses some names, such as a `.gitmodules` that is a symlink. That is the agent's to fix. */
async function updateIndex(workspace: Workspace, flags: readonly string[], names: readonly string[]): Promise<void> {
  if (names.length === 0) return;
  const options = { ...inside(workspace), input: joinNames(names) };
  const { code, stderr } = await workspace.repo.tryRun(['update-index', ...flags, '-z', '--stdin'], options);
  if (code === 0 && !stderr.includes('Ignoring path ')) return;
  const reason = `Git cannot store a file of the change:\n\n${codeBlock(stderr.trim(), 'text')}`;
  throw new BatonError('unsupported_change', reason, 'Have the file removed or renamed.');
}

/** Writes the workspace as a tree. Call it only once no process runs there. */
export async function snapshot(workspace: Workspace, select: SnapshotOptions): Promise<string> {
  await removeHazards(workspace.directory);
  const { written, removed } = await survey(workspace, select);
  refuseOversized(workspace, written, removed);
  // Removing first lets a file become a directory or a symlink, and the reverse.
  await updateIndex(workspace, ['--force-remove'], removed);
  await updateIndex(
    workspace,
    ['--add', '--remove', '--replace'],
    written.map(({ name }) => name),
  );
  return workspace.repo.text(['write-tree'], inside(workspace));
}

/** After a snapshot: the files and new directories that alone take up half of a limit. */
export async function bulkyPaths(workspace: Workspace, select: SnapshotOptions): Promise<string[]> {
  const written = (await survey(workspace, select)).written.filter(({ mayBeMoved }) => !mayBeMoved);
  const isLarge = (bytes: number): boolean => bytes > LIMITS.changedBytes / 2;
  const known = new Set([...workspace.files.keys()].flatMap(stepsTo));
  const weights = new Map<string, { files: number; bytes: number }>();
  for (const { name, growth } of written) {
    const root = isLarge(growth) ? name : (stepsTo(name).find((step) => !known.has(step)) ?? name);
    const { files, bytes } = weights.get(root) ?? { files: 0, bytes: 0 };
    weights.set(root, { files: files + 1, bytes: bytes + growth });
  }
  const grown = [...weights].filter(([, { files, bytes }]) => files > LIMITS.changedFiles / 2 || isLarge(bytes));
  const rewritten = written.filter(({ size }) => isLarge(size)).map(({ name }) => name);
  return (grown.length > 0 ? grown.map(([root]) => root) : rewritten).map(decodeName);
}

/** After a snapshot: the submodules whose files have changed. A snapshot takes nothing from them. */
export async function editedSubmodules(workspace: Workspace): Promise<string[]> {
  const edited: string[] = [];
  for (const submodule of workspace.submodules) {
    const path = relative(workspace.directory, submodule.directory);
    const real = await realpath(submodule.directory).catch(() => null);
    // If it was deleted or replaced, that is part of the change.
    if (real !== join(await realpath(workspace.directory), path) || !lstatSync(real).isDirectory()) continue;
    const { written, removed } = await survey(submodule, { excluded: [] });
    if (written.length + removed.length > 0 || (await editedSubmodules(submodule)).length > 0) edited.push(path);
  }
  return edited;
}
