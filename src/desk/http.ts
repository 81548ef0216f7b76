// MCP's Streamable HTTP in its stateless form: one POST, one JSON reply. The SDK's server would do the same, but it
// brings a JSON Schema compiler and a second zod into an action that every run has to download.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { z } from 'zod';
import type { Task } from '../machine/task.ts';
import type { StageCall } from './model/desk.ts';
import { StageDesk } from './stage-desk.ts';
import { type ExtraTool, extraResult, listTools, runTool, SERVER_INFO, type ToolListing } from './tools.ts';

const PROTOCOL_VERSIONS = ['2025-11-25', '2025-06-18'] as const;
const MAX_BODY_BYTES = 1024 * 1024;

const KEEP_ALIVE_MS = 15_000;
const JSON_TYPE = { 'content-type': 'application/json' };

const Request = z.object({
  id: z.union([z.string(), z.number()]).optional(),
  method: z.string(),
  params: z
    .object({
      protocolVersion: z.enum(PROTOCOL_VERSIONS).catch(PROTOCOL_VERSIONS[0]),
      name: z.string().default(''),
      arguments: z.unknown().optional(),
    })
    .prefault({ protocolVersion: PROTOCOL_VERSIONS[0] }),
});

/**
 * An empty desk has nothing to read, search or acknowledge, and each tool's description is paid for in every request.
 */
const FOR_EMPTY_DESK = ['get_pipeline', 'send_message', 'publish_context'];

/** A stage has only its own pipeline, so it need not be told how to name one. */
function withoutPipeline(tool: ToolListing): ToolListing {
  const { pipeline: _, ...properties } = tool.inputSchema.properties ?? {};
  return { ...tool, inputSchema: { ...tool.inputSchema, properties } };
}

/**
 * A `command` agent is offered every tool. A tool that is not offered can still be called. The list depends on as little
 * of the task as it can: a request begins with it, so a change misses the vendor's cache for the whole conversation.
 */
export function toolsOffered({ agent, desk }: Task, extra: Record<string, ExtraTool>): ToolListing[] {
  const all = listTools(extra);
  if (!agent || !('cli' in agent)) return all;
  const isEmpty = !desk || desk.messages.length + desk.context.length === 0;
  return all.filter(({ name }) => !isEmpty || name in extra || FOR_EMPTY_DESK.includes(name)).map(withoutPipeline);
}

async function answer(
  task: Task,
  desk: StageDesk,
  extra: Record<string, ExtraTool>,
  { method, params }: z.infer<typeof Request>,
): Promise<object> {
  switch (method) {
    case 'initialize': {
      const server = { capabilities: { tools: {} }, serverInfo: SERVER_INFO };
      return { result: { protocolVersion: params.protocolVersion, ...server } };
    }
    case 'ping':
      return { result: {} };
    case 'tools/list':
      return { result: { tools: toolsOffered(task, extra) } };
    case 'tools/call': {
      const tool = Object.hasOwn(extra, params.name) && extra[params.name];
      if (tool) return { result: await extraResult(tool, params.arguments) };
      return { result: await runTool(() => desk.call(params.name, params.arguments)) };
    }
    default:
      return { error: { code: -32601, message: 'Method not found' } };
  }
}

export type RequestHandler = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

export function serveDesk(task: Task, calls: StageCall[], extra: Record<string, ExtraTool>): RequestHandler {
  const desk = new StageDesk(task, calls);
  return async (incoming, response) => {
    const end = (body: object): void => void response.end(JSON.stringify({ jsonrpc: '2.0', id: null, ...body }));
    const refuse = (status: number, message: string): void => {
      response.writeHead(status, JSON_TYPE);
      end({ error: { code: -32600, message } });
    };
    if (incoming.method !== 'POST') return void response.writeHead(405, { allow: 'POST' }).end();
    if (!(Number(incoming.headers['content-length']) <= MAX_BODY_BYTES))
      return refuse(413, 'Send a Content-Length, of 1 MiB at most.');
    const request = Request.safeParse(await json(incoming).catch(() => null)).data;
    if (!request) return refuse(400, 'Send one JSON-RPC request.');
    if (request.id === undefined) return void response.writeHead(202).end();
    response.writeHead(200, JSON_TYPE);
    // Spaces keep the connection alive, since HTTP clients time out on a silent reply and JSON may begin with
    // whitespace.
    using _alive = setInterval(() => response.write(' '), KEEP_ALIVE_MS);
    end({ id: request.id, ...(await answer(task, desk, extra, request)) });
  };
}
