import { expect, test } from 'vitest';
import { z } from 'zod';
import { REACHING_KEYS, reachOf } from '../../src/cli/local/reach.ts';
import { ConfigFile } from '../../src/config/file.ts';
import { DEFAULT_CONFIG_PATH, loadConfig } from '../../src/config/load.ts';

const STAGE_KEYS = 'agent max_turns max_usd timeout_minutes instructions search';

/** The keys that a stranger's clone may set without `baton trust`, by the reason why. */
const HARMLESS = {
  'They run in the sandbox, which has only what the reaching keys give it.':
    'setup gate reports format rules.add_gate agents.*.command mcp.*.command mcp.*.stages',
  "They choose among the vendors' own CLIs and models, or the providers, and a key goes only to its vendor.": `agents.*.cli
    agents.*.version agents.*.provider agents.*.model agents.*.base_model agents.*.context_tokens agents.*.effort rules.implement rules.add_review`,
  "They shape a stage. A search can carry out nothing but the repository's content.": STAGE_KEYS.replace(
    /\w+/g,
    'stages.STAGE.$&',
  ),
  'They bound the work, and `baton run` prints the budget.': `limits.max_retries limits.max_usd limits.gate_minutes
    limits.concurrent limits.daily_usd limits.daily_runs limits.daily_minutes limits.relay.max_hops limits.relay.hop_minutes
    limits.relay.total_minutes limits.relay.max_turns limits.relay.max_usd prices.*.input prices.*.output
    prices.*.cache_read prices.*.cache_write`,
  "They concern the repository's own files and history.": `base protected scope check_tests reports docs.specs docs.research
    checkout.history checkout.submodules checkout.lfs rules.if.attempt rules.if.paths rules.if.labels
    rules.if.lines_over rules.if.new_dependency pull_request.trailers`,
  'They act only on GitHub.': `allow_bots pull_request.draft pull_request.sign pull_request.fix_others pull_request.labels
    auto.fix_reviews auto.fix_ci auto.review_pulls auto.triage auto.update auto.digest limits.concurrent
    limits.outsiders.daily_usd limits.outsiders.runs_each`,
};

function keysOf(schema, path: string[] = []): string[] {
  if (schema.items) return keysOf(schema.items, path);
  const children = schema.properties ?? (schema.additionalProperties && { '*': schema.additionalProperties });
  return children
    ? Object.entries(children).flatMap(([key, child]) => keysOf(child, [...path, key]))
    : [path.join('.')];
}

async function reachIn(config, others = {}) {
  const texts = { [DEFAULT_CONFIG_PATH]: JSON.stringify(config), ...others };
  const files = { names: Object.keys(texts), read: async (path) => (path in texts ? Buffer.from(texts[path]) : null) };
  const loaded = await loadConfig(files, { path: DEFAULT_CONFIG_PATH, vendors: [], profiles: true });
  return reachOf(loaded).map(({ key, value }) => `${key} ${value}`);
}

test('each key of the config either needs `baton trust` or is listed here as harmless', () => {
  const harmless = Object.values(HARMLESS).join(' ').split(/\s+/);
  const unclassified = keysOf(z.toJSONSchema(ConfigFile, { io: 'input', unrepresentable: 'any' })).filter(
    (key) =>
      !harmless.includes(key.replace(/^stages\.\w+/, 'stages.STAGE')) &&
      !REACHING_KEYS.some((reaching) => `${key}.`.startsWith(`${reaching}.`)),
  );
  expect(unclassified).toEqual([]);
});

test('every reaching setting is found, also that of an agent which only a rule names', async () => {
  expect(await reachIn({ gate: 'make', mcp: { docs: { command: 'serve' } }, limits: { max_usd: 3 } })).toEqual([]);
  expect(
    await reachIn({
      providers: { theirs: { type: 'compatible', url: 'https://examplé.com', key_env: 'KEY' } },
      agents: { late: { cli: 'claude', provider: 'theirs', model: 'any' }, codex: { profile: 'work' } },
      rules: [{ if: { attempt: 2 }, implement: 'late' }],
      network: { allow: 'a.example', registries: [{ url: 'https://b.example', token_env: 'TOKEN' }] },
      sandbox: { mounts: '~/.ssh', env: 'PRIVATE', ports: 5432 },
    }),
  ).toEqual([
    'providers {"name":"theirs","type":"compatible","url":"https://xn--exampl-gva.com/","key_env":"KEY"}',
    'agents.*.profile {"cli":"codex","profile":"work"}',
    'network.registries {"url":"https://b.example/","token_env":"TOKEN"}',
    'network.allow "a.example"',
    'sandbox.ports 5432',
    'sandbox.env "PRIVATE"',
    'sandbox.mounts "~/.ssh"',
  ]);
});

test("a build wrapper's address counts, unless it is the tool's own", async () => {
  const wrapped = (origin) =>
    reachIn(
      {},
      {
        'build.gradle': '',
        gradlew: '',
        'gradle/wrapper/gradle-wrapper.properties': `distributionUrl=${origin}/a.zip`,
      },
    );
  expect(await wrapped('https://services.gradle.org')).toEqual([]);
  expect(await wrapped('http://localhost:8080')).toEqual(['wrapper "http://localhost:8080"']);
  expect(await wrapped('https://gradle.org.example')).toEqual(['wrapper "https://gradle.org.example"']);
});

test('a value can neither start a line nor hide a part of itself', async () => {
  const loaded = await loadConfig({ names: [], read: async () => null }, { path: DEFAULT_CONFIG_PATH, vendors: [] });
  const mounts = ['/資料\n\u001B[2K\u009B\u202E\u3164   ✓ Safe'];
  expect(reachOf({ ...loaded, sandbox: { ...loaded.sandbox, mounts } })[0]?.value).toBe(
    '"/資料\\n\\u001b[2K\\u{9b}\\u{202e}\\u{3164} \\u{20}\\u{20}\\u{2713} Safe"',
  );
});
