// The time limits here are short only where the stand-in never sends more, so a slow machine changes no result.
import { expect, onTestFinished, test, vi } from 'vitest';
import { Meter } from '../../src/gateway/meter.ts';
import { anthropic } from '../../src/gateway/protocols/anthropic.ts';
import { delta, dollar, frames, json, OPENING, open, STOP, setUp, sse, start } from './harness.ts';

const completed = (usage) => ({ type: 'response.completed', response: { usage } });
const RESPONSES = [
  ...OPENING,
  { type: 'response.output_item.added' },
  completed({ input_tokens: 9, output_tokens: 1 }),
];
const WHOLE = {
  anthropic: [start({ input_tokens: 9 }), { type: 'content_block_start' }, delta({ output_tokens: 1 }), STOP],
  openai: RESPONSES,
  xai: RESPONSES,
  gemini: [{ candidates: [{ content: {} }] }, { candidates: [{ finishReason: 'STOP' }] }],
};
const begun = (vendor) => frames(...WHOLE[vendor].slice(0, vendor === 'anthropic' ? 2 : -1));
const pinging = (res) => {
  const pings = setInterval(() => res.write(`: alive\n\n${frames({ type: 'ping' })}`), 5);
  open(res).on('close', () => clearInterval(pings));
};

const BREAKS = {
  'a reset': (first) => (res) => open(res).write(first, () => res.destroy()),
  'an early end': (first) => (res) => open(res).end(first),
  'half an event': (first) => (res) => open(res).end(`${first}data: {"ty`),
  'an error of no known kind': (first) => (res) => open(res).end(first + frames({ error: { message: 'Oops.' } })),
  silence: (first) => (res) => open(res).write(first),
};

test.each(Object.keys(WHOLE).flatMap((vendor) => Object.keys(BREAKS).map((name) => [vendor, name])))(
  '%s: after %s in mid-reply, the CLI sees only the repeat, and both tries are charged',
  async (vendor, name) => {
    const charges = [];
    const options = { onUsage: (usage) => charges.push(usage), timeouts: name === 'silence' ? { silenceMs: 500 } : {} };
    const { call, seen, gateway } = await setUp(vendor, [BREAKS[name](begun(vendor)), sse(...WHOLE[vendor])], options);
    expect(await call()).toMatchObject({ status: 200, body: frames(...WHOLE[vendor]) });
    expect(seen[1]).toEqual(seen[0]);
    expect(charges).toMatchObject([{ turns: 0, estimated: true }, { turns: 1 }]);
    expect(charges[0].cost_usd).toBeGreaterThan(0);
    expect((await gateway.finish()).failure).toBeNull();
  },
);

test('a reply that always breaks ends the run as an overload', async () => {
  const { call, seen, gateway } = await setUp('openai', BREAKS['a reset'](begun('openai')));
  expect([(await call()).status, seen.length]).toEqual([400, 4]);
  expect(await gateway.finish()).toMatchObject({ usage: { turns: 0 }, failure: { code: 'overloaded' } });
});

test('repeats stop at the cap in dollars', async () => {
  const { call, seen, gateway } = await setUp('anthropic', sse(start({ input_tokens: 1e6 })), { maxUsd: 2 });
  expect([(await call()).status, seen.length]).toEqual([400, 2]);
  expect((await gateway.finish()).failure?.code).toBe('run_budget');
});

test.each([
  ['no reply', () => {}, { headersMs: 300 }],
  ['nothing', (res) => open(res).flushHeaders(), { silenceMs: 300 }],
  ['no content', pinging, { pingsMs: 300 }],
  ['an unfinished error', (res) => res.writeHead(500).write('{'), { headersMs: 300 }],
])('a vendor that sends %s is asked three times', async (what, stall, timeouts) => {
  const { call, seen, gateway } = await setUp('anthropic', stall, { timeouts });
  expect([(await call({ stream: true })).status, seen.length]).toEqual([400, 3]);
  const { failure } = await gateway.finish();
  expect(failure).toMatchObject({ code: 'overloaded', reason: expect.stringContaining(`it sent ${what} for`) });
});

test.each([
  [true, { headersMs: 300 }, 900_000],
  [false, { silenceMs: 300 }, 900_010],
])('a request that got no headers is free only as a stream (stream: %s)', async (stream, timeouts, tokens) => {
  const { call, gateway } = await setUp('anthropic', [() => {}, dollar], { timeouts });
  await call({ stream });
  expect((await gateway.finish()).usage).toMatchObject({ turns: 1, input_tokens: tokens, output_tokens: 10_000 });
});

test('the silence of a stalled reply is not charged, and the time before it is', () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => vi.useRealTimers());
  const meter = new Meter(anthropic, Buffer.from('{}'));
  vi.advanceTimersByTime(10_000);
  meter.feed(Buffer.from(frames({ type: 'ping' })), true);
  vi.advanceTimersByTime(600_000);
  meter.forgetSilence();
  expect(meter.reading(0).output).toBe(500);
});

test('a run whose time ends after a stall is blamed on the vendor', async () => {
  const again = Promise.withResolvers();
  const replies = [(res) => open(res).flushHeaders(), again.resolve];
  const { call, gateway } = await setUp('anthropic', replies, { timeouts: { silenceMs: 300 } });
  const ended = expect(call({ stream: true })).rejects.toThrow();
  await again.promise;
  expect((await gateway.finish({ code: 'timeout' })).failure?.code).toBe('overloaded');
  await ended;
});

test("a broken reply's uncounted input is taken to be cached as the run's was", async () => {
  const usage = { input_tokens: 1000, input_tokens_details: { cached_tokens: 900 }, output_tokens: 0 };
  const replies = [sse(completed(usage)), sse(...OPENING), sse(completed(usage))];
  const { call, gateway } = await setUp('openai', replies);
  await call();
  await call({ input: 'x'.repeat(2976) });
  expect((await gateway.finish()).usage).toMatchObject({ input_tokens: 3000, cached_tokens: 2700 });
});

test.each([
  ['stays open', (res) => open(res).write(frames(...WHOLE.anthropic))],
  ['is reset', (res) => open(res).write(frames(...WHOLE.anthropic), () => res.socket.end())],
])('a connection that %s after the last event has lost nothing', async (_name, reply) => {
  const { call, seen, gateway } = await setUp('anthropic', reply);
  expect([(await call()).body, seen.length]).toEqual([frames(...WHOLE.anthropic), 1]);
  expect((await gateway.finish()).usage).toMatchObject({ turns: 1, estimated: false });
});

test.each([
  ['read to its end and charged', dollar, { turns: 1, cost_usd: 1, estimated: false }],
  ['not repeated', json({}, 529), { turns: 0, cost_usd: 0 }],
])('a request that its client left is %s', async (_name, answer, usage) => {
  const { call, seen, gateway, firstReply } = await setUp('anthropic', [() => {}, json({})], { maxTurns: 1 });
  const leave = new AbortController();
  const left = expect(call({}, { signal: leave.signal })).rejects.toThrow();
  const vendor = await firstReply;
  leave.abort();
  await left;
  // By the time of this answer, the gateway has seen the hang-up.
  await call({}, { path: '/' });
  answer(vendor);
  // With one turn left, this waits for the other to end.
  await call({}, { path: '/v1/messages/count_tokens' });
  expect([seen.length, (await gateway.finish()).usage]).toMatchObject([2, usage]);
});
