import { type Failure, failure } from '../util/failure.ts';
import { refusal } from './errors.ts';
import type { ReplyEnding } from './protocol.ts';
import type { ModelRequest } from './request.ts';

interface Turn {
  model: string;
  messages: number;
  ending: ReplyEnding;
}

/**
 * Tracks the agent's main conversation, whose last reply is its answer. The CLI receives every reply that ended early,
 * since it may recover, but the gateway decides whether the last one counts as an answer.
 */
export class ConversationTracker {
  readonly #vendor: string;
  /** The first conversation of a run is the agent's. Others are its subagents'. */
  #thread: string | undefined;
  #last: Turn | undefined;
  #beforeLast: Turn | undefined;
  /** For each model that the CLI fell back to, the model that it first asked for. */
  readonly #wanted = new Map<string, string>();

  constructor(vendor: string) {
    this.#vendor = vendor;
  }

  get hasBegun(): boolean {
    return this.#last !== undefined;
  }

  record({ turn, model }: ModelRequest, ending: ReplyEnding): void {
    if (!turn) return;
    this.#thread ??= turn.thread;
    if (turn.thread !== this.#thread) return;
    const last = this.#last;
    if (last?.ending && last.ending.kind !== 'cut' && last.model !== model) {
      this.#wanted.set(model, this.#wanted.get(last.model) ?? last.model);
    }
    this.#beforeLast = last;
    this.#last = { model, messages: turn.messages, ending };
  }

  /** The model that the request would name, had the CLI not moved to another after an error or a refusal. */
  wanted({ turn, model }: ModelRequest): string {
    return (turn && turn.thread === this.#thread && this.#wanted.get(model)) || model;
  }

  /** The failure if the last reply was refused or cut off, and so is not an answer. */
  failure(): Failure | null {
    const ending = this.#last?.ending ?? this.#answeredRefusal();
    if (ending?.kind === 'refused') return refusal(this.#vendor, ending.reason);
    if (ending?.kind !== 'cut') return null;
    return failure(
      'invalid_output',
      `${this.#vendor} cut the model's last reply off (${ending.reason}), so it is not taken as an answer.`,
      'If the reply reached a limit on tokens, ask for a shorter answer or make the task smaller.',
    );
  }

  /** A reply that follows a refusal is usually partial, so it counts as refused too. */
  #answeredRefusal(): ReplyEnding {
    const [before, last] = [this.#beforeLast, this.#last];
    if (before?.ending?.kind !== 'refused' || before.model !== last?.model) return null;
    return last.messages > before.messages ? before.ending : null;
  }
}
