import { readdir } from 'node:fs/promises';
import { join } from 'node:path';

/** The paths of the files and directories in a workspace that have one of these names. */
export async function findFiles(workspace: string, names: readonly string[], directory = '.'): Promise<string[]> {
  const entries = await readdir(join(workspace, directory), { withFileTypes: true }).catch(() => []);
  const found = entries.map((entry) => {
    const path = join(directory, entry.name);
    if (names.includes(entry.name)) return [path];
    return entry.isDirectory() && entry.name !== '.git' ? findFiles(workspace, names, path) : [];
  });
  return (await Promise.all(found)).flat();
}
