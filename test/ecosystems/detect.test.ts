import { describe, expect, test } from 'vitest';
import { detectCommands, detectProject } from '../../src/ecosystems/detect.ts';
import { isDependencyDirectory, isManifest, manifestReader, splitSetup } from '../../src/ecosystems/manifests.ts';

const from = (detector) => (files) =>
  detector(
    {
      names: Object.keys(files).map((path) => path.split('/')[0]),
      read: async (path) => (path in files ? new TextEncoder().encode(files[path]) : null),
    },
    Object.keys(files),
  );
const detect = from(detectCommands);
const needs = async (files) => (await from(detectProject)(files)).needs;
const MVN = '--batch-mode --no-transfer-progress';
const UV_PYTEST = 'uv run python -m pytest';
const app = (more = {}) => ({
  'package.json': JSON.stringify({ scripts: { test: 'vitest' }, devDependencies: { vitest: '4' }, ...more }),
});
const pnpmWorkspace = (a, b) => ({
  'pnpm-workspace.yaml': 'packages: [p/*]',
  'pnpm-lock.yaml': 'importers:\r\n\r\n  .: {}\r\n\r\n  p/a: {}\r\n\r\n  p/b: {}\r\n\r\npackages: {}\r\n',
  'p/a/package.json': JSON.stringify({ scripts: { test: a } }),
  'p/b/package.json': JSON.stringify({ scripts: { test: b } }),
});
const PNPM = 'pnpm install --frozen-lockfile';
const PLACEHOLDER = 'echo "Error: no test specified" && exit 1';
const VENV = 'python3 -m venv .venv';
const PYTEST = ['.venv/bin/python -m pytest'];

describe('detectCommands', () => {
  test.each([
    ['nothing', { 'README.md': '' }, [], null],
    ['npm with a lockfile', { ...app(), 'package-lock.json': '' }, ['npm ci'], ['npm test']],
    ['npm with no lockfile', app(), ['npm install --no-package-lock'], ['npm test']],
    ['npm with no dependencies', { ...app({ devDependencies: {} }), 'package-lock.json': '' }, [], ['npm test']],
    [
      'npm workspaces',
      { ...app({ devDependencies: null, workspaces: ['a'] }), 'package-lock.json': '' },
      ['npm ci'],
      ['npm test'],
    ],
    [
      "npm's placeholder",
      app({ devDependencies: {}, scripts: { test: 'echo "Error: no test specified" && exit 1' } }),
      [],
      null,
    ],
    ['a pnpm workspace', pnpmWorkspace('node --test', undefined), [PNPM], ['pnpm --recursive test']],
    ['a pnpm workspace with no tests', pnpmWorkspace(undefined, undefined), [PNPM], null],
    ['a placeholder in a workspace', pnpmWorkspace('vitest', PLACEHOLDER), [PNPM], ['pnpm --filter ./p/a test']],
    [
      'an npm workspace with no root script',
      {
        'package.json': '{"workspaces": ["a"]}',
        'package-lock.json': '{"packages": {"": {}, "a": {}, "node_modules/a": {}}}',
        'a/package.json': '{"scripts": {"test": "vitest"}}',
      },
      ['npm ci'],
      ['npm test --workspaces --if-present'],
    ],
    ['no scripts', { 'package.json': '{}' }, [], null],
    ['a BOM and CRLF', { 'package.json': '\uFEFF{\r\n"scripts": {"test": "node --test"}}\r\n' }, [], ['npm test']],
    ['a broken package.json', { 'package.json': '{,', 'package-lock.json': '' }, ['npm ci'], ['npm test']],
    ['pnpm', { ...app(), 'pnpm-lock.yaml': '' }, ['pnpm install --frozen-lockfile'], ['pnpm test']],
    [
      'a declared manager over a stray lockfile',
      { ...app({ packageManager: 'pnpm@10.0.0' }), 'yarn.lock': '' },
      ['pnpm install --no-lockfile'],
      ['pnpm test'],
    ],
    ['Yarn 1', { ...app(), 'yarn.lock': '# yarn lockfile v1' }, ['yarn install --frozen-lockfile'], ['yarn test']],
    [
      'Yarn 4 from Corepack',
      { ...app({ packageManager: 'yarn@4.5.0' }), 'yarn.lock': '' },
      ['corepack yarn install --immutable'],
      ['corepack yarn test'],
    ],
    [
      'Yarn 4 in the repository',
      { ...app(), 'yarn.lock': '#\r\n__metadata:\r\n', '.yarnrc.yml': 'yarnPath: y.cjs' },
      ['yarn install --immutable'],
      ['yarn test'],
    ],
    [
      'uv',
      { 'uv.lock': 'name = "pytest"', 'pyproject.toml': '[project.optional-dependencies]\ntest = ["pytest"]' },
      ['uv sync --locked --extra test'],
      ['uv run python -m pytest'],
    ],
    [
      'uv with no pytest',
      { 'uv.lock': '', tests: '' },
      ['uv sync --locked'],
      ['uv run --with pytest python -m pytest'],
    ],
    [
      'requirements',
      { 'requirements.txt': '', 'requirements-dev.txt': 'pytest' },
      [VENV, '.venv/bin/pip install -r requirements-dev.txt -r requirements.txt pytest'],
      PYTEST,
    ],
    [
      'a Python package',
      { 'pyproject.toml': '\uFEFF[project.optional-dependencies]\r\ndev = []\r\ndocs = []\r\n', tests: '' },
      [VENV, ".venv/bin/pip install -e '.[dev]' pytest"],
      PYTEST,
    ],
    ['Python with no tests', { 'setup.py': '' }, [VENV, '.venv/bin/pip install -e .'], null],
    ["a pyproject.toml with only a tool's settings", { 'pyproject.toml': '[tool.ruff]', tests: '' }, [], null],
    ['Go', { 'go.mod': '' }, ['go mod download'], ['go test ./...']],
    ['Cargo', { 'Cargo.toml': '', 'Cargo.lock': '' }, ['cargo fetch --locked'], ['cargo test --workspace --locked']],
    [
      'two ecosystems',
      { ...app({ devDependencies: {} }), 'Cargo.toml': '' },
      ['cargo fetch'],
      ['npm test', 'cargo test --workspace'],
    ],
    [
      'a pnpm workspace with no lockfile',
      {
        'pnpm-workspace.yaml': "packages: ['./p/*/', '!p/b']",
        'p/a/package.json': app()['package.json'],
        'p/b/package.json': JSON.stringify({ scripts: { test: PLACEHOLDER } }),
      },
      ['pnpm install --no-lockfile'],
      ['pnpm --recursive test'],
    ],
    [
      'a Yarn workspace',
      {
        'package.json': '{"workspaces": {"packages": ["p/*"]}}',
        'yarn.lock': '',
        'p/a b/package.json': app()['package.json'],
      },
      ['yarn install --frozen-lockfile'],
      ["(cd 'p/a b' && yarn test)"],
    ],
    ['Bun', { ...app(), 'bun.lock': '' }, ['bun install --frozen-lockfile'], ['bun run test']],
    [
      "Bun's own tests",
      { 'package.json': '{}', 'bun.lockb': '', 'src/a.test.ts': '' },
      ['bun install --frozen-lockfile'],
      ['bun test'],
    ],
    ["npm's lockfile beside Bun's", { ...app(), 'bun.lock': '', 'package-lock.json': '' }, ['npm ci'], ['npm test']],
    [
      'Playwright',
      { ...app({ devDependencies: { '@playwright/test': '1' } }), 'package-lock.json': '' },
      ['npm ci', 'npx --no playwright install chromium || true'],
      ['npm test'],
    ],
    [
      'a uv workspace beside an npm one',
      {
        ...app({ workspaces: ['web'] }),
        'package-lock.json': '',
        'uv.lock': 'name = "pytest"',
        'pyproject.toml': '[tool.uv.workspace]\nmembers = ["py/*"]\nexclude = ["py/old"]',
        'tests/test_all.py': '',
        'py/api/pyproject.toml': '[dependency-groups]\ntest = []',
        'py/api/tests/test_a.py': '',
        'py/old/pyproject.toml': '',
        'py/old/tests/test_a.py': '',
        'py/untested/pyproject.toml': '',
      },
      ['npm ci', 'uv sync --locked --all-packages --group test'],
      ['npm test', `${UV_PYTEST} --ignore=py/api`, `(cd py/api && ${UV_PYTEST})`],
    ],
    [
      'Poetry',
      {
        'poetry.lock': 'name = "pytest"\r\n',
        'pyproject.toml': '[tool.poetry.group.test]\noptional = true',
        tests: '',
      },
      ['poetry install --with test'],
      ['poetry run python -m pytest'],
    ],
    [
      'Poetry with no pytest',
      { 'poetry.lock': 'name = "six"', tests: '' },
      ['poetry install', 'poetry run pip install pytest'],
      ['poetry run python -m pytest'],
    ],
    [
      'a Go workspace',
      { 'go.work': 'go 1.22\r\nuse ./a // old\r\nuse (\r\n\t.\r\n\t// ./c\r\n\t"./b"\r\n)\r\n' },
      ['go mod download'],
      ['go test ./a/... ./... ./b/...'],
    ],
    [
      'Maven',
      { 'pom.xml': '<!-- <module>a</module> -->' },
      [`mvn ${MVN} --quiet --fail-never test-compile`],
      [`mvn ${MVN} test`],
    ],
    [
      "Maven's wrapper and modules, beside Gradle",
      {
        'pom.xml': '<modules><module>a</module></modules>',
        mvnw: '',
        '.mvn/wrapper/maven-wrapper.properties': 'a=b',
        'build.gradle': '',
      },
      [`./mvnw ${MVN} --quiet --fail-never test-compile`],
      [`./mvnw ${MVN} package`],
    ],
    ['Gradle', { 'settings.gradle.kts': '' }, ['gradle --no-daemon --quiet help'], ['gradle --no-daemon test']],
    ['RSpec', { Gemfile: '', 'spec/a/b_spec.rb': '' }, ['bundle install'], ['bundle exec rspec']],
    ["a website's Gemfile", { Gemfile: '', 'test/a.js': '' }, [], null],
    [
      '.NET',
      { 'A.sln': '', 'A.Docs.sln': '', 't/T.csproj': '<PackageReference Include="xunit" />' },
      ['dotnet restore ./A.sln'],
      ['dotnet test ./A.sln --no-restore'],
    ],
    ['.NET with no tests', { 'A.csproj': '' }, [], null],
    [
      'projects in subfolders',
      {
        'package.json': '{"devDependencies": {"husky": "9"}}',
        'services/api/go.mod': '',
        'services/api/a_test.go': '',
        'core/tests/a.rs': '',
        'core/Cargo.toml': '',
        'core/macros/Cargo.toml': '',
        'examples/a/go.mod': '',
        'tools/package.json': '{"dependencies": {"a": "1"}}',
      },
      ['npm install --no-package-lock', '(cd core && cargo fetch)', '(cd services/api && go mod download)'],
      ['(cd core && cargo test --workspace)', '(cd services/api && go test ./...)'],
    ],
    [
      'a subfolder with a test script and no tests',
      { 'go.mod': '', 'web/package.json': app()['package.json'] },
      ['go mod download'],
      ['go test ./...'],
    ],
    [
      'a folder with a hostile name',
      { "-'$(x)/go.mod": '', "-'$(x)/a_test.go": '' },
      [`(cd './-'\\''$(x)' && go mod download)`],
      [`(cd './-'\\''$(x)' && go test ./...)`],
    ],
  ])('%s', async (_, files, setup, gate) => {
    expect(await detect(files)).toEqual({ setup, gate });
  });
});

test.each(
  [
    [
      isManifest,
      [
        'package.json',
        'a/.b/package.json',
        '.npmrc',
        'patches/x.patch',
        '.yarn/patches/x.patch',
        'db/schema.prisma',
        'requirements.txt',
        'dev-requirements.txt',
        'requirements/base.txt',
        'x/Cargo.lock',
        'go.sum',
      ],
      ['src/index.ts', 'my-package.json', 'tsconfig.json', 'docs/requirements.md'],
    ],
    [
      isDependencyDirectory,
      ['node_modules', 'node_modules/', 'a/node_modules/.bin/x', '.venv', '.pnp.cjs', 'src/a.egg-info/PKG-INFO'],
      ['dist', 'src/node_modules.ts', '.yarnrc.yml'],
    ],
    [
      (command) => splitSetup([command]).rest.length === 0,
      [
        'npm ci',
        ' npm  ci --ignore-scripts\n',
        'yarn',
        'corepack yarn install --immutable',
        'uv sync --locked --extra test',
        'cargo fetch',
        '(cd web && bun install --frozen-lockfile)',
        'poetry install --with test',
        `./mvnw ${MVN} --quiet --fail-never test-compile`,
        'npx --no playwright install chromium || true',
        "pip install -e '.[dev]' pytest",
        `${VENV} && .venv/bin/pip install -r requirements.txt pytest`,
      ],
      [
        'npm run build',
        'yarn build',
        '(cd web && npm ci && make)',
        '(cd a && npm ci) && (cd b && make)',
        'pip install -r $(make)/requirements.txt',
        'npm ci && npm run build',
        'npm ci\nmake',
        'npm ci --x;make',
        'npm install ./local',
        'pip install .',
        'pip install -e ./lib',
        'pip install -r other.txt',
        'uv sync --no-editable',
      ],
    ],
  ].map(([matches, yes, no]) => [yes[0], matches, yes, no]),
)('what is like %s', (_, matches, yes, no) => {
  expect([...yes, ...no].filter((text) => matches(text))).toEqual(yes);
});

test.each([
  [['npm ci', 'npm run build', 'cargo fetch'], ['npm ci'], ['npm run build', 'cargo fetch']],
  [['npm ci && cd web && npm ci'], ['npm ci'], ['cd web && npm ci']],
  [['set -e\nnpm ci\n\ncargo fetch\nmake\nmake docs'], ['npm ci', 'cargo fetch'], ['make\nmake docs']],
  [['npm ci \\\n  --omit dev'], [], ['npm ci \\\n  --omit dev']],
  [['npm ci || npm install'], [], ['npm ci || npm install']],
])('%j starts with the installers %j', (setup, installs, rest) => {
  expect(splitSetup(setup)).toEqual({ installs, rest });
});

test.each([
  [{ ...app({ packageManager: 'bun@1.2.20+sha512.00' }) }, { bun: '1.2.20' }],
  [{ ...app(), 'bun.lock': '', '.tool-versions': 'nodejs 24\r\nbun 1.1.0\r\n' }, { bun: '1.1.0' }],
  [{ ...app(), 'pnpm-lock.yaml': "lockfileVersion: '6.0'" }, { pnpm: '8.15.9' }],
  [
    { 'go.mod': '', 'py/uv.lock': '', 'py/pyproject.toml': '[tool.uv]\nrequired-version = ">=0.9, <1"' },
    { uv: '>=0.9, <1' },
  ],
  [{ 'uv.lock': '', 'uv.toml': 'required-version = "1; rm"' }, {}],
  [{ 'poetry.lock': '# This file is automatically @generated by Poetry 1.8.3 and should not' }, { poetry: '1.8.3' }],
])('%j pins %j', async (files, versions) => {
  expect((await needs(files)).versions).toEqual(versions);
});

test('a project gets only the downloads and the slow look-ups that it needs', async () => {
  expect(await needs(app())).toEqual({ ecosystems: [], versions: {}, toolchains: [], downloads: [], repositories: [] });
  const found = await needs({
    'web/package.json': '{"devDependencies": {"cypress": "15"}}',
    'broken/package.json': '{',
    'build.gradle': '',
    gradlew: '',
    'gradle/wrapper/gradle-wrapper.properties':
      '#distributionUrl=https://old.test/\r\ndistributionUrl=https\\://me:pw@g.test/d/gradle-9.zip\r\n',
    'lib/pom.xml': '',
  });
  expect(found.ecosystems).toEqual(['mvn', 'gradle']);
  expect(found.downloads).toEqual(
    expect.arrayContaining(['https://g.test/d/gradle-9.zip', 'https://download.cypress.io/']),
  );
  expect(found.downloads.join()).not.toMatch(/playwright|old\.test/);
});

test.each([
  [
    'pom.xml',
    '<dependency>\r\n<groupId>a.b</groupId><artifactId>c</artifactId></dependency><!-- <dependency/> -->',
    ['a.b:c'],
  ],
  ['app/build.gradle.kts', 'testImplementation("a.b:c:1.0")', ['a.b:c']],
  ['Gemfile', "gem 'rake', '~> 13'\n# gem 'old'", ['rake']],
  ['a/A.csproj', '<PackageReference Version="1" Include="Serilog" />', ['Serilog']],
])('%s declares its dependencies', (path, text, names) => {
  expect(manifestReader(path)(text).dependencies).toEqual(names);
});
