import { type JsonObject, nested, textAt, valuesAt } from '../json.ts';
import {
  type Count,
  type EarlyEnd,
  type ModelCall,
  OPENCODE_SESSION,
  outputIn,
  type ProtocolApi,
  type ProviderTool,
  type ReplyFacts,
  type Reported,
} from '../protocol.ts';

/** Tool search runs at Anthropic, but only over the request's own tools. */
const CLIENT_TOOL = /^(custom|(bash|text_editor|computer|memory)_\d{8}|tool_search_tool_(regex|bm25)(_\d{8})?)$/;
const SEARCH_TOOL = /^web_(search|fetch)_\d{8}$/;
/** An account can default to US-only inference, so the premium is read from the reply. */
const US_ONLY_PREMIUM = 1.1;

function providerTools(body: JsonObject): ProviderTool[] {
  const blocks = nested([...valuesAt(body, 'messages'), ...valuesAt(body, 'system')], ['content', 'source']);
  const tools = [...valuesAt(body, 'tools'), ...valuesAt(blocks, 'tool.definition')];
  return [
    ...valuesAt(tools, 'type')
      .map(String)
      .filter((type) => !CLIENT_TOOL.test(type))
      .map((name) => ({ name, search: SEARCH_TOOL.test(name) })),
    ...['mcp_servers', 'container']
      .filter((field) => valuesAt(body, field).length > 0)
      .map((name) => ({ name, search: false })),
    // Fast mode is refused, because its premium differs by model and the price list lacks it.
    ...valuesAt(body, 'speed')
      .filter((speed) => speed !== 'standard')
      .map(() => ({ name: 'fast mode', search: false })),
    ...valuesAt(blocks, 'source.url').map(() => ({ name: 'source.url', search: true })),
  ];
}

function earlyEnd(event: unknown): EarlyEnd | undefined {
  const reason = textAt(event, 'delta.stop_reason') ?? textAt(event, 'stop_reason');
  if (reason === 'refusal') return { kind: 'refused', reason };
  return reason === 'max_tokens' || reason === 'model_context_window_exceeded' ? { kind: 'cut', reason } : undefined;
}

/** Empty unless a step names its model, as an advisor or a fallback does. */
function stepsOf(iterations: unknown[]): ModelCall[] {
  const steps = iterations.map((step, index) => ({ path: `iterations.${index}`, model: textAt(step, 'model') }));
  return steps.some(({ model }) => model) ? steps : [];
}

function read(event: unknown): ReplyFacts {
  const type = textAt(event, 'type');
  const message = type === 'message_start' ? valuesAt(event, 'message') : event;
  const [usage] = valuesAt(message, 'usage');
  const iterations = valuesAt(usage, 'iterations');
  const fallback = iterations.findLast((step) => textAt(step, 'type') === 'fallback_message');
  const final = type === 'message_delta' || type === 'message';
  return {
    usage,
    model: textAt(fallback ?? message, 'model'),
    idle: type === 'ping',
    final,
    last: type === 'message_stop',
    earlyEnd: final ? earlyEnd(event) : undefined,
    steps: stepsOf(iterations),
    premium: textAt(usage, 'inference_geo') === 'us' ? US_ONLY_PREMIUM : 1,
    error: valuesAt(event, 'error')[0],
  };
}

/** The top-level counts leave out the steps that the vendor adds, such as a compaction. `iterations` lists all. */
function overIterations(count: Count): Count {
  const steps: string[] = [];
  while (count(`iterations.${steps.length}.input_tokens`) !== undefined) steps.push(`iterations.${steps.length}`);
  return (path) => {
    const sum = steps.reduce((total, step) => total + (count(`${step}.${path}`) ?? 0), 0);
    return sum > (count(path) ?? 0) ? sum : count(path);
  };
}

function usage(reported: Count): Reported {
  const count = overIterations(reported);
  const fresh = count('input_tokens');
  const cacheRead = count('cache_read_input_tokens') ?? 0;
  const cacheWrite = count('cache_creation_input_tokens') ?? 0;
  return {
    input: fresh === undefined ? undefined : fresh + cacheRead + cacheWrite,
    output: count('output_tokens'),
    cacheRead,
    cacheWrite,
    cacheWriteHour: count('cache_creation.ephemeral_1h_input_tokens'),
    searches: count('server_tool_use.web_search_requests'),
  };
}

export const anthropic: ProtocolApi = {
  name: 'Anthropic',
  baseUrl: 'https://api.anthropic.com',
  auth: { header: 'x-api-key', prefix: '' },
  bearerElsewhere: true,
  headers: /^(anthropic-version|anthropic-beta|x-app|x-claude-code-session-id)$/,
  endpoint(path, query) {
    const beta = query.get('beta') === 'true' ? '?beta=true' : '';
    if (path === '/v1/messages') return { path: path + beta, kind: 'model' };
    if (path === '/v1/messages/count_tokens') return { path: path + beta, kind: 'count' };
    return undefined;
  },
  providerTools,
  conversation: (body) => (valuesAt(body, 'tools.input_schema').length > 0 ? valuesAt(body, 'messages') : null),
  toolResult: (message) =>
    valuesAt(message, 'content.type').includes('tool_result') ? outputIn(message, 'content', 'text') : null,
  thread: (headers) => headers[OPENCODE_SESSION] ?? headers['x-claude-code-agent-id'],
  read,
  usage,
  errors: [
    ['workspace', /anthropic-workspace-id|Workspace \S+ not found/],
    ['retention', /must have data retention enabled|data retention mode \S+ is not available/],
    ['refused', /Output blocked by content filtering policy/],
    ['quota', /"billing_error"|credit balance is too low|reached your (specified )?(\w+ )?API usage limits/i],
    // The tier's monthly cap comes as a rate limit, which no wait fixes.
    ['quota', /"enforced_spend_limit_reached"/],
    ['old_cli', /"claude_code_version_too_old"/],
    ['on_hold', /"organization_on_hold"/],
    ['bad_key', /"claude_code_key_creator_not_member"/],
    ['bad_key', /"(authentication|permission)_error"|organization has been disabled/],
    ['unknown_model', /"not_found_error".*"model: |"model: .*"not_found_error"/],
    ['overloaded', /"(overloaded|rate_limit|api|timeout)_error"/],
  ],
  errorBody: (_status, message) => ({ type: 'error', error: { type: 'invalid_request_error', message } }),
};
