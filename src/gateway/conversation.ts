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
 * Follows the agent's own conversation, whose last reply is its answer. A CLI gets every reply that ended early, since
 * it may recover from one, but its word that the run went well is not taken.
 */
export class ConversationTracker {
  readonly #vendor: string;
  /** The first conversation of a run is the agent's. Others are its subagents'. */
  #thread: string | undefined;
  #last: Turn | undefined;
  #beforeLast: Turn | undefined;
  /** For each model that the CLI fell back to, the one that it wanted. */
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

  /** Why the CLI's last words are no answer, if they are none. */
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

  /** Told that its reply was stopped, a model says what it may of the rest, which is no whole answer either. */
  #answeredRefusal(): ReplyEnding {
    const [before, last] = [this.#beforeLast, this.#last];
    if (before?.ending?.kind !== 'refused' || before.model !== last?.model) return null;
    return last.messages > before.messages ? before.ending : null;
  }
}
