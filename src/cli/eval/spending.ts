// What an evaluation may cost, and the cap on that.
import { confirm } from '@clack/prompts';
import { count } from '../../util/display.ts';
import { codeSpan } from '../../util/text.ts';
import { dollars } from '../terminal/format.ts';
import { UsageError } from '../terminal/input.ts';
import { isAttended } from '../terminal/terminal.ts';
import type { EvalConfig } from './configs.ts';
import type { Replay } from './replay.ts';

export type Spender = Pick<Replay, 'spent' | 'left' | 'hasEnded'>;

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
