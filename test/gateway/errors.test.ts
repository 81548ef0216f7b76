import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { TIMEOUTS } from '../../src/gateway/upstream.ts';
import { dollar, frames, json, KEY, OPENING, open, setUp, sse, start } from './harness.ts';

/** A request that offers the CLI's tools is a turn of the conversation. */
const TURN = {
  anthropic: { tools: [{ input_schema: {} }] },
  openai: { tools: [{ type: 'function' }] },
  xai: { tools: [{ type: 'function' }] },
  gemini: { tools: [{ functionDeclarations: [{}] }] },
};
const error = (fields) => ({ error: fields });
const exhausted = (quotaId) =>
  error({
    message: 'You exceeded your current quota',
    status: 'RESOURCE_EXHAUSTED',
    details: [{ violations: [{ quotaId }] }],
  });
const failed = (code) => ({ type: 'response.failed', response: error({ code }) });
const overloaded = { type: 'error', ...error({ type: 'overloaded_error' }) };
/** As OpenAI and xAI refuse: with HTTP 200, and only after the opening events, which may come in pieces. */
const late = (event) => async (res) => {
  const opening = frames(...OPENING);
  open(res);
  for (const piece of [opening.slice(0, 20), opening.slice(20), frames(event)]) {
    res.write(piece);
    await sleep(5);
  }
  res.end();
};
const coded = (error_code) => json(error({ type: 'invalid_request_error', details: { error_code } }), 400);
const invalid = (message, status = 400) => json(error({ type: 'invalid_request_error', message }), status);
const misaligned = error({ type: 'invalid_request_error', code: 'misalignment_policy_violation' });
const overBudget = error({
  type: 'budget_exceeded',
  message: 'Budget has been exceeded! Current cost: 5.1, Max budget: 5',
});
const tooLarge = error({
  code: 'rate_limit_exceeded',
  message: 'Request too large for m in organization o on tokens per min (TPM): Limit 30000, Requested 36278.',
});

test.each([
  ['openai', 'quota', 'tokens per minute', json(tooLarge, 429)],
  ['openai', 'quota', 'tokens per minute', late({ type: 'error', ...tooLarge })],
  ['openai', 'bad_config', 'region', json(error({ code: 'unsupported_country_region_territory' }), 403)],
  ['gemini', 'bad_config', 'region', json(error({ message: 'User location is not supported for the API use.' }), 400)],
  ['anthropic', 'bad_config', '`agents.NAME.version`', coded('claude_code_version_too_old')],
  ['openai', 'bad_config', '`agents.NAME.version`', invalid("The 'm' model requires a newer version of Codex.")],
  ['anthropic', 'bad_key', 'lift the hold', coded('organization_on_hold')],
  ['anthropic', 'bad_key', 'a valid key', coded('claude_code_key_creator_not_member')],
  [
    'anthropic',
    'bad_key',
    'anthropic-workspace-id',
    invalid('anthropic-workspace-id is required when authenticating with an identity-linked API key'),
  ],
  [
    'anthropic',
    'bad_key',
    'anthropic-workspace-id',
    invalid(
      'This API key is not scoped to a workspace, so this request must include the anthropic-workspace-id header',
    ),
  ],
  [
    'anthropic',
    'bad_key',
    'anthropic-workspace-id',
    invalid('anthropic-workspace-id header must be a valid workspace ID.'),
  ],
  ['anthropic', 'bad_key', 'anthropic-workspace-id', invalid('Workspace `wrkspc_1` not found.', 404)],
  [
    'anthropic',
    'bad_config',
    'data retention',
    invalid('In order to access this model, your organization or workspace must have data retention enabled.'),
  ],
  ['anthropic', 'quota', 'raise the limit', json(overBudget, 400)],
  ['openai', 'quota', 'raise the limit', json(overBudget, 422)],
  ['gemini', 'quota', 'raise the limit', json(overBudget, 429)],
  ['anthropic', 'quota', 'Add credit', sse(start({ input_tokens: 1 }), error({ type: 'billing_error' }))],
  ['openai', 'refused', 'what the agent did', json(misaligned, 403)],
  [
    'openai',
    'refused',
    'what the agent did',
    sse({ type: 'response.output_item.added' }, { type: 'response.failed', response: misaligned }),
  ],
])('%s: %s stops at once with the cure "%s"', async (vendor, code, remedy, reply) => {
  const { call, seen, gateway } = await setUp(vendor, reply);
  expect([(await call()).status, seen.length]).toEqual([400, 1]);
  expect((await gateway.finish()).failure).toMatchObject({
    code,
    retryable: false,
    remedy: expect.stringContaining(remedy),
  });
});

test.each(['openai', 'xai'])('%s: an overload after the opening events is retried unseen, for free', async (vendor) => {
  const done = { type: 'response.completed', response: { usage: { input_tokens: 1000, output_tokens: 100 } } };
  const busy = [late({ type: 'error', code: 'rate_limit_exceeded' }), late(failed('server_error'))];
  const { call, gateway } = await setUp(vendor, [...busy, late(done)]);
  expect((await call()).body).toBe(frames(...OPENING, done));
  expect(await gateway.finish()).toMatchObject({
    usage: { turns: 1, cost_usd: 0.002, estimated: false },
    failure: null,
  });
});

test.each([
  [null, 0],
  [{ input_tokens: 1000, output_tokens: 100 }, 0.002],
])(
  "a stream's error about the request stays in the stream, and with the usage %j costs $%d",
  async (usage, cost_usd) => {
    const refusal = { type: 'response.failed', response: { ...error({ code: 'context_length_exceeded' }), usage } };
    const { call, gateway } = await setUp('openai', late(refusal));
    expect(await call()).toMatchObject({ status: 200, body: frames(...OPENING, refusal) });
    expect(await gateway.finish()).toMatchObject({ usage: { turns: 1, cost_usd }, failure: null });
  },
);

test.each([
  ['anthropic', 'bad_key', json({}, 403)],
  ['openai', 'bad_key', json({}, 401)],
  ['anthropic', 'quota', json({}, 402)],
  ['anthropic', 'quota', json(error({ message: 'Your credit balance is too low to access the API.' }), 400)],
  ['anthropic', 'bad_config', json(error({ type: 'not_found_error', message: 'model: m' }), 404)],
  ['anthropic', 'bad_config', json({}, 307, { location: '/elsewhere' })],
  ['anthropic', 'quota', json(error({ details: { error_code: 'enforced_spend_limit_reached' } }), 429)],
  ['openai', 'quota', sse(failed('project_spend_limit_exceeded'))],
  ['openai', 'bad_key', json({}, 403)],
  ['openai', 'quota', json(error({ code: 'insufficient_quota' }), 429)],
  ['openai', 'quota', sse(failed('insufficient_quota'))],
  ['openai', 'bad_config', json(error({ code: 'model_not_found' }), 400)],
  ['gemini', 'bad_key', json(error({ message: 'API key not valid. Please pass a valid API key.' }), 400)],
  ['gemini', 'quota', json(exhausted('GenerateRequestsPerDayPerProjectPerModel-FreeTier'), 429)],
  ['gemini', 'bad_config', json(error({ message: 'models/m is not found for API version v1beta' }), 404)],
  ['xai', 'bad_key', json(error('Incorrect API key provided: sk***ef.'), 400)],
  ['xai', 'quota', json(error('Your team has either used all available credits or reached its limit.'), 429)],
])('%s: %s stops the run at once (%#)', async (vendor, code, reply) => {
  const { call, seen, gateway } = await setUp(vendor, reply);
  expect([(await call(TURN[vendor])).status, (await call(TURN[vendor])).status]).toEqual([400, 400]);
  expect([seen.length, gateway.stopped.aborted]).toEqual([1, true]);
  const { failure, usage } = await gateway.finish();
  expect(failure).toMatchObject({ code, remedy: expect.stringContaining(`\`${vendor}-`) });
  expect(failure.reason.toLowerCase()).toContain(vendor);
  expect(failure.reason).not.toContain('sk***ef');
  expect(usage.cost_usd).toBe(0);
});

test.each([
  ['anthropic', json({}, 529)],
  ['anthropic', sse(overloaded)],
  ['openai', json(error({ code: 'rate_limit_exceeded' }), 429)],
  ['xai', (res) => res.destroy()],
  ['gemini', json(exhausted('GenerateRequestsPerMinutePerProjectPerModel'), 429)],
])('%s: overload is retried for free, until it persists (%#)', async (vendor, busy) => {
  const { call, seen, gateway } = await setUp(vendor, [busy, busy, busy, json({}), busy]);
  expect([(await call()).status, gateway.stopped.aborted]).toEqual([200, false]);
  expect([(await call()).status, seen.length]).toEqual([400, 8]);
  expect(await gateway.finish()).toMatchObject({ usage: { turns: 1 }, failure: { code: 'overloaded' } });
});

test.each([
  ['0', 9],
  ['3600', 1],
])('Retry-After: %s gives %i tries', async (wait, tries) => {
  const busy = json({}, 503, { 'retry-after': wait });
  const { call, seen } = await setUp('openai', busy, { timeouts: { retryDelaysMs: TIMEOUTS.retryDelaysMs } });
  expect([(await call()).status, seen.length]).toEqual([400, tries]);
});

test.each([
  ['anthropic', 400, error({ type: 'invalid_request_error', message: 'prompt is too long' })],
  ['xai', 403, error('Content violates usage guidelines. Failed check: SAFETY_CHECK_TYPE_CYBER')],
])('%s: a %i about the request itself goes to the CLI', async (vendor, status, body) => {
  const { call, gateway } = await setUp(vendor, json(body, status));
  expect(await call()).toMatchObject({ status, body: JSON.stringify(body) });
  expect((await gateway.finish()).failure).toBeNull();
});

test('a server that takes the Anthropic key only as a Bearer token gets it so from then on', async () => {
  const bearerOnly = (res, { headers }) => (headers.authorization === `Bearer ${KEY}` ? dollar : json({}, 401))(res);
  const { call, seen } = await setUp('anthropic', bearerOnly);
  expect([(await call()).status, (await call()).status]).toEqual([200, 200]);
  expect(seen.map(({ headers }) => headers['x-api-key'])).toEqual([KEY, undefined, undefined]);
});

test('a key that is refused both ways is reported in the words of the first refusal', async () => {
  const { call, seen, gateway } = await setUp('anthropic', [
    invalid('invalid x-api-key', 401),
    invalid('bad token', 401),
  ]);
  expect([(await call()).status, seen.length]).toEqual([400, 2]);
  expect((await gateway.finish()).failure).toMatchObject({
    code: 'bad_key',
    reason: expect.stringContaining('x-api-key'),
  });
});

test('a missing model of a side request is left to the CLI, and is the failure if no turn follows', async () => {
  const { call, gateway } = await setUp('gemini', json(error({ message: 'models/m is no longer available' }), 404));
  expect([(await call()).status, gateway.stopped.aborted]).toEqual([404, false]);
  expect((await gateway.finish()).failure).toMatchObject({ code: 'bad_config' });
});

test('a search that the vendor does not offer is free, and is reported', async () => {
  const { call, gateway } = await setUp('openai', json({}, 404), { search: true });
  expect((await call({}, { path: '/v1/alpha/search' })).status).toBe(404);
  expect(await gateway.finish()).toMatchObject({
    usage: { cost_usd: 0 },
    failure: null,
    refusedTools: [expect.stringContaining('web search')],
  });
});
