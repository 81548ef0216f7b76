// The recent history of a base branch, in which readers look for merges and reverts.
import { createHash } from 'node:crypto';
import { deepen } from './remote.ts';
import { type Repository, TooMuchOutput } from './repository.ts';
import { DIFF } from './trees.ts';

const DEPTHS = [32, 256, 4096];
const DIFF_BYTES = 20 * 1024 * 1024;

export interface LoggedCommit {
  id: string;
  /** Empty where the fetched history ends. */
  parents: string[];
  at: string;
  message: string;
  /** The files that differ from the first parent. */
  paths: string[];
}

export interface BranchHistory {
  /** Children come before their parents. */
  commits: LoggedCommit[];
  /** The tip and its first parents, newest first. */
  mainline: LoggedCommit[];
  /** For each commit, the commit of the mainline that brought it to the branch. */
  broughtBy: Map<string, LoggedCommit>;
}

async function readLog(repo: Repository, tip: string): Promise<LoggedCommit[]> {
  const files = ['--name-only', '--no-renames', '--diff-merges=first-parent'];
  const format = ['--encoding=UTF-8', '--format=%x00%H %ct %P%n%B%x00'];
  const log = await repo.text(['-c', 'log.showRoot=false', 'log', '--topo-order', ...files, ...format, tip]);
  return [...log.matchAll(/\0(\w+) (\d+) (.*)\n([^\0]*)\0([^\0]*)/g)].map(
    ([, id = '', seconds, parents = '', message = '', paths = '']) => ({
      id,
      parents: parents.split(' ').filter(Boolean),
      at: new Date(Number(seconds) * 1000).toISOString(),
      message,
      paths: paths.split('\n').filter(Boolean),
    }),
  );
}

function historyOf(commits: LoggedCommit[]): BranchHistory {
  const byId = new Map(commits.map((commit) => [commit.id, commit]));
  const mainline: LoggedCommit[] = [];
  for (let commit = commits[0]; commit; commit = byId.get(commit.parents[0] ?? '')) mainline.push(commit);
  const broughtBy = new Map<string, LoggedCommit>();
  for (const commit of mainline.toReversed()) {
    const pending = [commit.id];
    for (let id = pending.pop(); id; id = pending.pop()) {
      if (broughtBy.has(id)) continue;
      broughtBy.set(id, commit);
      pending.push(...(byId.get(id)?.parents ?? []));
    }
  }
  return { commits, mainline, broughtBy };
}

/** Fetches the history back to a time, or as far as the last of `DEPTHS`. */
export async function historySince(repo: Repository, tip: string, since: string): Promise<BranchHistory> {
  let history = historyOf([]);
  for (const depth of DEPTHS) {
    await deepen(repo, depth, [tip]);
    history = historyOf(await readLog(repo, tip));
    if (history.mainline.length < depth || (history.mainline.at(-1)?.at ?? '') < since) break;
  }
  return history;
}

/**
 * A digest of the lines that are removed and added, without their places, so that edits around them do not change it.
 * Null if there are none, or too many.
 */
export async function changedLines(repo: Repository, from: string, to: string): Promise<string | null> {
  const flags = ['--text', '--unified=0', '--output-indicator-old=<', '--output-indicator-new=>'];
  const diff = await repo.run([...DIFF, ...flags, from, to], { maxBytes: DIFF_BYTES }).catch((error: unknown) => {
    if (error instanceof TooMuchOutput) return '';
    throw error;
  });
  const lines = diff.toString('latin1').split('\n');
  const changed = lines.filter((line) => /^[<>]/.test(line));
  return changed.length > 0 ? createHash('sha256').update(changed.sort().join('\n')).digest('hex') : null;
}
