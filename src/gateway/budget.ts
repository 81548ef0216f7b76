import { NO_USAGE, type Usage } from '../formats/results.ts';
import { type Failure, failure } from '../util/failure.ts';
import type { GatewayOptions } from './gateway.ts';

/** A floating-point sum of prices can fall just short of a limit that it equals. */
const EPSILON_USD = 1e-9;

function add(total: number, more = 0): number {
  return Math.min(total + more, Number.MAX_SAFE_INTEGER);
}

/** Tracks what one run has spent, and the failure that stopped it. */
export class Budget {
  usage: Usage = NO_USAGE;
  failure: Failure | null = null;
  /** The cost of the most expensive request so far. */
  highestCostUsd = 0;
  readonly #options: GatewayOptions;
  readonly #stop = new AbortController();
  /** The requests in flight, each with its estimated cost. */
  readonly #open = new Set<{ usd: number }>();

  constructor(options: GatewayOptions) {
    this.#options = options;
  }

  get stopped(): AbortSignal {
    return this.#stop.signal;
  }

  /** How much of the input so far came from the vendor's cache. */
  get cachedShare(): number {
    return this.usage.cached_tokens / Math.max(this.usage.input_tokens, 1);
  }

  /** Whether both limits would still have room after this many more requests at the highest cost so far. */
  hasRoomFor(requests: number): boolean {
    const { maxTurns, maxUsd } = this.#options;
    const { turns, cost_usd } = this.usage;
    return turns + requests < maxTurns && cost_usd + requests * this.highestCostUsd < maxUsd - EPSILON_USD;
  }

  charge(more: Partial<Usage>): void {
    const { usage } = this;
    this.highestCostUsd = Math.max(this.highestCostUsd, more.cost_usd ?? 0);
    this.usage = {
      turns: add(usage.turns, more.turns),
      input_tokens: add(usage.input_tokens, more.input_tokens),
      cached_tokens: add(usage.cached_tokens, more.cached_tokens),
      output_tokens: add(usage.output_tokens, more.output_tokens),
      cost_usd: add(usage.cost_usd, more.cost_usd),
      estimated: usage.estimated || Boolean(more.estimated),
    };
    this.#options.onUsage?.(this.usage);
  }

  /** Counts a request as in flight until the result is disposed of. `guess` prices it if none has been charged yet. */
  open(guess: () => number): Disposable {
    const request = { usd: this.highestCostUsd || Math.min(guess(), this.#options.maxUsd) };
    this.#open.add(request);
    this.#reportPossibleUsage();
    return {
      [Symbol.dispose]: () => {
        this.#open.delete(request);
        this.#reportPossibleUsage();
      },
    };
  }

  #reportPossibleUsage(): void {
    const { usage } = this;
    this.#options.onPossibleUsage?.({
      ...usage,
      turns: add(usage.turns, this.#open.size),
      cost_usd: [...this.#open].reduce((sum, { usd }) => add(sum, usd), usage.cost_usd),
      estimated: usage.estimated || this.#open.size > 0,
    });
  }

  stop(reason: Failure): void {
    this.failure ??= reason;
    this.#stop.abort(this.failure);
  }

  /** Called only when another request arrives, because a run that passes a limit and then ends has not failed. */
  limitReached(): Failure | null {
    const { maxTurns, maxUsd } = this.#options;
    const { turns, cost_usd, estimated } = this.usage;
    if (cost_usd >= maxUsd - EPSILON_USD) {
      const prices = estimated
        ? ' Part of the cost is an estimate: a model with no known price needs one in `prices`.'
        : '';
      return failure(
        'run_budget',
        `The agent spent $${cost_usd.toFixed(2)}, and this run's limit is $${maxUsd.toFixed(2)}.`,
        `Raise the stage's \`max_usd\` in the config file, or make the task smaller.${prices}`,
      );
    }
    if (turns < maxTurns) return null;
    return failure(
      'turn_limit',
      `The agent reached this run's limit on model requests (${maxTurns}).`,
      "Raise the stage's `max_turns` in the config file, or make the task smaller.",
    );
  }
}

/** The most requests in flight at once, and so the most requests by which a run can pass its cost limit. */
export const MAX_OPEN_REQUESTS = 8;

/** Runs requests concurrently, in order of arrival, as far as the run's limits leave room. */
export class Slots {
  readonly #budget: Budget;
  readonly #waiting: (() => void)[] = [];
  #open = 0;

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  async run(work: () => Promise<void>): Promise<void> {
    await new Promise<void>((start) => {
      this.#waiting.push(start);
      this.#admit();
    });
    try {
      await work();
    } finally {
      this.#open--;
      this.#admit();
    }
  }

  #admit(): void {
    while (this.#waiting.length > 0 && this.#hasRoom()) {
      this.#open++;
      this.#waiting.shift()?.();
    }
  }

  /** With nothing in flight a request always starts, even if only to be refused at a limit. */
  #hasRoom(): boolean {
    return this.#open === 0 || (this.#open < MAX_OPEN_REQUESTS && this.#budget.hasRoomFor(this.#open));
  }
}
