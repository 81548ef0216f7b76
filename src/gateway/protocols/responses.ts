// The Responses protocol, which OpenAI and xAI share.

import { type JsonObject, nested, textAt, valuesAt } from '../json.ts';
import {
  BEARER,
  type Count,
  type EarlyEnd,
  outputIn,
  type ProviderTool,
  type ReplyFacts,
  type Reported,
  type ToolResult,
} from '../protocol.ts';

/** Tool search may run at the vendor, but only over the request's own tools. */
const CLIENT_TOOL = /^(function|custom|namespace|local_shell|apply_patch|tool_search)$/;
const SEARCH_TOOL = /^(web_search(_preview)?(_\d{4}_\d\d_\d\d)?|x_search)$/;
const REFUSAL: EarlyEnd = { kind: 'refused', reason: 'refusal' };
const LAST_EVENT = /^response\.(completed|incomplete|failed)$/;
const IDLE_EVENT = /^(response\.(created|queued|in_progress|metadata)|keepalive|ping)$/;

function isLocalShell(tool: unknown): boolean {
  const places = valuesAt(tool, 'environment.type');
  const isShell = valuesAt(tool, 'type').every((type) => type === 'shell');
  return isShell && places.length > 0 && places.every((place) => place === 'local');
}

function remoteFiles(input: unknown[]): ProviderTool[] {
  const parts = nested(input, ['content', 'output']);
  return ['image_url', 'file_url', 'video_url']
    .filter((field) => valuesAt(parts, field).some((url) => typeof url !== 'string' || !url.startsWith('data:')))
    .map((name) => ({ name, search: true }));
}

/** Input items such as `additional_tools` declare tools too, and a namespace holds more. */
function toolsIn(body: JsonObject): unknown[] {
  return nested(valuesAt([body, ...valuesAt(body, 'input')], 'tools'), ['tools']);
}

/** A request that forces one tool call, such as Grok's for a title, is not part of the conversation. */
function conversation(body: JsonObject): unknown[] | null {
  const offers = valuesAt(toolsIn(body), 'type').some((type) => CLIENT_TOOL.test(String(type)));
  return offers && valuesAt(body, 'tool_choice.name').length === 0 ? valuesAt(body, 'input') : null;
}

function toolResult(item: unknown): ToolResult | null {
  const isOutput = /^(function|custom_tool)_call_output$/.test(textAt(item, 'type') ?? '');
  return isOutput ? outputIn(item, 'output', 'input_text') : null;
}

function providerTools(body: JsonObject): ProviderTool[] {
  const tools = toolsIn(body).filter((tool) => !isLocalShell(tool));
  return [
    ...valuesAt(tools, 'type')
      .map(String)
      .filter((type) => !CLIENT_TOOL.test(type))
      .map((name) => ({ name, search: SEARCH_TOOL.test(name) })),
    // A background request outlives its metering, and a stored prompt can hold tools that the gateway cannot see.
    ...['background', 'prompt']
      .filter((field) => valuesAt(body, field).some((value) => value !== false))
      .map((name) => ({ name, search: false })),
    ...valuesAt(body, 'search_parameters').map(() => ({ name: 'search_parameters', search: true })),
    ...remoteFiles(valuesAt(body, 'input')),
  ];
}

function earlyEnd(response: unknown): EarlyEnd | undefined {
  if (valuesAt(response, 'output.content.type').includes('refusal')) return REFUSAL;
  if (textAt(response, 'status') !== 'incomplete') return undefined;
  const reason = textAt(response, 'incomplete_details.reason')?.slice(0, 100) ?? 'incomplete';
  return { kind: reason === 'content_filter' ? 'refused' : 'cut', reason };
}

/** Opening a page or searching within one also calls the search tool, but has no fee. */
function isSearch(item: unknown): boolean {
  return textAt(item, 'type') === 'web_search_call' && (textAt(item, 'action.type') ?? 'search') === 'search';
}

function read(event: unknown): ReplyFacts {
  const response = valuesAt(event, 'response')[0] ?? event;
  const usage = valuesAt(response, 'usage')[0];
  const type = textAt(event, 'type');
  const last = LAST_EVENT.test(type ?? '');
  return {
    usage,
    model: textAt(response, 'model'),
    idle: IDLE_EVENT.test(type ?? ''),
    final: type === undefined || last,
    last,
    // A CLI may ask for the last event to come without the reply's items.
    earlyEnd: type === 'response.refusal.done' ? REFUSAL : earlyEnd(response),
    searches: valuesAt(response, 'output').filter(isSearch).length,
    tier: textAt(response, 'service_tier'),
    error: type === 'error' ? event : valuesAt(response, 'error')[0],
  };
}

function usage(count: Count): Reported {
  const input = count('input_tokens');
  const output = count('output_tokens');
  // Some servers leave reasoning out of `output_tokens`, but not out of the total.
  const rest = input === undefined ? 0 : (count('total_tokens') ?? 0) - input;
  const reasoning = count('output_tokens_details.reasoning_tokens') ?? 0;
  return {
    input,
    output: output === undefined ? undefined : Math.max(output, rest, reasoning),
    cacheRead: count('input_tokens_details.cached_tokens'),
    cacheWrite: count('input_tokens_details.cache_write_tokens'),
  };
}

function errorBody(_status: number, message: string): JsonObject {
  return { error: { type: 'invalid_request_error', message, param: null, code: null } };
}

export const responses = { auth: BEARER, providerTools, conversation, toolResult, read, usage, errorBody };
