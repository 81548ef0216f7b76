import { describe, expect, test } from 'vitest';
import { checkReady, DEFAULT_CONFIG_PATH, loadConfig } from '../../src/config/load.ts';
import { Config } from '../../src/config/schema.ts';

const NPM = { 'package.json': '{"scripts":{"test":"vitest"}}', 'package-lock.json': '{}' };

function load(text, vendors = ['anthropic'], others = {}, path = DEFAULT_CONFIG_PATH) {
  const all = { ...others, [DEFAULT_CONFIG_PATH]: text };
  const read = async (name) => (all[name] == null ? null : Buffer.from(all[name]));
  return loadConfig({ names: Object.keys(others), read }, { path, vendors });
}

async function refusal(...args) {
  const error = await load(...args).catch((thrown) => thrown);
  expect(error.failure?.code).toBe('bad_config');
  return error.failure.reason;
}

const FULL = `agents:
  opus: { cli: claude, model: opus }
  mine: { command: my-agent --headless }
stages:
  research: { agent: grok }
  spec: { agent: codex }
  implement: { agent: claude, max_turns: 60, max_usd: 5, timeout_minutes: 0.5 }
  review: { agent: [codex, gemini], max_turns: 30, max_usd: 2, instructions: メモリリークに注意（Ａ）。 }
setup: [npm ci]
gate: npm test
format: [npx prettier -w .]
limits: { max_retries: 3, max_usd: 20, gate_minutes: 30,
          daily_usd: 50, daily_runs: 60, daily_minutes: 600 }
network:
  allow: [example.com]
  registries: [{ url: "https://npm.example.com", token_env: NPM_TOKEN }]
sandbox: { mounts: [~/.rustup], env: [JAVA_HOME], ports: [5432] }
protected: [infra/**]
scope: warn
docs: { specs: ./specs/, research: docs/research }
prices: { Some-Model: { input: 3, output: 15 } }
allow_bots: []
`;

describe('a valid file', () => {
  test('is read in full', async () => {
    const config = await load(FULL);
    expect(Config.parse(config)).toEqual(config);
    expect(config).toMatchObject({
      agents: {
        opus: { cli: 'claude', model: 'opus' },
        mine: { command: 'my-agent --headless' },
        grok: { cli: 'grok' },
      },
      stages: {
        implement: { timeout_minutes: 0.5 },
        review: { agents: ['codex', 'gemini'], instructions: 'メモリリークに注意（Ａ）。' },
      },
      gate: ['npm test'],
      docs: { specs: 'specs' },
      prices: { 'Some-Model': { input: 3, output: 15 } },
      sandbox: { env: ['JAVA_HOME'] },
    });
  });

  test.each([
    ['CRLF and a BOM', `\uFEFF${FULL.replaceAll('\n', '\r\n')}`],
    ['blank lines', FULL.replaceAll('\n', '\n\n')],
    [
      'other case',
      FULL.replace('stages', 'Stages').replace('codex }', 'Codex }').replace('warn', 'WARN').replace('opus:', 'Opus:'),
    ],
    ['full-width names', FULL.replace('grok', 'ｇｒｏｋ').replace('gate:', 'ｇａｔｅ:')],
  ])('gives the same with %s', async (_, text) => {
    expect(await load(text)).toEqual(await load(FULL));
  });

  test.each([null, '', '# nothing yet\n', '---\n', 'stages:\nlimits:\n'])('%j means the defaults', async (text) => {
    expect(await load(text)).toMatchObject({
      gate: null,
      limits: { max_retries: 3, max_usd: 20, relay: { max_hops: 3, hop_minutes: 10, total_minutes: 35 } },
      stages: { research: { agents: [] }, implement: { agents: ['claude'], max_turns: 200, max_usd: 10 } },
    });
  });

  test.each([
    ['gate: true', ['true']],
    ['gate: [true, 1.0]', ['true', '1.0']],
    ['gate: []', []],
    ['gate: |\n  npm run lint\n  npm test\n', ['npm run lint\nnpm test']],
    ['setup: &a [make]\ngate: *a', ['make']],
  ])('reads the commands of %j', async (text, gate) => {
    expect((await load(text)).gate).toEqual(gate);
  });

  test.each([
    ['', { submodules: true, lfs: true }],
    ['checkout: { history: Full, lfs: false }', { history: 'full', submodules: true, lfs: false }],
    ['checkout: { history: 50, submodules: false }', { history: 50, submodules: false, lfs: true }],
  ])('reads the checkout of %j', async (text, checkout) => {
    expect((await load(text)).checkout).toEqual(checkout);
  });

  test('reads names and enumerated values in any letter case, wherever they stand', async () => {
    const text = (cased) => `
agents:
  ${cased('Opus')}: { cli: ${cased('Claude')}, model: Opus, effort: ${cased('High')}, provider: ${cased('Aws')} }
providers: { ${cased('AWS')}: { type: ${cased('Bedrock')}, region: ${cased('US-East-1')} } }
mcp: { ${cased('Docs')}: { command: Serve, stages: "${cased('Spec, Review')}" } }
rules:
  - { if: { labels: &name ${cased('OPUS')} }, implement: ${cased('Opus')}, add_review: [${cased('Codex')}, *name] }
stages: { review: { agent: *name } }
scope: ${cased('Enforce')}
checkout: { history: ${cased('FULL')} }
pull_request: { draft: ${cased('Until-Approved')}, sign: ${cased('Auto')} }
docs: { specs: Specs }`;
    const lower = await load(text((word) => word.toLowerCase()));
    expect(lower).toMatchObject({ agents: { opus: { model: 'Opus' } }, docs: { specs: 'Specs' } });
    expect(await load(text(String))).toEqual({ ...lower, rules: [{ ...lower.rules[0], if: { labels: ['OPUS'] } }] });
  });

  test('is stored and read back unchanged', async () => {
    const config = await load('gate: |\n  a\n  b\nallow_bots: "@app/x"\nprotected: "a, b"');
    expect(Config.parse(JSON.parse(JSON.stringify(Config.encode(config))))).toEqual(config);
  });

  test('opens as an older release stored it', async () => {
    const { checkout, warnings, linked_paths, ...stored } = await load(FULL);
    expect(Config.parse(stored)).toEqual({ ...stored, checkout, warnings, linked_paths });
  });

  test('may merge settings', async () => {
    const { stages } = await load('stages:\n  spec: &s { max_usd: 1 }\n  review: { <<: *s, max_turns: 2 }');
    expect(stages.review).toMatchObject({ max_usd: 1, max_turns: 2 });
  });

  test('has setup and gate detected separately', async () => {
    const detected = await load('', [], NPM);
    expect(detected.gate).toEqual(['npm test']);
    expect(await load('gate: make', [], NPM)).toMatchObject({ setup: detected.setup, gate: ['make'] });
    expect(await load('setup: []', [], NPM)).toMatchObject({ setup: [], gate: detected.gate });
  });

  test.each([
    ['', [], 'claude', 'claude'],
    ['', ['xai'], 'grok', 'grok'],
    ['', ['openai', 'anthropic'], 'claude', 'codex'],
    ['stages: { implement: { agent: codex } }', ['anthropic', 'openai'], 'codex', 'claude'],
    ['stages: { review: { agent: claude } }', ['anthropic', 'gemini'], 'gemini', 'claude'],
    ['agents: { o: { cli: claude } }\nstages: { implement: { agent: o } }', ['anthropic', 'xai'], 'o', 'grok'],
  ])('%j with keys %j has %s implement and %s review', async (text, vendors, implementer, reviewer) => {
    const { stages } = await load(text, vendors);
    expect([stages.implement.agents, stages.review.agents]).toEqual([[implementer], [reviewer]]);
  });
});

test.each(['a/*.xml, b/junit.xml', '|\n  a/*.xml\n  b/junit.xml'])('`reports: %s` is two patterns', async (value) => {
  expect((await load(`reports: ${value}`)).reports).toEqual(['a/*.xml', 'b/junit.xml']);
});

test.each(['/tmp/junit.xml', '../junit.xml', 'out\\junit.xml'])('`reports: %s` gets a warning', async (value) => {
  expect((await load(`reports: ${value}`)).warnings).toEqual([expect.stringContaining('only inside the repository')]);
});

test.each(['bot, needs review', '|\n    bot\n    needs review'])('`labels: %s` is two labels', async (value) => {
  expect((await load(`pull_request:\n  labels: ${value}`)).pull_request.labels).toEqual(['bot', 'needs review']);
});

describe('a bad file', () => {
  test('has every problem listed with its line', async () => {
    const text =
      'gaet: x\nstages:\n  spec:\n    timeout: 3\n    max_usd: five\n  review: { agent: [codx] }\nscope: strict\n';
    expect((await refusal(text)).split('\n').slice(2)).toEqual([
      '- Line 1: `gaet` is not a setting. Did you mean `gate`?',
      '- Line 4: `stages.spec.timeout` is not a setting. Did you mean `timeout_minutes`?',
      '- Line 5: `stages.spec.max_usd` must be a number, such as `20` or `2.5`, with no quotes or unit.',
      '- Line 6: `stages.review.agent` names `codx`, which is not an agent. Did you mean `codex`?',
      '- Line 7: `scope` must be one of `warn`, `enforce`.',
    ]);
  });

  const bomb = Array.from({ length: 9 }, (_, i) => `a${i + 1}: &a${i + 1} [${`*a${i},`.repeat(9)}]`).join('\n');

  test.each([
    ['gate: a\nGate: b', 'Line 2: `gate` is set twice'],
    ['stages:\n\tspec: {}', 'Line 2: This line is indented with a tab'],
    ['gate： npm test', 'full-width colon'],
    ['scope: warn\ngate： npm test', 'This line has a full-width colon'],
    ['gate: a\n---\ngate: b', 'second YAML document'],
    ['scope: warn\ngate:\u00A0npm test', 'no-break space'],
    ['gate: npm\u00A0test', 'a no-break space (U+00A0)'],
    ['```yaml\ngate: x\n```', 'Line 1: A Markdown code fence'],
    ['- gate', 'The file must be a set of'],
    ['protected: [*.pem]', 'in quotes'],
    ['gate:\n  - a\n  - echo a: b', 'Line 3: `gate` must be text'],
    ['stages: { spec: { agent: [claude, codex] } }', 'Only `implement` and `review` take several'],
    ['stages: { review: { agent: [codex, Codex] } }', 'twice'],
    ['stages: { review: { agent: [] } }', 'names no agent'],
    ['stages: { spec: { agent: constructor } }', 'which is not an agent'],
    ['agents: { "a\\nPipeline-ID: x": { command: x } }', 'needs a name of'],
    ['agents: { a: { model: x } }', 'needs a `cli` or a `command`'],
    ['agents: { a: { cli: claude, command: x } }', 'can have no `cli`'],
    ['agents: { a: { comand: x } }', 'Did you mean `command`?'],
    ['network: { registries: [{ uri: x }] }', 'Did you mean `url`?'],
    ['network: { registries: [{ url: "https://me:pw@example.com" }] }', 'must hold no login'],
    ['network: { allow: [https://example.com] }', 'not a URL'],
    ['limits: { max_retries: 1.5 }', 'a whole number'],
    ['auto: { fix_ci: false }', 'a whole number'],
    ['auto.triage: true', 'put `triage:` on an indented line below `auto:`'],
    ['triage: true', 'Did you mean `stages.triage` or `auto.triage`?'],
    ['limits: { max_usd: .inf }', 'must be a number'],
    ['limits: { gate_minutes: 0 }', 'more than 0'],
    ['rules: [{ if: {}, add_gate: make }]', 'must have a condition'],
    ['rules: [{ if: { attempt: 2 } }]', 'must have `implement`, `add_review` or `add_gate`'],
    ['rules: [{ if: { attempt: 2 }, implement: CLAUD }]', 'Did you mean `claude`?'],
    ['rules: [{ if: { path: a }, add_review: codex }]', '`paths`'],
    ['mcp: { my_docs: { command: x } }', 'needs a name of up to 20 letters and digits'],
    ['agents: { mine: { command: x, effort: high } }', 'can have no `effort`'],
    ['gate: &a [*a]', 'nested more than 10'],
  ])('%j is refused: %s', async (text, message) => {
    expect(await refusal(text)).toContain(message);
  });

  test.each([
    ['size', `#${'x'.repeat(70_000)}`, 'the limit is 64 KB'],
    ['nesting', `gate: ${'['.repeat(20_000)}${']'.repeat(20_000)}`, 'nested more than 10'],
    ['aliases', `a0: &a0 [x]\n${bomb}`, 'alias'],
    ['encoding', Buffer.from('\uFEFFgate: x', 'utf16le'), 'not UTF-8'],
  ])('is refused for its %s', async (_, text, message) => {
    expect(await refusal(text)).toContain(message);
  });

  test.each(['../x', 'a/../../x', '/etc', '.git/hooks', 'a/.GIT', './.github/workflows/', '.pipeline', '.', 'C:\\x'])(
    'may not keep documents in %s',
    async (path) => {
      expect(await refusal(`docs: { specs: '${path}' }`)).toContain('`docs.specs` must be a directory inside');
    },
  );

  test('is one that the workflow names and the repository lacks', async () => {
    expect(await refusal(null, [], {}, 'ci/baton.yml')).toContain('There is no `ci/baton.yml`');
  });
});

test('checkReady names the missing key or agent', async () => {
  const config = await load(FULL);
  expect(checkReady(config, ['opus', 'mine'], ['anthropic'])).toBeNull();
  expect(checkReady(config, ['opus', 'codex'], ['anthropic'])).toMatchObject({
    code: 'missing_key',
    reason: 'The agent `codex` needs an API key for openai, and none was given.',
  });
  expect(checkReady(config, ['constructor'], [])?.code).toBe('bad_config');
});

test.each([
  ['sandbox: { ports: [80] }', 'Line 1: `sandbox.ports` must be 1024 or above'],
  ['agents: { claude: { profile: work } }', 'only for `baton` in a terminal'],
  ['agents: { claude: { profile: ../work } }', 'not a path'],
])('%s is refused', async (text, reason) => {
  const files = { names: [], read: async () => Buffer.from(text) };
  await expect(loadConfig(files, { path: 'pipeline.yml', vendors: [] })).rejects.toThrow(reason);
});
