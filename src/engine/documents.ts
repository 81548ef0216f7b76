import { type Handover, parseHandover, renderHandover } from '../formats/handover.ts';
import { differsAt } from '../git/objects.ts';
import type { Files } from '../git/revisions.ts';
import { DOCUMENT } from '../machine/documents.ts';
import { flowOf, historyForAgents, pendingSteps } from '../machine/queries.ts';
import type { HistoryEntry } from '../machine/records.ts';
import { publicName } from '../machine/stages.ts';
import type { State } from '../machine/state.ts';
import { type Task, temporaryDocuments } from '../machine/task.ts';
import { stageOf } from '../stages/registry.ts';
import type { StageContext } from '../stages/stage.ts';

/** The temporary documents that are still on the branch, if the task writes or judges code. */
export async function documentsToRemove({ repo, state }: StageContext, task: Task): Promise<string[]> {
  if (!stageOf(task).checks.some((check) => ['progress', 'compare', 'gate'].includes(check))) return [];
  const paths = temporaryDocuments(state, task.config);
  const isOnBranch = await Promise.all(paths.map((path) => differsAt(repo, task.base, task.commit, path)));
  return paths.filter((_, index) => isOnBranch[index]);
}

export async function storedHandover(context: StageContext): Promise<Handover | null> {
  const parsed = parseHandover(await context.document(DOCUMENT.handover));
  return parsed.ok ? parsed.handover : null;
}

function observed({ step, agent, commit, failure, verdict }: HistoryEntry): string {
  const ending = failure ? `failed (${failure.code})` : commit ? `committed ${commit}` : 'completed';
  return `${step} by ${agent}: ${verdict ?? ending}`;
}

/** The approved handover, with what Baton itself observed in sections 1 and 3. */
export function handoverText(handover: Handover, state: State): string {
  const [next] = pendingSteps(state.progress);
  const told = historyForAgents(state);
  const completed = told.map(observed);
  if (state.work.approval) completed.push(`approved by ${state.work.approval.by} at ${state.work.approval.at}`);
  if (state.work.gate)
    completed.push(`the gate ${state.work.gate.result.passed ? 'passed' : 'failed'} on ${state.work.gate.commit}`);
  const metadata = {
    source: told.at(-1)?.agent ?? state.work.approval?.by ?? 'maintainer',
    target: next ? (next.agents[0] ?? publicName(next.stage)) : 'maintainer',
    timestamp: state.updatedAt,
    pipelineId: state.id,
    baseCommit: state.branch.baseCommit,
  };
  return renderHandover(handover, metadata, completed);
}

/** Call this before an event. The returned function updates `HANDOVER.md` from the state after the event. */
export async function handoverUpdate(context: StageContext): Promise<(state: State) => Files> {
  const handover =
    context.state.work.approval && flowOf(context.state).advancesTask ? await storedHandover(context) : null;
  return (state): Files => (handover ? { [DOCUMENT.handover]: handoverText(handover, state) } : {});
}
