// `agents.NAME.version`, from the config file to the probe. test/agents/probe.test.ts has the probe itself.
import { linkSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { PLATFORM } from '../../src/agents/cli.ts';
import { startModel } from '../support/model/index.ts';
import { cachedCli, TOOL_CACHE } from '../support/tool-cache.ts';
import { Desktop } from './desktop.ts';

test('doctor and a run stop at a version that fails the probe, and warn of one that passes', async () => {
  const real = await cachedCli('claude');
  const cache = mkdtempSync(`${TOOL_CACHE}-`);
  onTestFinished(() => rmSync(cache, { recursive: true }));
  const executable = join(cache, `claude-9.9.9-${PLATFORM}`, relative(real.directory, real.executable));
  mkdirSync(dirname(executable), { recursive: true });
  writeFileSync(executable, '#!/bin/sh\n. ./.envrc\n', { mode: 0o755 });

  await using model = await startModel(() => [{ text: 'OUTCOME: NO_CHANGE' }]);
  const { key, baseUrl } = model.credentials.anthropic;
  const env = { BATON_TOOL_CACHE: cache, ANTHROPIC_API_KEY: key, ANTHROPIC_BASE_URL: baseUrl };
  using desktop = new Desktop({ config: "gate: 'true'\nagents: { claude: { version: 9.9.9 } }\n" });

  const { checks } = JSON.parse((await desktop.run(['doctor', '--json'], { env })).stdout);
  expect(checks.find(({ name }) => name === 'agent claude')).toMatchObject({
    ok: false,
    detail: expect.stringContaining("Claude Code 9.9.9 failed Baton's probe"),
  });
  expect((await desktop.run(['run', '--quick', 'Greet'], { env })).all).toContain("failed Baton's probe");
  expect(model.requests).toEqual([]);

  rmSync(executable);
  linkSync(real.executable, executable);
  const { all } = await desktop.run(['run', '--quick', 'Greet again'], { env });
  expect(all).toContain('Baton was not tested with Claude Code 9.9.9');
  expect(model.runs.map(({ stage }) => stage)).toEqual(['implement']);
  const paths = /These paths must not change: (.*)/.exec(model.runs[0].prompt)[1].match(/`.+?`/g);
  expect(paths).toEqual([...new Set(paths)]);
});
