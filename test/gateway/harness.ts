import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { withVendorKey } from '../../src/gateway/providers/shared/settings.ts';
import { startGateway } from '../../src/gateway/server.ts';

export const KEY = 'sk-real/0123456789abcdef';
const PATHS = {
  anthropic: '/v1/messages?beta=true',
  openai: '/v1/responses',
  xai: '/v1/responses',
  gemini: '/v1beta/models/m:streamGenerateContent?alt=sse',
};

export const frames = (...events) => events.map((event) => `data: ${JSON.stringify(event)}\r\n\r\n`).join('');
export const open = (res) => res.writeHead(200, { 'content-type': 'text/event-stream' });
export const sse =
  (...events) =>
  (res) =>
    open(res).end(frames(...events));
export const json =
  (body, status = 200, headers = {}) =>
  (res) =>
    res.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
export const start = (usage) => ({ type: 'message_start', message: { usage } });
export const delta = (usage, stop_reason = 'end_turn') => ({ type: 'message_delta', delta: { stop_reason }, usage });
export const STOP = { type: 'message_stop' };
export const OPENING = ['response.created', 'response.in_progress'].map((type) => ({
  type,
  response: { usage: null },
}));
/** One dollar at the harness's price for the model `m`. */
export const dollar = sse(start({ input_tokens: 900_000 }), delta({ output_tokens: 10_000 }), STOP);

/** A loopback server that answers with each reply in turn, and then keeps to the last. */
export async function serve(...replies) {
  const seen = [];
  const server = createServer(async (req, res) => {
    seen.push({ url: req.url, headers: req.headers, body: await text(req) });
    replies[Math.min(seen.length, replies.length) - 1](res, req);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const firstReply = once(server, 'request').then(([, res]) => res);
  return { seen, firstReply, url: `http://127.0.0.1:${server.address().port}` };
}

export async function setUp(vendor, replies, options = {}) {
  const { seen, firstReply, url } = await serve(...[replies].flat());
  const bearer = vendor === 'openai' || vendor === 'xai';
  const gateway = await startGateway({
    env: {},
    search: false,
    maxTurns: 100,
    maxUsd: 100,
    prices: { m: { input: 1, output: 10, cache_read: 0.1 } },
    ...options,
    provider: withVendorKey(vendor, { key: KEY, baseUrl: `${url}/corp/${bearer ? 'v1' : ''}`, ...options.credential }),
    timeouts: { retryDelaysMs: [0, 0, 0], ...options.timeouts },
  });
  onTestFinished(() => gateway[Symbol.asyncDispose]());
  const auth = bearer
    ? { authorization: `Bearer ${gateway.dummyKey}` }
    : { [vendor === 'gemini' ? 'x-goog-api-key' : 'x-api-key']: gateway.dummyKey };

  async function begin(body = {}, { headers, ...rest } = {}) {
    const target = { socketPath: gateway.socket, path: PATHS[vendor], method: 'POST', agent: false };
    const req = request({ ...target, headers: { ...auth, ...headers }, ...rest });
    req.end(typeof body === 'string' ? body : JSON.stringify({ model: 'm', ...body }));
    return (await once(req, 'response'))[0];
  }
  async function call(body, init) {
    const res = await begin(body, init);
    return { status: res.statusCode, headers: res.headers, body: await text(res) };
  }
  return { gateway, seen, firstReply, begin, call };
}
