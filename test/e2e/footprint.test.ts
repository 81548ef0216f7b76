import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { directory } from '../sandbox/harness.ts';
import { apiCalls, commitsFetched, lengthenHistory, pushes } from '../support/footprint.ts';
import { startWorld, until } from '../support/world.ts';

test('one round takes two jobs, and at most 34 API calls, 8 pushes and 16 commits of the history', async () => {
  const temp = directory();
  await using world = await startWorld({ run: { env: { RUNNER_TEMP: temp }, layout: 'one-job' } });
  const { github } = world;
  lengthenHistory(github, 200);
  const fetched = [];
  github.onChange(({ kind }) => kind === 'review' && fetched.push(commitsFetched(github, temp)));

  const { outputs, log } = await world.runThrough();

  expect(outputs.verdict, log).toBe('APPROVE');
  expect(github.dispatches).toEqual([]);
  expect(apiCalls(github)).toBeLessThanOrEqual(34);
  // A spec that is ready before the gate on the base has ended is saved in a push of its own.
  const early = github.git.log(world.ref).filter(({ subject }) => subject.startsWith('Record the work of spec'));
  expect(pushes(github) - early.length).toBeLessThanOrEqual(8);
  // The implementer is shown their subjects.
  expect(fetched).toEqual([16]);
});

test("while one stage runs, the next one's CLI and dependencies are installed", async () => {
  const marks = directory();
  // This npm is the runner's, which installs the CLI, and the sandbox's, which installs the dependencies.
  const tools = directory();
  await writeFile(
    join(tools, 'npm'),
    `#!/bin/sh\ncase "$(cat package.json)" in *@openai/codex*) touch ${marks}/cli ;; esac\n`,
    {
      mode: 0o755,
    },
  );
  await using world = await startWorld({
    files: { 'package.json': '{}' },
    agents: { research: 'sleep 600' },
    config: { setup: 'npm ci', stages: { spec: { agent: 'codex' } } },
    run: {
      inputs: { 'openai-api-key': 'never-used', 'openai-base-url': 'http://127.0.0.1:1/v1' },
      env: { PATH: `${tools}:${process.env.PATH}`, RUNNER_TOOL_CACHE: directory() },
      layout: 'one-job',
    },
  });

  const job = world.launch(world.github.label(world.issue, 'pipeline:start'));
  await until(() => existsSync(join(marks, 'cli')) && job.stdout.includes('Installed the dependencies'));

  expect(world.state().steps[0].stage).toBe('research');
  await job.die();
});

test("a stage's dependencies are installed while its start is pushed", async () => {
  await using world = await startWorld({
    files: { 'package.json': '{}' },
    config: { setup: 'npm install --no-package-lock' },
    run: { layout: 'one-job' },
  });
  const installs = (): number => job.stdout.split('Installed the dependencies').length - 1;
  world.github.intercept({
    before: async ({ kind }) => void (kind === 'push' && (await until(installs))),
  });

  const job = world.launch(world.github.label(world.issue, 'pipeline:quick'));
  const { outputs, log } = await job.done;

  expect([outputs.verdict, installs()], log).toEqual(['APPROVE', 1]);
});
