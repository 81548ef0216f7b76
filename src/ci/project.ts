import type { Folder } from '../ecosystems/shared/folder.ts';
import { batonWorkflow } from './baton-workflow.ts';
import { type CiPlan, WORKFLOW } from './plan.ts';
import type { ReadOptions } from './read.ts';

/** What the project's own workflows check. Undefined if they check nothing. Baton's workflow is never a check. */
export async function readCi(root: Folder, options: ReadOptions): Promise<CiPlan | undefined> {
  const workflows: string[] = [];
  for (const path of root.paths.filter((file) => WORKFLOW.test(file))) {
    const text = await root.text(path);
    const runsBaton = (): boolean => batonWorkflow(text)?.on.some((event) => event.startsWith('issue')) ?? false;
    if (/\b(pull_request(_target)?|push)\b/.test(text) && !runsBaton()) workflows.push(path);
  }
  if (workflows.length === 0) return undefined;
  // GitHub's parser takes long to load.
  const { readWorkflows } = await import('./read.ts');
  const plan = await readWorkflows(root, options, workflows);
  return plan.jobs.length + plan.skipped.length > 0 ? plan : undefined;
}
