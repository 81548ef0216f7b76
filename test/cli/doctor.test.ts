import { readFileSync } from 'node:fs';
import http from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listen } from '../sandbox/harness.ts';
import { AWS_USER } from '../support/clouds/aws.ts';
import { federated, startClouds } from '../support/clouds/index.ts';
import { startModel } from '../support/model/index.ts';
import { cachedCli } from '../support/tool-cache.ts';
import { CONFIG_PATH } from '../support/world.ts';
import { Desktop } from './desktop.ts';

test('doctor names a blocked host, and with --write adds the line that makes the gate pass', async () => {
  const host = `127.0.0.1:${await listen(http.createServer((_, response) => response.end()))}`;
  const config = `# Ours\ngate: curl -fsS --noproxy '' ${host}\n`;
  using desktop = new Desktop({ config });
  const gate = async (...flags) =>
    JSON.parse((await desktop.run(['doctor', '--json', ...flags])).stdout).checks.find(({ name }) => name === 'gate');
  const text = () => readFileSync(join(desktop.repo, CONFIG_PATH), 'utf8');

  expect(await gate()).toMatchObject({ ok: false, detail: expect.stringContaining(`The sandbox blocked ${host}.`) });
  expect(text()).toBe(config);
  await gate('--write');
  expect(text()).toBe(`${config}network:\n  allow: [${host}]\n`);
  await desktop.ok(['trust']);
  expect(await gate()).toMatchObject({ ok: true });
});

test("doctor tries a provider with the terminal's credentials, and a run then uses them", async () => {
  await Promise.all([cachedCli('claude'), cachedCli('codex')]);
  await using model = await startModel(() => [{ text: 'OUTCOME: NO_CHANGE' }]);
  await using clouds = await startClouds(model);
  const agents = {
    opus: { cli: 'claude', model: 'global.anthropic.claude-opus-5-6', provider: 'aws' },
    gpt: { cli: 'codex', model: 'us.openai.missing', provider: 'aws' },
  };
  using desktop = new Desktop({
    config: JSON.stringify({ gate: 'true', providers: { aws: federated().bedrock }, agents }),
  });
  const env = { ...clouds.env, ...AWS_USER };
  await desktop.ok(['trust']);

  const { checks } = JSON.parse((await desktop.run(['doctor', '--json'], { env })).stdout);
  expect(checks.filter(({ name }) => name.startsWith('agent'))).toMatchObject([
    { ok: true, detail: expect.stringContaining('only a job can try the federation') },
    { ok: false, cure: expect.stringContaining('inference profile') },
  ]);
  expect(model.requests).toEqual([]);

  await desktop.run(['run', '--quick', 'Greet'], { env });
  expect(model.runs.map(({ stage }) => stage)).toEqual(['implement']);
});

test('doctor shows the commands and patterns as they were read', async () => {
  using desktop = new Desktop({ config: 'gate: ["true", echo a # b\n  ]\nprotected: infra/**, db/**\n' });
  const { stdout, stderr } = await desktop.run(['doctor']);
  expect(stdout + stderr).toMatch(/config: .*\n +Gate: `true`, then `echo a`\n +Protected: `infra\/\*\*`, `db\/\*\*`/);
});
