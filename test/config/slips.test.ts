import { describe, expect, test } from 'vitest';
import { configPaths, DEFAULT_CONFIG_PATH, loadConfig } from '../../src/config/load.ts';

const PROJECT = {
  'infra/main.tf': '',
  'db/schema.sql': '',
  Makefile: '',
  'keys/a.pem': '',
  'docs/User Guide/a, b.md': '',
};

/** A value that starts with `->` is a symbolic link. */
function loadProject(contents, options = {}) {
  const entries = new Map(
    Object.entries(contents).map(([path, text]) => [
      path,
      { mode: text.startsWith('->') ? '120000' : '100644', blob: path },
    ]),
  );
  const tree = { entries, readBlobs: async (ids) => ids.map((id) => Buffer.from(contents[id].slice(2))) };
  const read = async (path) => (entries.get(path)?.mode === '100644' ? Buffer.from(contents[path]) : null);
  const files = { names: [], read: options.read ?? read };
  return loadConfig(files, { path: DEFAULT_CONFIG_PATH, vendors: [], tree, ...options });
}

const load = (text) => loadProject({ ...PROJECT, [DEFAULT_CONFIG_PATH]: text });

describe("the file's name", () => {
  const CAP = 'limits: { max_usd: 2 }';

  test('may end in .yaml, and both names are protected', async () => {
    const config = await loadProject({ '.github/pipeline.yaml': CAP });
    expect(config).toMatchObject({ path: '.github/pipeline.yaml', limits: { max_usd: 2 }, warnings: [] });
    expect(configPaths(config).sort()).toEqual(['.github/pipeline.yaml', '.github/pipeline.yml']);
  });

  test.each([
    [{ '.github/pipeline.yml': '', '.github/pipeline.yaml': CAP }, 'two config files'],
    [{ '.github/Pipeline.YML': CAP }, '`.github/Pipeline.YML` is not read'],
    [{ '.github/pipeline.yml': '->gone.yml' }, 'leads to no file'],
  ])('%j is refused', async (files, reason) => {
    await expect(loadProject(files)).rejects.toThrow(reason);
  });

  test('decides between the two when it is given', async () => {
    const files = { '.github/pipeline.yml': '', '.github/pipeline.yaml': CAP };
    expect((await loadProject(files, { path: '.github/pipeline.yaml' })).limits.max_usd).toBe(2);
  });

  test.each(['pipeline.yml', '.github/baton.yaml', '.github/workflows/pipeline.yml', '.github/pipeline.yml.txt'])(
    "%s gets a warning only if it holds Baton's settings",
    async (path) => {
      expect((await loadProject({ [path]: CAP })).warnings).toEqual([
        expect.stringContaining(`\`${path}\` looks like`),
      ]);
      expect((await loadProject({ [path]: 'on: push\njobs: {}\nstages: [a]' })).warnings).toEqual([]);
    },
  );

  test('is protected with every link that leads to it', async () => {
    const files = { '.github': '->ci/github', 'ci/github/pipeline.yml': '->../baton.yml', 'ci/baton.yml': CAP };
    const config = await loadProject(files, { read: async () => Buffer.from(CAP) });
    expect(configPaths(config)).toEqual(expect.arrayContaining(Object.keys(files)));
  });
});

describe('several values in one string', () => {
  test.each([
    ['infra/**, db/**', ['infra/**', 'db/**']],
    ['infra/**,db/**,', ['infra/**', 'db/**']],
    ['infra/** db/**', ['infra/**', 'db/**']],
    ['infra、db', ['infra', 'db']],
    ['infra Makefile', ['infra', 'Makefile']],
    ['|\n  infra/**\n\n  # data\n  db/**\n', ['infra/**', 'db/**']],
    ['|\n  - infra/**\n  - "**/*.pem"\n', ['infra/**', '**/*.pem']],
    ['\n  infra\n  docs/User Guide', ['infra', 'docs/User Guide']],
    ['\n  - infra\n    - db', ['infra', 'db']],
    ['"{infra,db}/**, Makefile"', ['{infra,db}/**', 'Makefile']],
    ['docs/User Guide/a, b.md', ['docs/User Guide/a, b.md']],
  ])('protected: %j', async (value, patterns) => {
    expect(await load(`protected: ${value}`)).toMatchObject({ protected: patterns, warnings: [] });
  });

  test.each([
    ['network:\n  allow: a.example, *.b.example', { network: { allow: ['a.example', '*.b.example'] } }],
    ['sandbox:\n  env: A B\n  ports: 5432, 6379', { sandbox: { env: ['A', 'B'], ports: [5432, 6379] } }],
    ['sandbox:\n  mounts: /opt/my tools, ~/.m2 /srv', { sandbox: { mounts: ['/opt/my tools', '~/.m2', '/srv'] } }],
    ['allow_bots: renovate[bot], @dependabot', { allow_bots: ['renovate[bot]', 'dependabot'] }],
    ['stages:\n  review:\n    agent: Codex, gemini', { stages: { review: { agents: ['codex', 'gemini'] } } }],
  ])('%j', async (text, settings) => {
    expect(await load(text)).toMatchObject({ ...settings, warnings: [] });
  });
});

test.each([
  ['scope: warn\ngate: ! grep -q TODO a.txt', /Line 2: .*`'! grep -q TODO a.txt'`/],
  ["gate:\n  - make\n  - ! grep 'x' a", /Line 3: .*`'! grep ''x'' a'`/],
  ['gate: !grep -q TODO a.txt', /Line 1: .*single quotes/],
  ['gate: [ -f a.txt ]', /Line 1: .*`'\[ -f a.txt \]'`/],
  ['gate: ! [ -f a.txt ]', /valid:\n\n[^\n]*`'! \[ -f a.txt \]'`[^\n]*$/],
  ['gate: [ ! -f a.txt ]', /valid:\n\n[^\n]*`'\[ ! -f a.txt \]'`[^\n]*$/],
  ["protected: 'db', 'infra'", /Line 1: This is not valid YAML/],
  ['stages:\n  spec:\n    agent: codex\n\tmax_usd: 1', /valid:\n\n- Line 4: [^\n]*with a tab[^\n]*$/],
  ['gate: [ -f a.txt ] && make', /Line 1: .*single quotes/],
  ['gate:\n  -make\n  -make test', /Line 2: .*a dash and a space/],
  ['limits: { max_usd:2 }', /Line 1: .*`max_usd: 2`/],
  ['stages:\n  review: { instructions: Be brief, and kind }', /Line 2: .*`'Be brief, and kind'`/],
  ['network: { allow: a.example, b.example }', /`b.example` would be lost/],
  ['stages:\n  review:\n    agent:\u00A0codex', /valid:\n\n- Line 3: [^\n]*no-break space \(U\+00A0\)[^\n]*$/],
  ['stages:\n  review:\n    agent:\u00A0codex\n    max_usd: 1', /valid:\n\n- Line 3: [^\n]*no-break space[^\n]*$/],
  ['limits:\n  relay:\n  \u00A0\u00A0max_usd: 1', /Line 3: .*no-break space/],
  ['limits:\n  max_usd:\u20092', /Line 2: .*U\+2009/],
  ['scope: warn\nga\u200Bte: make', /Line 2: .*zero-width space/],
  ['protected:\n  - db\n  - infra\u200B/**', /Line 3: .*zero-width space/],
  ['limits:\n  max_usd: 2\u00A0', /Line 2: .*no-break space/],
])('%j is refused with its line and cause', async (text, reason) => {
  await expect(load(text)).rejects.toThrow(reason);
});

test.each([
  ['gate:\n  npm run lint\n  npm test', /line 2: .*`'npm run lint npm test'`/],
  ['gate: >\n  npm run lint\n  npm test', /line 1: YAML joins/],
  ['gate:\n  - npm run lint\n    - npm test', /line 2: YAML joins/],
  ['gate: "npm run lint\n  npm test"', /line 1: YAML joins/],
  [`gate: >-\n  ${'make all '.repeat(9)}\n  make test`, /line 1: YAML joins/],
  ['rules:\n  - if: { attempt: 2 }\n    add_gate:\n      make a\n      make b', /line 4: YAML joins/],
  ['gate: make \\\n  --silent', /line 1: YAML joins/],
  ['gate: [eslint --ext .js,.ts src]', /`'eslint --ext .js,.ts src'`/],
  ['gate: "grep \\bTODO a"', /U\+0008.*single quotes/],
  ['protected:\n  - db\n  - infar/**', /^`.github\/pipeline.yml`, line 3: .*`infar\/\*\*` matches no file/],
  ['protected: "*.pem"', /Did you mean `\*\*\/\*.pem`/],
  ['protected: "!db/seed"', /cannot make an exception/],
  ['allow_bots: "*"', /not a login/],
])('%j stays valid, with a warning', async (text, warning) => {
  expect((await load(text)).warnings).toEqual([expect.stringMatching(warning)]);
});

test.each([
  "gate: '! grep -q TODO a.txt'",
  'gate: npm test # all of them',
  'gate: >\n  npm run lint &&\n  npm test\n  --silent',
  'gate: |\n  ! grep -q TODO a\n  npm run lint\n',
  'gate: [make,true]',
  'stages:\n  spec:\n    instructions: |\n      See #12.\n      \u3000注意：短く。',
  'stages:\n  spec:\n    instructions: Be brief,\n      and kind.',
])('%j gets no warning', async (text) => {
  expect((await load(text)).warnings).toEqual([]);
});

test("a rule's paths and labels may be listed with commas, and a pattern that matches nothing is named", async () => {
  const text = 'rules:\n  - if:\n      paths: auth/**, dbb/**\n      labels: hard, needs design\n    add_gate: make';
  const { rules, warnings } = await loadProject({ '.github/pipeline.yml': text, 'auth/login.js': '' });
  expect(rules[0].if).toEqual({ paths: ['auth/**', 'dbb/**'], labels: ['hard', 'needs design'] });
  expect(warnings).toEqual([expect.stringMatching(/line 3.*`dbb\/\*\*` matches no file/)]);
});
