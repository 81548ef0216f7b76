import { describeTrial, type Evaluation, scoreOf, type Trial } from '../../report/scores.ts';
import { compactDuration, dollars } from '../terminal/format.ts';
import { mark } from '../terminal/messages.ts';
import type { EvalConfig } from './configs.ts';
import { Replay } from './replay.ts';
import type { Session } from './session.ts';
import { fits, outlook } from './spending.ts';
import type { EvalTask } from './tasks.ts';

export interface Plan {
  tasks: readonly EvalTask[];
  evalConfigs: readonly EvalConfig[];
  /** Ordered by task, so that all configs have had the same tasks if the evaluation ends early. */
  replays: readonly Replay[];
  cap: number;
  maxUsd: number;
}

export async function planOf(
  session: Session,
  tasks: readonly EvalTask[],
  evalConfigs: readonly EvalConfig[],
  cap: number,
): Promise<Plan> {
  const replays: Replay[] = [];
  for (const task of tasks)
    for (const evalConfig of evalConfigs) replays.push(await Replay.open(session, task, evalConfig));
  const { spent, more } = outlook(replays, cap);
  return { tasks, evalConfigs, replays, cap, maxUsd: spent + more };
}

export function resultsOf(
  { tasks, evalConfigs, replays, maxUsd }: Plan,
  outcome: Evaluation['outcome'],
  trials: ReadonlyMap<Replay, Trial> = new Map(),
): Evaluation {
  const trialsOf = (evalConfig: EvalConfig): Trial[] =>
    replays.flatMap((replay) => (replay.evalConfig === evalConfig && trials.get(replay)) || []);
  return {
    outcome,
    at: new Date().toISOString(),
    tasks: tasks.map(({ commit, subject }) => ({ commit: commit.id, title: subject.title })),
    max_usd: maxUsd,
    configs: evalConfigs.map((evalConfig) => scoreOf(evalConfig.name, trialsOf(evalConfig))),
  };
}

/** Runs and judges the pipelines that the cap has room for, and saves the results after each. */
export async function evaluate({ store, terminal, signal }: Session, plan: Plan): Promise<Evaluation> {
  const { replays, cap } = plan;
  const trials = new Map<Replay, Trial>();
  const [ended, open] = [replays.filter(({ hasEnded }) => hasEnded), replays.filter(({ hasEnded }) => !hasEnded)];
  for (const replay of [...ended, ...open]) {
    signal.throwIfAborted();
    if (!fits(replay, replays, cap)) break;
    const label = `[${trials.size + 1}/${replays.length}] ${replay.task.commit.id.slice(0, 7)} ${replay.evalConfig.name}`;
    if (!replay.hasEnded) await replay.run(label);
    using _line = terminal.animate(() => `${label} · Running the hidden tests`);
    const trial = await replay.judge();
    trials.set(replay, trial);
    await store.saveResults(resultsOf(plan, 'stopped', trials));
    const cost = dollars({ usd: trial.cost_usd, estimated: trial.estimated });
    terminal.note([
      mark(trial.resolved),
      `${label}: ${describeTrial(trial)}`,
      [
        'dim',
        ` · ${cost} · ${compactDuration(trial.seconds)}${ended.includes(replay) ? ' · from an earlier run' : ''}`,
      ],
    ]);
  }
  const results = resultsOf(plan, trials.size === replays.length ? 'done' : 'capped', trials);
  await store.saveResults(results);
  return results;
}
