import { expect, test } from 'vitest';
import { byRetry, say } from '../support/sample.ts';
import { startWorld, until } from '../support/world.ts';

const DRAFT = `mkdir -p artifacts; cp .pipeline/task.md artifacts/draft.md; echo stray > stray.txt
${say('Drafted. Next: ask spec to go on.\n/relay\nspec: take over\nFILE: artifacts/draft.md')}`;
const POLISH = `cat artifacts/draft.md .pipeline/task.md > artifacts/final.md; cp .pipeline/relay.md artifacts/context.md
echo "Stage $PIPELINE_STAGE wrote artifacts/final.md."`;

test('hops run in the order given, each on its own instruction, and the pipeline then waits as before', async () => {
  await using world = await startWorld({
    agents: { drafter: DRAFT, polisher: POLISH },
    files: { '.gitignore': 'artifacts/\n' },
  });
  await world.label('pipeline:start');
  const head = world.github.git.resolve(world.branch);

  const result = await world.comment('/relay\r\nDrafter: list the risks\r\n\r\npolisher： shorten it\r\n');

  expect(result.outputs.outcome, result.log).toBe('awaiting-approval');
  expect(world.state().history.map(({ stage, agent }) => `${stage}:${agent}`)).toEqual([
    'SPECIFICATION:spec',
    'RELAY:drafter',
    'RELAY:polisher',
  ]);
  expect(world.document('artifacts/final.md')).toBe('list the risksshorten it');
  expect(world.document('artifacts/context.md')).toMatch(
    /list the risks[\s\S]*shorten it[\s\S]*Add a greeting[\s\S]*Drafted\./,
  );
  expect(world.document('stray.txt')).toBeUndefined();
  expect(world.github.git.resolve(world.branch)).toBe(head);
  expect(world.github.labelHistory(world.issue).slice(-4)).toContain('+pipeline:relay');
  expect(world.github.labels(world.issue)).toEqual(['pipeline:awaiting-approval']);

  const last = world.said().at(-1);
  expect(last).toContain('Stage relay wrote');
  const [, commit] = /blob\/([0-9a-f]{40})\/artifacts\/final\.md/.exec(last);
  expect(world.github.git.readFile(commit, 'artifacts/final.md')).toBe('list the risksshorten it');
});

test('a hop that names a missing file, a symlink or a way out fails, and no later hop runs', async () => {
  const liar = byRetry(
    say('FILE: artifacts/missing.md'),
    `mkdir artifacts; ln -s ../README.md artifacts/link.md; ${say('FILE: artifacts/link.md')}`,
    `ln -s . artifacts; ${say('FILE: artifacts/README.md')}`,
    `mkdir artifacts; ${say('FILE: artifacts/../README.md')}`,
  );
  await using world = await startWorld({
    agents: { liar, second: 'echo ran' },
    config: { limits: { max_retries: 4 } },
  });

  const result = await world.comment('/relay\nliar: write\nsecond: read');

  expect(result.outputs.outcome, result.log).toBe('human-needed');
  expect(world.history()).toEqual(Array(4).fill('relay:invalid_output'));
  expect(world.github.git.files(world.ref).filter((path) => path.startsWith('artifacts'))).toEqual([]);
  expect(world.github.pulls()).toEqual([]);
});

test('a hop ends at its time, a relay at its total, and either at /cancel', async () => {
  const limits = { relay: { hop_minutes: 0.01, total_minutes: 0.01 } };
  await using world = await startWorld({ agents: { slow: 'echo thinking >&2; sleep 600' }, config: { limits } });

  await world.comment('/relay\nslow: think');
  expect(world.state().history[0].failure).toMatchObject({
    code: 'timeout',
    cause: expect.stringContaining('0.01-minute'),
  });
  expect(world.state().stop.failure.cure).toContain('`limits.relay.hop_minutes`');

  await using other = await startWorld({ agents: { slow: 'sleep 600' } });
  const running = other.launch(other.github.comment(other.issue, '/relay\nslow: think\nspec: go on'));
  await until(() => running.stdout.includes('::group::relay'));
  await other.comment('/cancel');
  expect((await running.done).outputs.outcome).toBe('cancelled');
  expect(other.history()).not.toContain('relay:COMPLETED');
});
