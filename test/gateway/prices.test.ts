import { expect, test } from 'vitest';
import { CLIS } from '../../src/agents/registry.ts';
import { NEW_PRICES } from '../../src/gateway/new-prices.ts';
import { listedId, priceReading, priceWarnings } from '../../src/gateway/price.ts';

const NOTHING = {
  input: 0,
  cacheRead: 0,
  cacheWrite: 0,
  cacheWriteHour: 0,
  output: 0,
  searches: 0,
  steps: [],
  premium: 1,
};
const KINDS = [{ input: 1000 }, { input: 1000, cacheRead: 1000 }, { output: 1000 }];

/** Dollars per million tokens of input, cached input and output. Null if any is an estimate. */
function ratesOf(vendor, model, prices = {}) {
  const costs = KINDS.map((tokens) => priceReading({ ...NOTHING, ...tokens }, [model], { vendor, prices }));
  return costs.some(({ estimated }) => estimated) ? null : costs.map(({ usd }) => Number((usd * 1000).toFixed(6)));
}

/** The models that each CLI lists. Claude Code has aliases instead, which test/agents/faults.test.ts follows. */
const OFFERED = {
  codex: {
    version: '0.177.3',
    vendor: 'openai',
    models: [
      ...['gpt-6.3-astra', 'gpt-6.2-astra', 'gpt-6.2-sol', 'gpt-6.1-sol', 'gpt-6.1-terra', 'gpt-6-astra', 'gpt-6-sol'],
      ...['gpt-6-luna', 'gpt-5.6-sol', 'gpt-5.6-terra', 'gpt-5.6-luna', 'gpt-5.5'],
    ],
  },
  gemini: {
    version: '0.72.0',
    vendor: 'gemini',
    models: [
      ...['gemini-3.1-pro-preview', 'gemini-3.1-pro-preview-customtools', 'gemini-3-pro-preview', 'gemini-2.5-pro'],
      ...[
        'gemini-3.8-flash',
        'gemini-3.5-flash',
        'gemini-3-flash-preview',
        'gemini-3.5-flash-lite',
        'gemini-3.1-flash-lite',
      ],
    ],
  },
  grok: { version: '1.0.41', vendor: 'xai', models: ['grok-4.6', 'grok-4.5'] },
};

test.each(Object.entries(OFFERED))('every model that %s offers has a price', (cli, { version, vendor, models }) => {
  expect(CLIS[cli].version, 'List the models of the new version here.').toBe(version);
  expect(models.filter((model) => !ratesOf(vendor, model))).toEqual([]);
});

test.each([
  ['openai', 'gpt-6.3-astra', [8, 0.4, 40]],
  ['openai', 'gpt-6.2-astra', [8, 0.4, 40]],
  ['openai', 'gpt-6.2-sol', [2, 0.1, 10]],
  ['openai', 'gpt-6.1-terra', [1, 0.05, 5]],
  ['gemini', 'gemini-4-carbon', [4, 0.2, 20]],
  ['gemini', 'gemini-4-neon', [3, 0.15, 15]],
  ['gemini', 'gemini-4-hydrogen', [1.5, 0.075, 7.5]],
  ['anthropic', 'anthropic/claude-sonnet-5.6', [2, 0.1, 10]],
  ['anthropic', 'openrouter/anthropic/claude-haiku-4.5', [1, 0.1, 5]],
  ['anthropic', 'anthropic.claude-opus-5-6', [4, 0.2, 20]],
  ['anthropic', 'global.anthropic.claude-opus-5-6', [4, 0.2, 20]],
  ['anthropic', 'us.anthropic.claude-opus-5-6', [4.4, 0.22, 22]],
  ['anthropic', 'bedrock/eu.anthropic.claude-haiku-4-5-20251001-v1:0', [1.1, 0.11, 5.5]],
  ['anthropic', 'claude-haiku-4-5@20251001', [1, 0.1, 5]],
  ['anthropic', 'openai/gpt-6-astra', [10, 1, 50]],
  ['openai', 'openai/gpt-6.3-astra', [8, 0.4, 40]],
  ['openai', 'global.openai.gpt-6-astra', [10, 1, 50]],
  ['gemini', 'models/gemini-4-neon', [3, 0.15, 15]],
  ['xai', 'x-ai/grok-4.6', [2, 0.5, 6]],
  ['anthropic', 'anthropic/claude-opus-9', null],
  ['openai', 'my-deployment', null],
])('through %s, %s costs %j', (vendor, model, rates) => {
  expect(ratesOf(vendor, model)).toEqual(rates);
});

test("a configured price is taken as it is, under the full id or under the vendor's name", () => {
  const model = 'us.anthropic.claude-opus-5-6';
  const plain = { 'claude-opus-5-6': { input: 1, output: 2 } };
  expect(ratesOf('anthropic', model, plain)).toEqual([1, 1, 2]);
  expect(ratesOf('anthropic', model, { ...plain, [model]: { input: 3, output: 4 } })).toEqual([3, 3, 4]);
});

test('Baton keeps no price of its own for a model that the list has', () => {
  expect([...NEW_PRICES.keys()].filter((model) => listedId(model, 'openai'))).toEqual([]);
});

test('a configured price names its model in any letter case', () => {
  const prices = { 'My-Model': { input: 7, output: 9 } };
  expect(ratesOf('openai', 'my-model', prices)).toEqual(ratesOf('openai', 'My-Model', prices));
  expect(ratesOf('openai', 'my-model', prices)).not.toEqual(ratesOf('openai', 'my-model'));
});

test.each([
  ['claude-sonnet-5-7', 'claude-sonnet-5-6'],
  ['claude-opus-6-20270301', 'claude-opus-5-6'],
  ['us.anthropic.claude-opus-6-1-v1:0', 'us.anthropic.claude-opus-5-6'],
  ['anthropic/claude-sonnet-5.7', 'claude-sonnet-5-6'],
  ['gpt-6.4-sol', 'gpt-6.2-sol'],
  ['gpt-7-astra', 'gpt-6.3-astra'],
  ['gemini-4.5-neon-preview', 'gemini-4-neon'],
  ['gemini-3.6-flash-lite', 'gemini-3.5-flash-lite'],
])('%s is priced like %s, as an estimate', (model, predecessor) => {
  const reading = { ...NOTHING, input: 100_000, cacheRead: 95_000, output: 1000 };
  const { usd } = priceReading(reading, [predecessor], { prices: {} });
  expect(priceReading(reading, [model], { prices: {} })).toEqual({ usd, estimated: true });
});

test.each(['claude-poem-6', 'gemini-3.8-flash-ultra', 'gpt-1-sol'])('%s has no predecessor', (model) => {
  expect(priceReading({ ...NOTHING, input: 1e6 }, [model], { prices: {} })).toEqual({ usd: 15, estimated: true });
});

test.each([
  [{ model: 'claude-opus-6' }, /no price for `claude-opus-6`.*like `claude-opus-5-6`.*`prices`/],
  [{ model: 'acme', provider: { type: 'compatible', url: 'http://localhost:1' } }, /counts \$15.*limit early/],
  [{ model: 'team', base_model: 'gpt-7-sol' }, /like `gpt-6.2-sol`/],
  [{ model: 'qwen/qwen9', provider: { type: 'compatible', url: 'https://openrouter.ai/api/v1' } }, /^$/],
  ...['opus', 'claude-opus-5-6[1m]', 'priced-1', undefined].map((model) => [{ model }, /^$/]),
])('the agent %j gets the warning %s', (agent, warning) => {
  const prices = { 'priced-1': { input: 1, output: 1 } };
  expect(priceWarnings({ agents: { mine: { cli: 'claude', ...agent } }, prices }).join()).toMatch(warning);
});
