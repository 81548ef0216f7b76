// The Chat Completions protocol, which nearly every server of open models speaks.
import { type JsonObject, textAt, valuesAt } from '../json.ts';
import {
  type Count,
  type EarlyEnd,
  outputIn,
  type ProtocolApi,
  type ProviderTool,
  type ReplyFacts,
  type Reported,
} from '../protocol.ts';
import { openai } from './openai.ts';

function providerTools(body: JsonObject): ProviderTool[] {
  const parts = valuesAt(body, 'messages.content');
  const isRemote = (url: unknown): boolean => typeof url === 'string' && !url.startsWith('data:');
  return [
    ...valuesAt(body, 'tools.type')
      .filter((type) => type !== 'function')
      .map((type) => ({ name: String(type), search: false })),
    ...['web_search_options', 'search_parameters', 'data_sources', 'extra_body']
      .filter((field) => valuesAt(body, field).length > 0)
      .map((name) => ({ name, search: false })),
    ...['image_url', 'image_url.url', 'video_url.url', 'audio_url.url', 'file.file_data']
      .filter((field) => valuesAt(parts, field).some(isRemote))
      .map((name) => ({ name, search: false })),
  ];
}

function earlyEnd(reason: string | undefined): EarlyEnd | undefined {
  if (reason === 'content_filter') return { kind: 'refused', reason };
  return reason === 'length' ? { kind: 'cut', reason } : undefined;
}

/** The usage comes in a chunk of its own, after the one that ends the content. */
function read(event: unknown): ReplyFacts {
  const reason = textAt(event, 'choices.finish_reason');
  return {
    usage: valuesAt(event, 'usage')[0],
    model: textAt(event, 'model'),
    final: Boolean(reason),
    earlyEnd: earlyEnd(reason),
    error: valuesAt(event, 'error')[0],
  };
}

function usage(count: Count): Reported {
  const input = count('prompt_tokens');
  const output = count('completion_tokens');
  // Some servers leave reasoning out of `completion_tokens`, but not out of the total.
  const rest = input === undefined ? 0 : (count('total_tokens') ?? 0) - input;
  return {
    input,
    output: output === undefined ? undefined : Math.max(output, rest),
    cacheRead: count('prompt_tokens_details.cached_tokens') ?? count('prompt_cache_hit_tokens'),
    cacheWrite: count('prompt_tokens_details.cache_write_tokens'),
  };
}

export const chat: ProtocolApi = {
  ...openai,
  headers: /^x-session-affinity$/,
  endpoint: (path) => (path === '/v1/chat/completions' ? { path: '/chat/completions', kind: 'model' } : undefined),
  providerTools,
  conversation: (body) => (valuesAt(body, 'tools.function').length > 0 ? valuesAt(body, 'messages') : null),
  toolResult: (message) => (textAt(message, 'role') === 'tool' ? outputIn(message, 'content', 'text') : null),
  read,
  usage,
};
