import type { CliAgent, Config } from '../config/schema.ts';
import { codeSpan } from '../util/text.ts';
import { ESTIMATE_RATE, ONE_TOKEN, predecessorOf, priceReading } from './price.ts';

const READING = { ...ONE_TOKEN, steps: [], searches: 0, tier: undefined, premium: 1, usd: undefined, estimated: false };

/** A CLI turns an alias such as `opus` or `flash` into a model of its own choice. */
function isAlias({ provider }: CliAgent, model: string): boolean {
  return provider?.type !== 'compatible' && (!/\d/.test(model) || model.startsWith('auto'));
}

/** OpenRouter and xAI state the cost in each reply. */
function statesCost({ provider }: CliAgent, model: string): boolean {
  return provider?.url ? new URL(provider.url).hostname === 'openrouter.ai' : !provider && model.startsWith('grok-');
}

function warningFor(name: string, agent: CliAgent, prices: Config['prices']): string[] {
  const model = (agent.base_model ?? agent.model)?.replace(/\[1m\]$/i, '');
  if (!model || agent.profile || isAlias(agent, model) || statesCost(agent, model)) return [];
  const url = agent.provider?.url;
  const provider = url ? { url, api: { baseUrl: url } } : undefined;
  if (!priceReading(READING, [model, agent.model ?? model], { prices, provider }).estimated) return [];
  const predecessor = predecessorOf(model, provider);
  const estimate = predecessor
    ? `it is priced like ${codeSpan(predecessor)}`
    : `it counts $${ESTIMATE_RATE.input} for a million tokens of input and $${ESTIMATE_RATE.output} for output, so a run may reach its limit early`;
  return [
    `Baton knows no price for ${codeSpan(model)}, the model of ${codeSpan(name)}. Unless the provider states the cost, ${estimate}. Add its price under \`prices\` in the config file.`,
  ];
}

/** One warning for each agent whose cost would be an estimate. */
export function priceWarnings({ agents, prices }: Pick<Config, 'agents' | 'prices'>): string[] {
  return Object.entries(agents).flatMap(([name, agent]) => ('cli' in agent ? warningFor(name, agent, prices) : []));
}
