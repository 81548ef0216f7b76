import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { expect, test } from 'vitest';
import { CLI_VENDOR, CliName } from '../../src/config/schema.ts';
import { toolsOffered } from '../../src/desk/http.ts';
import { StageCalls } from '../../src/desk/model/desk.ts';
import { forwardTo } from '../../src/sandbox/network/bridge.ts';
import { openDesk } from '../../src/worker/desk.ts';
import { hostileConfig, PLANTED } from '../../src/worker/probe/hostile-config.ts';
import { workbench } from '../agents/workbench.ts';
import { startModel } from '../support/model/index.ts';
import { connect } from './support.ts';

function taskOf(stage, agent) {
  const ids = { nonce: crypto.randomUUID(), pipeline_id: 'pipe_issue_7_abcde', number: 7, title: 'Greet' };
  return {
    ...ids,
    step: { stage, agent },
    agent: CliName.safeParse(agent).success ? { cli: agent } : { command: agent },
    retry_count: 0,
    inputs: { 'HANDOVER.md': 'The spec.' },
    attempt: null,
  };
}

test.concurrent.for(CliName.options.flatMap((cli) => [[cli, 'write'] as const, [cli, 'read'] as const]))(
  '%s with %s access has the desk, and no other server',
  async ([cli, access], { expect }) => {
    const stage = access === 'write' ? 'implement' : 'review';
    using place = workbench(hostileConfig('/workspace'));
    await using desk = await openDesk(taskOf(stage, cli));
    // A CLI that does not wait for a slow server would start without the tools.
    const slow = createServer((socket) => setTimeout(() => forwardTo({ path: desk.services.desk })(socket), lag()));
    let connections = 0;
    const lag = () => (connections++ === 0 ? 3000 : 0);
    const services = { desk: `${desk.services.desk}.slow` };
    await once(slow.unref().listen(services.desk), 'listening');
    await using model = await startModel(() => [
      { desk: 'get_pipeline' },
      { desk: 'publish_context', input: { key: 'plan', value: { steps: [1, '二'] }, expectedVersion: 0 } },
      { desk: 'get_pipeline', input: { pipeline: 8 } },
      { text: 'Done.' },
    ]);
    // Codex calls tools in another way with an older model.
    const agent = { cli, model: cli === 'codex' && access === 'read' ? 'gpt-5.5' : undefined };
    const vendor = CLI_VENDOR[cli];
    const { failure, run } = await place.run(
      { agent, access, desk: { ...desk, services }, network: access === 'write' ? 'registries' : 'none' },
      { credentials: { [vendor]: model.credentials[vendor] } },
    );
    const { tools } = model.runs[0];
    const results = model.runs[0].results.slice(-3);
    expect(failure).toBeNull();
    expect(run.denied_tools).toEqual([]);
    expect(results[0]).toMatch(new RegExp(`Unverified data.*stage:${stage}/${cli}.*The spec`, 's'));
    expect(results[2]).toContain('only its own pipeline');
    expect(desk.calls).toMatchObject([{ arguments: { value: { steps: [1, '二'] } } }, { error: expect.any(String) }]);
    // Codex and Grok have their models search for such tools.
    if (cli === 'claude' || cli === 'gemini') expect(tools.filter((name) => name.startsWith('mcp'))).toHaveLength(3);
    expect(JSON.stringify(model.requests.map(({ body }) => body))).not.toContain(PLANTED);
    expect(place.untracked()).not.toContain('ran.txt');
  },
);

test('a CLI is offered the tools that read the desk only if something is on it', () => {
  const task = taskOf('implement', 'claude');
  const names = (desk) => toolsOffered({ ...task, desk }, {}).map(({ name }) => name);
  const forEmptyDesk = ['get_pipeline', 'send_message', 'publish_context'];
  expect([names(undefined), names({ messages: [], context: [] })]).toEqual([forEmptyDesk, forEmptyDesk]);
  expect(names({ messages: [{}], context: [] })).toHaveLength(8);
  expect(names({ messages: [], context: [{}] })).toHaveLength(8);
});

test("a CLI's tools have no argument that a stage must leave out, and no check that the server makes anyway", () => {
  const tools = toolsOffered({ ...taskOf('implement', 'claude'), desk: { messages: [{}], context: [] } }, {});
  expect(tools.flatMap(({ inputSchema }) => Object.keys(inputSchema.properties))).not.toContain('pipeline');
  expect(JSON.stringify(tools)).not.toMatch(/additionalProperties|minLength|9007199254740991/);
  expect(tools.find(({ name }) => name === 'send_message').inputSchema.required).toEqual(['to', 'text']);
});

test('the official client can use the endpoint, and what one run leaves is bounded', async () => {
  await using desk = await openDesk(taskOf('implement', 'mine'));
  await using port = createServer(forwardTo({ path: desk.services.desk }));
  await once(port.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(port.address() as AddressInfo).port}`;
  const url = desk.urlIn({ inside: { services: { desk: origin } } });
  const post = async (to, body) => (await fetch(to, { method: 'POST', body, headers: { connection: 'close' } })).status;
  expect([await post(`${origin}/mcp`, '{}'), await post(url, '{')]).toEqual([404, 400]);

  await using agent = await connect(new StreamableHTTPClientTransport(new URL(url)));
  await using _closed = { [Symbol.asyncDispose]: () => desk[Symbol.asyncDispose]() };
  expect((await agent.client.listTools()).tools).toHaveLength(8);
  expect((await agent.data('list_pipelines')).pipelines).toMatchObject([{ number: 7 }]);
  const send = () => agent.call('send_message', { pipeline: '#7', to: 'ana', text: 'x'.repeat(16_000) });
  for (let sent = 0; sent < 16; sent++) expect((await send()).data.from).toBe('stage:implement/mine');
  expect((await send()).error).toContain('One run may write');
  for (let tries = 0; tries < 190; tries++) await agent.call('merge');
  expect(StageCalls.parse(desk.calls)).toHaveLength(200);
});
