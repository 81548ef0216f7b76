import { confirm } from '@clack/prompts';
import { describeTrial, type Evaluation, scoreOf, type Trial } from '../../report/scores.ts';
import { codeSpan, count } from '../../util/text.ts';
import { UsageError } from '../terminal/input.ts';
import { mark } from '../terminal/messages.ts';
import { compactDuration, dollars, isAttended } from '../terminal/terminal.ts';
import type { EvalConfig } from './configs.ts';
import { Replay } from './replay.ts';
import type { Session } from './session.ts';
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

type Spender = Pick<Replay, 'spent' | 'left' | 'hasEnded'>;

function usd(amount: number): string {
  return dollars({ usd: amount, estimated: false });
}

function total(replays: readonly Spender[], part: 'spent' | 'left'): number {
  return replays.reduce((sum, replay) => sum + replay[part], 0);
}

export function requireBudgetsFit(evalConfigs: readonly EvalConfig[], cap: number): void {
  const large = evalConfigs.find(({ budget }) => budget > cap);
  if (!large) return;
  throw new UsageError(
    `One pipeline of ${codeSpan(large.name)} may spend ${usd(large.budget)}, which is more than the cap of ${usd(cap)}. Raise \`--max-usd\`, or lower \`limits.max_usd\` in the config.`,
  );
}

/** Whether the cap has room for the pipeline's whole budget. One that the cap cut short would be scored unfairly. */
export function fits(next: Spender, all: readonly Spender[], cap: number): boolean {
  return next.left === 0 || total(all, 'spent') + next.left <= cap;
}

/** What the replays have cost, and the most that they may still cost. */
export function outlook(replays: readonly Spender[], cap: number): { spent: number; more: number } {
  const spent = total(replays, 'spent');
  return { spent, more: Math.max(0, Math.min(total(replays, 'left'), cap - spent)) };
}

export function describeOutlook(replays: readonly Spender[], cap: number): string {
  const { spent, more } = outlook(replays, cap);
  const open = replays.filter(({ hasEnded }) => !hasEnded).length;
  const budgets = total(replays, 'left');
  return [
    `${open} of ${count(replays.length, 'pipeline')} to run, for at most ${usd(more)}.`,
    spent > 0 && `Earlier runs count as ${usd(spent)}.`,
    budgets > more && `Their budgets add up to ${usd(budgets)}, so the cap of ${usd(cap)} may end it early.`,
  ]
    .filter(Boolean)
    .join(' ');
}

export async function agreesToSpend(amount: number, signal: AbortSignal): Promise<boolean> {
  if (!isAttended())
    throw new UsageError(`There is no terminal to ask in. Add \`--yes\` to spend up to ${usd(amount)}.`);
  const message = `Spend up to ${usd(amount)}?`;
  return (await confirm({ message, initialValue: false, output: process.stderr, signal })) === true;
}
