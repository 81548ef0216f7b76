// The probe that a CLI of an untested version has to pass.
import { linkSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { beforeAll, test } from 'vitest';
import { PLATFORM } from '../../src/agents/cli.ts';
import { CliName } from '../../src/config/schema.ts';
import { startSandbox } from '../../src/sandbox/bubblewrap.ts';
import type { Sandbox } from '../../src/sandbox/sandbox.ts';
import { probeCli } from '../../src/worker/probe/probe.ts';
import { cachedCli, TOOL_CACHE } from '../support/tool-cache.ts';
import { recordingLog } from './workbench.ts';

let sandbox: Sandbox;

beforeAll(async () => {
  await Promise.all(CliName.options.map(cachedCli));
  const config = { sandbox: { mounts: [], env: [], ports: [] }, network: { allow: [], registries: [] } };
  sandbox = await startSandbox({ env: process.env, config, log: recordingLog() });
});

async function probe(agent, toolCache = TOOL_CACHE) {
  const lines = [];
  const host = { sandbox, toolCache, env: process.env, log: recordingLog(lines) };
  await probeCli(host, agent, new AbortController().signal);
  return lines;
}

test.concurrent.for([
  ...CliName.options.filter((cli) => cli !== 'opencode').map((cli) => ({ cli })),
  { cli: 'opencode', version: '1.19.6' },
])('%j passes, once', async (agent, { expect }) => {
  expect(await probe(agent)).toContainEqual(expect.stringContaining(`${agent.version ?? ''} passed the probe`));
  expect(await probe(agent)).toEqual([]);
});

const RESULT = JSON.stringify({ type: 'result', subtype: 'success', is_error: false, result: 'Done.' });
const without = (flag) =>
  `for a; do shift; case $a in ${flag}*) ;; *) set -- "$@" "$a";; esac; done; exec "$0.real" "$@"`;

test.concurrent.for([
  ['ignores a flag', without('--setting-sources'), 'ran a hook, an MCP server or a plugin'],
  ['reads .env', 'set -a; . ./.env; exec "$0.real" "$@"', 'loaded instructions, skills or settings'],
  ['answers from elsewhere', `echo '${RESULT}'`, "sent no request through Baton's gateway"],
  ['has lost a flag', 'exec "$0.real" --no-such-flag "$@"', "unknown option '--no-such-flag'"],
  ['has another form of output', '"$0.real" "$@" >/dev/null', "did not give its model's answer"],
])('a Claude Code that %s fails', async ([, script, reason], { expect, onTestFinished }) => {
  const real = await cachedCli('claude');
  const toolCache = mkdtempSync(`${TOOL_CACHE}-`);
  onTestFinished(() => rmSync(toolCache, { recursive: true }));
  const executable = join(toolCache, `claude-9.9.9-${PLATFORM}`, relative(real.directory, real.executable));
  mkdirSync(dirname(executable), { recursive: true });
  linkSync(real.executable, `${executable}.real`);
  writeFileSync(executable, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  await expect(probe({ cli: 'claude', version: '9.9.9' }, toolCache)).rejects.toMatchObject({
    failure: {
      code: 'bad_config',
      retryable: false,
      reason: expect.stringContaining(reason),
      remedy: expect.stringContaining('`agents.NAME.version`'),
    },
  });
});
