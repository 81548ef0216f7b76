// A gate that checks the style of every file can fail on the spec, which Baton wrote and no agent may touch.
import { basename } from 'node:path';
import { describeGate } from '../formats/gate.ts';
import type { GateResult } from '../formats/results.ts';
import { editTree, listFiles } from '../git/objects.ts';
import type { Task } from '../machine/task.ts';
import { type Failure, failure } from '../util/failure.ts';
import { codeSpan } from '../util/text.ts';
import { explain } from './readiness.ts';
import type { WorkspaceFactory } from './workspace-factory.ts';

/** Whether the failure may be about the file: the output names it, or the command failed without a word. */
function mayBlame({ log, commands }: GateResult, path: string): boolean {
  return log.includes(basename(path)) || log.trimEnd().endsWith(`$ ${commands.at(-1)?.command.trimEnd()}`);
}

/**
 * Finds out whether a failed gate is about Baton's own files, so that no agent is paid to fix what it may not touch.
 * A pass without those files never counts, because that tree is not the one that gets committed.
 */
export async function explainOwnFiles(
  workspaces: WorkspaceFactory,
  task: Task,
  { result, tree }: { result: GateResult; tree: string },
  gate: (what: string, tree: string) => Promise<GateResult>,
): Promise<{ result: GateResult; failure: Failure | null }> {
  const { repo } = workspaces.settings;
  // A command that Baton had to stop would only have to be stopped again.
  if (result.passed || result.commands.at(-1)?.exit_code === null) return { result, failure: null };
  const own = [...(await listFiles(repo, tree, Object.values(task.documents))).keys()];
  if (!own.some((path) => mayBlame(result, path))) return { result, failure: null };
  const removals = own.map((path): [string, null] => [path, null]);
  const without = await gate("it without Baton's files", await editTree(repo, tree, removals));
  if (!without.passed) return { result: without, failure: null };

  const again = await gate('the whole of it again', tree);
  if (again.passed) {
    workspaces.warn(`${describeGate(result)}, and then passed on the same files, so it may be flaky.`);
    return { result: again, failure: null };
  }
  return {
    result: again,
    failure: failure(
      'bad_config',
      `The gate failed twice with Baton's own ${own.map(codeSpan).join(' and ')}, and passed without: ${describeGate(again)}.${explain(again, [])}`,
      `Exclude these files from that check. If it checks formatting, you can instead set \`format\` in ${codeSpan(task.config.path)} to your formatter's command. The change is kept.`,
    ),
  };
}
