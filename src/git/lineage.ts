// Reads the line of commits that leads to a tip, for a bisection.
import type { Repository } from './repository.ts';

export interface Lineage {
  /** Every fetched ancestor of the tip, children before their parents. */
  ancestors: string[];
  /** The tip and its first parents, newest first. */
  mainline: string[];
  /** The names of the version tags among the ancestors, by commit. */
  releases: Map<string, string>;
}

async function lines(repo: Repository, args: readonly string[]): Promise<string[]> {
  return (await repo.text(args)).split('\n').filter(Boolean);
}

export async function lineageOf(repo: Repository, tip: string): Promise<Lineage> {
  const format = '--format=%(refname:lstrip=2) %(objectname) %(*objectname)';
  const [ancestors, mainline, tags] = await Promise.all([
    lines(repo, ['rev-list', '--topo-order', tip]),
    lines(repo, ['rev-list', '--first-parent', tip]),
    lines(repo, ['for-each-ref', `--merged=${tip}`, format, 'refs/tags/']),
  ]);
  const releases = tags.flatMap((row): [string, string][] => {
    const [name = '', id = '', peeled] = row.split(' ');
    return /\d/.test(name) ? [[peeled || id, name]] : [];
  });
  return { ancestors, mainline, releases: new Map(releases) };
}

/** The commits that `newer` has and all of `older` lack. Those that split them most evenly come first. */
export async function bisectionOrder(repo: Repository, newer: string, older: readonly string[]): Promise<string[]> {
  const rows = await lines(repo, ['rev-list', '--bisect-all', newer, '--not', ...older]);
  return rows.map((row) => row.split(' ')[0] ?? '');
}

export function subjectOf(repo: Repository, commit: string): Promise<string> {
  return repo.text(['log', '-1', '--encoding=UTF-8', '--format=%s', commit]);
}
