// How messages name the limits of a task's run.
import type { RunLimit } from '../formats/results.ts';
import type { Task } from '../machine/task.ts';
import type { FailureCode } from '../util/failure.ts';
import { count } from '../util/text.ts';
import type { StageAgent } from './stage.ts';

/** The limit that causes each of these failures. */
export const LIMIT_OF: Partial<Record<FailureCode, RunLimit>> = {
  run_budget: 'max_usd',
  turn_limit: 'max_turns',
  timeout: 'timeout_minutes',
};

/** What a run and its resumes may cost together, as a multiple of the stage's `max_usd`. The excess is for concluding. */
export const RESUMED_BUDGET = 1.5;

/** The stage's dollars for a run that resumes others, which have cost `spent`. */
export function stageDollars({ max_usd }: { max_usd: number }, spent = 0): number {
  return Math.min(max_usd, RESUMED_BUDGET * max_usd - spent);
}

/** Names the config keys that set the limit, as Markdown. A limit below the stage's own comes from a wider budget. */
export function limitSetting(agent: StageAgent, { config, limits, resumed_usd }: Task, limit: RunLimit): string {
  const settings = agent.settings(config);
  const [stage] = Object.entries(config.stages).find(([, other]) => other === settings) ?? [];
  const own = limit === 'max_usd' ? stageDollars(settings, resumed_usd) : settings[limit];
  if (limits[limit] < own) {
    const outsiders = config.restricted ? ' or `limits.outsiders.daily_usd`' : '';
    if (limit === 'max_usd') return `\`limits.max_usd\` or \`limits.daily_usd\`${outsiders}`;
    return stage ? '`limits.daily_minutes`' : '`limits.relay.total_minutes` or `limits.daily_minutes`';
  }
  if (stage) return `\`stages.${stage}.${limit}\``;
  return `\`limits.relay.${limit === 'timeout_minutes' ? 'hop_minutes' : limit}\``;
}

/** Why an agent had to answer before it was finished, as a sentence. */
export function describeCutShort(agent: StageAgent, task: Task, limit: RunLimit): string {
  const { max_usd, max_turns, timeout_minutes } = task.limits;
  const amounts = {
    max_usd: `$${max_usd.toFixed(2)}`,
    max_turns: count(max_turns, 'model request'),
    timeout_minutes: count(Number(timeout_minutes.toFixed(1)), 'minute'),
  };
  const setting = limitSetting(agent, task, limit);
  return `Baton had the ${task.step.stage} agent conclude early, at its limit of ${amounts[limit]} (${setting}).`;
}
