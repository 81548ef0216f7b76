// The split layout, in scenarios that pipeline.test.ts and control-running.test.ts have for one job.
// BATON_LAYOUT=split runs every other end-to-end test in the split one too.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { startJob } from '../support/runner.ts';
import { APPROVE, byRetry, GREET, REJECT } from '../support/sample.ts';
import { StageRun } from '../support/split.ts';
import { startWorld, until } from '../support/world.ts';

describe('with one runner per stage', () => {
  test('from label to verdict, through a failed gate and requested changes', async () => {
    await using world = await startWorld({
      run: { layout: 'split' },
      agents: {
        implement: byRetry(
          'echo hi > greeting.txt',
          `grep -q 'not a greeting' .pipeline/feedback.md && ${GREET}`,
          GREET,
        ),
        review: byRetry(REJECT, REJECT, APPROVE),
      },
    });
    const result = await world.runThrough();

    expect(result, result.log).toMatchObject({ exitCode: 0, outputs: { outcome: 'done', verdict: 'APPROVE' } });
    expect(world.history()).toEqual([
      'spec:COMPLETED',
      'implement:gate_failed',
      'implement:COMPLETED',
      'review:COMPLETED',
      'implement:COMPLETED',
      'review:COMPLETED',
    ]);
    expect(world.github.git.readFile(world.branch, 'greeting.txt')).toBe('hi\nhello\nhello\n');
    expect(world.github.reviews(world.pull)).toHaveLength(2);
    expect(world.github.pull(world.pull).draft).toBe(false);
    for (const thread of [world.issue, world.pull]) expect(world.github.labels(thread)).toEqual(['pipeline:done']);
    expect(world.state()).toMatchObject({ lease: null, outbox: [], retry_count: 2 });
  });

  test('a stranger is refused, and /cancel stops the agent and keeps its work', async () => {
    await using world = await startWorld({
      run: { layout: 'split' },
      agents: { implement: `${GREET}; sleep 600` },
    });
    const running = world.launch(world.github.label(world.issue, 'pipeline:quick'));
    await until(() => isSleeping(running.pid));

    expect((await world.comment('/cancel', { by: 'stranger' })).outputs.outcome).toBe('refused');
    expect((await world.comment('/cancel')).outputs.outcome).toBe('cancelled');
    expect(await running.done).toMatchObject({ exitCode: 0, outputs: { outcome: 'cancelled' } });
    expect(world.document('attempt.patch')).toContain('+hello');
    expect(world.history()).toEqual(['implement:interrupted']);
    expect(world.github.labels(world.issue)).toEqual(['pipeline:cancelled']);
    expect(world.github.dispatches).toEqual([]);
  });
});

/** Whether the process has a descendant that runs `sleep`. */
function isSleeping(pid: number | string | undefined): boolean {
  try {
    if (readFileSync(`/proc/${pid}/comm`, 'utf8') === 'sleep\n') return true;
    return readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean).some(isSleeping);
  } catch {
    return false;
  }
}

test('/ask in a review works with one runner per stage', async () => {
  await using world = await startWorld();
  await world.label('pipeline:quick');
  const event = world.github.review(world.pull, { body: '/ask Why?' });
  using run = new StageRun({ github: world.github, event }, startJob);
  for (const job of ['claim', 'work', 'publish'] as const) expect((await run[job]().done).exitCode).toBe(0);
  expect(world.history().at(-1)).toBe('ask:COMPLETED');
});
