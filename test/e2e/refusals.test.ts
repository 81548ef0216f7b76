import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { APPROVE, byRetry, GREET } from '../support/sample.ts';
import { startWorld } from '../support/world.ts';
import { changedPaths, lastStop, SPY, sightings } from './observe.ts';

/** Refuses a push if `test`, a shell command about the new commit `$new` of `$ref`, succeeds. */
function refusePushes(world, test, message) {
  const hook = `#!/bin/sh\nwhile read old new ref; do if ${test}; then echo '${message}'; exit 1; fi; done\n`;
  writeFileSync(join(world.github.git.directory, 'hooks', 'pre-receive'), hook, { mode: 0o755 });
}

test.each(['one-job', 'split'] as const)(
  '%s: when push protection refuses the state too, the stop and the run are still recorded',
  async (layout) => {
    await using world = await startWorld({
      run: { layout },
      agents: { review: `printf 'It holds FIXTURE_%s.\\n' KEY; ${APPROVE}` },
    });
    refusePushes(
      world,
      'git log -p --text $new --not --all | grep -q FIXTURE_KEY',
      'GH013: Push cannot contain secrets',
    );

    const result = await world.label('pipeline:quick');

    expect(result.outputs.outcome, result.log).toBe('human-needed');
    expect(world.state()).toMatchObject({
      lease: null,
      held: false,
      history: [{ step: 'implement' }, { step: 'review' }],
    });
    expect(lastStop(world)).toContain('Push protection found');
  },
);

test("a merge that GitHub refuses for its workflows ends well after Update branch, and the base's files stay out of the review", async () => {
  await using world = await startWorld({ agents: { review: `${SPY}\n${APPROVE}` } });
  const { github } = world;
  await world.label('pipeline:quick');
  github.commit('main', { '.github/workflows/ci.yml': 'on: push\n' });
  refusePushes(
    world,
    'git rev-list --merges $new --not --branches | grep -q .',
    'refusing to allow a GitHub App to create or update workflow',
  );
  await world.comment('/fix once more');
  expect(lastStop(world)).toContain('Update branch');

  const newer = github.commit('main', { 'newer.txt': 'not part of the change\n' });
  const head = github.git.resolve(world.branch);
  github.forcePush(
    world.branch,
    github.git.commitTree(github.git.mergeTree(head, newer), [head, newer], 'maintainer', 'Update'),
  );
  const { outputs, log } = await world.comment('/retry');

  expect(outputs.outcome, log).toBe('done');
  expect(world.history().filter((run) => run.startsWith('implement'))).toHaveLength(2);
  expect(sightings(log)[0]['changes.diff'].match(/^diff .*/gm)).toEqual(['diff --git a/greeting.txt b/greeting.txt']);
});

test('a stray directory or download costs a retry and not the work, and a NUL byte hides no code from the reviewer', async () => {
  const implement = byRetry(
    `${GREET}; printf '/*\\0\\377*/ fetch("https://example.com/hidden")\\n' > a.js; mkdir venv; cd venv; seq 2100 | xargs touch`,
    'head -c 21000000 /dev/urandom > download.bin; head -c 4000 /dev/urandom > logo.png',
    'echo Done.',
  );
  await using world = await startWorld({ agents: { implement, review: `${SPY}\n${APPROVE}` } });

  const { outputs, log } = await world.label('pipeline:quick');

  expect(outputs.outcome, log).toBe('done');
  const causes = world.state().history.flatMap(({ failure }) => failure?.cause ?? []);
  expect(causes).toEqual([
    expect.stringContaining('without `venv`'),
    expect.stringContaining('without `download.bin`'),
  ]);
  expect(changedPaths(world)).toEqual(['a.js', 'greeting.txt', 'logo.png']);
  const diff = sightings(log)[0]['changes.diff'];
  expect(diff).toContain('fetch("https://example.com/hidden")');
  expect(diff).not.toContain('+++ b/logo.png');
});
