// Collects the changes that an agent has left in its workspace.
import { changesBetween, patchBetween, undoChanges } from '../git/objects.ts';
import { bulkyPaths, editedSubmodules, type SnapshotOptions, snapshot } from '../git/snapshot.ts';
import { resetIndex, untrackedPaths } from '../git/workspace.ts';
import { DOCUMENT } from '../machine/documents.ts';
import type { Task } from '../machine/task.ts';
import { STAGES } from '../stages/registry.ts';
import { type Failure, failureOf } from '../util/failure.ts';
import { isTestFile } from '../util/paths.ts';
import { codeSpan } from '../util/text.ts';
import { homeCopies } from './home-copies.ts';
import type { PreparedWorkspace } from './workspace-factory.ts';

interface Taking {
  task: Task;
  /** The tree that the agent began with. */
  given: string;
  warn(text: string): void;
}

type UsedWorkspace = Pick<PreparedWorkspace, 'workspace' | 'home' | 'installed'>;

/** The dependency directories that the agent installed and that no `.gitignore` excludes. */
async function ownInstallations({ workspace }: UsedWorkspace, task: Task): Promise<string[]> {
  if (STAGES[task.step.stage].agent?.access !== 'write') return [];
  return (await untrackedPaths(workspace)).filter(
    (path) => /(^|\/)(node_modules|\.venv)\/?$/.test(path) && !isTestFile(path),
  );
}

async function takeTree(
  { task, given, warn }: Taking,
  prepared: UsedWorkspace,
  select: SnapshotOptions,
): Promise<string> {
  const { repo } = prepared.workspace;
  const { output } = STAGES[task.step.stage];
  if (output === 'none') return given;
  const only = output === 'artifacts' ? [DOCUMENT.artifacts] : undefined;
  const tree = await snapshot(prepared.workspace, { ...select, only });
  for (const path of await editedSubmodules(prepared.workspace)) {
    warn(
      `Files in the submodule ${codeSpan(path)} were changed. Baton cannot commit to a submodule, so that is left out.`,
    );
  }
  return undoChanges(repo, tree, await homeCopies(repo, prepared.home, await changesBetween(repo, given, tree)));
}

/** Collects the agent's changes. If they exceed a size limit, drops the bulky files so that the rest can be kept. */
export async function takeWork(
  step: Taking,
  prepared: UsedWorkspace,
  forced: readonly string[],
): Promise<{ tree: string; patch: Buffer; failure: Failure | null }> {
  const { repo } = prepared.workspace;
  const excluded = [...new Set([...prepared.installed, ...(await ownInstallations(prepared, step.task))])];
  const select = { excluded, forced };
  try {
    const tree = await takeTree(step, prepared, select);
    return { tree, patch: await patchBetween(repo, step.given, tree), failure: null };
  } catch (error) {
    const refusal = failureOf(error);
    if (refusal.code !== 'too_large' || STAGES[step.task.step.stage].output !== 'tree') throw error;
    await resetIndex(prepared.workspace, step.given);
    const bulky = await bulkyPaths(prepared.workspace, select);
    if (bulky.length === 0) throw error;
    const reason = `${refusal.reason} The work is kept without ${bulky.slice(0, 10).map(codeSpan).join(', ')}.`;
    const tree = await takeTree(step, prepared, { ...select, leftOut: bulky });
    return { tree, patch: await patchBetween(repo, step.given, tree), failure: { ...refusal, reason } };
  }
}
