import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { PipelineHandle } from '../../engine/pipeline-handle.ts';
import { runPipeline } from '../../engine/run.ts';
import { NO_USAGE } from '../../formats/results.ts';
import { Checkout } from '../../git/checkout.ts';
import { copyObjects } from '../../git/history.ts';
import { treeOf } from '../../git/objects.ts';
import { copyPast, PAST_BRANCH } from '../../git/past.ts';
import { fetchCommits } from '../../git/remote.ts';
import { stopOf } from '../../machine/queries.ts';
import { costOf } from '../../machine/records.ts';
import type { State } from '../../machine/state.ts';
import type { StageWorker } from '../../machine/task.ts';
import type { Trial } from '../../report/scores.ts';
import { GitStateStore } from '../../store/state-store.ts';
import { BatonError, type FailureCode, remedyOf } from '../../util/failure.ts';
import { codeSpan } from '../../util/text.ts';
import { CliContext, type TerminalCommand } from '../local/context.ts';
import { type LocalSource, openLocal } from '../local/open.ts';
import { announcePresence, isOrphaned } from '../local/presence.ts';
import { compactDuration, dollars, LogFile } from '../terminal/terminal.ts';
import type { EvalConfig } from './configs.ts';
import { failedInSetup, HiddenTests } from './hidden-tests.ts';
import type { Session } from './session.ts';
import { cacheKey } from './store.ts';
import type { EvalTask } from './tasks.ts';

const NUMBER = 1;

/** The data about a replay that the pipeline's state does not hold. */
const Notes = z.object({ seconds: z.number() });
type Notes = z.infer<typeof Notes>;

/** The failures that are not retryable and that the config's own agents or limits caused. */
const SCORED_STOPS: readonly FailureCode[] = [
  'no_progress',
  'question',
  'no_change',
  'refused',
  'pipeline_budget',
  'daily_limit',
];

/** Whether a pipeline has a result to score. A bad key, an outage or Ctrl-C says nothing about a config. */
export function hasEnded(state: State | null): boolean {
  if (!state) return false;
  const failure = stopOf(state.progress)?.failure;
  if (!failure) return state.progress.status === 'COMPLETED';
  return failure.retryable ? failure.code !== 'overloaded' : SCORED_STOPS.includes(failure.code);
}

/** One config's pipeline on one task, in a separate repository that lacks the task's commit and all later ones. */
export class Replay {
  readonly task: EvalTask;
  readonly evalConfig: EvalConfig;
  readonly directory: string;
  readonly #session: Session;
  readonly #notesFile: string;
  #state: State | null = null;
  #notes: Notes = { seconds: 0 };

  private constructor(session: Session, task: EvalTask, evalConfig: EvalConfig) {
    this.task = task;
    this.evalConfig = evalConfig;
    this.#session = session;
    const name = join('pipelines', cacheKey(task.commit.id, evalConfig.key));
    this.directory = join(session.store.directory, name);
    this.#notesFile = join(name, 'notes.json');
  }

  /** Opens the replay, with any progress from earlier commands. */
  static async open(session: Session, task: EvalTask, evalConfig: EvalConfig): Promise<Replay> {
    const replay = new Replay(session, task, evalConfig);
    if (existsSync(replay.directory)) {
      await using copy = await replay.#openCopy();
      await replay.#catchUp(copy);
    }
    return replay;
  }

  get hasEnded(): boolean {
    return hasEnded(this.#state);
  }

  /** The cost so far. An agent run that crashed counts in `left` until the pipeline continues. */
  get spent(): number {
    return costOf(this.#state?.history ?? []);
  }

  /** The most that the pipeline may still cost. */
  get left(): number {
    return this.hasEnded ? 0 : Math.max(0, this.evalConfig.budget - this.spent);
  }

  async #openCopy(): Promise<LocalSource> {
    const checkout = existsSync(join(this.directory, '.git')) && (await Checkout.find(this.directory));
    if (checkout) return openLocal(checkout);
    throw new BatonError('bad_state', `${codeSpan(this.directory)} is damaged.`, 'Delete it to run its pipeline anew.');
  }

  async #catchUp({ repo }: LocalSource): Promise<void> {
    const { state } = await new GitStateStore(repo, NUMBER, [], 'local').read();
    this.#state = state;
    this.#notes = (await this.#session.store.read(this.#notesFile, Notes)) ?? this.#notes;
    if (state?.coordination.lease && !(await isOrphaned(state))) {
      throw new BatonError('bad_state', 'Another `baton eval` is running these tasks.', 'Wait for it, or stop it.');
    }
  }

  #nextCommand(state: State | null): TerminalCommand {
    if (!state) return { name: this.evalConfig.quick ? 'quick' : 'start', subject: this.task.subject };
    if (state.progress.status !== 'AWAITING_APPROVAL') return { name: 'retry' };
    return { name: 'approve-spec', spec_blob: state.work.spec?.blob };
  }

  async #drive(cli: CliContext, pipeline: PipelineHandle): Promise<void> {
    await using worker = cli.worker();
    const metered: StageWorker = {
      prepare: (group) => worker.prepare(group),
      work: (task, options) =>
        worker.work(task, options).finally(() => {
          cli.usage = NO_USAGE;
        }),
    };
    await pipeline.refresh();
    for (let goesOn = true; goesOn; ) {
      const command = await cli.command(NUMBER, this.#nextCommand(pipeline.state));
      goesOn = (await runPipeline(pipeline, command, metered, cli.signal)) === 'awaiting-approval';
      goesOn &&= command.name !== 'approve-spec' && !cli.signal.aborted;
    }
  }

  /** Runs the pipeline to its end, or throws. `label` leads the line of progress. */
  async run(label: string): Promise<void> {
    const { source, store, terminal, machine, signal } = this.#session;
    const { commit } = this.task;
    if (!existsSync(this.directory)) await copyPast(this.directory, source.checkout.root, commit, machine.env);
    await using copy = await this.#openCopy();
    await this.#catchUp(copy);
    if (this.hasEnded) return;
    const log = new LogFile(join(this.directory, 'baton.log'));
    log.secrets.push(...terminal.secrets);
    const cli = new CliContext(copy, PAST_BRANCH, {}, { terminal: log, signal });
    const config = await this.evalConfig.configAt(commit.parent);
    cli.project = { ...cli.project, config: async () => config };
    cli.machine.concealed = machine.concealed;
    signal.throwIfAborted();

    using presence = await announcePresence(copy.scratch);
    const pipeline = await cli.pipeline(NUMBER, this.#state, presence.leaseId);
    const started = performance.now();
    const seconds = (): number => Math.round(performance.now() - started) / 1000;
    using _line = terminal.animate(() => {
      const usd = costOf(pipeline.state?.history ?? []) + cli.usage.cost_usd;
      const stage = pipeline.view?.headline ?? 'Starting';
      return `${label} · ${stage} · ${compactDuration(seconds())} · ${dollars({ ...cli.usage, usd })} · Ctrl-C to pause`;
    });
    try {
      await this.#drive(cli, pipeline);
    } finally {
      this.#state = pipeline.state;
      this.#notes.seconds += seconds();
      await store.write(this.#notesFile, this.#notes);
    }
    signal.throwIfAborted();
    if (!this.hasEnded) throw this.#whyUnfinished();
  }

  #whyUnfinished(): BatonError {
    const failure = this.#state && stopOf(this.#state.progress)?.failure;
    const which = `The pipeline of ${codeSpan(this.evalConfig.name)} on ${this.task.commit.id.slice(0, 7)}`;
    if (failure) return new BatonError(failure.code, `${which} stopped. ${failure.reason}`, remedyOf(failure));
    return new BatonError('bad_state', `${which} did not end.`, `Read ${codeSpan(join(this.directory, 'baton.log'))}.`);
  }

  /** Whether the branch's head passes the hidden tests. An attempt that failed the gate does not count. */
  async #isResolved(head: string): Promise<boolean> {
    const { source, terminal } = this.#session;
    await using copy = await this.#openCopy();
    await fetchCommits(copy.repo, [head]);
    const tree = await treeOf(copy.repo, head);
    await copyObjects(copy.repo, join(source.repo.directory, 'objects'), { tree });
    await using tests = new HiddenTests(this.#session, this.task.commit, this.task.config);
    const result = await tests.judge(tree);
    if (failedInSetup(result)) {
      terminal.warn('`setup` failed before the hidden tests. If the network was at fault, run the command again.');
      return false;
    }
    await tests.keep();
    return result.passed;
  }

  /** Scores a pipeline that has ended. */
  async judge(): Promise<Trial> {
    const state = this.#state;
    if (!state) throw new Error('The pipeline has not run.');
    const { gate } = state.work;
    return {
      commit: this.task.commit.id,
      resolved: gate !== null && (await this.#isResolved(gate.commit)),
      approved: state.progress.status === 'COMPLETED',
      failure: stopOf(state.progress)?.failure.code ?? null,
      cost_usd: this.spent,
      estimated: state.history.some(({ estimated }) => estimated),
      seconds: this.#notes.seconds,
      directory: this.directory,
    };
  }
}
