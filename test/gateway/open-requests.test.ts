import { expect, test, vi } from 'vitest';
import { dollar, setUp } from './harness.ts';

const hang = () => undefined;

test.each([
  ['as much as the dearest before it', [dollar, hang], 2],
  ['as a long reply, if it is the first', [hang], 0.16],
])('a request that is open counts %s', async (_, replies, usd) => {
  const onPossibleUsage = vi.fn();
  const { call, seen } = await setUp('anthropic', replies, { onPossibleUsage });
  if (replies.length > 1) {
    await call();
    expect(onPossibleUsage.mock.lastCall?.[0]).toMatchObject({ cost_usd: 1, estimated: false });
  }
  call().catch(() => undefined);
  await vi.waitUntil(() => seen.length === replies.length, { timeout: 60_000 });
  expect(onPossibleUsage.mock.lastCall?.[0]).toMatchObject({ cost_usd: expect.closeTo(usd), estimated: true });
});
