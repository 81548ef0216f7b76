import { createParser } from 'eventsource-parser';
import { parseJson } from '../util/json.ts';
import { entriesOf, valuesAt } from './json.ts';
import type { EarlyEnd, ModelCall, ProtocolApi, Reported } from './protocol.ts';

/** Most text has more bytes per token, so an estimate errs upwards. */
const BYTES_PER_TOKEN = 3;
/** An image or a document is billed by its pixels or pages, which its size does not tell. */
const MEDIA_TOKENS = 5000;
const CONTEXT_WINDOW = 1_000_000;
/** Base64 in a `data` field or a `data:` URL. Quotes inside a JSON string are escaped, so no prose matches. */
const INLINE_MEDIA = /"data":"[\w+/=-]*"|"data:[\w.+/;=-]{1,100},[\w+/=-]*"/g;

function tokensIn(bytes: number): number {
  return Math.ceil(bytes / BYTES_PER_TOKEN);
}

/** Estimates the input tokens of a request, in compact JSON, for which the vendor reported none. */
function estimateInput(body: Buffer): number {
  const text = body.toString('latin1').replace(INLINE_MEDIA, (media) => media.slice(0, MEDIA_TOKENS * BYTES_PER_TOKEN));
  return Math.min(tokensIn(text.length), CONTEXT_WINDOW);
}

/** Hidden reasoning sends no bytes, so a reply that is cut off is also charged for its time. */
const TOKENS_PER_SECOND = 50;
/** Keeps totals safe integers whatever a reply claims. */
const MAX_COUNT = 1e13;
const MAX_NAME_LENGTH = 100;
const TEXT_FIELD = /^(text|thinking|partial_json|arguments|args|input)$/;
/** These fields count only if they are strings, because the same names also hold the protocol's wrapper objects. */
const STRING_FIELD = /^(delta|content|reasoning|reasoning_content)$/;

/** `input` includes the cache's tokens. */
interface InputTokens {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  cacheWriteHour: number;
}

export interface Tokens extends InputTokens {
  output: number;
}

/** What one request is charged for. */
export interface Reading extends Tokens {
  /** The same tokens split by model, if the vendor called several. */
  steps: (Tokens & { model: string | undefined })[];
  searches: number;
  tier: string | undefined;
  /** What the tokens' price is multiplied by. */
  premium: number;
  usd: number | undefined;
  estimated: boolean;
}

/** The bytes that the model wrote in an event, without the protocol's wrapping. */
function writtenBytes(value: unknown, written = false): number {
  if (typeof value === 'string') return written ? Buffer.byteLength(value) : 0;
  let bytes = 0;
  for (const [key, child] of entriesOf(value)) {
    const inText = TEXT_FIELD.test(key) || (typeof child === 'string' && STRING_FIELD.test(key));
    bytes += writtenBytes(child, written || inText);
  }
  return bytes;
}

function inputOf(reported: Reported, estimate: () => number, cachedShare: number): InputTokens {
  const input = reported.input || estimate();
  const cacheWrite = Math.min(reported.cacheWrite ?? 0, input);
  const claimed = reported.input ? (reported.cacheRead ?? 0) : Math.floor(input * cachedShare);
  // Cached tokens are the cheap ones, so a count that cannot be true earns no discount.
  const cacheRead = claimed <= input - cacheWrite ? claimed : 0;
  return { input, cacheRead, cacheWrite, cacheWriteHour: Math.min(reported.cacheWriteHour ?? 0, cacheWrite) };
}

/** OpenRouter's own figure, in any protocol. With the user's key for the vendor, `cost` is only the router's fee. */
function statedCost(usage: unknown): number | undefined {
  const dollarsAt = (path: string): number | undefined =>
    valuesAt(usage, path).find((value): value is number => typeof value === 'number' && value >= 0);
  const cost = dollarsAt('cost');
  const upstream = valuesAt(usage, 'is_byok').includes(true) ? dollarsAt('cost_details.upstream_inference_cost') : 0;
  return cost === undefined || upstream === undefined ? undefined : cost + upstream;
}

/** Reads one reply as it arrives, and records its usage, how it ends and any error inside it. */
export class Meter {
  model: string | undefined;
  error: unknown;
  earlyEnd: EarlyEnd | null = null;
  /** The number of events so far that were neither idle nor an error. */
  contentEvents = 0;
  /** The reply's content has ended. */
  final = false;
  /** The stream's last event, or an error, has arrived. */
  over = false;
  readonly #api: ProtocolApi;
  readonly #request: Buffer;
  readonly #started = performance.now();
  readonly #counts = new Map<string, number>();
  readonly #decoder = new TextDecoder();
  readonly #events = createParser({ onEvent: ({ data }) => this.#read(parseJson(data)) });
  #lastDataAt = this.#started;
  #workedUntil: number | undefined;
  #document = '';
  #writtenBytes = 0;
  #searches = 0;
  #premium = 1;
  #steps: ModelCall[] = [];
  #tier: string | undefined;
  #statedUsd: number | undefined;

  constructor(api: ProtocolApi, request: Buffer) {
    this.#api = api;
    this.#request = request;
  }

  /** The vendor has reported some usage. */
  get counted(): boolean {
    return [...this.#counts.values()].some((count) => count > 0);
  }

  feed(chunk: Uint8Array, streamed: boolean): void {
    this.#lastDataAt = performance.now();
    const text = this.#decoder.decode(chunk, { stream: true });
    if (streamed) this.#events.feed(text);
    else this.#document += text;
  }

  /** Reads an event that the caller has already decoded. */
  feedEvent(event: unknown): void {
    this.#lastDataAt = performance.now();
    this.#read(event);
  }

  /** Reads the buffered data once the reply has ended. */
  flush(): void {
    this.#events.feed('\n\n');
    const document = this.#document ? parseJson(this.#document) : undefined;
    if (document === undefined) this.#writtenBytes += Buffer.byteLength(this.#document);
    else for (const event of [document].flat()) this.#read(event);
    this.#document = '';
  }

  /** After a stall, keeps the time since the vendor's last data from being charged as output. */
  forgetSilence(): void {
    this.#workedUntil = this.#lastDataAt;
  }

  /** `cachedShare` is the share of the input assumed to be cached if the vendor reported no counts. */
  reading(cachedShare: number): Reading {
    this.flush();
    const reported = this.#api.usage((path) => this.#counts.get(path));
    const exact = this.final && Boolean(reported.input) && reported.output !== undefined;
    return {
      ...inputOf(reported, () => estimateInput(this.#request), cachedShare),
      output: Math.max(reported.output ?? 0, exact ? 0 : this.#estimateOutput()),
      steps: exact ? this.#steps.map((step) => this.#readStep(step)) : [],
      searches: Math.max(reported.searches ?? 0, this.#searches),
      tier: this.#tier,
      premium: this.#premium,
      usd: this.final ? (reported.usd ?? this.#statedUsd) : undefined,
      estimated: !exact,
    };
  }

  #readStep({ path: step, model }: ModelCall): Reading['steps'][number] {
    const reported = this.#api.usage((path) => this.#counts.get(`${step}.${path}`));
    return { model, ...inputOf(reported, () => 0, 0), output: reported.output ?? 0 };
  }

  #estimateOutput(): number {
    const seconds = Math.floor(((this.#workedUntil ?? performance.now()) - this.#started) / 1000);
    return Math.max(tokensIn(this.#writtenBytes), seconds * TOKENS_PER_SECOND);
  }

  #read(event: unknown): void {
    if (event === undefined) return;
    const facts = this.#api.read(event);
    if (facts.recounts) this.#counts.clear();
    this.#keepHighest(facts.usage, '');
    if (facts.usage) this.#statedUsd = statedCost(facts.usage) ?? this.#statedUsd;
    this.model = facts.model?.slice(0, MAX_NAME_LENGTH) || this.model;
    this.error ??= facts.error;
    this.earlyEnd ??= facts.earlyEnd ?? null;
    if (!facts.idle && !this.error) this.contentEvents++;
    this.final ||= facts.final;
    this.over ||= Boolean(facts.last || this.error);
    this.#premium = Math.max(this.#premium, facts.premium ?? 1);
    this.#tier = facts.tier ?? this.#tier;
    if (facts.steps?.length) this.#steps = facts.steps;
    this.#searches = Math.max(this.#searches, facts.searches ?? 0);
    this.#writtenBytes += writtenBytes(event);
  }

  /** Counts in a stream are running totals, so a later count that is lower or invalid is ignored. */
  #keepHighest(usage: unknown, prefix: string): void {
    for (const [key, value] of entriesOf(usage)) {
      const path = prefix + key;
      if (typeof value !== 'number') this.#keepHighest(value, `${path}.`);
      else if (value >= 0) {
        this.#counts.set(path, Math.max(this.#counts.get(path) ?? 0, Math.min(Math.ceil(value), MAX_COUNT)));
      }
    }
  }
}
