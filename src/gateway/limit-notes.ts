// Tells an agent what it has left as it nears a limit, and then asks it to conclude. A note goes with the newest tool
// result. The CLI never sees it, so the gateway puts it into the same place in every later request: a history that
// changed would miss the vendor's cache, and Anthropic would refuse the thinking blocks that follow the change.
import { hash } from 'node:crypto';
import type { RunLimits } from '../config/schema.ts';
import { RunLimit } from '../formats/results.ts';
import { count } from '../util/text.ts';
import type { Budget } from './budget.ts';
import type { NoteOptions } from './gateway.ts';
import { entriesOf, type JsonObject, textAt } from './json.ts';
import type { ProtocolApi } from './protocol.ts';
import type { ModelRequest } from './request.ts';

/** An agent is warned once it has used this share of any limit. */
const WARN_AT = 0.7;
/** The share of each limit at which an agent is asked to conclude. A long answer takes minutes, and few requests. */
const CONCLUDE_AT: RunLimits = { max_usd: 0.9, max_turns: 0.95, timeout_minutes: 0.85 };
/** The requests that concluding takes: one to submit the result, and one to correct it. */
const CONCLUDING_REQUESTS = 2;

const WARNING = 'Do what matters most first, and leave room for your answer.';
const CONCLUSION =
  'Conclude now: begin nothing new, and give your answer in the form that your prompt asks for, from what you have found. Say in it what you did not check or finish.';

type Spending = Pick<Budget, 'usage' | 'highestCostUsd'>;

/** The content of a message, ignoring cache marks, which a CLI moves, and whether a text is a string or a block. */
function contentOf(value: unknown): string[] {
  if (typeof value !== 'object') return [String(value)];
  return entriesOf(value).flatMap(([key, child]) => (['cache_control', 'type'].includes(key) ? [] : contentOf(child)));
}

function digestOf(message: unknown): string {
  return hash('sha256', JSON.stringify(contentOf(message).sort()));
}

export class LimitNotes {
  /** The limit for which the agent was asked to conclude, if it was. */
  concludedAt: RunLimit | null = null;
  readonly #api: ProtocolApi;
  readonly #options: NoteOptions;
  readonly #warnedThreads = new Set<string>();

  constructor(api: ProtocolApi, options: NoteOptions) {
    this.#api = api;
    this.#options = options;
  }

  /** Adds the conversation's earlier notes to the request, and a new one if that is due. */
  addTo(request: ModelRequest, spending: Spending): ModelRequest {
    const { sent, limits, minutesUsed, isDone } = this.#options;
    if (!request.turn) return request;
    const { thread } = request.turn;
    const { cost_usd, turns } = spending.usage;
    const used: RunLimits = { max_usd: cost_usd, max_turns: turns, timeout_minutes: minutesUsed() };
    const ending = this.#endingLimit(used, spending.highestCostUsd);
    const isNear = RunLimit.options.some((name) => used[name] >= limits[name] * WARN_AT);
    const isDue = !isDone?.() && (ending !== undefined || (isNear && !this.#warnedThreads.has(thread)));
    if (!isDue && sent.length === 0) return request;

    const body: JsonObject = JSON.parse(request.body.toString());
    const messages = this.#api.conversation(body) ?? [];
    const notes = sent.filter(({ index, digest }) => digestOf(messages[index]) === digest);
    const index = isDue ? this.#newestResult(messages) : -1;
    if (index >= 0 && !notes.some((note) => note.index === index)) {
      const note = { index, digest: digestOf(messages[index]), text: this.#textOf(used, ending !== undefined) };
      sent.push(note);
      notes.push(note);
      this.#warnedThreads.add(thread);
      this.concludedAt ??= ending ?? null;
    }
    for (const note of notes) this.#api.toolResult(messages[note.index])?.append(note.text);
    return { ...request, body: Buffer.from(JSON.stringify(body)) };
  }

  /**
   * The limit that the run is about to reach, by the share used or because one more expensive request would reach it.
   */
  #endingLimit(used: RunLimits, highestCostUsd: number): RunLimit | undefined {
    const { limits } = this.#options;
    const needed: RunLimits = { max_usd: highestCostUsd, max_turns: CONCLUDING_REQUESTS, timeout_minutes: 0 };
    return RunLimit.options.find(
      (name) => used[name] >= limits[name] * CONCLUDE_AT[name] || used[name] + needed[name] >= limits[name],
    );
  }

  /** The index of the last tool result, or -1 if the model has replied since. */
  #newestResult(messages: unknown[]): number {
    const isFromCli = (message: unknown): boolean => /^(user|system|developer)$/.test(textAt(message, 'role') ?? '');
    const index = messages.findLastIndex((message) => this.#api.toolResult(message) || !isFromCli(message));
    return this.#api.toolResult(messages[index]) ? index : -1;
  }

  #textOf(used: RunLimits, concludes: boolean): string {
    const left = (name: RunLimit): number => Math.max(0, this.#options.limits[name] - used[name]);
    const minutes = count(Number(left('timeout_minutes').toFixed(1)), 'minute');
    const remaining = `It has $${left('max_usd').toFixed(2)}, ${count(left('max_turns'), 'model request')} and ${minutes} left.`;
    return concludes
      ? `[Baton] This run is about to reach its limit. ${remaining} ${CONCLUSION}`
      : `[Baton] This run has used most of its limit. ${remaining} ${WARNING}`;
  }
}
