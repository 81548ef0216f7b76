import type { IncomingMessage } from 'node:http';
import { parseJson } from '../util/json.ts';
import { JsonObject, valuesAt } from './json.ts';
import type { ApiEndpoint, ProtocolApi } from './protocol.ts';
import type { Headers } from './provider.ts';

const MAX_BODY_MIB = 32;
const MAX_NAME_LENGTH = 100;
/** Long enough for an ARN. */
const MAX_MODEL_LENGTH = 200;

/** A request that may go upstream. */
export interface ModelRequest {
  endpoint: ApiEndpoint;
  model: string;
  streams: boolean;
  /** The request only tests whether the model is offered, as Claude Code does on a cloud. */
  isProbe: boolean;
  /** For a turn of a conversation: the conversation's id, and its number of messages. */
  turn: { thread: string; messages: number } | null;
  headers: Headers;
  body: Buffer;
}

export interface RejectedRequest {
  status: number;
  message: string;
  tools?: string[];
}

export interface RequestPolicy {
  api: ProtocolApi;
  dummyKey: string;
  search: boolean;
  rename?: ((asked: string) => string) | undefined;
}

/** Null if the body is too large. The rest is then drained, so that the client still gets its answer. */
function readBody(request: IncomingMessage): Promise<Buffer | null> {
  const limit = MAX_BODY_MIB * 2 ** 20;
  if (Number(request.headers['content-length']) > limit) return Promise.resolve(null);
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > limit) resolve(null);
      else chunks.push(chunk);
    });
    request.on('end', () => resolve(Buffer.concat(chunks)));
    request.on('error', reject);
  });
}

function endpointOf({ method, url = '' }: IncomingMessage, api: ProtocolApi): ApiEndpoint | undefined {
  // The path is matched as it was sent, with nothing decoded or resolved, so it cannot turn into another path.
  const [path = '', query] = url.split('?');
  return method === 'POST' ? api.endpoint(path, new URLSearchParams(query)) : undefined;
}

function forbiddenTools(endpoint: ApiEndpoint, body: JsonObject, { api, search }: RequestPolicy): string[] {
  const tools = api.providerTools(body);
  if (endpoint.kind === 'search') tools.push({ name: endpoint.path.slice(1), search: true });
  const names = tools.filter((tool) => !(search && tool.search)).map(({ name }) => name.slice(0, MAX_NAME_LENGTH));
  return [...new Set(names)];
}

function passedHeaders(request: IncomingMessage, api: ProtocolApi): Headers {
  const headers = Object.entries(request.headers).map(([name, value]): [string, string] => [name, String(value)]);
  return Object.fromEntries(
    headers.filter(([name]) => name === 'accept' || name === 'user-agent' || api.headers.test(name)),
  );
}

function turnOf(
  { headers }: IncomingMessage,
  endpoint: ApiEndpoint,
  body: JsonObject,
  api: ProtocolApi,
): ModelRequest['turn'] {
  const messages = endpoint.kind === 'model' ? api.conversation(body) : null;
  return messages && { thread: String(api.thread(headers, body)), messages: messages.length };
}

function modelOf(endpoint: ApiEndpoint, body: JsonObject): string {
  return endpoint.model ?? (typeof body.model === 'string' ? body.model : '');
}

/** The same request for another model, which goes in the path or in the body as the protocol has it. */
export function withModel(
  endpoint: ApiEndpoint,
  body: JsonObject,
  model: string,
): { endpoint: ApiEndpoint; body: JsonObject } {
  if (!endpoint.model) return { endpoint, body: { ...body, model } };
  const path = endpoint.path.replace(`/${endpoint.model}:`, () => `/${encodeURI(model)}:`);
  return { endpoint: { ...endpoint, path, model }, body };
}

export async function admit(request: IncomingMessage, rules: RequestPolicy): Promise<ModelRequest | RejectedRequest> {
  const { api, dummyKey, rename } = rules;
  if (request.headers.upgrade?.toLowerCase() === 'websocket') {
    return { status: 426, message: 'WebSockets are not served. Use HTTP.' };
  }
  const endpoint = endpointOf(request, api);
  if (!endpoint) return { status: 404, message: `Only ${api.name}'s model endpoints are served.` };
  if (request.headers[api.auth.header] !== api.auth.prefix + dummyKey) {
    return { status: 401, message: `Send this run's key in the ${api.auth.header} header.` };
  }
  if ((request.headers['content-encoding'] ?? 'identity') !== 'identity') {
    return { status: 415, message: 'Send the request without compression.' };
  }

  const bytes = await readBody(request);
  if (!bytes) return { status: 413, message: `A request may be ${MAX_BODY_MIB} MiB at most.` };
  const body = JsonObject.safeParse(parseJson(bytes.toString())).data;
  if (!body) return { status: 400, message: 'The request must be a JSON object.' };
  // The price depends on the model, so a second spelling of the field must not name a different one.
  if (valuesAt(body, 'model').length > 1) return { status: 400, message: 'The request must name one model.' };
  const tools = forbiddenTools(endpoint, body, rules);
  if (tools.length > 0) {
    return { status: 400, message: `This stage may not use ${tools.join(', ')} on ${api.name}'s servers.`, tools };
  }
  const named = rename ? withModel(endpoint, body, rename(modelOf(endpoint, body))) : { endpoint, body };
  const sent = api.adapt?.(named.endpoint, named.body) ?? named;
  return {
    endpoint: sent.endpoint,
    model: modelOf(sent.endpoint, sent.body).slice(0, MAX_MODEL_LENGTH),
    streams: sent.endpoint.streams ?? body.stream === true,
    isProbe: Boolean(api.isProbed) && body.max_tokens === 1,
    turn: turnOf(request, endpoint, body, api),
    headers: passedHeaders(request, api),
    // The checked JSON is sent and not the original bytes, in which the vendor could read a repeated field differently.
    body: Buffer.from(JSON.stringify(sent.body)),
  };
}
