import { type Answer, type Call, type Json, type Protocol, type Reply, SIDE_TOKENS, textOf } from './protocol.ts';
import { SEARCH_RESULT, type Tokens, type ToolTurn } from './script.ts';

/** Codex's longest wait for a command. After its usual ten seconds, it would go on with the command still running. */
const WAIT_MS = 30_000;
const IMAGE = /\.(png|jpg|webp)$/;

/** What OpenAI and xAI share: the Responses API. */
const shared = {
  key: (headers) => /^Bearer (.+)$/.exec(headers.authorization ?? '')?.[1],
  read({ body }) {
    const items: Json[] = body.input;
    const said = items
      .filter((item) => item.role === 'user' || item.type === 'agent_message')
      .map((item) => textOf(item.content));
    return {
      prompt: said.join('\n'),
      tools: toolNames(body),
      results: items.filter((item) => item.type?.endsWith('_call_output')).map((item) => textOf(item.output)),
    };
  },
  searchesItself: ({ body }) => (body.tools ?? []).some((tool: Json) => tool.type === 'web_search'),
} satisfies Partial<Protocol>;

export const openai: Protocol = {
  ...shared,
  paths: /^\/v1\/(responses|alpha\/search)$/,
  side(call) {
    if (call.path.endsWith('/search')) return { json: { output: `${SEARCH_RESULT.text} ${SEARCH_RESULT.url}` } };
    return toolNames(call.body).length === 0 ? response(call, [message('Scripted.')], SIDE_TOKENS) : null;
  },
  answer: (call, answer) => respond(call, answer, (turn) => codexCall(turn, toolNames(call.body))),
};

export const xai: Protocol = {
  ...shared,
  paths: /^\/v1\/responses$/,
  side(call) {
    const tools = toolNames(call.body);
    if (tools.includes('session_title')) {
      const title = functionCall('session_title', { session_title: 'A scripted run' });
      return response(call, [{ ...title, id: 'fc_title', call_id: 'call_title' }], SIDE_TOKENS);
    }
    return tools.includes('read_file') || tools.includes('read')
      ? null
      : response(call, [message(SEARCH_RESULT.text)], SIDE_TOKENS);
  },
  answer: (call, answer) => respond(call, answer, grokCall),
};

/** In Codex's code mode, the tools come as an input item, and most are functions described within `exec`. */
function toolNames(body: Json): string[] {
  const items: Json[] = Array.isArray(body.input) ? body.input : [];
  const tools: Json[] = [body, ...items].flatMap((holder) => holder.tools ?? []).flatMap((tool) => tool.tools ?? tool);
  const described: string = tools.find((tool) => tool.name === 'exec')?.description ?? '';
  const nested = [...described.matchAll(/declare const tools: \{ (\w+)\(/g)].map((match) => match[1] as string);
  return [...tools.map((tool) => tool.name ?? tool.type), ...nested];
}

function functionCall(name: string, input: object): object {
  return { type: 'function_call', name, arguments: JSON.stringify(input) };
}

function grokCall(turn: ToolTurn): object {
  if ('shell' in turn) return functionCall('run_terminal_command', { command: turn.shell, description: 'Scripted' });
  if ('desk' in turn)
    return functionCall('use_tool', {
      tool_name: `${turn.server ?? 'baton'}__${turn.desk}`,
      tool_input: turn.input ?? {},
    });
  if ('delegate' in turn)
    return functionCall('spawn_subagent', { prompt: turn.delegate, description: 'Scripted', background: false });
  if ('read' in turn) return functionCall('read_file', { target_file: turn.read });
  if ('search' in turn) return functionCall('web_search', { query: turn.search });
  return functionCall('write', { file_path: turn.write.path, content: turn.write.content });
}

function codexCall(turn: ToolTurn, tools: string[]): object {
  if ('read' in turn && !IMAGE.test(turn.read) && !tools.includes('exec_command'))
    return codexCall({ desk: 'inspect', input: { command: cat(turn.read) } }, tools);
  const collaborate = (name: string, input: object) => ({ ...functionCall(name, input), namespace: 'collaboration' });
  if ('delegate' in turn)
    return collaborate('spawn_agent', { task_name: 'scripted', message: turn.delegate, fork_turns: 'none' });
  if ('codex' in turn) return collaborate(turn.codex, {});
  const [name, input] = codexTool(turn);
  if (tools.includes('exec')) {
    const result = `await tools.${name}(${JSON.stringify(input)})`;
    const shown = name.endsWith('__show_image')
      ? `for (const part of (${result}).content) (part.type === 'image' ? image : text)(part)`
      : `${name === 'view_image' ? 'image' : 'text'}(${result})`;
    return { type: 'custom_tool_call', name: 'exec', input: shown };
  }
  if ('desk' in turn)
    return { ...functionCall(turn.desk, input as object), namespace: `mcp__${turn.server ?? 'baton'}` };
  return typeof input === 'string' ? { type: 'custom_tool_call', name, input } : functionCall(name, input);
}

function cat(path: string): string {
  return `cat '${path.replaceAll("'", "'\\''")}'`;
}

function codexTool(turn: ToolTurn): [string, string | object] {
  if ('shell' in turn) return ['exec_command', { cmd: turn.shell, yield_time_ms: WAIT_MS }];
  if ('desk' in turn) return [`mcp__${turn.server ?? 'baton'}__${turn.desk}`, turn.input ?? {}];
  if ('read' in turn && IMAGE.test(turn.read)) return ['view_image', { path: turn.read }];
  if ('read' in turn) return ['exec_command', { cmd: cat(turn.read) }];
  if ('search' in turn) return ['web__run', { search_query: [{ q: turn.search }] }];
  const lines = turn.write.content.replace(/\n$/, '').split('\n');
  const added = lines.map((line) => `+${line}\n`).join('');
  return ['apply_patch', `*** Begin Patch\n*** Add File: ${turn.write.path}\n${added}*** End Patch\n`];
}

function message(text: string): object {
  const content = [{ type: 'output_text', text, annotations: [] }];
  return { type: 'message', id: `msg_${crypto.randomUUID()}`, role: 'assistant', content };
}

function respond(
  call: Call,
  { id, turn, searches, tokens, toolCall: other }: Answer,
  ownCall: (turn: ToolTurn) => object,
): Reply {
  const toolCall = other ? () => functionCall(other.name, other.input) : ownCall;
  const searched = searches.map((query, index) => ({
    type: 'web_search_call',
    id: `ws_${id}_${index}`,
    action: { type: 'search', query, sources: [{ type: 'url', url: SEARCH_RESULT.url }] },
  }));
  const last = 'text' in turn ? message(turn.text) : { ...toolCall(turn), id: `fc_${id}`, call_id: `call_${id}` };
  return response(call, [...searched, last], tokens);
}

function response({ body }: Call, items: Json[], tokens: Tokens): Reply {
  const output = items.map((item) => ({ ...item, status: 'completed' }));
  const head = { id: `resp_${crypto.randomUUID()}`, object: 'response', created_at: 1_800_000_000, model: body.model };
  const usage = {
    input_tokens: tokens.input,
    input_tokens_details: { cached_tokens: tokens.cached },
    output_tokens: tokens.output,
    output_tokens_details: { reasoning_tokens: tokens.reasoning },
    total_tokens: tokens.input + tokens.output,
  };
  const completed = { ...head, status: 'completed', output, usage };
  if (!body.stream) return { json: completed };
  const events = [
    { type: 'response.created', response: { ...head, status: 'in_progress', output: [] } },
    ...output.flatMap((item, index) => itemEvents(item).map((event) => ({ ...event, output_index: index }))),
    { type: 'response.completed', response: completed },
  ];
  return { events: events.map((event, sequence_number) => ({ ...event, sequence_number })) };
}

function itemEvents(item: Json): object[] {
  const done = { type: 'response.output_item.done', item };
  if (item.type === 'web_search_call') {
    const steps = ['in_progress', 'searching', 'completed'];
    return [
      { type: 'response.output_item.added', item: { ...item, status: 'in_progress' } },
      ...steps.map((step) => ({ type: `response.web_search_call.${step}`, item_id: item.id })),
      done,
    ];
  }
  if (item.type === 'function_call')
    return [{ type: 'response.output_item.added', item: { ...item, status: 'in_progress', arguments: '' } }, done];
  if (item.type !== 'message') return [done];
  return [
    { type: 'response.output_item.added', item: { ...item, status: 'in_progress', content: [] } },
    { type: 'response.output_text.delta', item_id: item.id, content_index: 0, delta: item.content[0].text },
    done,
  ];
}
