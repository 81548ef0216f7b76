import { expect, test } from 'vitest';
import { unservedProviders } from '../../src/cli/workflows/check.ts';
import { checkReady, DEFAULT_CONFIG_PATH, loadConfig } from '../../src/config/load.ts';
import { makerOf } from '../../src/config/models.ts';
import { Config, secretsOf } from '../../src/config/schema.ts';

const AWS = 'providers: { aws: { type: bedrock } }\n';
const BOX = 'providers: { box: { type: compatible, url: "https://llm.example.com", key_env: LLM_KEY } }\n';

function load(text, vendors = [], profiles = false) {
  const read = async (name) => (name === DEFAULT_CONFIG_PATH ? Buffer.from(text) : null);
  return loadConfig({ names: [], read }, { path: DEFAULT_CONFIG_PATH, vendors, profiles });
}

test('agents with a provider need no key, and fill the stages with different makers', async () => {
  const config = await load(`agents:
  opus: { cli: claude, model: opus, effort: high, provider: AWS }
  routed: { cli: opencode, model: anthropic/claude-opus-5.6, provider: box }
  local: { cli: OpenCode, model: qwen, provider: box }
Providers:
  Aws: { type: Bedrock, region: US-EAST-1 }
  box: { type: compatible, url: "https://llm.example.com", key_env: LLM_KEY }
`);
  expect(Config.parse(config)).toEqual(config);
  expect(config.agents.opus.provider).toEqual({ name: 'aws', type: 'bedrock', region: 'us-east-1' });
  expect([config.stages.implement.agents, config.stages.review.agents]).toEqual([['opus'], ['local']]);
  expect(checkReady(config, ['opus', 'local'], [])).toBeNull();
  expect(secretsOf(config, { LLM_KEY: 'the key' })).toContain('the key');
});

test("OpenCode needs the key of its model's vendor, and is never chosen for it", async () => {
  const config = await load('agents: { opencode: { model: gpt-6-sol } }', ['anthropic']);
  expect(config.stages.review.agents).toEqual(['claude']);
  expect(checkReady(config, ['opencode'], ['anthropic']).reason).toContain('an API key for openai');
});

test.for([
  [
    `${AWS}agents: { claude: { provider: asw } }`,
    'Line 2: `agents.claude` names `asw`, which is not a provider. Did you mean `aws`?',
  ],
  [`${AWS}agents: { gemini: { provider: aws } }`, 'cannot serve. These can: `vertex`, `compatible`.'],
  [`${AWS}agents: { codex: { provider: aws } }`, 'needs a `model`, by its name at the provider `aws`'],
  [`${BOX}agents: { claude: { provider: box } }`, 'needs a `model`'],
  [`${AWS}agents: { a: { command: x, provider: aws } }`, 'can have no `provider`'],
  [`${AWS}agents: { claude: { profile: me, provider: aws } }`, 'can have no `provider`'],
  ['agents: { opencode: { model: qwen } }', 'has the model `qwen`, which needs a `provider`'],
  ['agents: { claude: { context_tokens: 9 } }', 'only OpenCode takes'],
  ['stages: { research: { agent: opencode } }', '`stages.research.agent` names `opencode`, which has no web search'],
  [
    'stages: { spec: { agent: opencode, search: true } }',
    '`stages.spec.search` is on, but the agent `opencode` has no web search',
  ],
  [
    `${AWS}agents: { claude: { provider: aws } }\nstages: { implement: { search: true } }`,
    'Line 3: `stages.implement.search` is on, but the agent `claude` has no web search: Bedrock',
  ],
  ['agents: { a: { command: x } }\nstages: { spec: { agent: a, search: true } }', 'only a CLI'],
  [
    'stages: { implement: { search: true } }\nrules: [{ if: { attempt: 2 }, implement: opencode }]',
    '`opencode` has no web search',
  ],
  ['stages: { review: { search: true } }', '`stages.review.search` cannot be on'],
  ['stages: { research: { search: false } }', '`stages.research.search` cannot be off'],
  ['agents: { claude: { version: latest } }', 'must be an exact version'],
  ['agents: { claude: { version: ^2.1.0 } }', 'must be an exact version'],
  ['agents: { claude: { version: 2.1 } }', 'must be an exact version'],
  ['agents: { claude: { version: "npm:other@1.0.0" } }', 'must be an exact version'],
  ['agents: { a: { command: x, version: 1.0.0 } }', 'can have no `version`'],
  ['providers: { a: { type: bedrok } }', 'bedrock'],
  ['providers: { a: { type: bedrock, project: p } }', 'has `project`, but the type `bedrock` takes only'],
  ['providers: { a: { type: compatible } }', 'needs `url`'],
  ['providers: { a: { type: azure, resource: r, client_id: c } }', 'has `client_id`, so it needs `tenant_id`'],
  ['providers: { a: { type: azure, resource: "https://r.openai.azure.com" } }', 'an address goes in `url`'],
  ['providers: { a: { type: vertex, region: "example.com/" } }', 'must be a region'],
  ['providers: { a: { type: compatible, url: "https://me:pw@example.com" } }', 'must hold no login'],
  ['providers: { a: { type: bedrock, key_env: K, role_arn: "arn:aws:iam::123456789012:role/r" } }', 'Keep one way'],
  [`${BOX}sandbox: { env: LLM_KEY }`, "names `LLM_KEY`, a provider's credential"],
  [`${AWS}sandbox: { env: AWS_SESSION_TOKEN }`, "names `AWS_SESSION_TOKEN`, a provider's credential"],
])('%s is refused', async ([text, problem]) => {
  await expect(load(text)).rejects.toThrow(problem);
});

test('search is on only where it is asked for, and a version may have a leading v', async () => {
  const { stages, agents } = await load(
    'stages: { spec: { search: true } }\nagents: { claude: { version: v2.1.400 } }',
  );
  expect([stages.spec.search, stages.implement.search]).toEqual([true, undefined]);
  expect(agents.claude).toEqual({ cli: 'claude', version: '2.1.400' });
});

test("a project's tests keep their own AWS variables where no provider uses them", async () => {
  const role = 'providers: { aws: { type: bedrock, role_arn: "arn:aws:iam::123456789012:role/r" } }\n';
  const config = await load(`${role}sandbox: { env: AWS_ACCESS_KEY_ID }`);
  expect(config.warnings).toEqual([expect.stringContaining('No agent uses the provider `aws`')]);
  // A terminal signs in with them.
  await expect(load(`${role}sandbox: { env: AWS_ACCESS_KEY_ID }`, [], true)).rejects.toThrow("a provider's credential");
});

test.for([
  ['anthropic', { cli: 'claude' }],
  ['anthropic', { cli: 'opencode', model: 'us.anthropic.claude-haiku-4-5-20251001-v1:0' }],
  ['anthropic', { cli: 'codex', model: 'fast', provider: { type: 'compatible' } }, 'claude-sonnet-5-6'],
  ['openai', { cli: 'codex', model: 'team-gpt', provider: { type: 'azure' } }],
  ['openai', { cli: 'opencode', model: 'gpt-oss:120b' }],
  ['deepseek', { cli: 'claude', model: 'opus', base_model: 'deepseek-v4-pro' }, 'claude-opus-5-6'],
  ['deepseek', { cli: 'opencode', model: 'DeepSeek-R1-Distill-Qwen-32B' }],
  ['alibaba', { cli: 'claude', model: 'ollama/Qwen3-Coder:30b' }],
  ['dolphin-3', { cli: 'claude', model: 'Dolphin-3', provider: { type: 'compatible' } }],
  [null, { command: 'agent' }],
])('%s made the model of %j', ([maker, agent, served]) => {
  expect(makerOf(agent, served)).toBe(maker);
});

test('the first agent in the file implements, and another of the same maker reviews before it does itself', async () => {
  const { stages } = await load(
    `${BOX}agents:\n  zed: { cli: opencode, model: gpt-6-sol, provider: box }\n  codex: { model: gpt-6-sol, provider: box }`,
  );
  expect([stages.implement.agents, stages.review.agents]).toEqual([['zed'], ['codex']]);
});

test('a workflow that keeps a provider from signing in is named', () => {
  const role = { a: { cli: 'claude', provider: { name: 'aws', type: 'bedrock', role_arn: 'arn' } } };
  const key = { a: { cli: 'claude', provider: { name: 'box', type: 'compatible', key_env: 'LLM_KEY' } } };
  expect(unservedProviders(role, ['contents: write'])).toEqual([expect.stringContaining('Add `id-token: write`')]);
  expect(unservedProviders(role, ['id-token: write, baton/stages.yml@v1'])).toEqual([
    expect.stringContaining('stages-oidc.yml'),
  ]);
  expect(unservedProviders(key, ['contents: write'])).toEqual([expect.stringContaining('a line for `LLM_KEY`')]);
  expect([...unservedProviders(role, ['id-token: write']), ...unservedProviders(key, ['LLM_KEY=x'])]).toEqual([]);
});
