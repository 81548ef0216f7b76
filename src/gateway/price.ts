import {
  calcPrice,
  findProvider,
  type MatchLogic,
  type ModelInfo,
  type PriceCalculation,
  type PriceOptions,
} from '@pydantic/genai-prices';
import type { CliAgent, Config } from '../config/schema.ts';
import { codeSpan } from '../util/text.ts';
import type { GatewayOptions } from './gateway.ts';
import type { Reading, Tokens } from './meter.ts';
import { earlierVersions, stemOf, vendorName } from './model-names.ts';
import { type ModelPrice, NEW_PRICES } from './new-prices.ts';
import type { Provider } from './provider.ts';

/** The fields of a provider that affect the price. */
type Seller = Pick<Provider, 'url' | 'keepsClaudeToRegion'> & { api: { baseUrl: string } };

interface Pricing extends Pick<GatewayOptions, 'prices' | 'alias'> {
  provider?: Seller | undefined;
}

export interface Cost {
  usd: number;
  estimated: boolean;
}

/** Dollars per million tokens for a model with no known price. docs/reference/costs.md states it. */
const ESTIMATE_RATE: ModelPrice = { input: 15, output: 75, cache_read: 1.5 };
export const ESTIMATE_SEARCH_USD = 0.025;

/** Each vendor's id in the price list, and how its models' names begin. A router serves them in any vendor's protocol. */
const FAMILIES: Record<string, RegExp> = {
  anthropic: /^claude-/,
  openai: /^(gpt-(?!oss)|chatgpt-|codex-|o\d|computer-use|ft:)/,
  google: /^gemini-/,
  'x-ai': /^grok-/,
};

/** Claude costs more on Bedrock if the model id restricts it to a region. */
const REGIONAL = /(^|\/)(?!global\.)[a-z-]+\.anthropic\./;
const REGIONAL_PREMIUM = 1.1;
const ONE_TOKEN: Tokens = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0, cacheWriteHour: 0 };

interface Listed {
  id: string;
  usd: number;
  /** Dollars per search. */
  search: number | undefined;
}

function atRate({ input, output, cacheRead, cacheWrite, cacheWriteHour }: Tokens, rate: ModelPrice): number {
  const microdollars =
    (input - cacheRead - cacheWrite) * rate.input +
    cacheRead * (rate.cache_read ?? rate.input) +
    (cacheWrite - cacheWriteHour) * (rate.cache_write ?? rate.input * 1.25) +
    cacheWriteHour * Math.max(rate.cache_write ?? 0, rate.input * 2) +
    output * rate.output;
  return microdollars / 1e6;
}

function namesIn(match: MatchLogic): string[] {
  if ('or' in match) return match.or.flatMap(namesIn);
  if ('and' in match) return match.and.flatMap(namesIn);
  return 'regex' in match ? [] : Object.values(match);
}

/**
 * The price list also matches by prefix, which would price an unknown `gemini-3.8-flash-ultra` as `gemini-3.8-flash`.
 */
function isSameModel(name: string, listed: ModelInfo): boolean {
  return [listed.id, ...namesIn(listed.match)].some((known) => stemOf(known) === stemOf(name));
}

function newPrice(tokens: Tokens, model: string, tier = 'default'): Listed | undefined {
  const id = stemOf(model);
  const price = NEW_PRICES.get(id);
  if (!price || !['default', 'auto'].includes(tier)) return undefined;
  const { rate } = price.long && tokens.input > price.long.above ? price.long : price;
  return { id, usd: atRate(tokens, rate), search: price.search };
}

function vendorIdOf(model: string): string | undefined {
  return Object.keys(FAMILIES).find((id) => FAMILIES[id]?.test(vendorName(model)));
}

function listPrice(tokens: Tokens, model: string, tier?: string, provider?: Seller): Listed | undefined {
  const usage = {
    input_tokens: tokens.input,
    output_tokens: tokens.output,
    cache_read_tokens: tokens.cacheRead,
    cache_write_tokens: tokens.cacheWrite,
    cache_write_1h_tokens: tokens.cacheWriteHour,
  };
  const own = vendorName(model)
    .replace(/-customtools$/, '')
    .replace('@', '-');
  const providerId = vendorIdOf(model);
  const priceContext = tier ? { service_tier: tier } : undefined;
  const offer = (name: string, seller: PriceOptions): PriceCalculation | null => {
    const price = calcPrice(usage, name, { ...seller, priceContext });
    return price && price.total_price > 0 && isSameModel(name, price.model) ? price : null;
  };
  // A model of no known vendor has its host's price. Behind a company gateway, it has the price of the API's vendor.
  const price = providerId
    ? offer(own, { providerId })
    : provider &&
      (offer(model, { providerApiUrl: provider.url }) ?? offer(own, { providerApiUrl: provider.api.baseUrl }));
  if (!price) return undefined;
  const searches = price.model_price.web_searches_kcount;
  return {
    id: price.model.id,
    usd: price.total_price,
    search: typeof searches === 'number' ? searches / 1000 : undefined,
  };
}

/** The price list's canonical id for a model that has several names. */
export function listedId(model: string): string | undefined {
  return listPrice(ONE_TOKEN, model)?.id;
}

/** The newest earlier version of the model that has a price. */
function predecessorOf(model: string, provider: Seller | undefined): string | undefined {
  const providerId = vendorIdOf(model);
  const list = providerId ? findProvider({ providerId }) : provider && findProvider({ providerApiUrl: provider.url });
  const known = [...NEW_PRICES.keys(), ...(list?.models.map(({ id }) => id) ?? [])];
  return earlierVersions(model, known).find(
    (name) => NEW_PRICES.has(name) || listPrice(ONE_TOKEN, name, undefined, provider),
  );
}

function configuredRate(models: string[], { prices }: Pricing): ModelPrice | undefined {
  const rates = new Map(Object.entries(prices).map(([name, rate]) => [name.toLowerCase(), rate]));
  const ratesOf = (names: string[]): ModelPrice[] => names.flatMap((name) => rates.get(name.toLowerCase()) ?? []);
  // A model that is free on one's own server is not free under a router's or a cloud's prefix.
  return ratesOf(models)[0] ?? ratesOf(models.map(vendorName)).find(({ input, output }) => input + output > 0);
}

function priceTokens(
  tokens: Tokens,
  models: string[],
  tier: string | undefined,
  pricing: Pricing,
): Cost & Pick<Listed, 'search'> {
  const priceOf = (names: string[]): Listed | undefined =>
    names.map((name) => listPrice(tokens, name, tier, pricing.provider) ?? newPrice(tokens, name, tier)).find(Boolean);
  const own = priceOf(models);
  const listed = own ?? priceOf(models.flatMap((model) => predecessorOf(model, pricing.provider) ?? []));
  const rate = configuredRate(models, pricing);
  if (rate || !listed) return { usd: atRate(tokens, rate ?? ESTIMATE_RATE), estimated: !rate, search: listed?.search };
  const isRegional = pricing.provider?.keepsClaudeToRegion || models.some((model) => REGIONAL.test(model));
  const premium = isRegional ? REGIONAL_PREMIUM : 1;
  return { usd: listed.usd * premium, estimated: !own, search: listed.search };
}

/** `names` are the model's names, the most reliable first, because a deployment may be named after another model. */
export function priceReading(reading: Reading, names: string[], pricing: Pricing): Cost {
  const { alias } = pricing;
  const models = names.flatMap((name) => (name === alias?.name ? [alias.model, name] : name));
  const whole = priceTokens(reading, models, reading.tier, pricing);
  // A proxy states 0 for a model that it cannot price, which would turn the limits off for a vendor's paid model.
  const isStated = reading.usd !== 0 || (whole.estimated && !models.some(vendorIdOf));
  if (reading.usd !== undefined && isStated && !configuredRate(models, pricing))
    return { usd: reading.usd, estimated: false };
  const steps = reading.steps.map((step) =>
    priceTokens(step, step.model ? [step.model] : models, reading.tier, pricing),
  );
  const parts = steps.length > 0 ? steps : [whole];
  const tokens = parts.reduce((sum, { usd }) => sum + usd, 0);
  return {
    usd: tokens * reading.premium + reading.searches * (whole.search ?? ESTIMATE_SEARCH_USD),
    estimated:
      reading.estimated ||
      parts.some(({ estimated }) => estimated) ||
      (reading.searches > 0 && whole.search === undefined),
  };
}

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
