import type { Config } from '../config/schema.ts';
import { detectCommands } from '../ecosystems/detect.ts';
import { isManifest } from '../ecosystems/manifests.ts';
import { withoutFolder } from '../ecosystems/shared/shell.ts';
import { changesBetween, listFiles, projectFiles } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import type { Contents } from '../git/workspace.ts';

/**
 * The `setup` commands for a tree. Detected ones follow the tree's manifests, since a change may add the first
 * dependency or a lockfile. The gate is never detected again, so no change can remove or weaken it.
 */
export async function setupFor(repo: Repository, config: Config, { base, tree }: Contents): Promise<string[]> {
  if (!config.setup_detected) return config.setup;
  const changes = await changesBetween(repo, base, tree);
  if (!changes.some(({ path }) => isManifest(path))) return config.setup;
  const [files, entries] = await Promise.all([projectFiles(repo, tree), listFiles(repo, tree, [])]);
  const { setup } = await detectCommands(files, [...entries.keys()]);
  // A subfolder may no longer be detected, but the gate still runs in it.
  const folderOf = (command: string): string => command.replace(withoutFolder(command), '');
  const detected = new Set(['', ...setup.map(folderOf)]);
  return [...setup, ...config.setup.filter((command) => !detected.has(folderOf(command)))];
}
