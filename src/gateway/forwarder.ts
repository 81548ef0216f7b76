import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Failure } from '../util/failure.ts';
import { parseJson } from '../util/json.ts';
import type { Budget } from './budget.ts';
import { Slots } from './budget.ts';
import { ConversationTracker } from './conversation.ts';
import { endingOf, failureFrom, kindOf, type VendorError } from './errors.ts';
import type { GatewayOptions } from './gateway.ts';
import { textAt } from './json.ts';

import { LimitNotes } from './limit-notes.ts';

import { Meter } from './meter.ts';

import { ESTIMATE_SEARCH_USD, priceReading } from './price.ts';
import { refuse, send } from './reply.ts';
import type { ModelRequest } from './request.ts';
import { ServedModels } from './served.ts';
import { type Try, tryOnce, type UpstreamConnection } from './try.ts';
import type { Upstream } from './upstream.ts';
import { TIMEOUTS } from './upstream.ts';

/** The assumed length of a reply that has not arrived yet. It is high, so that the estimate errs upwards. */
const LONG_REPLY_TOKENS = 16_000;
const MAX_WAIT_MS = 120_000;
/** Few stalls are retried, because each takes minutes. */
const MAX_STALLS = 3;

/** `Retry-After` is seconds or a date. Gemini puts its wait in the body instead, as `"12s"`. */
function requestedDelayMs({ retryAfter, body }: VendorError): number | undefined {
  const value = retryAfter ?? textAt(parseJson(body), 'error.details.retryDelay') ?? '';
  const delay = /^\d+(\.\d+)?s?$/.test(value) ? Number.parseFloat(value) * 1000 : Date.parse(value) - Date.now();
  return delay >= 0 ? delay : undefined;
}

/** Decides when to retry one request. */
class Backoff {
  readonly #delays: readonly number[];
  #tries = 0;
  #waitedMs = 0;
  #stalls = 0;
  #turns = 0;
  #delayMs = 0;

  constructor(delays: readonly number[]) {
    this.#delays = delays;
  }

  /**
   * Plans the next attempt, or returns false if the overload has lasted too long. `turns` is the run's count so far.
   */
  plan(error: VendorError, turns: number): boolean {
    if (error.stalled && ++this.#stalls >= MAX_STALLS) return false;
    // If another request has succeeded meanwhile, the vendor is not down, so the backoff starts again.
    if (turns > this.#turns) [this.#tries, this.#waitedMs, this.#turns] = [0, 0, turns];
    const usual = this.#delays[this.#tries++];
    if (usual === undefined || this.#waitedMs >= MAX_WAIT_MS) return false;
    this.#delayMs = requestedDelayMs(error) ?? usual;
    this.#waitedMs += this.#delayMs;
    return this.#delayMs <= MAX_WAIT_MS;
  }

  /** Returns early when the signal aborts. */
  async wait(signal: AbortSignal): Promise<void> {
    await sleep(this.#delayMs, undefined, { signal }).catch(() => {});
  }
}

/** One request, the client that waits for its reply, and a signal that aborts when that client has gone. */
export interface ClientRequest {
  request: ModelRequest;
  client: ServerResponse;
  gone: AbortSignal;
}

/** Retries each request until it has a complete reply, charges every attempt, and only then answers the CLI. */
export class Forwarder {
  readonly conversation: ConversationTracker;
  readonly served: ServedModels;
  readonly notes: LimitNotes | undefined;
  /** The CLI asked for the vendor's search, and the vendor does not offer it. */
  lacksSearch = false;
  /** The models that the CLI asked for outside the conversation, and that the vendor does not offer. */
  readonly missingModels = new Map<string, Failure>();
  /** The latest stall, or null if a reply has arrived since. */
  stall: Failure | null = null;
  readonly #options: GatewayOptions;
  readonly #budget: Budget;
  readonly #connection: UpstreamConnection;
  readonly #slots: Slots;
  readonly #closing = new AbortController();
  readonly #calls = new Set<Promise<void>>();

  constructor(options: GatewayOptions, budget: Budget, upstream: Upstream) {
    const { api } = options.provider;
    this.conversation = new ConversationTracker(api.name);
    this.served = new ServedModels(options.alias);
    this.notes = options.notes && new LimitNotes(api, options.notes);
    this.#options = options;
    this.#budget = budget;
    this.#connection = { api, upstream, timeouts: { ...TIMEOUTS, ...options.timeouts }, closing: this.#closing.signal };
    this.#slots = new Slots(budget);
  }

  forward(call: ClientRequest): Promise<void> {
    const done = this.#slots.run(() => this.#serve(call)).finally(() => this.#calls.delete(done));
    this.#calls.add(done);
    return done;
  }

  /** Ends the requests that are still open, and waits until they are charged. */
  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(this.#calls);
  }

  async #tryAndCharge(request: ModelRequest): Promise<{ result: Try; failure: Failure | null }> {
    using _open = request.endpoint.kind === 'count' ? null : this.#budget.open(() => this.#guessCost(request));
    const result = await tryOnce(this.notes?.addTo(request, this.#budget) ?? request, this.#connection);
    const failure = result.error && this.#failureFrom(request, result.error);
    this.#charge(request, result, !failure);
    return { result, failure };
  }

  #guessCost({ body, model }: ModelRequest): number {
    const reading = { ...new Meter(this.#connection.api, body).reading(0), output: LONG_REPLY_TOKENS };
    return priceReading(reading, [model], this.#options).usd;
  }

  async #serve(call: ClientRequest): Promise<void> {
    const { request, client, gone } = call;
    const backoff = new Backoff(this.#connection.timeouts.retryDelaysMs);
    while (!gone.aborted && !this.#closing.signal.aborted) {
      const limit = request.endpoint.kind === 'count' ? null : this.#budget.limitReached();
      const stop = this.#budget.failure ?? limit;
      if (stop) return this.#stop(client, stop);

      const { result, failure } = await this.#tryAndCharge(request);
      const { error } = result;
      if (!error || !failure) return this.#passOn(call, result);
      if (error.stalled) this.stall = failure;
      if (failure.code !== 'overloaded') return this.#stop(client, failure);
      if (gone.aborted) return;
      if (!backoff.plan(error, this.#budget.usage.turns)) return this.#stop(client, failure);
      await backoff.wait(gone);
    }
  }

  /**
   * Null for errors that the CLI can work around: a company gateway without token counting or search, or a missing
   * model that the CLI only probed or wanted for a minor job such as routing.
   */
  #failureFrom({ endpoint, model, isProbe, turn }: ModelRequest, error: VendorError): Failure | null {
    const failure = failureFrom(this.#options.provider, error, model);
    if (isProbe && [400, 403, 404].includes(error.status)) return null;
    if (failure && endpoint.kind === 'model' && !turn && kindOf(this.#connection.api, error) === 'unknown_model') {
      this.missingModels.set(model, failure);
      return null;
    }
    const isMissing = endpoint.kind !== 'model' && [403, 404, 405].includes(error.status);
    if (!isMissing || failure?.code === 'refused') return failure;
    this.lacksSearch ||= endpoint.kind === 'search';
    return null;
  }

  /** Every attempt is charged, but only a request's last attempt counts as a turn. */
  #charge({ endpoint, model }: ModelRequest, { meter, worked, error }: Try, isLast: boolean): void {
    if (endpoint.kind === 'search' && worked) this.#budget.charge({ cost_usd: ESTIMATE_SEARCH_USD, estimated: true });
    if (endpoint.kind !== 'model') return;
    if (!worked) {
      if (isLast) this.#budget.charge({ turns: 1 });
      return;
    }
    const reading = meter.reading(error ? this.#budget.cachedShare : 0);
    const cost = priceReading(reading, [...new Set([meter.model ?? model, model])], this.#options);
    this.#budget.charge({
      turns: isLast ? 1 : 0,
      input_tokens: reading.input,
      cached_tokens: reading.cacheRead,
      output_tokens: reading.output,
      cost_usd: cost.usd,
      estimated: cost.estimated,
    });
  }

  #passOn({ request, client, gone }: ClientRequest, { reply, error, meter }: Try): void {
    if (!reply) return;
    this.stall = null;
    if (!gone.aborted)
      this.conversation.record(request, error ? endingOf(this.#connection.api, error) : meter.earlyEnd);
    if (!error && !request.isProbe && meter.model) this.served.add(meter.model, this.conversation.wanted(request));
    send(client, reply);
  }

  /** Answers with 400, the only status at which every CLI gives up at once. */
  #stop(client: ServerResponse, failure: Failure): void {
    refuse(client, this.#connection.api, 400, failure.reason);
    this.#budget.stop(failure);
  }
}
