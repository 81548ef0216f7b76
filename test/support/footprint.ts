// What a run costs, in counts that do not depend on the machine. The benchmark prints them and a test holds them.
import { execFileSync } from 'node:child_process';
import { globSync } from 'node:fs';
import { join } from 'node:path';
import type { GitHub } from './github/index.ts';

export function apiCalls(github: GitHub): number {
  return github.calls.filter(({ kind }) => kind === 'rest' || kind === 'graphql').length;
}

/** Those that took effect. */
export function pushes(github: GitHub): number {
  return github.pushes.filter(({ updates }) => updates.every(({ refused }) => !refused)).length;
}

/** Adds commits to the default branch, each of which changes one file. */
export function lengthenHistory({ git }: GitHub, commits: number): void {
  const branch = `refs/heads/${git.defaultBranch}`;
  const stream = Array.from({ length: commits }, (_, index) => {
    const parent = index === 0 ? `from ${branch}^0\n` : '';
    const header = `commit ${branch}\ncommitter maintainer <maintainer@example.com> now\ndata <<END\nCount\nEND\n`;
    return `${header}${parent}M 100644 inline count.txt\ndata <<END\n${index}\nEND\n\n`;
  });
  git.run(['fast-import', '--quiet', '--date-format=now'], Buffer.from(stream.join('')));
}

/** How many of the default branch's commits a running job has fetched. `temp` is its RUNNER_TEMP. */
export function commitsFetched({ git }: GitHub, temp: string): number {
  const [repository = ''] = globSync('*/repository', { cwd: temp });
  const args = [`--git-dir=${join(temp, repository)}`, 'cat-file', '--batch-check'];
  const input = git.run(['rev-list', git.defaultBranch]);
  return execFileSync('git', args, { input, encoding: 'utf8', maxBuffer: 2 ** 26 }).match(/ commit /g)?.length ?? 0;
}
