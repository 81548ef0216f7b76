import { basename } from 'node:path';
import { describeGate, LIMIT_REMEDY } from '../formats/gate.ts';
import type { GateResult } from '../formats/results.ts';
import { applyPatch, changesBetween, patchBetween, tooLarge } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import { DOCUMENT } from '../machine/documents.ts';
import { FLOWS } from '../machine/flows/index.ts';
import type { Outcome, Task } from '../machine/task.ts';
import { checkChanges } from '../stages/check-changes.ts';
import { STAGES } from '../stages/registry.ts';
import type { Stage } from '../stages/stage.ts';
import { type Start, startOf } from '../stages/start.ts';
import { BatonError, type Failure, failure } from '../util/failure.ts';
import type { FileChange } from '../util/file-change.ts';
import { formatBytes, LIMITS } from '../util/limits.ts';
import { codeSpan } from '../util/text.ts';
import { commandHint, wording } from '../util/wording.ts';
import type { Engine } from './engine.ts';

/** An outcome's change as the publisher itself reproduced it. */
export interface Verified {
  start: Start;
  tree: string;
  changes: FileChange[];
  /** The patch that leads to `tree`, so it has none of the changes that were undone. */
  patch: Buffer;
  failure: Failure | null;
}

function forged(reason: string): BatonError {
  return new BatonError('bad_outcome', reason, 'Nothing of it was used. Check the runner that did the work.');
}

/** Returns a test for the paths that the stage is allowed to change. */
function mayChange(stage: Stage, task: Task): (path: string) => boolean {
  if (stage.output === 'tree') return () => true;
  if (stage.output === 'artifacts') return (path) => `${path}/`.startsWith(`${DOCUMENT.artifacts}/`);
  return (path) => path === stage.file?.path(task);
}

function gateFailure(stage: Stage, task: Task, { gate, base_gate }: Outcome): Failure | null {
  if (!stage.checks.includes('gate') || !gate || gate.passed) return null;
  const reason = `The gate failed: ${describeGate(gate)}.`;
  if (gate.exceeded) return failure('gate_failed', reason, LIMIT_REMEDY);
  if (gate.timed_out) return failure('gate_failed', reason, 'Raise `limits.gate_minutes` if the tests need longer.');
  // Where tests were compared one by one, the reason names those that are the base's fault.
  if (gate.proof?.tests || (base_gate?.passed ?? task.base_passes) !== false) {
    return failure('gate_failed', reason, 'Say in your notes how to fix it.');
  }
  return failure(
    'gate_failed',
    `${reason} It also fails on the base commit ${(task.merge ?? task.base).slice(0, 7)}, without this change, so the cause may lie there.`,
    wording`Fix the base branch and ${commandHint('fix')} to have it merged in, or say in your notes how to fix the tests here.`,
  );
}

async function reproduce({ repo, secrets }: Engine, task: Task, outcome: Outcome, start: Start): Promise<Verified> {
  const stage = STAGES[task.step.stage];
  if (outcome.nonce !== task.nonce) throw forged('The outcome is of another task.');
  if (!outcome.failure && (!outcome.change || (task.agent && !outcome.run))) throw forged('The outcome is incomplete.');
  if (Buffer.byteLength(outcome.run?.answer ?? '') > LIMITS.answerBytes)
    throw forged('The answer is past its size limit.');
  if (Buffer.byteLength(JSON.stringify(outcome.submission ?? null)) > LIMITS.answerBytes)
    throw forged('What the agent submitted is past its size limit.');
  const given = Buffer.from(outcome.change?.patch ?? '', 'base64');
  if (given.length > LIMITS.patchBytes)
    throw tooLarge(`The change is larger than the limit of ${formatBytes(LIMITS.patchBytes)}.`);
  const tree = await applyPatch(repo, start.tree, given, { merge: false });
  if (!tree || tree !== (outcome.change?.tree ?? tree))
    throw forged("The outcome's patch does not lead to the tree that it names.");

  const checked = await checkChanges({ repo, task, start, secrets, answer: outcome.run?.answer }, tree);
  const allowed = mayChange(stage, task);
  if (!checked.changes.every(({ path }) => allowed(path)))
    throw forged('The outcome changes files that its stage may not.');
  const patch = checked.tree === tree ? given : await patchBetween(repo, start.tree, checked.tree);
  const failed = outcome.failure ?? checked.failure ?? gateFailure(stage, task, outcome);
  const gated = { tree: checked.tree, gate: outcome.gate };
  return { ...checked, start, patch, failure: failed && (await withKeptDocuments(repo, task, gated, failed)) };
}

export async function verify(engine: Engine, task: Task, outcome: Outcome): Promise<Verified> {
  const start = await startOf(engine.repo, task);
  try {
    return await reproduce(engine, task, outcome, start);
  } catch (error) {
    if (!(error instanceof BatonError)) throw error;
    return { start, tree: start.tree, changes: [], patch: Buffer.alloc(0), failure: error.failure };
  }
}

function lastOutput({ log, commands }: GateResult): string {
  return (log.split(`$ ${commands.at(-1)?.command.trimEnd()}`).at(-1) ?? '').trim();
}

function remedyFor({ config, documents }: Task, paths: readonly string[]): string {
  const keys = paths.map((path) => (path === documents.spec ? '`docs.specs`' : '`docs.research`'));
  return `Remove ${keys.join(' and ')} from ${codeSpan(config.path)} to leave Baton's documents out of the change, or exclude them from that check.`;
}

/**
 * Adds to a step's failure the names of the kept documents, if they caused it or may have. A check of every file, such
 * as a linter, can fail on one. No implementer may edit it, so a maintainer has to be told.
 */
async function withKeptDocuments(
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
