import type { Config, RunLimits } from '../config/schema.ts';
import type { ServedModel, Usage } from '../formats/results.ts';
import type { Failure } from '../util/failure.ts';
import type { Provider } from './provider.ts';
import type { Timeouts } from './upstream.ts';

/** A note belongs to the message at `index` of a conversation, for as long as that message has this digest. */
export interface SentNote {
  index: number;
  digest: string;
  text: string;
}

export interface NoteOptions {
  limits: RunLimits;
  /** The notes sent in this conversation so far, including an earlier run's. New ones are appended. */
  sent: SentNote[];
  minutesUsed(): number;
  /** Whether the agent has submitted its result, and so needs no more notes. */
  isDone?: (() => boolean) | undefined;
}

export interface GatewayOptions {
  provider: Provider;
  /** The agent's `model`, and the model that this name stands for. */
  alias?: { name: string; model: string } | undefined;
  /** Maps the model that a request names to the model that is sent to the vendor. */
  rename?: ((asked: string) => string) | undefined;
  /** The host's environment, for its upstream proxy. */
  env: NodeJS.ProcessEnv;
  /** Whether requests may ask for the vendor's own search and fetch tools. */
  search: boolean;
  maxTurns: number;
  maxUsd: number;
  /** Without this, the agent is not warned as it nears its limits. */
  notes?: NoteOptions;
  prices: Config['prices'];
  /** Called with the running total after each request. */
  onUsage?: (usage: Usage) => void;
  /** Called before and after each request, with the total that would be billed if Baton were killed at that moment. */
  onPossibleUsage?: (usage: Usage) => void;
  timeouts?: Partial<Timeouts> | undefined;
}

export interface Metered {
  usage: Usage;
  failure: Failure | null;
  /** The limit for which the agent was asked to conclude, if it was. */
  concludedAt: keyof RunLimits | null;
  refusedTools: string[];
  models: ServedModel[];
}

/** Serves one provider's model endpoints, under their usual paths (`/v1/messages`, `/v1/responses`, `/v1beta/...`). */
export interface Gateway extends AsyncDisposable {
  readonly socket: string;
  readonly dummyKey: string;
  /** Aborted once the run cannot go on: a limit refused a request, or the vendor refused the key, the quota or the load. */
  readonly stopped: AbortSignal;
  /** Ends and charges the open requests, and decides whether the run failed. `own` is the CLI's own failure. */
  finish(own?: Failure | null): Promise<Metered>;
}
