// Standard-tier prices of the models that the price list lacks. Drop each once the list has it. docs/reference/costs.md has the sources.
import type { Config } from '../config/schema.ts';

export type ModelPrice = Config['prices'][string];

export interface NewPrice {
  rate: ModelPrice;
  /** Dollars per search. */
  search: number;
  /** The rate for the whole of a request that has more than `above` tokens of input. */
  long?: { above: number; rate: ModelPrice };
}

function claude(input: number, cache_read: number, output: number): NewPrice {
  return { rate: { input, cache_read, output }, search: 0.01 };
}

function gpt(input: number, cache_read: number, output: number): NewPrice {
  const long = { above: 272_000, rate: { input: input * 2, cache_read: cache_read * 2, output: output * 1.5 } };
  return { rate: { input, cache_read, output }, search: 0.01, long };
}

function gemini(input: number, cache_read: number, output: number): NewPrice {
  return { rate: { input, cache_read, output }, search: 0.014 };
}

export const NEW_PRICES = new Map<string, NewPrice>([
  ['claude-fable-5-2', claude(8, 0.2, 40)],
  ['claude-opus-5-6', claude(4, 0.2, 20)],
  ['claude-sonnet-5-6', claude(2, 0.1, 10)],
  ['gpt-6.3-astra', gpt(8, 0.4, 40)],
  ['gpt-6.2-astra', gpt(8, 0.4, 40)],
  ['gpt-6.2-sol', gpt(2, 0.1, 10)],
  ['gpt-6.1-terra', gpt(1, 0.05, 5)],
  ['gemini-4-carbon', gemini(4, 0.2, 20)],
  ['gemini-4-neon', gemini(3, 0.15, 15)],
  ['gemini-4-hydrogen', gemini(1.5, 0.075, 7.5)],
]);
