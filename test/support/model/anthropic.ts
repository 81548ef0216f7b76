import { type Call, type Json, type Protocol, type Reply, SIDE_TOKENS, textOf } from './protocol.ts';
import { SEARCH_RESULT, type Tokens, type ToolTurn } from './script.ts';

export const anthropic: Protocol = {
  paths: /^\/v1\/messages(\/count_tokens)?$/,
  key: (headers) => headers['x-api-key'],
  side(call) {
    if (call.path.endsWith('/count_tokens')) return { json: { input_tokens: JSON.stringify(call.body).length >> 2 } };
    const tools: Json[] = call.body.tools ?? [];
    if (tools.length === 0) return message(call, [{ type: 'text', text: 'Scripted.' }], SIDE_TOKENS);
    if (!tools.some((tool) => tool.type?.startsWith('web_search'))) return null;
    const { title, url, text } = SEARCH_RESULT;
    const found = { type: 'web_search_result', title, url, encrypted_content: 'c2NyaXB0ZWQ=' };
    const content = [
      { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query: 'scripted' } },
      { type: 'web_search_tool_result', tool_use_id: 'srvtoolu_1', content: [found] },
      { type: 'text', text },
    ];
    return message(call, content, SIDE_TOKENS);
  },
  read({ body }) {
    const blocks: Json[] = body.messages
      .filter((entry: Json) => entry.role === 'user')
      .flatMap(({ content }: Json) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content));
    return {
      prompt: textOf(blocks.filter((block) => block.type === 'text')),
      tools: body.tools.map((tool: Json) => tool.name),
      results: blocks.filter((block) => block.type === 'tool_result').map((block) => textOf(block.content)),
    };
  },
  searchesItself: () => false,
  answer(call, { id, turn, tokens, toolCall: other }) {
    const block =
      'text' in turn
        ? { type: 'text', text: turn.text }
        : { type: 'tool_use', id: `toolu_${id}`, ...(other ?? toolCall(turn)) };
    return message(call, [block], tokens);
  },
};

function toolCall(turn: ToolTurn): { name: string; input: object } {
  if ('shell' in turn) return { name: 'Bash', input: { command: turn.shell, run_in_background: turn.background } };
  if ('desk' in turn) return { name: `mcp__${turn.server ?? 'baton'}__${turn.desk}`, input: turn.input ?? {} };
  if ('delegate' in turn) return { name: 'Agent', input: { description: 'Scripted', prompt: turn.delegate } };
  if ('read' in turn) return { name: 'Read', input: { file_path: turn.read } };
  if ('search' in turn) return { name: 'WebSearch', input: { query: turn.search } };
  return { name: 'Write', input: { file_path: turn.write.path, content: turn.write.content } };
}

function message({ body }: Call, content: Json[], tokens: Tokens): Reply {
  const usage = {
    input_tokens: tokens.input - tokens.cached,
    cache_read_input_tokens: tokens.cached,
    cache_creation_input_tokens: 0,
  };
  const spent = {
    output_tokens: tokens.output,
    server_tool_use: { web_search_requests: content.filter((block) => block.type === 'server_tool_use').length },
  };
  const head = { id: `msg_${crypto.randomUUID()}`, type: 'message', role: 'assistant', model: body.model };
  const stop = { stop_reason: content.at(-1).type === 'tool_use' ? 'tool_use' : 'end_turn', stop_sequence: null };
  if (!body.stream) return { json: { ...head, content, ...stop, usage: { ...usage, ...spent } } };
  const start = { ...head, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } };
  return {
    events: [
      { type: 'message_start', message: start },
      ...content.flatMap((block, index) => blockEvents(block).map((event) => ({ ...event, index }))),
      { type: 'message_delta', delta: stop, usage: spent },
      { type: 'message_stop' },
    ],
  };
}

function blockEvents(block: Json): object[] {
  const start = (rest: object) => ({ type: 'content_block_start', content_block: { ...block, ...rest } });
  const delta = (change: object) => ({ type: 'content_block_delta', delta: change });
  const stop = { type: 'content_block_stop' };
  if ('text' in block) return [start({ text: '' }), delta({ type: 'text_delta', text: block.text }), stop];
  if (!('input' in block)) return [start({}), stop];
  return [start({ input: {} }), delta({ type: 'input_json_delta', partial_json: JSON.stringify(block.input) }), stop];
}
