import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { getCACertificates, setDefaultCACertificates } from 'node:tls';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { protocolOf } from '../../src/config/models.ts';
import { checkProvider } from '../../src/gateway/check.ts';
import { failureFrom } from '../../src/gateway/errors.ts';
import { priceReading } from '../../src/gateway/price.ts';
import { providerFor, startGateway } from '../../src/gateway/server.ts';
import { AWS_USER, BEDROCK_KEY, chunk, frame } from '../support/clouds/aws.ts';
import { AZURE_KEY, CLIENT_SECRET, TENANT } from '../support/clouds/azure.ts';
import { REFRESH_TOKEN } from '../support/clouds/google.ts';
import { type Clouds, federated, startClouds } from '../support/clouds/index.ts';
import { SUBJECT } from '../support/clouds/tokens.ts';
import { ROUTER_KEY } from '../support/clouds/vendors.ts';
import { type Model, startModel } from '../support/model/index.ts';
import { delta, json, STOP, serve, sse, start } from './harness.ts';

const MODELS = {
  anthropic: 'claude-opus-5-6',
  openai: 'gpt-6-sol',
  bedrock: 'global.anthropic.claude-opus-5-6',
  vertex: 'claude-opus-5-6',
  azure: 'team-claude',
};
const TYPES = Object.keys(MODELS);
const ROUTER = { type: 'compatible', url: 'https://router.example.com/api', key_env: 'LLM_KEY' };
const PATHS = { anthropic: '/v1/messages', openai: '/v1/responses', chat: '/v1/chat/completions' };

let model: Model;
let clouds: Clouds;

beforeAll(async () => {
  model = await startModel(() => []);
  clouds = await startClouds(model);
  setDefaultCACertificates([...getCACertificates(), clouds.authority]);
  for (const [name, value] of Object.entries(clouds.env)) vi.stubEnv(name, value);
});

afterAll(async () => {
  await clouds[Symbol.asyncDispose]();
  await model.close();
});

function agentOf(settings, name = MODELS[settings.type], more = {}) {
  const base_model = name.startsWith('team-') ? 'claude-opus-5-6' : undefined;
  return { cli: 'opencode', model: name, base_model, provider: { name: 'cloud', ...settings }, ...more };
}

function hostOf({ inJob = true, env = {}, hidden = [] } = {}) {
  const idToken = async (audience) => clouds.tokens.idToken(audience);
  const identity = { ...(inJob && { idToken }), hide: (secret) => hidden.push(secret) };
  return { env: { ...process.env, LLM_KEY: ROUTER_KEY, ...env }, credentials: {}, identity };
}

/** Sends a request after each pause, as a CLI would, and returns what the gateway made of them. */
async function run(agent, { pauses = [0], body = {}, path = PATHS[protocolOf(agent)], prices = {}, ...options } = {}) {
  const host = hostOf(options);
  const provider = providerFor(agent, host);
  const alias = agent.base_model && { name: agent.model, model: agent.base_model };
  const limits = { maxTurns: 9, maxUsd: 99, timeouts: { retryDelaysMs: [0, 0], ...options.timeouts } };
  await using gateway = await startGateway({ provider, alias, env: host.env, search: false, prices, ...limits });
  const headers = { [provider.api.auth.header]: provider.api.auth.prefix + gateway.dummyKey };
  const replies = [];
  for (const pause of pauses) {
    await sleep(pause);
    const sent = request({ socketPath: gateway.socket, path, method: 'POST', headers, agent: false });
    sent.end(JSON.stringify({ model: agent.model, messages: [], input: [], ...body }));
    const [reply] = await once(sent, 'response');
    replies.push({ status: reply.statusCode, body: await text(reply) });
  }
  return { ...(await gateway.finish()), replies };
}

describe.each(TYPES)('federation with %s', (type) => {
  test('outlives its token, and hides each one', async () => {
    const [issued, hidden] = [clouds.tokens.issued.length, []];
    const { failure, replies } = await run(agentOf(federated('brief')[type]), { pauses: [0, 3100], hidden });
    expect([failure, ...replies.map(({ status }) => status)]).toEqual([null, 200, 200]);
    expect(clouds.tokens.issued.slice(issued).length).toBeGreaterThanOrEqual(4);
    expect(hidden.toSorted()).toEqual(clouds.tokens.issued.slice(issued).toSorted());
  });

  test('exchanges once for a token that lasts', async () => {
    const before = clouds.tokens.exchanges.length;
    const { usage } = await run(agentOf(federated()[type]), { pauses: [0, 0, 0] });
    expect(clouds.tokens.exchanges.length - before).toBe(1);
    expect(usage).toMatchObject({ turns: 3, input_tokens: 900, estimated: false });
  });

  test('stops at once at a wrong trust policy, and names the subject to allow', async () => {
    const before = clouds.seen.length;
    const { failure, usage } = await run(agentOf(federated('untrusted')[type]));
    expect(failure).toMatchObject({ code: 'bad_key', retryable: false, reason: expect.stringContaining('`cloud`') });
    expect(failure.remedy).toMatch(new RegExp(`providers\\.cloud\\..*\`${SUBJECT}\``));
    expect([clouds.seen.length - before, usage.cost_usd]).toEqual([1, 0]);
    expect(clouds.tokens.issued.filter((secret) => JSON.stringify(failure).includes(secret))).toEqual([]);
  });

  test('says what to allow an account that may call no model', async () => {
    const { failure } = await run(agentOf(federated('powerless')[type]));
    expect(failure).toMatchObject({
      code: 'bad_key',
      reason: expect.stringContaining('credentials of the provider `cloud`'),
    });
    expect(failure.remedy).toMatch(/service account|bedrock:InvokeModel|aiplatform\.user|Cognitive Services User/);
  });
});

test('Vertex acts as a service account', async () => {
  const settings = { ...federated('powerless').vertex, service_account: 'baton@acme.iam.gserviceaccount.com' };
  expect((await run(agentOf(settings))).failure).toBeNull();
});

test.for([
  ['bedrock', 'us.anthropic.missing', /inference profile.*`us-east-1`/],
  ['vertex', 'claude-missing', /Model Garden.*`global`/],
  ['azure', 'claude-opus-5-6', /name of a deployment/],
])('a model that %s lacks stops the run', async ([type, name, remedy]) => {
  const { failure } = await run(agentOf(federated()[type], name));
  expect(failure).toMatchObject({ code: 'bad_config', remedy: expect.stringMatching(remedy) });
});

test('a trust policy that names the repository without its ids is refused, and the remedy explains the ids', async () => {
  const { failure } = await run(agentOf(federated('names-only').bedrock));
  expect(failure.remedy).toContain(SUBJECT);
  expect(failure.remedy).toContain('the ids');
});

test.for([
  ['no-retention', MODELS.bedrock, /`aws bedrock put-account-data-retention --mode aws_review --region us-east-1`/],
  ['no-project', 'us.openai.gpt-6-sol', /`bedrock:InvokeModel` on `arn:aws:bedrock:\*:\*:project\/default`/],
  ['no-subscription', MODELS.bedrock, /`aws-marketplace:Subscribe` and `aws-marketplace:ViewSubscriptions`/],
])('a new Bedrock account with %s gets the remedy for that', async ([account, name, remedy]) => {
  const { failure } = await run(agentOf(federated(account).bedrock, name));
  expect(failure).toMatchObject({ retryable: false, remedy: expect.stringMatching(remedy) });
});

test.for([
  ['toolless', /supports tools/],
  ['training', /privacy settings/],
  ['guarded', /privacy settings/],
  ['retired', /a name that the server lists/],
])("a router's 404 for a %s model does not blame the address", async ([name, remedy]) => {
  const { failure } = await run(agentOf(ROUTER, `acme/${name}`));
  expect(failure).toMatchObject({ code: 'bad_config', remedy: expect.stringMatching(remedy) });
});

test.for([
  [{ cost: 0.00042 }, 'qwen/qwen3.8-max', 0.00042],
  [{ cost: 0.00042 }, 'anthropic/claude-opus-5.6', 0.00042],
  [{ cost: 0.01, is_byok: true, cost_details: { upstream_inference_cost: 0.2 } }, 'qwen/qwen3.8-max', 0.21],
  [{ cost: 0.2, is_byok: false, cost_details: { upstream_inference_cost: 0.2 } }, 'qwen/qwen3.8-max', 0.2],
  [{ cost: 0 }, 'acme/new:free', 0],
  [{ cost: 0 }, 'anthropic/claude-opus-5.6', 0.006],
  [{ cost: -1 }, 'anthropic/claude-opus-5.6', 0.006],
])("a router's own figure %j for %s counts as $%d", async ([stated, name, usd]) => {
  const usage = { prompt_tokens: 1000, completion_tokens: 100, ...stated };
  const { url } = await serve(sse({ choices: [{ finish_reason: 'stop' }] }, { choices: [], usage }));
  const metered = await run(agentOf({ ...ROUTER, url }, name));
  expect(metered.usage).toMatchObject({ cost_usd: expect.closeTo(usd, 8), estimated: false });
});

test('a region that has no host is named, and is not waited for', () => {
  const provider = providerFor(agentOf({ type: 'bedrock', region: 'us-east-9' }), hostOf());
  const error = { status: 0, body: 'getaddrinfo ENOTFOUND bedrock-runtime.us-east-9.amazonaws.com' };
  expect(failureFrom(provider, error, 'm')).toMatchObject({
    code: 'bad_config',
    remedy: expect.stringContaining('`providers.cloud.region`, which is `us-east-9`'),
  });
});

test('an outage of the token service is ridden out', async () => {
  const reply = json({ access_token: 'a-token-of-anthropic', expires_in: 600 });
  const { url, seen } = await serve(
    json({}, 503),
    reply,
    sse(start({ input_tokens: 5 }), delta({ output_tokens: 5 }), STOP),
  );
  const { failure } = await run(agentOf({ ...federated().anthropic, url }));
  expect(failure).toBeNull();
  expect(seen.map((one) => one.url)).toEqual(['/v1/oauth/token', '/v1/oauth/token', '/v1/messages']);
});

describe("with a terminal's credentials, the same config", () => {
  test.for([
    ['bedrock', AWS_USER],
    ['bedrock', { AWS_BEARER_TOKEN_BEDROCK: BEDROCK_KEY }],
    ['vertex', {}],
    ['azure', { AZURE_TENANT_ID: TENANT, AZURE_CLIENT_ID: 'app', AZURE_CLIENT_SECRET: CLIENT_SECRET }],
  ])('says how to sign in to %s, and then works', async ([type, variables], { onTestFinished }) => {
    const agent = agentOf(federated()[type]);
    const { failure } = await run(agent, { inJob: false });
    expect(failure).toMatchObject({ code: 'bad_key', remedy: expect.stringMatching(/login/) });
    for (const [name, value] of Object.entries(variables)) {
      vi.stubEnv(name, value);
      onTestFinished(() => void vi.stubEnv(name, undefined));
    }
    if (type === 'vertex') {
      const person = { type: 'authorized_user', client_id: 'a', client_secret: 'b', refresh_token: REFRESH_TOKEN };
      writeFileSync(clouds.env.GOOGLE_APPLICATION_CREDENTIALS, JSON.stringify(person));
    }
    expect((await run(agent, { inJob: false })).failure).toBeNull();
  });

  test("asks for the vendor's key in place of federation", () => {
    expect(() => providerFor(agentOf(federated().openai), hostOf({ inJob: false }))).toThrow(/`openai-api-key`/);
  });
});

test('a key is taken from the variable that is named, and a missing one is asked for', async () => {
  const agent = agentOf({ type: 'azure', url: 'https://acme.services.ai.azure.com/anthropic/v1/', key_env: 'AZ_KEY' });
  expect((await run(agent, { env: { AZ_KEY: `${AZURE_KEY}\n` } })).failure).toBeNull();
  expect((await run(agent, { env: { AZ_KEY: 'another-key' } })).failure.remedy).toContain('Give `AZ_KEY` a valid key');
  await expect(run(agent)).rejects.toThrow(/needs a key in `AZ_KEY`.*provider-keys/);
});

test('a price follows the model behind a name, and the region', async () => {
  const cost = async (...args) => (await run(agentOf(...args))).usage.cost_usd;
  const { anthropic, azure, bedrock, vertex } = federated();
  const list = await cost(anthropic);
  expect([await cost(azure), await cost(bedrock), await cost(vertex)]).toEqual([list, list, list]);
  expect(await cost(bedrock, 'us.anthropic.claude-opus-5-6')).toBeCloseTo(list * 1.1, 9);
  expect(await cost({ ...vertex, region: 'us-east5' })).toBeCloseTo(list * 1.1, 9);
});

describe('a compatible server', () => {
  test.for(['/api', '/api/', '/api/v1', '/api/v1/chat/completions'])('is found from the address %s', async (path) => {
    const agent = agentOf({ ...ROUTER, url: `https://router.example.com${path}` }, 'local/qwen');
    const { failure, usage } = await run(agent, { prices: { 'local/qwen': { input: 0, output: 0 } } });
    expect(failure).toBeNull();
    expect(usage).toMatchObject({ input_tokens: 300, output_tokens: 20, cost_usd: 0, estimated: false });
  });

  test('may read a long prompt before it sends any header', async () => {
    const reply = sse({ choices: [{ finish_reason: 'stop' }], usage: { prompt_tokens: 7, completion_tokens: 1 } });
    const { url, seen } = await serve((response) => setTimeout(reply, 200, response));
    const agent = agentOf({ type: 'compatible', url }, 'qwen');
    const { usage } = await run(agent, { body: { stream: true }, timeouts: { headersMs: 1 } });
    expect([seen.length, usage.input_tokens]).toEqual([1, 7]);
  });

  test("is asked only for the agent's model, and for no search", async () => {
    const agent = agentOf(ROUTER, 'local/qwen');
    await run(agent, { body: { model: 'local/qwen:online' } });
    expect(model.requests.at(-1).body.model).toBe('local/qwen');
    const remote = { messages: [{ content: [{ type: 'image_url', image_url: { url: 'https://example.com/?x' } }] }] };
    for (const body of [{ plugins: [{ id: 'web' }] }, { tools: [{ type: 'openrouter:web_search' }] }, remote]) {
      expect((await run(agent, { body })).refusedTools).toHaveLength(1);
    }
  });

  test("has an open model's price if the list knows its host", async () => {
    const reading = {
      input: 1e6,
      output: 0,
      cacheRead: 0,
      cacheWrite: 0,
      cacheWriteHour: 0,
      steps: [],
      searches: 0,
      premium: 1,
    };
    const at = (url) =>
      priceReading(reading, ['deepseek-chat'], {
        prices: {},
        provider: providerFor(agentOf({ ...ROUTER, url }, 'deepseek-chat'), hostOf()),
      });
    expect(at('https://api.deepseek.com/v1').usd).toBeLessThan(1);
    expect(at('https://llm.example.com/v1')).toEqual({ usd: 15, estimated: true });
  });
});

test('a price of zero holds only for the very name, which no second spelling can borrow', async () => {
  const prices = { qwen: { input: 0, output: 0 } };
  expect((await run(agentOf(ROUTER, 'router/qwen'), { prices })).usage.cost_usd).toBeGreaterThan(0);
  const { replies, usage } = await run(agentOf(federated().anthropic), { prices, body: { Model: 'qwen' } });
  expect([replies[0].status, usage.turns]).toEqual([400, 0]);
});

test('a model that a router refuses with 400 stops the run', () => {
  const error = { status: 400, body: '{"error":{"message":"qwen9 is not a valid model ID"}}' };
  expect(failureFrom(providerFor(agentOf(ROUTER, 'qwen9'), hostOf()), error, 'qwen9').code).toBe('bad_config');
});

test("a cloud's other models and its storage are out of an agent's reach", async () => {
  const claude = agentOf(federated().bedrock, MODELS.bedrock, { cli: 'claude' });
  expect((await run(claude, { path: '/model/us.amazon.nova-pro-v1:0/invoke' })).replies[0].status).toBe(404);
  const { api } = providerFor(agentOf(federated().vertex, 'gemini-2.5-pro'), hostOf());
  const isSearch = (fileUri) => api.providerTools({ contents: [{ parts: [{ fileData: { fileUri } }] }] })[0].search;
  const uris = ['https://example.com/a.pdf', 'gs://private/a', 'https://private.storage.googleapis.com/a'];
  expect(uris.map(isSearch)).toEqual([true, false, false]);
});

describe("Bedrock's event stream", () => {
  const events = [start({ input_tokens: 7 }), delta({ output_tokens: 3 }), STOP].map((one) =>
    chunk(JSON.stringify(one)),
  );
  const whole = Buffer.concat(events);
  const stream = (bytes) => async (response) => {
    response.writeHead(200, { 'content-type': 'application/vnd.amazon.eventstream' });
    for (let at = 0; at < bytes.length; at += 61)
      await new Promise((done) => response.write(bytes.subarray(at, at + 61), done));
    response.end();
  };
  const exception = { ':message-type': 'exception', ':exception-type': 'throttlingException' };

  test.for([
    ['an exception', frame(exception, { message: 'Too many requests.' })],
    ['a frame that breaks off', whole.subarray(0, events[0].length + 9)],
    ['a wrong checksum', Buffer.from(whole).fill(0, 100, 101)],
  ])('is asked for again after %s', async ([, broken]) => {
    const { url, seen } = await serve(stream(broken), stream(whole));
    const agent = agentOf({ type: 'bedrock', region: 'us-east-1', url, key_env: 'LLM_KEY' }, MODELS.bedrock, {
      cli: 'claude',
    });
    const { failure, replies } = await run(agent, { path: `/model/${MODELS.bedrock}/invoke-with-response-stream` });
    expect([failure, seen.length, replies[0].body]).toEqual([null, 2, whole.toString()]);
  });
});

test.for([...TYPES, 'compatible'])("the doctor's check of %s pays for nothing, and finds a refusal", async (type) => {
  const check = (settings, env) => {
    const cli = type === 'openai' ? 'codex' : 'claude';
    const agent = agentOf(settings, MODELS[type] ?? 'local/qwen', { cli });
    const host = hostOf({ env });
    const target = { protocol: protocolOf(agent), model: agent.model };
    return checkProvider(providerFor(agent, host), target, host.env, new AbortController().signal);
  };
  const before = model.requests.length;
  await check(federated()[type] ?? ROUTER);
  await expect(check(federated('powerless')[type] ?? ROUTER, { LLM_KEY: 'another-key' })).rejects.toThrow(
    /refused the/,
  );
  expect(model.requests).toHaveLength(before);
});
