// Each real CLI, in the sandbox, through each provider that can serve it.
import { getCACertificates, setDefaultCACertificates } from 'node:tls';
import { afterAll, beforeAll, test, vi } from 'vitest';
import { CliName } from '../../src/config/schema.ts';
import { type Clouds, federated, startClouds } from '../support/clouds/index.ts';
import { ROUTER_KEY } from '../support/clouds/vendors.ts';
import { type Model, startModel } from '../support/model/index.ts';
import { cachedCli } from '../support/tool-cache.ts';
import { workbench } from './workbench.ts';

const DONE = { text: 'All done. 完了' };
const LOOK = { shell: '{ env; cat /proc/[0-9]*/environ; } > env.txt' };
const PROVIDERS = {
  ...federated(),
  compatible: { type: 'compatible', url: 'https://router.example.com/api/v1', key_env: 'LLM_KEY' },
};
const ARN = 'arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc123';
const FREE = { input: 0, output: 0 };

let model: Model;
let clouds: Clouds;

beforeAll(async () => {
  await Promise.all(CliName.options.map(cachedCli));
  model = await startModel(({ stage }) =>
    stage === 'grep' ? [{ grep: 'need+le' }, { shell: 'echo "cache:$XDG_CACHE_HOME."' }, DONE] : [LOOK, DONE],
  );
  clouds = await startClouds(model);
  setDefaultCACertificates([...getCACertificates(), clouds.authority]);
  for (const [name, value] of Object.entries({ ...clouds.env, ...clouds.oidc, LLM_KEY: ROUTER_KEY }))
    vi.stubEnv(name, value);
});

afterAll(async () => {
  await clouds[Symbol.asyncDispose]();
  await model.close();
});

test.concurrent.for([
  ['claude', 'anthropic', {}],
  ['claude', 'bedrock', { model: 'opus' }],
  ['claude', 'bedrock', { model: ARN, base_model: 'claude-opus-5-6' }],
  ['claude', 'vertex', { model: 'claude-haiku-4-5@20251001' }],
  ['claude', 'azure', { model: 'team-claude', base_model: 'claude-sonnet-5-6' }],
  ['claude', 'compatible', { model: 'anthropic/claude-sonnet-5.6' }],
  ['codex', 'openai', {}],
  ['codex', 'bedrock', { model: 'us.openai.gpt-6-sol' }],
  ['codex', 'azure', { model: 'team-gpt', base_model: 'gpt-6-sol' }],
  ['codex', 'compatible', { model: 'openai/gpt-6-sol' }],
  ['gemini', 'vertex', {}],
  ['gemini', 'vertex', { model: 'gemini-4-neon' }],
  ['gemini', 'compatible', { model: 'google/gemini-2.5-pro' }],
  ['grok', 'compatible', { model: 'xai/grok-4.5' }],
  ['opencode', 'anthropic', {}],
  ['opencode', 'openai', { model: 'gpt-6-sol' }],
  ['opencode', 'bedrock', { model: 'global.anthropic.claude-opus-5-6' }],
  ['opencode', 'bedrock', { model: 'qwen.qwen3-coder' }],
  ['opencode', 'vertex', { model: 'claude-opus-5-6' }],
  ['opencode', 'vertex', { model: 'gemini-2.5-pro' }],
  ['opencode', 'azure', { model: 'team-gpt', base_model: 'gpt-6-sol' }],
  ['opencode', 'compatible', { model: 'local/qwen' }],
])('%s through %s, with %j', async ([cli, type, settings], { expect, task }) => {
  using place = workbench();
  const hidden = [];
  const identity = { idToken: async (audience) => clouds.tokens.idToken(audience), hide: (one) => hidden.push(one) };
  const agent = { cli, ...settings, provider: { name: 'cloud', ...PROVIDERS[type] } };
  const prices = {
    'local/qwen': FREE,
    'gemini-4-neon': { input: 1, output: 2 },
    'qwen.qwen3-coder': { input: 1, output: 2 },
  };
  const { run, failure } = await place.run({ agent, prices, prompt: `Stage: implement\n${task.id}.` }, { identity });
  expect([failure, run.answer]).toEqual([null, DONE.text]);
  expect(run.usage).toMatchObject({ estimated: false });
  expect(run.usage.cached_tokens).toBeGreaterThan(0);
  expect(run.usage.cost_usd === 0).toBe(settings.model === 'local/qwen');
  expect(run.models.filter(({ instead_of }) => instead_of)).toEqual([]);
  expect(hidden.length > 0).toBe(type !== 'compatible');
  if (cli === 'codex') {
    // In its mode for unknown models, Codex orders the model to use `apply_patch`, and does not offer it.
    const { tools } = model.runs.find(({ prompt }) => prompt.includes(`${task.id}.`));
    expect(tools).toContain('apply_patch');
    expect(tools.includes('exec')).toBe(type === 'openai' || type === 'azure');
  }
  const seen = place.read('env.txt') + place.log.join('\n');
  expect(seen).toContain('PIPELINE_STAGE=implement');
  expect([...clouds.tokens.issued, ROUTER_KEY, 'ACTIONS_ID_TOKEN'].filter((secret) => seen.includes(secret))).toEqual(
    [],
  );
});

test.concurrent("OpenCode takes the key of its model's vendor, searches files, and keeps the home's caches", async ({
  expect,
}) => {
  using place = workbench({ 'hay.txt': 'a needle\n' });
  const agent = { cli: 'opencode', model: 'grok-4.5' };
  const { failure } = await place.run(
    { agent, prompt: 'Stage: grep' },
    { credentials: { xai: model.credentials.xai } },
  );
  expect(failure).toBeNull();
  const { results } = model.runs.find(({ stage }) => stage === 'grep');
  expect(results).toEqual([expect.stringContaining('hay.txt'), expect.stringContaining('cache:.')]);
});
