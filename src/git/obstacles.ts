import { BatonError } from '../util/failure.ts';
import { codeSpan } from '../util/text.ts';
import { stepsTo } from './inventory.ts';
import type { Repository } from './repository.ts';

/** An entry of the tree that writing a file would replace. */
export interface Obstacle {
  path: string;
  kind: 'symlink' | 'submodule' | 'file' | 'directory';
}

const KINDS: Record<string, Obstacle['kind']> = { '120000': 'symlink', '160000': 'submodule', '040000': 'directory' };

/** What keeps a file from being written at the path; null if nothing does. An ordinary file at the path is no obstacle. */
export async function obstacleTo(repo: Repository, tree: string, path: string): Promise<Obstacle | null> {
  const steps = stepsTo(path);
  const listing = await repo.text(['ls-tree', '-t', '-z', tree, '--', ...steps]);
  for (const row of listing.split('\0')) {
    const found: Obstacle = { path: row.slice(row.indexOf('\t') + 1), kind: KINDS[row.slice(0, 6)] ?? 'file' };
    if (steps.includes(found.path) && found.kind !== (found.path === path ? 'file' : 'directory')) return found;
  }
  return null;
}

export async function refuseObstacle(repo: Repository, tree: string, path: string): Promise<void> {
  const obstacle = await obstacleTo(repo, tree, path);
  if (!obstacle) return;
  throw new BatonError(
    'bad_config',
    `Baton cannot write ${codeSpan(path)}, because ${codeSpan(obstacle.path)} is a ${obstacle.kind}.`,
    'Move or rename it. For a spec or a research report, you can instead set `docs.specs` or `docs.research` to another directory, in which it is then merged.',
  );
}
