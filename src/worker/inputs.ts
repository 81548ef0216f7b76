import { lstat, mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { listFiles, readBlobs } from '../git/objects.ts';
import { INPUTS_DIRECTORY, isInput, type Workspace } from '../git/workspace.ts';
import type { Task } from '../machine/task.ts';
import { codeSpan } from '../util/text.ts';
import type { AgentInstructions } from './instructions.ts';

const LIKE_AN_INPUT = /^[^/]+\/[^/]+\.(md|diff|patch)$/;

/**
 * Files that the branch added to `.pipeline/`, and that look like Baton's inputs. The reviewer sees them in the diff.
 */
async function plantedPaths({ repo }: Workspace, tracked: readonly string[], base: string): Promise<string[]> {
  const suspects = tracked.filter((path) => LIKE_AN_INPUT.test(path));
  if (suspects.length === 0) return [];
  const onBase = await listFiles(repo, base, suspects);
  return suspects.filter((path) => !onBase.has(path));
}

async function imagesOf({ repo }: Workspace, blobs: Task['images'] = {}): Promise<[string, Buffer][]> {
  const names = Object.keys(blobs);
  const contents = names.length > 0 ? await readBlobs(repo, Object.values(blobs)) : [];
  return names.map((name, index) => {
    const content = contents[index];
    if (!content) throw new Error(`The pipeline's state lacks the image ${name}.`);
    return [name, content];
  });
}

/**
 * Writes the inputs to `.pipeline/`, and returns a warning for each of the repository's own files that they hide.
 * Snapshots skip that directory, so the repository's files there never change.
 */
export async function writeInputs(
  workspace: Workspace,
  task: Pick<Task, 'inputs' | 'images'>,
  base: string,
  copies: AgentInstructions['files'] = new Map(),
): Promise<string[]> {
  const inputs = [...Object.entries(task.inputs), ...(await imagesOf(workspace, task.images))];
  const { directory, files } = workspace;
  const tracked = [...files.values()].map(({ path }) => path).filter(isInput);
  const isDirectory = (await lstat(join(directory, INPUTS_DIRECTORY)).catch(() => null))?.isDirectory();
  const names = [...inputs.map(([name]) => name), ...[...copies.keys()].map((path) => path.split('/')[0])];
  const own = names.map((name) => `${INPUTS_DIRECTORY}/${name}`);
  // Whatever is in the way may be a symlink, so it is removed and never written through.
  const inTheWay = isDirectory
    ? [...new Set([...own, ...(await plantedPaths(workspace, tracked, base))])]
    : [INPUTS_DIRECTORY];
  await Promise.all(inTheWay.map((path) => rm(join(directory, path), { recursive: true, force: true })));
  await mkdir(join(directory, INPUTS_DIRECTORY), { recursive: true });
  await Promise.all(inputs.map(([name, content]) => writeFile(join(directory, INPUTS_DIRECTORY, name), content)));
  for (const [name, { content, isExecutable }] of copies) {
    const path = join(directory, INPUTS_DIRECTORY, name);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, content, { mode: isExecutable ? 0o755 : 0o644 });
  }
  return inTheWay
    .filter((path) => tracked.some((other) => `${other}/`.startsWith(`${path}/`)))
    .map(
      (path) =>
        `Agents cannot see the repository's ${codeSpan(path)}, because Baton keeps their inputs there. It stays unchanged on the branch.`,
    );
}
