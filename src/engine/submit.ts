import { DEFAULT_MAX_RETRIES } from '../config/load.ts';
import { type Command, callsForRepair } from '../machine/command.ts';
import { refusalReason, timingOf } from '../machine/commands/index.ts';
import { joinPauseMs } from '../machine/pace.ts';
import { queuedOf, stopOf } from '../machine/queries.ts';
import { awaitsReply, refusalText, replyKey } from '../machine/replies.ts';
import { blankState, type State } from '../machine/state.ts';
import { redactTokensIn } from '../util/tokens.ts';
import { onGitHub, type Wording } from '../util/wording.ts';
import { advance } from './advance.ts';
import { noteEditsBeforeMerge } from './edits.ts';
import type { Engine } from './engine.ts';
import { originOf } from './lookups.ts';
import { chargeLostRuns } from './lost-runs.ts';
import type { PipelineHandle } from './pipeline-handle.ts';
import { bestEffort, syncWithoutLease } from './sync.ts';
import type { Transaction } from './transaction.ts';

/** What became of a command. Even with `refused`, the run may hold the lease and have work to carry on. */
export type SubmitResult = 'taken' | 'queued' | 'refused' | 'ignored';

/** Aborts the transaction, so that a refused command leaves nothing in the state. */
class NothingToKeep extends Error {
  readonly refusal: Wording;

  constructor(refusal: Wording) {
    super('The command was refused.');
    this.refusal = refusal;
  }
}

const TOKEN_REMOVED =
  'Baton replaced text shaped like a credential with `[redacted]` in the task or the notes. If it is real, revoke it.';

function withoutTokens(command: Command): Command {
  const redacted = redactTokensIn(command);
  if (JSON.stringify(redacted) === JSON.stringify(command)) return command;
  return { ...redacted, warnings: [...(redacted.warnings ?? []), TOKEN_REMOVED] };
}

async function firstState(engine: Engine, command: Command): Promise<State | null> {
  if (timingOf(null, command) !== 'now') return null;
  const isPull = Boolean(command.subject?.pull);
  const subject = {
    number: engine.store.number,
    kind: isPull ? 'pull_request' : 'issue',
    title: command.subject?.title ?? '',
  } as const;
  return blankState(subject, await originOf(engine, isPull ? 'pr' : 'issue'), DEFAULT_MAX_RETRIES, engine.clock.now());
}

interface Answer {
  submitted: SubmitResult;
  /** A refusal that is not in the outbox. */
  reply: Wording | null;
}

/** Why the work that an event has just begun cannot be paid for. Nobody asked for it, so it ends without a trace. */
function lackOfBudget({ state }: Transaction, before: State, { unasked }: Command): Wording | null {
  const failure = stopOf(state.progress)?.failure;
  if (!unasked?.automatic || !failure || state.commands.length === before.commands.length) return null;
  return failure.code === 'daily_limit' || failure.code === 'pipeline_budget' ? failure.reason : null;
}

async function receive(pipeline: PipelineHandle, tx: Transaction, command: Command, begin: boolean): Promise<Answer> {
  const before = tx.state;
  const isIgnored = before.coordination.seenCommands.includes(command.id) || timingOf(before, command) === 'ignore';
  const reply = tx.apply({ type: 'receive', run: pipeline.engine.run, command });
  await chargeLostRuns(tx, before);
  pipeline.repair = before.coordination.lease !== null || (callsForRepair(command) && tx.base.state !== null);
  if (reply) return { submitted: 'refused', reply };
  if (!tx.hasLease) return { submitted: isIgnored ? 'ignored' : 'queued', reply: null };
  await noteEditsBeforeMerge(tx, command);
  const refusal = (await advance(tx, { begin })).get(command.id);
  if (refusal && !tx.base.state) throw new NothingToKeep(refusal);
  const unaffordable = lackOfBudget(tx, before, command);
  if (unaffordable) throw new NothingToKeep(unaffordable);
  // An ignored or repeated command has the lease only to finish what another run left.
  return { submitted: refusal ? 'refused' : 'taken', reply: null };
}

/** When many pipelines join the queue at once, the later ones wait before they show it. */
async function keepPace(pipeline: PipelineHandle): Promise<void> {
  const { clock } = pipeline.engine;
  const pause = joinPauseMs(pipeline.snapshot?.ledger ?? null, clock.now());
  if (pause === 0) return;
  await clock.sleep(pause);
  await pipeline.refresh();
}

/** Records the command and, unless another run has the lease, takes the lease and applies the command in one push. */
export async function submit(pipeline: PipelineHandle, given: Command, { begin = true } = {}): Promise<SubmitResult> {
  const command = withoutTokens(given);
  const { engine } = pipeline;
  const wasQueued = pipeline.state && queuedOf(pipeline.state.progress);
  let answer: Answer | undefined;
  try {
    answer = await pipeline.update((tx) => receive(pipeline, tx, command, begin), {
      cached: true,
      create: () => firstState(engine, command),
    });
  } catch (error) {
    if (!(error instanceof NothingToKeep)) throw error;
    answer = { submitted: 'refused', reply: error.refusal };
  }
  const noPipeline = refusalReason(null, command);
  const { submitted, reply } = answer ?? { submitted: noPipeline ? 'refused' : 'ignored', reply: noPipeline };

  if (!wasQueued && pipeline.hasLease && pipeline.state && queuedOf(pipeline.state.progress)) await keepPace(pipeline);

  const isAccepted = submitted === 'taken' || submitted === 'queued';
  pipeline.acknowledging = bestEffort(engine, () => engine.forge.acknowledge(command, isAccepted));
  if (!pipeline.hasLease) await pipeline.acknowledging;
  if (reply && command.unasked?.automatic) engine.log.info(`Baton started nothing. ${onGitHub(reply)}`);
  if (reply && awaitsReply(command))
    await bestEffort(engine, () => engine.forge.reply(command.thread, replyKey(command), refusalText(command, reply)));
  if (!pipeline.hasLease && submitted !== 'ignored') await syncWithoutLease(pipeline);
  return submitted;
}
