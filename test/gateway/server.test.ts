import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { delta, dollar, frames, json, KEY, open, STOP, setUp, start } from './harness.ts';

test.each([
  ['anthropic', '/corp/v1/messages?beta=true', { 'x-api-key': KEY }],
  ['openai', '/corp/v1/responses', { authorization: `Bearer ${KEY}` }],
  ['xai', '/corp/v1/responses', { authorization: `Bearer ${KEY}` }],
  ['gemini', '/corp/v1beta/models/m:streamGenerateContent?alt=sse', { 'x-goog-api-key': KEY }],
])('%s gets the real key and no stray header', async (vendor, url, headers) => {
  const { call, seen, gateway } = await setUp(vendor, json({}));
  await call({}, { headers: { cookie: 'stray', 'x-http-method-override': 'stray', 'openai-project': 'stray' } });
  expect(seen).toMatchObject([{ url, headers }]);
  expect(JSON.stringify(seen)).not.toMatch(new RegExp(`stray|${gateway.dummyKey}`));
  await gateway.finish();
  expect(existsSync(gateway.socket)).toBe(false);
});

test.each([
  [404, {}, { path: '/v1/files' }],
  [404, {}, { path: '/v1/messages/../files' }],
  [404, {}, { path: '/v1/messages/batches' }],
  [404, {}, { path: 'http://127.0.0.1/v1/messages' }],
  [404, {}, { method: 'PUT' }],
  [401, {}, { headers: { 'x-api-key': 'other' } }],
  [415, {}, { headers: { 'content-encoding': 'gzip' } }],
  [413, {}, { headers: { 'content-length': 2 ** 26 } }],
  [426, '', { method: 'GET', headers: { connection: 'Upgrade', upgrade: 'websocket' } }],
  [400, 'not json', {}],
])('answers %i to %j %j without forwarding it', async (status, body, init) => {
  const { call, seen, gateway } = await setUp('anthropic', dollar);
  expect((await call(body, init)).status).toBe(status);
  expect([seen, gateway.stopped.aborted]).toEqual([[], false]);
});

test('forwards neither an unknown query nor a field that a repeat hid', async () => {
  const { call, seen } = await setUp('gemini', json({}));
  await call('{"tools":[{"urlContext":{}}],"tools":[]}', { path: '/v1beta/models/m:generateContent?key=other' });
  expect(seen).toMatchObject([{ url: '/corp/v1beta/models/m:generateContent', body: '{"tools":[]}' }]);
});

const user = (...content) => [{ role: 'user', content }];
const inResult = { type: 'tool_result', content: [{ type: 'image', source: { type: 'url', url: 'u' } }] };
const inNamespace = { type: 'additional_tools', tools: [{ type: 'namespace', tools: [{ type: 'mcp' }] }] };

test.each([
  ['anthropic', 'web_search_20250305', 200, { tools: [{ type: 'web_search_20250305' }] }],
  ['anthropic', 'source.url', 200, { messages: user(inResult) }],
  ['anthropic', 'code_execution_20250825', 400, { tools: [{ type: 'code_execution_20250825' }] }],
  ['anthropic', 'fast mode', 400, { speed: 'fast' }],
  ['anthropic', 'mcp_servers', 400, { mcp_servers: [{ url: 'u' }] }],
  ['openai', 'web_search', 200, { tools: [{ type: 'web_search' }] }],
  ['openai', 'image_url', 200, { input: user({ type: 'input_image', image_url: 'u' }) }],
  ['openai', 'mcp', 400, { input: [inNamespace] }],
  ['openai', 'shell', 400, { tools: [{ type: 'shell', environment: { type: 'container_auto' } }] }],
  ['openai', 'background', 400, { background: true }],
  ['openai', 'alpha/search', 200, {}, { path: '/v1/alpha/search' }],
  ['xai', 'x_search', 200, { tools: [{ type: 'x_search' }] }],
  ['openai', 'web_search', 200, { tools: [{ type: 'web_search', external_web_access: false }] }],
  ['xai', 'web_search', 200, { tools: [{ type: 'web_search', external_web_access: false }] }],
  ['gemini', 'google_search', 200, { tools: { google_search: {} } }],
  ['gemini', 'fileData', 200, { contents: [{ parts: [{ file_data: { file_uri: 'https://example.com/a' } }] }] }],
  ['gemini', 'codeExecution', 400, { tools: [{ functionDeclarations: [], codeExecution: {} }] }],
])('%s: %s is refused, and in research gets %i', async (vendor, name, inResearch, body, init = {}) => {
  const closed = await setUp(vendor, json({}));
  expect([(await closed.call(body, init)).status, closed.seen]).toEqual([400, []]);
  expect(await closed.gateway.finish()).toMatchObject({ failure: null, refusedTools: [name] });
  const research = await setUp(vendor, json({}), { search: true });
  expect((await research.call(body, init)).status).toBe(inResearch);
});

test.each([
  ['anthropic', { tools: [{ name: 'Read' }], messages: user({ type: 'tool_use', input: { source: { url: 'u' } } }) }],
  ['openai', { tools: [{ type: 'function' }], background: false }],
  ['openai', { input: [{ type: 'additional_tools', tools: [{ type: 'namespace', tools: [{ type: 'custom' }] }] }] }],
  ['xai', { input: user({ type: 'input_image', image_url: 'data:image/png;base64,AA' }) }],
  ['gemini', { tools: [{ functionDeclarations: [{ name: 'read_file' }] }] }],
])('%s: an ordinary request passes', async (vendor, body) => {
  const { call } = await setUp(vendor, json({}));
  expect((await call(body)).status).toBe(200);
});

test.each([200, 400, 401])('the key does not come back in a %i reply', async (status) => {
  const headers = { 'request-id': KEY, 'x-echo': KEY };
  const { call, gateway } = await setUp('anthropic', json({ message: `got ${KEY}` }, status, headers));
  const all = JSON.stringify([await call(), await gateway.finish()]);
  expect(all).toContain('got [redacted]');
  expect(all).not.toContain(KEY);
});

test('a stream loses the key and nothing else, even if it comes byte by byte', async () => {
  const stream = (text) => frames({ text }, STOP);
  const { call } = await setUp('anthropic', async (res) => {
    open(res);
    for (const byte of Buffer.from(stream(`日本 sk-${KEY}${KEY} sk-re`))) await sleep(0, res.write(Buffer.of(byte)));
    res.end();
  });
  expect((await call()).body).toBe(stream('日本 sk-[redacted][redacted] sk-re'));
});

test("the workspace is Baton's to name, not the agent's", async () => {
  const headers = { 'anthropic-workspace-id': 'wrkspc_other' };
  for (const workspaceId of ['wrkspc_01', undefined]) {
    const { call, seen } = await setUp('anthropic', dollar, { credential: { workspaceId } });
    await call({}, { headers });
    expect(seen[0].headers['anthropic-workspace-id']).toBe(workspaceId);
  }
});

test.each([200, 400])("a %i reply keeps the header with Grok's context window, and no unknown one", async (status) => {
  const { call } = await setUp('xai', json({}, status, { 'x-grok-context-window': '500000', 'set-cookie': 'a=b' }));
  const { headers } = await call();
  expect([headers['x-grok-context-window'], headers['set-cookie']]).toEqual(['500000', undefined]);
});

test('finish ends and charges a request that has no reply yet', async () => {
  const { call, gateway, firstReply } = await setUp('anthropic', () => {});
  const ended = expect(call({ system: 'x'.repeat(3000) })).rejects.toThrow();
  await firstReply;
  expect((await gateway.finish()).usage).toMatchObject({ turns: 1, input_tokens: 1009, estimated: true });
  await ended;
});

test('a client that does not read holds up no other request', async () => {
  const large = frames(start({ input_tokens: 1 }), { text: 'x'.repeat(2 ** 21) }, delta({ output_tokens: 1 }));
  const { begin, call } = await setUp('anthropic', [(res) => open(res).end(large), dollar]);
  const stalled = await begin();
  expect((await call()).status).toBe(200);
  stalled.destroy();
});

test('a last request may cross the cap, and counting tokens is free', async () => {
  const { call, gateway } = await setUp('anthropic', dollar, { maxUsd: 0.5, maxTurns: 1 });
  await call();
  await call({}, { path: '/v1/messages/count_tokens' });
  expect(await gateway.finish()).toMatchObject({ usage: { turns: 1, cost_usd: 1 }, failure: null });
});

test.each([
  [{ key: 'a\nb' }, 'openai-api-key'],
  [{ key: KEY, baseUrl: 'localhost:8080' }, 'openai-base-url'],
  [{ workspaceId: 'my workspace' }, 'anthropic-workspace-id'],
])('%j is refused at the start', async (credential, input) => {
  await expect(setUp('openai', dollar, { credential })).rejects.toThrow(input);
});
