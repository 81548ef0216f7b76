import { describeGate } from '../formats/gate.ts';
import { applyChanges, changesBetween } from '../git/objects.ts';
import { snapshot } from '../git/snapshot.ts';
import type { FileChange } from '../util/file-change.ts';
import { Script } from './commands.ts';
import type { Contents, WorkspaceFactory } from './workspace-factory.ts';

/** Runs the `format` commands, and keeps their edits to the changed files only. A failure is only a warning. */
export async function formatChanges(
  workspaces: WorkspaceFactory,
  contents: Contents,
  changes: readonly FileChange[],
  signal: AbortSignal,
): Promise<string> {
  const { repo, config } = workspaces.settings;
  const script = new Script(config.limits.gate_minutes, signal);
  await using prepared = await workspaces.openForEditing(contents, script);
  if (script.result.passed) {
    await using session = await workspaces.session(prepared);
    await script.run(session, 'gate', config.format);
  }
  if (!script.result.passed) workspaces.warn(`Formatting did not finish: ${describeGate(script.result)}.`);
  const paths = changes.flatMap(({ path, after }) => (after ? [path] : []));
  if (paths.length === 0) return contents.tree;
  const formatted = await snapshot(prepared.workspace, { excluded: [], only: paths });
  const edits = (await changesBetween(repo, contents.tree, formatted)).filter(({ status }) => status === 'modified');
  return applyChanges(repo, contents.tree, edits);
}
