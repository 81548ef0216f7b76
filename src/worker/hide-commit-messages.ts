// The reviewer must not read the implementer's description of its work, and all workspaces of a job share their
// history. So workspaces get copies of the branch's commits, with a neutral message in place of the implementer's.
import { commitsBetween } from '../git/log.ts';
import type { Repository } from '../git/repository.ts';
import type { Contents } from '../git/workspace.ts';
import type { Task } from '../machine/task.ts';

/** The trailer of an implementer's commit. A squash keeps the trailer, and may indent it. */
const IMPLEMENTED = /^\s*Pipeline-Stage: implement\s*$/m;
const NEUTRAL_MESSAGE = 'chore: apply the change\n';

/** The task's commit as workspaces see it. */
export async function hideCommitMessages(repo: Repository, task: Task): Promise<Pick<Contents, 'commit' | 'copies'>> {
  if (!task.has_accounts) return { commit: task.commit };
  const copies = new Map<string, string>();
  const originals = new Set<string>();
  for (const [id = '', ...parents] of await commitsBetween(repo, task.base, task.commit)) {
    const text = String((await repo.object(id))?.content);
    const end = text.indexOf('\n\n');
    const message = IMPLEMENTED.test(text) ? NEUTRAL_MESSAGE : text.slice(end + 2);
    if (message !== NEUTRAL_MESSAGE && !parents.some((parent) => copies.has(parent))) continue;
    for (const parent of parents) if (!copies.has(parent)) originals.add(parent);
    const [tree, ...others] = text.slice(0, end).split('\n');
    const header = [
      tree,
      ...parents.map((parent) => `parent ${copies.get(parent) ?? parent}`),
      ...others.filter((line) => /^(author|committer) /.test(line)),
    ];
    const input = `${header.join('\n')}\n\n${message}`;
    copies.set(id, await repo.text(['hash-object', '-t', 'commit', '-w', '--stdin'], { input }));
  }
  return {
    commit: copies.get(task.commit) ?? task.commit,
    copies: { parents: [...originals], commits: [...copies.values()] },
  };
}
