// Which CI workflows start Baton when they end. Baton waits only for those, because nothing would end another wait.
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { batonWorkflow, dataOf, skipsEvent } from '../ci/baton-workflow.ts';
import { matchesFilter } from '../ci/filters.ts';
import { List } from '../ci/trigger.ts';
import type { Project } from '../engine/project.ts';
import { readFile } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import type { HearsEnd } from '../github/inspect.ts';

const Listener = z.object({
  on: z.object({ workflow_run: z.object({ workflows: List, types: List, branches: List, 'branches-ignore': List }) }),
});

/** Stands for the branch of a person's pull request, which can have any name. */
const ANY_BRANCH = 'any/branch';

export function ciListener(repo: Repository, project: Project, env: NodeJS.ProcessEnv): HearsEnd {
  return async (checks, branch) => {
    const running = checks.filter(({ kind, state }) => kind === 'workflow' && state === 'running');
    const path = /\.github\/workflows\/[^@]+/.exec(env.GITHUB_WORKFLOW_REF ?? '')?.[0];
    if (running.length === 0 || !path) return false;
    if (branch === null && (await project.config()).auto.review_pulls !== 'all') return false;
    const text = String((await readFile(repo, await project.tip(), path)) ?? '');
    const filters = Listener.safeParse(dataOf(parseDocument(text))).data?.on.workflow_run;
    if (!filters || filters.types?.includes('completed') === false) return false;
    if (skipsEvent(batonWorkflow(text), 'workflow_run')) return false;
    const name = branch ?? ANY_BRANCH;
    const isIncluded = matchesFilter(filters.branches ?? ['**'], name);
    if (!isIncluded || matchesFilter(filters['branches-ignore'] ?? [], name)) return false;
    return running.some((check) => matchesFilter(filters.workflows ?? [], check.name));
  };
}
