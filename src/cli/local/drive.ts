import { isMetered } from '../../engine/history.ts';
import type { PipelineHandle } from '../../engine/pipeline-handle.ts';
import { type RunResult, runPipeline } from '../../engine/run.ts';
import { NO_USAGE } from '../../formats/results.ts';
import { forcePush } from '../../git/push.ts';
import { faultOf } from '../../machine/situation.ts';
import type { State } from '../../machine/state.ts';
import type { StageWorker } from '../../machine/task.ts';
import { Failure } from '../../util/failure.ts';
import type { Worker } from '../../worker/worker.ts';
import { currentSpec, decide } from '../terminal/approval.ts';
import { renderSummary } from '../terminal/messages.ts';
import { compactDuration, costInAll } from '../terminal/terminal.ts';
import { answerOf, objectionOf } from './agent-messages.ts';
import type { CliContext, TerminalCommand } from './context.ts';
import { NumberTaken } from './context.ts';
import { freeNumber } from './numbers.ts';
import { announcePresence } from './presence.ts';

/** Wraps the worker to show the stage, its time and the cost so far on the terminal's last line. */
function watched(cli: CliContext, pipeline: PipelineHandle, worker: Worker): StageWorker {
  return {
    prepare: (group) => worker.prepare(group),
    async work(task, options) {
      const { view } = pipeline;
      const started = Date.now();
      cli.usage = NO_USAGE;
      using _line = cli.terminal.animate(() => {
        const { cost_usd, estimated } = cli.usage;
        const cost = costInAll({
          usd: (view?.cost.usd ?? 0) + cost_usd,
          estimated: estimated || !!view?.cost.estimated,
          unmetered: (view?.cost.unmetered ?? 0) + Number(task.agent !== null && !isMetered(task)),
        });
        return `${view?.headline} · ${compactDuration((Date.now() - started) / 1000)} · ${cost} · Ctrl-C to pause`;
      });
      return await worker.work(task, options);
    },
  };
}

async function report(
  cli: CliContext,
  { view, state, snapshot }: PipelineHandle,
  outcome: RunResult,
  hasAsked: boolean,
): Promise<void> {
  const commit = snapshot?.commit ?? '';
  const said = view ? await (hasAsked ? answerOf : objectionOf)(cli.source, commit, view) : '';
  const data = {
    outcome,
    number: view?.number ?? null,
    pipeline_id: view?.id ?? null,
    branch: view?.branch ?? null,
    head: view?.head ?? null,
    verdict: state?.review.lastRound?.verdict ?? null,
    cost_usd: view?.cost.usd ?? 0,
    failure: view?.stop ? Failure.encode(view.stop) : null,
    agent_says: said || null,
    ...(state?.work.triage && { triage: state.work.triage }),
  };
  if (outcome === 'queued') cli.terminal.note(['Another terminal runs this pipeline, and will act on this next.']);
  // A question changes nothing, and a summary would only push its answer off the screen.
  const hasNews = view && !hasAsked && outcome !== 'queued' && outcome !== 'refused';
  cli.terminal.answer(data, hasNews ? [[], ...renderSummary(view, cli.addressee(view.number), said)] : []);
}

/** Keeps git from pruning the change once its branch is deleted, so that a squashed merge can still be recognised. */
async function keepChange({ source }: CliContext, before: State | null, state: State | null): Promise<void> {
  const commit = state?.work.gate?.commit;
  if (commit && commit !== before?.work.gate?.commit)
    await forcePush(source.repo, `refs/baton-heads/${state.id}`, commit);
}

export interface Target {
  number: number;
  /** The state as it was last read. Null for a new pipeline. */
  state: State | null;
}

/**
 * Runs the command, and continues for as long as the person approves or revises the spec. With no command, it first
 * prompts for approval. Returns the exit code.
 */
export async function drive(
  cli: CliContext,
  { number, state }: Target,
  first: TerminalCommand | null,
): Promise<number> {
  const { signal } = cli;
  using presence = await announcePresence(cli.source.scratch);
  await using worker = cli.worker();
  const pipeline = await cli.pipeline(number, state, presence.leaseId);
  let ending: RunResult = 'awaiting-approval';
  let isCancelWanted = false;
  for (let input = first ?? (await decide(cli, pipeline)); input; ) {
    await pipeline.refresh();
    // The branch is the person's own, so `baton approve` means the file as it is at this moment.
    if (input.name === 'approve-spec') input.spec_blob ??= (await currentSpec(cli, pipeline))?.id;
    isCancelWanted = input.name === 'cancel';
    ending = await runPipeline(pipeline, await cli.command(number, input), watched(cli, pipeline, worker), signal);
    const asks: boolean = ending === 'awaiting-approval' && !['relay', 'ask'].includes(input.name) && !signal.aborted;
    input = asks ? await decide(cli, pipeline) : null;
  }
  await keepChange(cli, state, pipeline.state);
  const hasAsked = first?.name === 'ask' && ending !== 'queued' && ending !== 'refused' && !signal.aborted;
  await report(cli, pipeline, ending, hasAsked);
  signal.throwIfAborted();
  if (hasAsked) return pipeline.state?.history.at(-1)?.failure ? 1 : 0;
  if (ending === 'human-needed' && !faultOf(pipeline.state, pipeline.engine.run.id)) return 0;
  return ['awaiting-approval', 'done', 'queued', isCancelWanted && 'cancelled'].includes(ending) ? 0 : 1;
}

/** As {@link drive}, for a new pipeline under the first number that no other terminal takes. */
export async function driveNew(cli: CliContext, first: TerminalCommand): Promise<number> {
  const { project, terminal } = cli;
  const [number, tip, { limits }] = await Promise.all([freeNumber(cli), project.tip(), project.config()]);
  terminal.note([
    ['bold', `Pipeline ${number}`],
    ['dim', ` starts from ${project.branch} at ${tip.slice(0, 7)}, with a budget of $${limits.max_usd}`],
  ]);
  return drive(cli, { number, state: null }, first).catch((error: unknown) => {
    if (!(error instanceof NumberTaken)) throw error;
    terminal.info('Another terminal took that number first.');
    return driveNew(cli, first);
  });
}
