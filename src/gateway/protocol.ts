import type { IncomingHttpHeaders } from 'node:http';
import type { JsonObject } from './json.ts';

export interface ApiEndpoint {
  /** Appended to the base URL. Built from known parts only, never copied from the request. */
  path: string;
  /** A `model` request is a turn, a `search` costs one search fee, and a `count` of tokens is free. */
  kind: 'model' | 'search' | 'count';
  /** `model` and `streams` are set if the protocol has them in the path and not in the body. */
  model?: string;
  streams?: boolean;
}

/** Something that a request asks the vendor to do on its own servers. */
export interface ProviderTool {
  name: string;
  /** The tool only searches or fetches, which research may do. */
  search: boolean;
}

/** The model did not finish its reply. `reason` is the vendor's word for why. */
export interface EarlyEnd {
  kind: 'cut' | 'refused';
  reason: string;
}

/** How a reply ended: complete (null), early, or with an error that the CLI handles. */
export type ReplyEnding = EarlyEnd | { kind: 'error' } | null;

/** One of several calls of a model that the vendor made for a reply. */
export interface ModelCall {
  /** The path of this call's counts within the usage object. */
  path: string;
  model: string | undefined;
}

/** What one event of a stream, or a whole reply, says about the bill and about the reply's end. */
export interface ReplyFacts {
  usage: unknown;
  model: string | undefined;
  /** The event has no content: it announces the reply, or is a keep-alive. */
  idle?: boolean;
  /** The reply's content ends here, so its usage is complete. */
  final: boolean;
  /** The protocol has no event after this one. */
  last?: boolean;
  earlyEnd?: EarlyEnd | undefined;
  /** This event's counts replace the earlier ones, which were provisional. */
  recounts?: boolean;
  steps?: ModelCall[];
  /** Searches so far, where the usage object does not count them. */
  searches?: number;
  /** The service tier, where it sets the price. */
  tier?: string | undefined;
  /** A factor on the price of the tokens. */
  premium?: number;
  error: unknown;
}

/** `input` includes the cached and cache-write tokens, and `output` the reasoning. Undefined means not reported. */
export interface Reported {
  input: number | undefined;
  output: number | undefined;
  cacheRead: number | undefined;
  cacheWrite?: number | undefined;
  /** The part of `cacheWrite` that is kept for an hour, at a higher price. */
  cacheWriteHour?: number | undefined;
  searches?: number | undefined;
  /** The cost as the vendor states it. */
  usd?: number | undefined;
}

/** The highest valid number that a reply gave at a dotted path of its usage object. */
export type Count = (path: string) => number | undefined;

/** `refused` concerns the content of one request, whatever its status suggests. A `safety_stop` concerns the whole run. */
export type ErrorKind =
  | 'bad_key'
  | 'workspace'
  | 'quota'
  | 'too_large'
  | 'on_hold'
  | 'region'
  | 'retention'
  | 'subscription'
  | 'default_project'
  | 'no_tools'
  | 'data_policy'
  | 'old_cli'
  | 'unknown_model'
  | 'wrong_url'
  | 'overloaded'
  | 'refused'
  | 'safety_stop';

export interface Auth {
  header: string;
  prefix: string;
}

export const BEARER: Auth = { header: 'authorization', prefix: 'Bearer ' };

/** OpenCode names its conversation in this header, whatever the protocol. */
export const OPENCODE_SESSION = 'x-session-affinity';

/** A message in a request that holds a tool's result. */
export interface ToolResult {
  /** Appends to the message in place. */
  append(text: string): void;
}

/** The result of a tool whose output is in the message's `field`, as a string or as a list of `textType` parts. */
export function outputIn(message: unknown, field: string, textType: string): ToolResult {
  const holder = message as JsonObject;
  return {
    append(text) {
      const output = holder[field] ?? '';
      holder[field] = Array.isArray(output) ? [...output, { type: textType, text }] : `${output}\n\n${text}`;
    },
  };
}

export interface ProtocolApi {
  name: string;
  baseUrl: string;
  auth: Auth;
  /** Some other servers of this protocol take the key only as a Bearer token. */
  bearerElsewhere?: boolean;
  /** Claude Code sends this API a one-token request for each model, to find out which ones the account has. */
  isProbed?: boolean;
  /** The server may work on a stream's prompt for minutes before it sends any header, as llama.cpp does. */
  holdsHeaders?: boolean;
  /** The request headers that are passed on, besides `accept` and `user-agent`. */
  headers: RegExp;
  endpoint(path: string, query: URLSearchParams): ApiEndpoint | undefined;
  providerTools(body: JsonObject): ProviderTool[];
  /** Rewrites a request for the provider, after it has passed the checks. */
  adapt?(endpoint: ApiEndpoint, body: JsonObject): { endpoint: ApiEndpoint; body: JsonObject };
  /** The messages of a request in which the model may use the CLI's tools. Null for any other, such as for a title. */
  conversation(body: JsonObject): unknown[] | null;
  /** Null if the message is not a tool's result. */
  toolResult(message: unknown): ToolResult | null;
  /** A value that distinguishes a subagent's conversation from the agent's own. */
  thread(headers: IncomingHttpHeaders, body: JsonObject): unknown;
  read(event: unknown): ReplyFacts;
  usage(count: Count): Reported;
  /** Patterns for errors that the status does not identify, or that come inside a stream. The first match wins. */
  errors: [ErrorKind, RegExp][];
  /** An error in the shape that the vendor's clients show. */
  errorBody(status: number, message: string): JsonObject;
}
