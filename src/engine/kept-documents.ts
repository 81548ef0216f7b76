// A check of every file, such as a linter, can fail on a document that the config keeps in the change. No implementer
// may edit that document, so a maintainer has to be told.
import { basename } from 'node:path';
import { describeGate } from '../formats/gate.ts';
import type { GateResult } from '../formats/results.ts';
import { changesBetween } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import { FLOWS } from '../machine/flows/index.ts';
import type { Task } from '../machine/task.ts';
import { type Failure, failure } from '../util/failure.ts';
import { codeSpan } from '../util/text.ts';

function lastOutput({ log, commands }: GateResult): string {
  return (log.split(`$ ${commands.at(-1)?.command.trimEnd()}`).at(-1) ?? '').trim();
}

function remedyFor({ config, documents }: Task, paths: readonly string[]): string {
  const keys = paths.map((path) => (path === documents.spec ? '`docs.specs`' : '`docs.research`'));
  return `Remove ${keys.join(' and ')} from ${codeSpan(config.path)} to leave Baton's documents out of the change, or exclude them from that check.`;
}

/** Adds to a step's failure the names of the kept documents, if they caused it or may have. */
export async function withKeptDocuments(
  repo: Repository,
  task: Task,
  { tree, gate }: { tree: string; gate: GateResult | null },
  failed: Failure,
): Promise<Failure> {
  const failedGate = failed.code === 'gate_failed' && gate?.commands.at(-1)?.exit_code ? gate : null;
  const isStuck = failed.code === 'no_progress' && task.attempt !== null;
  if (FLOWS[task.flow].branch !== 'own' || !(failedGate || isStuck)) return failed;
  const changed = (await changesBetween(repo, task.merge ?? task.base, tree)).map(({ path }) => path);
  const kept = changed.filter((path) => Object.values(task.documents).includes(path));
  if (kept.length === 0) return failed;

  const output = failedGate ? lastOutput(failedGate) : '';
  if (!failedGate || !output) {
    const hint = `The change includes Baton's own ${kept.map(codeSpan).join(' and ')}, on which a check of every file can fail. In that case: ${remedyFor(task, kept)}`;
    return { ...failed, reason: `${failed.reason}\n\n${hint}` };
  }
  const named = changed.filter((path) => output.includes(basename(path)));
  if (named.length === 0 || !named.every((path) => kept.includes(path))) return failed;
  const reason = `The gate failed: ${describeGate(failedGate)}. Its output names Baton's own ${named.map(codeSpan).join(' and ')}, and no other changed file.`;
  return { ...failure('gate_failed', reason, `${remedyFor(task, named)} The work is kept.`), retryable: false };
}
