// What each real CLI makes of a vendor's faults, with the gateway in between.
import { beforeAll, describe, test, vi } from 'vitest';
import { Monitor } from '../../src/agents/monitor.ts';
import { CLI_VENDOR, CliName } from '../../src/config/schema.ts';
import { PROTOCOLS } from '../../src/gateway/protocols/index.ts';
import { type Fault, frames, open, startFaultyVendor } from '../support/faulty-vendor.ts';
import { byStage, startModel, type Turn } from '../support/model/index.ts';
import { cachedCli } from '../support/tool-cache.ts';
import { workbench } from './workbench.ts';

const DONE = { text: 'The whole answer.' };
const LOOK = { read: '.pipeline/task.md' };
/** The stand-in answers at once or never, so the limits only have to outlast a busy machine. */
const TIMEOUTS = { retryDelaysMs: [0, 0, 0, 0], headersMs: 3000, silenceMs: 3000 };

beforeAll(async () => {
  await Promise.all(CliName.options.map(cachedCli));
});

async function play(
  cli: CliName,
  script: Turn[],
  faults: (Fault | null)[],
  { model = undefined, workspaceId = undefined } = {},
) {
  const vendor = CLI_VENDOR[cli];
  using place = workbench();
  await using scripted = await startModel(() => script);
  await using faulty = await startFaultyVendor(scripted.credentials[vendor], faults);
  const credentials = { [vendor]: { ...faulty.credential, workspaceId } };
  const result = await place.run({ agent: { cli, model } }, { credentials, timeouts: TIMEOUTS });
  return { ...result, requests: faulty.requests, turns: faulty.turns };
}

/** Text of the reply's own, and none of the events that end it. */
function beginning(events): string {
  const content = events.filter(({ type }) => !/^(message_delta|message_stop|response\.completed)$/.test(type));
  return frames(content).replace('"finishReason":"STOP",', '').replaceAll(DONE.text, 'The who');
}

const OVERLOAD = {
  claude: { type: 'error', error: { type: 'overloaded_error', message: 'Overloaded' } },
  codex: { type: 'response.failed', response: { error: { code: 'server_is_overloaded', message: 'Overloaded' } } },
  gemini: { error: { code: 503, status: 'UNAVAILABLE', message: 'Overloaded' } },
  grok: { type: 'error', code: 'server_error', message: 'Overloaded' },
};
OVERLOAD.opencode = OVERLOAD.claude;

const reset: Fault = (response, events) => open(response).write(beginning(events), () => response.destroy());
const endEarly: Fault = (response, events) => open(response).end(beginning(events));
const fallSilent: Fault = (response, events) => open(response).write(beginning(events));
const sendNoHeaders: Fault = () => {};
const failWith =
  (event: object): Fault =>
  (response, events) =>
    open(response).end(beginning(events) + frames([event]));
const reject =
  (status: number, error: object): Fault =>
  (response) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ type: 'error', error }));

/** The model stops after a part of its text, for this reason in the words of each protocol. */
function stopFor(anthropic: string, responses: string, gemini: string): Fault {
  const incomplete = `"status":"incomplete","incomplete_details":{"reason":"${responses}"},"output"`;
  return (response, events) =>
    open(response).end(
      frames(events)
        .replaceAll(DONE.text, 'The first part.')
        .replace('"end_turn"', `"${anthropic}"`)
        .replace('"STOP"', `"${gemini}"`)
        .replaceAll('response.completed', 'response.incomplete')
        .replace('"status":"completed","output"', incomplete),
    );
}
const cutOff = stopFor('max_tokens', 'max_output_tokens', 'MAX_TOKENS');
const refuse = stopFor('refusal', 'content_filter', 'SAFETY');

describe.concurrent.each(CliName.options)('%s', (cli) => {
  test('notices nothing of replies that break or stall', async ({ expect }) => {
    const faults = [sendNoHeaders, failWith(OVERLOAD[cli]), null, fallSilent, endEarly, reset];
    const { run, failure, turns, requests } = await play(cli, [LOOK, DONE], faults);
    expect(failure).toBeNull();
    expect(run.answer).toBe(DONE.text);
    const [first, second] = new Set(turns.map(({ body }) => body));
    expect(turns.map(({ body }) => body)).toEqual([...Array(3).fill(first), ...Array(4).fill(second)]);
    expect(run.usage.turns).toBe(requests.length - 5);
    expect(run.models?.filter(({ instead_of }) => instead_of)).toEqual([]);
  });

  test('has no answer if its replies are cut off', async ({ expect }) => {
    const { failure } = await play(cli, [DONE], Array(9).fill(cutOff));
    expect(failure).toMatchObject({
      code: 'invalid_output',
      retryable: true,
      reason: expect.stringMatching(/cut .* off/),
    });
  });

  test('has no answer if its replies are refused, and is not to be tried again', async ({ expect }) => {
    const { failure } = await play(cli, [DONE], Array(9).fill(refuse));
    expect(failure).toMatchObject({ code: 'refused', retryable: false });
  });

  test('has the model recorded that really answered', async ({ expect }) => {
    const other: Fault = (response, events) =>
      open(response).end(frames(events).replace(/"(model|modelVersion)":"[^"]+"/g, '"$1":"another-model"'));
    const { run, failure, turns } = await play(cli, [DONE], [other]);
    expect(failure).toBeNull();
    const asked = JSON.parse(turns[0].body).model ?? /models\/(.+):/.exec(turns[0].path)?.[1];
    expect(run.models).toContainEqual({ name: 'another-model', replies: 1, instead_of: asked });
  });
});

describe.concurrent('claude', () => {
  test('sends the workspace with every request', async ({ expect }) => {
    const { failure, requests } = await play('claude', [LOOK, DONE], [], { workspaceId: 'wrkspc_01' });
    expect(failure).toBeNull();
    expect(requests.map(({ headers }) => headers['anthropic-workspace-id'])).toEqual(['wrkspc_01', 'wrkspc_01']);
  });

  test.for([
    ['bad_key', 'anthropic-workspace-id is required when authenticating with an identity-linked API key'],
    ['bad_config', 'In order to access this model, your organization or workspace must have data retention enabled.'],
  ])('stops with %s at a lasting error, and tries no other model', async ([code, message], { expect }) => {
    const { failure, requests } = await play(
      'claude',
      [DONE],
      [reject(400, { type: 'invalid_request_error', message })],
    );
    expect(failure).toMatchObject({ code, retryable: false });
    expect(requests).toHaveLength(1);
  });

  test('is seen to move to another model after errors', async ({ expect }) => {
    const unknown = reject(400, { type: 'invalid_request_error', message: 'An error that Baton does not know.' });
    const onlyDefault: Fault = (response, events) =>
      events[0].message.model === 'claude-opus-5-6' ? unknown(response, events) : open(response).end(frames(events));
    const { run, failure } = await play('claude', Array(20).fill(DONE), Array(20).fill(onlyDefault));
    expect(failure).toBeNull();
    expect(run.models).toEqual([{ name: 'claude-opus-5-5', replies: 1, instead_of: 'claude-opus-5-6' }]);
  });

  test('has both parts of an answer that it had the model go on with', async ({ expect }) => {
    const { run, failure } = await play('claude', [DONE], [cutOff]);
    expect(failure).toBeNull();
    expect(run.answer).toBe(`The first part.\n${DONE.text}`);
  });

  test('has no answer in what the model says after a refusal', async ({ expect }) => {
    const { failure, turns } = await play('claude', [DONE], [refuse]);
    expect([turns.length, failure?.code]).toEqual([2, 'refused']);
  });
});

test.concurrent('gemini does without the model that it routes with, once Google has shut that down', async ({
  expect,
}) => {
  using place = workbench();
  await using model = await startModel(() => [LOOK, DONE], { retired: /flash-lite/ });
  const { run, failure } = await place.run({ agent: { cli: 'gemini' } }, { credentials: model.credentials });
  expect([failure, run.answer]).toEqual([null, DONE.text]);
  expect(run.denied_tools).toEqual([expect.stringMatching(/gemini-.*flash-lite.*does not offer/)]);
});

const MISALIGNED = { type: 'invalid_request_error', code: 'misalignment_policy_violation', message: 'Stopped.' };

test.concurrent.for([
  ['before', reject(403, MISALIGNED)],
  ['inside', failWith({ type: 'response.failed', response: { error: MISALIGNED } })],
])("codex is ended by OpenAI's safety stop %s a stream", async ([, fault], { expect }) => {
  const { failure, turns } = await play('codex', [LOOK, DONE], [fault]);
  expect(failure).toMatchObject({
    code: 'refused',
    retryable: false,
    remedy: expect.stringContaining('what the agent did'),
  });
  expect(turns).toHaveLength(1);
});

test.for(CliName.options)(
  "%s: the gateway tells a subagent's turns from the agent's",
  async (cli, { expect, onTestFinished }) => {
    const thread = vi.spyOn(PROTOCOLS[CLI_VENDOR[cli]], 'thread');
    onTestFinished(() => thread.mockRestore());
    const delegation = [{ delegate: 'Stage: helper\nLook.' }, ...(cli === 'codex' ? [{ codex: 'wait_agent' }] : [])];
    using place = workbench();
    await using model = await startModel(byStage({ implement: [[...delegation, DONE]], helper: [[LOOK, DONE]] }));
    const { failure } = await place.run({ agent: { cli } }, { credentials: model.credentials });
    expect(failure).toBeNull();
    const isOwn = thread.mock.calls.map(([, body]) => JSON.stringify(body).includes('Stage: implement'));
    expect(isOwn).toContain(false);
    expect(thread.mock.results.map(({ value }, _, [first]) => value === first.value)).toEqual(isOwn);
  },
);

describe('an alias has its price', () => {
  const priced = { ...DONE, usage: { input: 30_000, cached: 20_000, output: 1000 } };

  test.for(['default', 'best', 'fable', 'opus', 'sonnet', 'haiku', 'opusplan', 'sonnet[1m]'])(
    "claude's %s, as Claude Code itself calculates it",
    async (model, { expect, onTestFinished }) => {
      const stdout = vi.spyOn(Monitor.prototype, 'stdout');
      onTestFinished(() => stdout.mockRestore());
      const { run } = await play('claude', [priced], [], { model });
      const own = Number(/"total_cost_usd":([\d.]+)/.exec(stdout.mock.calls.join(''))?.[1]);
      expect(own).toBeGreaterThan(0);
      expect(run.usage).toMatchObject({ cost_usd: expect.closeTo(own, 9), estimated: false });
    },
  );

  // `auto`, the default, chooses among these.
  test.concurrent.for(['pro', 'flash', 'flash-lite'])("gemini's %s, from the list", async (model, { expect }) => {
    const { run } = await play('gemini', [priced], [], { model });
    expect(run.models).toEqual([{ name: expect.stringMatching(`^gemini-[\\d.]+-${model}`), replies: 1 }]);
    expect(run.usage.estimated).toBe(false);
  });
});
