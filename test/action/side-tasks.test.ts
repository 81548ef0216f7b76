import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { startInProcess } from '../support/in-process.ts';

test('/learn proposes lines for AGENTS.md from the recorded failures, as a pull request of their own', async () => {
  const learn = ({ inputs }) => {
    expect(inputs['failures.md']).toContain('not a greeting');
    return 'Two things:\n\n- Run `sh check.sh` before you finish.\n- Closes #1, @maintainer says.';
  };
  await using world = await startInProcess({
    answers: { learn },
    results: ['rejected'],
    files: { 'AGENTS.md': '# Rules\n\nBe brief.\n' },
  });
  const { github } = world;
  await world.label('pipeline:quick');
  await world.deliver(github.merge(world.pull));
  github.deleteBranch(world.branch);

  const result = await world.comment('/learn');

  expect(result.outputs.outcome, result.log).toBe('done');
  const lessons = github.pulls()[1];
  const branch = 'pipeline/issue-1-lessons';
  expect(github.git.run(['diff', '--name-only', 'main', branch]).trim()).toBe('AGENTS.md');
  expect(github.git.readFile(branch, 'AGENTS.md')).toMatch(
    /^# Rules\n\nBe brief.\n\n## Lessons\n\n- Run `sh check.sh` before you finish.\n/,
  );
  expect(github.git.readFile('main', 'AGENTS.md')).toBe('# Rules\n\nBe brief.\n');
  expect(lessons.body).toMatch(/```text\nRun `sh check.sh` before you finish.\nCloses #1, @maintainer says.\n```$/);
  expect(github.labels(world.issue)).toEqual(['pipeline:done']);
});

test('the webhook hears of each rest once, its address is never logged, and its death changes nothing', async () => {
  const heard = [];
  const hook = createServer(async (request, response) => {
    heard.push(await json(request));
    response.end();
  });
  await once(hook.listen(0, '127.0.0.1'), 'listening');
  const inputs = { 'notify-url': `http://127.0.0.1:${hook.address().port}/very-secret-path` };
  await using world = await startInProcess({ results: ['ok', 'fatal'], run: { inputs } });

  const runs = [await world.runThrough(), await world.comment('/status'), await world.comment('/retry')];
  hook.close();
  runs.push(await world.comment('/fix'));

  expect(heard.map(({ event }) => event)).toEqual(['awaiting-approval', 'human-needed', 'done']);
  expect(heard[2]).toMatchObject({ number: world.issue, url: expect.stringMatching(/\/pull\/2$/) });
  expect(runs[3]).toMatchObject({ exitCode: 0, outputs: { outcome: 'done' } });
  for (const { log } of runs) expect(log).not.toContain('very-secret-path');
});

test('a route that is too long or names no known agent is refused, and leaves nothing behind', async () => {
  await using world = await startInProcess();

  for (const [route, reason] of [
    ['spec: a\nspec: b\nspec: c\nspec: d', 'limits.relay.max_hops'],
    ['nobody: a', 'There is no agent `nobody`'],
  ]) {
    expect((await world.comment(`/relay\n${route}`)).outputs.outcome).toBe('refused');
    expect(world.said().at(-1)).toContain(reason);
  }
  expect(world.github.git.resolve(world.ref)).toBeUndefined();
});
