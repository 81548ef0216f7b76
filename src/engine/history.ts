import { keyVendorOf, makerOf } from '../config/models.ts';
import type { AgentSettings } from '../config/schema.ts';
import { type AgentRun, NO_USAGE } from '../formats/results.ts';
import type { Files } from '../git/revisions.ts';
import { renamesBetween } from '../git/trees.ts';
import { DOCUMENT } from '../machine/documents.ts';
import { settle } from '../machine/ledger.ts';
import { awaitsOutcome } from '../machine/queries.ts';
import type { ArtifactChange, Attempt, HistoryEntry } from '../machine/records.ts';
import { STAGE_DISPLAY } from '../machine/stages.ts';
import type { Outcome, Task } from '../machine/task.ts';
import { describeCutShort } from '../stages/limits.ts';
import { stageOf } from '../stages/registry.ts';
import type { Failure } from '../util/failure.ts';
import { codeSpan } from '../util/text.ts';
import type { Transaction } from './transaction.ts';
import type { Verified } from './verify.ts';

const LISTED_ARTIFACTS = 200;

type HistoryFields = Pick<HistoryEntry, 'commit' | 'verdict'> & {
  failure: Failure | null;
  artifacts: readonly string[];
  /** Missing if the work was not judged. */
  changes?: readonly ArtifactChange[];
};

/** The vendor whose key is used, if it is not the model's maker. A vendor's base URL may serve other makers' models. */
function otherHost(agent: AgentSettings, maker: string | null): string | undefined {
  const vendor = keyVendorOf(agent);
  return vendor && vendor !== maker ? vendor : undefined;
}

const NO_RUN: AgentRun = { answer: '', session_id: null, usage: NO_USAGE, seconds: 0, denied_tools: [] };

export function isMetered({ agent }: Task): boolean {
  return agent !== null && 'cli' in agent && !agent.profile;
}

/** A run that never reported is charged its whole budget, so that the spending caps hold. Null if it is not metered. */
export function assumedRun(task: Task): AgentRun | null {
  return isMetered(task) ? { ...NO_RUN, usage: { ...NO_USAGE, cost_usd: task.limits.max_usd, estimated: true } } : null;
}

export function isAssumed({ estimated, num_turns, seconds }: HistoryEntry): boolean {
  return estimated && num_turns === 0 && seconds === 0;
}

function runOf(tx: Transaction, task: Task, { run, failure }: Outcome): AgentRun | null {
  if (run) return run;
  if (failure?.code === 'bad_outcome') return assumedRun(task);
  // Record that no agent started, or the run that took the lease would charge this task its whole budget.
  return isMetered(task) && !(tx.hasLease && awaitsOutcome(tx.state, task.nonce)) ? NO_RUN : null;
}

/** The history's entry for an agent's run; null if none ran. */
export function entryOf(tx: Transaction, task: Task, outcome: Outcome, fields: HistoryFields): HistoryEntry | null {
  const { engine } = tx;
  const run = runOf(tx, task, outcome);
  if (!run) return null;
  const listed = fields.artifacts.slice(0, LISTED_ARTIFACTS);
  const maker = task.agent && makerOf(task.agent, run.models?.[0]?.name);
  return {
    stage: STAGE_DISPLAY[task.step.stage].phase,
    agent: task.step.agent ?? '',
    status: fields.failure ? 'FAILED' : 'COMPLETED',
    at: engine.clock.now().toISOString(),
    output_artifacts: listed,
    session_id: run.session_id,
    num_turns: run.usage.turns,
    cost_usd: run.usage.cost_usd,
    task: task.nonce,
    step: task.step.stage,
    vendor: maker,
    provider:
      task.agent && 'cli' in task.agent ? (task.agent.provider?.name ?? otherHost(task.agent, maker)) : undefined,
    estimated: run.usage.estimated,
    seconds: run.seconds,
    commit: fields.commit,
    verdict: fields.verdict,
    failure: fields.failure,
    blocked_hosts: [...new Set(outcome.blocked_hosts)],
    refused_writes: outcome.refused_writes,
    denied_tools: run.denied_tools,
    run_url: engine.run.url,
    artifact_count: fields.artifacts.length,
    tools: run.tools,
    reached_hosts: run.reached_hosts,
    hosts: outcome.hosts,
    artifact_changes: fields.changes?.filter(({ path }) => listed.includes(path)),
    models: run.models,
  };
}

/** The files that a run added, deleted or renamed. A renamed file's old path is among the deleted ones too. */
export async function artifactChanges({ repo }: Transaction, verified: Verified): Promise<ArtifactChange[]> {
  const { changes, start, tree } = verified;
  const has = (wanted: string): boolean => changes.some(({ status }) => status === wanted);
  const renames = has('added') && has('deleted') ? await renamesBetween(repo, start.tree, tree) : null;
  return changes.flatMap(({ path, status }): ArtifactChange[] => {
    const from = renames?.get(path);
    if (from) return [{ path, status: 'renamed', from }];
    return status === 'modified' ? [] : [{ path, status }];
  });
}

/** Warns if a model other than the requested one answered. */
export function modelWarnings({ step }: Task, { run }: Outcome): string[] {
  return (run?.models ?? []).flatMap(({ name, instead_of }) =>
    instead_of
      ? `${codeSpan(step.agent ?? '')} asked for the model ${codeSpan(instead_of)} in the ${step.stage} stage, but ${codeSpan(name)} answered.`
      : [],
  );
}

export function cutShortWarnings(task: Task, { run }: Outcome): string[] {
  const { agent } = stageOf(task);
  return agent && run?.cut_short_by ? [describeCutShort(agent, task, run.cut_short_by)] : [];
}

/** Charges the run's cost to the day's ledger. An invalid outcome has no reliable cost, so its reservation stays. */
export function settleDay(tx: Transaction, task: Task, { run, failure }: Outcome): void {
  if (!run && failure?.code === 'bad_outcome') return;
  tx.ledger = settle(tx.ledger, task.nonce, run && { usd: run.usage.cost_usd, minutes: run.seconds / 60 });
}

/** The attempt to save of work that does not reach the branch. Null if the saved attempt should stay as it is. */
export function attemptOf(
  task: Task,
  { run }: Outcome,
  { patch }: Pick<Verified, 'patch'>,
): { attempt: Attempt; files: Files } | null {
  if (stageOf(task).from !== 'head+attempt' || patch.length === 0) return null;
  return {
    attempt: { base: task.commit, merge: task.merge, agent: agentNameOf(task) },
    files: { [DOCUMENT.attempt]: patch, ...(run && { [DOCUMENT.attemptAnswer]: run.answer }) },
  };
}

export function agentNameOf(task: Task): string {
  return task.step.agent ?? task.attempt?.agent ?? 'baton';
}
