import { entriesOf, type JsonObject, nested, sameField, textAt, valuesAt } from '../json.ts';
import {
  type ApiEndpoint,
  type Count,
  type EarlyEnd,
  OPENCODE_SESSION,
  type ProtocolApi,
  type ProviderTool,
  type ReplyFacts,
  type Reported,
  type ToolResult,
} from '../protocol.ts';

const PATH = /^\/v1(?:beta)?\/models\/(\w[\w.-]{0,99}):(generateContent|streamGenerateContent|countTokens)$/;
const REFUSAL = /SAFETY|BLOCKLIST|PROHIBITED_CONTENT|SPII/;
const SEARCH_TOOLS = ['googleSearch', 'googleSearchRetrieval', 'urlContext'];

function endpoint(path: string, query: URLSearchParams): ApiEndpoint | undefined {
  const [, model, method] = PATH.exec(path) ?? [];
  if (model === undefined) return undefined;
  const alt = query.get('alt') === 'sse' ? '?alt=sse' : '';
  return {
    path: path + alt,
    kind: method === 'countTokens' ? 'count' : 'model',
    model,
    streams: method === 'streamGenerateContent',
  };
}

/** Cloud Storage does not count as the web, because Vertex AI reads it with the account's own permissions. */
function isOnTheWeb(uri: unknown): boolean {
  const url = URL.canParse(String(uri)) ? new URL(String(uri)) : null;
  return (
    /^https?:$/.test(url?.protocol ?? '') &&
    !/(^|\.)storage\.(googleapis|cloud\.google)\.com\.?$/.test(url?.hostname ?? '')
  );
}

function providerTools(body: JsonObject): ProviderTool[] {
  const requests = nested([body], ['generateContentRequest']);
  const parts = nested(requests, ['contents', 'systemInstruction', 'parts', 'functionResponse']);
  return [
    ...valuesAt(requests, 'tools')
      .flatMap(entriesOf)
      .filter(([name]) => !sameField(name, 'functionDeclarations'))
      .map(([name]) => ({ name, search: SEARCH_TOOLS.some((tool) => sameField(tool, name)) })),
    // Cached content can hold tools that the gateway cannot see.
    ...valuesAt(requests, 'cachedContent').map(() => ({ name: 'cachedContent', search: false })),
    ...valuesAt(parts, 'fileData').map((file) => ({
      name: 'fileData',
      search: valuesAt(file, 'fileUri').every(isOnTheWeb),
    })),
  ];
}

/** Gemini keeps adding finish reasons, and only `STOP` means that the reply is complete. */
function earlyEnd(finish: string | undefined, block: string | undefined): EarlyEnd | undefined {
  if (block) return { kind: 'refused', reason: block.slice(0, 100) };
  if (!finish || finish === 'STOP') return undefined;
  return { kind: REFUSAL.test(finish) ? 'refused' : 'cut', reason: finish.slice(0, 100) };
}

function read(event: unknown): ReplyFacts {
  const finish = textAt(event, 'candidates.finishReason');
  const block = textAt(event, 'promptFeedback.blockReason');
  const final = Boolean(finish ?? block);
  return {
    usage: valuesAt(event, 'usageMetadata')[0],
    model: textAt(event, 'modelVersion'),
    final,
    earlyEnd: earlyEnd(finish, block),
    recounts: final && valuesAt(event, 'usageMetadata.promptTokenCount').some((count) => Number(count) > 0),
    searches: valuesAt(event, 'candidates.groundingMetadata.webSearchQueries').length,
    error: valuesAt(event, 'error')[0],
  };
}

function usage(count: Count): Reported {
  const prompt = count('promptTokenCount');
  const input = prompt === undefined ? undefined : prompt + (count('toolUsePromptTokenCount') ?? 0);
  // Gemini leaves out a count that is zero, so the total says whether a missing one was.
  const written = (count('candidatesTokenCount') ?? 0) + (count('thoughtsTokenCount') ?? 0);
  const total = count('totalTokenCount');
  const output = total === undefined || input === undefined ? written || undefined : Math.max(written, total - input);
  return { input, output, cacheRead: count('cachedContentTokenCount') };
}

/** A function's response is any object, so the text becomes one more field of it. */
function toolResult(message: unknown): ToolResult | null {
  const response = valuesAt(message, 'parts.functionResponse.response').at(-1);
  return response ? { append: (note) => void Object.assign(response, { note }) } : null;
}

export const gemini: ProtocolApi = {
  name: 'Gemini',
  baseUrl: 'https://generativelanguage.googleapis.com',
  auth: { header: 'x-goog-api-key', prefix: '' },
  headers: /^x-goog-api-client$/,
  endpoint,
  providerTools,
  conversation: (body) => (valuesAt(body, 'tools.functionDeclarations').length > 0 ? valuesAt(body, 'contents') : null),
  toolResult,
  // Only a subagent of Gemini CLI has this tool.
  thread: (headers, body) =>
    headers[OPENCODE_SESSION] ?? valuesAt(body, 'tools.functionDeclarations.name').includes('complete_task'),
  read,
  usage,
  errors: [
    // "You exceeded your current quota" alone proves nothing: a per-minute limit says so too.
    ['quota', /"quotaId":"[^"]*(PerDay|Daily)|limit: 0\b|credits are depleted|spending cap|enable billing on/i],
    ['region', /User location is not supported/],
    ['bad_key', /"API_KEY_INVALID"|API key (not valid|expired)|"(UNAUTHENTICATED|PERMISSION_DENIED)"/],
    ['unknown_model', /models\/\S+ is (not found|no longer available)|unexpected model name format/],
    ['overloaded', /"(RESOURCE_EXHAUSTED|UNAVAILABLE|INTERNAL|DEADLINE_EXCEEDED)"/],
  ],
  errorBody: (code, message) => ({ error: { code, message, status: 'INVALID_ARGUMENT' } }),
};
