// Reads commits from Baton's own repository, which has only as much history as was asked for.
import { deepen, mergeBase } from './remote.ts';
import type { Repository } from './repository.ts';

const RECENT_COMMITS = 16;
const LISTED_DEPTH = 256;

async function lines(repo: Repository, args: readonly string[]): Promise<string[]> {
  return (await repo.text(args)).split('\n').filter(Boolean);
}

/** The subjects of the latest commits by people, newest first. */
export async function recentSubjects(repo: Repository, commit: string): Promise<string[]> {
  await deepen(repo, RECENT_COMMITS, [commit]);
  const rows = await lines(repo, ['log', `-${RECENT_COMMITS}`, '--no-merges', '--format=%aN%x00%s', commit]);
  return rows.flatMap((row) => {
    const [author = '', subject = ''] = row.split('\0');
    return author.endsWith('[bot]') || author === repo.author.name ? [] : subject;
  });
}

/** The short ids and the messages of the three latest commits to any of the paths. */
export async function latestMessages(repo: Repository, commit: string, paths: readonly string[]): Promise<string> {
  await deepen(repo, LISTED_DEPTH, [commit]);
  return repo.text(['log', '-3', '--format=%h %B', commit, '--', ...paths]);
}

/** The newest of the commits that `commit` has and `other` lacks, each as its short id and its subject. */
export async function commitsMissingFrom(repo: Repository, commit: string, other: string): Promise<string[]> {
  if ((await mergeBase(repo, commit, other)) === commit) return [];
  return lines(repo, ['log', `-${LISTED_DEPTH}`, '--format=%h %s', commit, `^${other}`]);
}

/** The commits from `base` to `head`, oldest first, each as its id followed by its parents' ids. */
export async function commitsBetween(repo: Repository, base: string, head: string): Promise<string[][]> {
  for (let depth = RECENT_COMMITS; ; depth *= 4) {
    const rows = await lines(repo, ['rev-list', '--topo-order', '--reverse', '--parents', head, `^${base}`]);
    const commits = rows.map((row) => row.split(' '));
    // A commit at which the fetched history ends is listed with no parents.
    if (commits.every((ids) => ids.length > 1) || depth > 16 * LISTED_DEPTH) return commits;
    await deepen(repo, depth, [head, base]);
  }
}

export interface Lineage {
  /** Every fetched ancestor of the tip, children before their parents. */
  ancestors: string[];
  /** The tip and its first parents, newest first. */
  mainline: string[];
  /** The names of the version tags among the ancestors, by commit. */
  releases: Map<string, string>;
}

/** The line of commits that leads to a tip, for a bisection. */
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
