import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { MAX_OPEN_REQUESTS } from '../../src/gateway/budget.ts';
import { dollar, json, setUp } from './harness.ts';

/** Answers no request until this many are open at once, and then every one. */
function once(count, reply) {
  const held = [];
  return (res) => {
    if (held.push(res) === count) held.forEach(reply);
    else if (held.length > count) reply(res);
  };
}

const statuses = async (call, length) =>
  (await Promise.all(Array.from({ length }, () => call()))).map(({ status }) => status);

test('eight requests run side by side, and pass the cap in dollars by no more than those eight', async () => {
  const { call, seen, gateway } = await setUp('anthropic', once(8, dollar), { maxUsd: 0.01 });
  expect((await statuses(call, 30)).filter((status) => status === 200)).toHaveLength(8);
  expect(seen).toHaveLength(8);
  expect(await gateway.finish()).toMatchObject({
    usage: { turns: 8, cost_usd: 8, estimated: false },
    failure: { code: 'run_budget', remedy: expect.stringContaining('max_usd') },
  });
  const page = readFileSync(new URL('../../docs/reference/costs.md', import.meta.url), 'utf8');
  expect(page.replaceAll('\n', ' ')).toContain(`passes \`max_usd\` by ${MAX_OPEN_REQUESTS} requests at most`);
});

test.each([3.5, 4])('requests no dearer than an earlier one pass a cap of $%d by less than one', async (maxUsd) => {
  const { call, seen, gateway } = await setUp('anthropic', [dollar, once(3, dollar)], { maxUsd });
  await call();
  await statuses(call, 30);
  expect(seen).toHaveLength(4);
  expect(await gateway.finish()).toMatchObject({ usage: { cost_usd: 4 }, failure: { code: 'run_budget' } });
});

test('the cap on turns is never passed', async () => {
  const { call, seen, gateway } = await setUp('anthropic', once(3, dollar), { maxTurns: 3 });
  expect((await statuses(call, 30)).filter((status) => status === 200)).toHaveLength(3);
  expect([seen.length, gateway.stopped.aborted]).toEqual([3, true]);
  expect((await gateway.finish()).failure).toMatchObject({
    code: 'turn_limit',
    remedy: expect.stringContaining('max_turns'),
  });
});

test('a stalled request holds up no other', async () => {
  const { call, gateway, firstReply } = await setUp('anthropic', [() => {}, dollar]);
  const stalled = expect(call()).rejects.toThrow();
  await firstReply;
  expect((await call()).status).toBe(200);
  await gateway.finish();
  await stalled;
});

test('each of several requests has its own tries at a busy vendor', async () => {
  const { call, gateway } = await setUp('anthropic', [...Array(8).fill(once(8, json({}, 429))), dollar]);
  expect(await statuses(call, 8)).toEqual(Array(8).fill(200));
  expect(await gateway.finish()).toMatchObject({ usage: { turns: 8 }, failure: null });
});

test('a request keeps trying for as long as the vendor answers others', async () => {
  let refusals = 0;
  const { call } = await setUp('anthropic', async (res, { headers }) => {
    if (headers['x-app'] === 'other' || ++refusals > 10) return dollar(res);
    await call({}, { headers: { 'x-app': 'other' } });
    json({}, 429)(res);
  });
  expect([(await call()).status, refusals]).toEqual([200, 11]);
});
