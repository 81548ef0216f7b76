import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { matchesFilter } from '../../src/ci/filters.ts';
import { formatScript } from '../../src/ci/formatters.ts';
import { uncoveredPaths } from '../../src/ci/languages.ts';
import { commandLabel } from '../../src/ci/plan.ts';
import { readWorkflows } from '../../src/ci/read.ts';
import { Folder } from '../../src/ecosystems/shared/folder.ts';

const expr = (text) => `$\{{ ${text} }}`;
const job = (steps, more = {}) => ({
  'runs-on': 'ubuntu-latest',
  ...more,
  steps: steps.map((step) => (typeof step === 'string' ? { run: step } : step)),
});

const FILES = {
  'package.json': JSON.stringify({
    scripts: {
      ci: 'run-s style unit',
      all: 'concurrently "npm:style" "npm:unit"',
      style: 'oxfmt --check',
      unit: 'vitest run',
    },
  }),
  'composer.json': JSON.stringify({
    scripts: { ci: ['@analyse', '@unit'], analyse: 'phpstan', unit: '@php vendor/bin/pest' },
  }),
  Makefile:
    'GO ?= go\n.PHONY: all\nall: quick\nquick:\n\t$(info Testing)\n\t$(GO) test ./...\nagain:\n\t$(MAKE) quick\n',
  'api/Makefile': 'init:\n\tpip install .\nverify:\n\tpytest\n',
  justfile:
    'ci: style (unit "fast")\n\nstyle:\n  @cargo fmt --check\n\nunit mode="all":\n  cargo test\n\nship:\n  cargo publish\n',
  'Taskfile.yml': stringify({
    tasks: { ci: { deps: ['vet'], cmds: [{ task: 'unit' }] }, vet: 'go vet', unit: { cmds: [{ cmd: 'go test' }] } },
  }),
  'hatch.toml':
    '[envs.default.scripts]\nunit = "pytest {args}"\nall = ["unit"]\n[envs.style.scripts]\nall = "black --check ."',
  'pyproject.toml': '[tool.poe.tasks]\nunit = "pytest"\n[tool.pdm.scripts]\nunit = { cmd = "pytest" }',
};

function read(jobs, files = {}) {
  const all = { '.github/workflows/ci.yml': stringify({ on: 'pull_request', jobs }), ...FILES, ...files };
  const root = new Folder(Object.keys(all), async (path) => (path in all ? Buffer.from(all[path]) : null));
  return readWorkflows(root, { base: 'main' });
}
const stepsOf = ({ jobs }) =>
  jobs.flatMap(({ steps }) => steps.map(({ kind, run }) => `${kind}: ${commandLabel(run)}`));
const firstStep = async (run) => (await read({ a: job([run, 'make lint']) })).jobs[0].steps[0];

const KINDS = {
  test: [
    'pytest -v',
    'ctest -V',
    'make check VERBOSE=1',
    'make deps test',
    'make',
    'make again',
    'make -C api verify',
    'make unittest',
    'yarn ci',
    'npm run all',
    'yarn jest',
    'just ci',
    'task ci',
    'hatch run all',
    'poetry run poe unit',
    'pdm run unit',
    'composer ci',
    'composer exec phpunit',
    'python -W error -Im pytest',
    'uv run --only-group dev --directory api pytest',
    'timeout 10m bash -c "go vet && go test"',
    'npx nx affected --targets=lint,test',
    'pnpm turbo run build lint typecheck test',
    'tox -e lint,py312',
    './gradlew :app:testDebugUnitTest',
    'pytest tests/deploy',
    'go test ./deploy',
    'rake unit',
  ],
  check: [
    'hatch run style:all',
    'tox -e pre-commit',
    'nox -s build',
    'tox run -e pkg_meta,dev',
    'pytest --collect-only',
    "go test -run='^$' -bench=. ./...",
    'jq -e .version package.json',
    'cargo clippy -p test',
    'mkdocs build',
    'shellcheck scripts/deploy.sh',
    'helm lint deploy',
    'goreleaser release --snapshot',
    './gradlew publishToMavenLocal',
    'npx prisma migrate deploy',
    'eslint . && echo "linted=true" >> $GITHUB_OUTPUT',
  ],
  setup: [
    'node -v',
    'uv pip install --system .',
    'composer remove --dev a/b',
    'chmod +x deploy.sh',
    'make deps',
    'tox run -vv --notest -e 3.15',
    'cargo +nightly update -Z minimal-versions',
    'cargo generate-lockfile',
    'make -C api',
  ],
};

test.each(Object.entries(KINDS).flatMap(([kind, runs]) => runs.map((run) => [run, kind])))(
  '`%s` runs as a %s',
  async (run, kind) => {
    const plan = await read({ a: job([run, 'make lint']) });
    expect([plan.jobs[0].steps.map((step) => step.kind), plan.skipped]).toEqual([[kind, 'check'], []]);
  },
);

test.each([
  'mvn -B -ntp -s settings.xml -P release deploy',
  'mvn release:perform',
  './gradlew build publishToSonatype',
  'git -C site push',
  'aws s3 sync site s3://bucket',
  'helm upgrade app chart',
  'npx semantic-release@24',
  'sh -c "npm publish"',
  'just ship',
  'yarn run --binaries-only --top-level previews publish',
])('`%s` never runs', async (run) => {
  expect(await read({ a: job([run]) })).toMatchObject({ jobs: [], skipped: [{ cause: 'It publishes or deploys.' }] });
});

test.each([
  ['npm run style', 'a.ts', 'oxfmt'],
  ['yarn prettier --check .', 'a.ts', 'prettier --write'],
  ['npx prettier@3 --check .', 'a.ts', 'npx prettier@3 --write'],
  ['just style', 'a.rs', 'cargo fmt --all'],
  ['bundle exec rubocop', 'a.rb', 'bundle exec rubocop --fix-layout'],
])('the formatter of `%s` is known', async (run, path, command) => {
  expect(formatScript(await firstStep(run), [path], path)).toContain(`\n${command}`);
});

test.each([
  ['just ci', ['a.go', 'a.ts']],
  ['task ci', ['a.rs', 'a.ts']],
  ['npx turbo test', ['a.go', 'a.rs']],
])('`%s` does not cover %j', async (run, uncovered) => {
  expect(uncoveredPaths(['a.go', 'a.rs', 'a.ts'], [await firstStep(run)])).toEqual(uncovered);
});

test("of tox's environments, each that is no version of Python counts", async () => {
  const strategy = { matrix: { toxenv: ['lint', 'py311', 'py312-django5', 'docs'] } };
  const plan = await read({ a: job([{ run: 'tox', env: { TOXENV: expr('matrix.toxenv') } }], { strategy }) });
  expect(plan.jobs.map(({ leg, steps }) => `${leg}: ${steps[0].kind}`)).toEqual([
    'lint: check',
    'py311: test',
    'docs: check',
  ]);
});

test('a leg with tests and usual dependencies is preferred', async () => {
  const steps = [
    { run: 'mypy\nruff check', if: "matrix.mode == 'static'" },
    { run: 'pytest', if: "matrix.mode != 'static'" },
  ];
  const plan = await read({ a: job(steps, { strategy: { matrix: { mode: ['static', 'lowest', 'locked'] } } }) });
  expect(plan.jobs.map(({ leg }) => leg)).toEqual(['static', 'locked']);
});

test('a step that may fail counts if a later step fails the job for it', async () => {
  const lint = { id: 'lint', run: 'eslint .', 'continue-on-error': true };
  const plan = await read({ a: job([lint, { run: 'exit 1', if: "steps.lint.outcome == 'failure'" }]) });
  expect(stepsOf(plan)).toEqual(['check: eslint .']);
});

test('`$/` names an action of the same repository', async () => {
  const action = { name: 'A', description: 'A', runs: { using: 'composite', steps: [{ run: 'tsc', shell: 'bash' }] } };
  const plan = await read({ a: job([{ uses: '$/tools/setup' }]) }, { 'tools/setup/action.yml': stringify(action) });
  expect(stepsOf(plan)).toEqual(['check: tsc']);
});

test('an action is named only if it checks something, and once', async () => {
  const names = [
    ...['init', 'autobuild', 'analyze', 'upload-sarif'].map((part) => `github/codeql-action/${part}`),
    'acme/label-conflicts',
    'acme/release-notes-check',
  ];
  const wrapped = { uses: 'coactions/setup-xvfb@v1', with: { run: 'npm test' } };
  const plan = await read({ a: job([...names.map((name) => ({ uses: `${name}@v1` })), wrapped]) });
  expect(plan.skipped.map(({ step }) => step)).toEqual(['github/codeql-action/analyze', 'acme/release-notes-check']);
  expect(stepsOf(plan)).toEqual(['test: npm test']);
});

test('a hook that is frozen at a commit has the version in its comment', async () => {
  const config = `repos:\n- repo: https://example.com/ruff\n  rev: ${'a'.repeat(40)}  # frozen: v0.9.1\n  hooks:\n  - id: ruff\n`;
  const plan = await read({ a: job(['uv run prek run --all-files']) }, { '.pre-commit-config.yaml': config });
  expect(plan.jobs[0].steps[0].run).toContain('ruff==0.9.1');
});

test('many wildcards, many needs, many options and a long word are read', async () => {
  expect((await firstStep(`python ${'-W -X '.repeat(40)}a.py`)).kind).toBe('check');
  expect(matchesFilter([`${'*a'.repeat(30)}b`], 'a'.repeat(100))).toBe(false);
  const ids = Array.from({ length: 40 }, (_, index) => `j${index}`);
  const jobs = Object.fromEntries(ids.map((id, index) => [id, job(['echo'], { needs: ids.slice(0, index) })]));
  const plan = await read({ ...jobs, last: job([`${'test-'.repeat(40_000)}/`], { needs: 'j39' }) });
  expect(plan.jobs).toHaveLength(1);
});

test('PowerShell can test or publish too', async () => {
  const steps = ['dotnet test', 'dotnet nuget push a.nupkg'].map((run) => ({ run, shell: 'pwsh' }));
  const plan = await read({ a: job(steps) });
  expect([stepsOf(plan), plan.skipped]).toMatchObject([['test: dotnet test'], [{ cause: 'It publishes or deploys.' }]]);
});

test('no step puts other code in the place of the change', async () => {
  const plan = await read({ a: job(['git checkout HEAD^2', 'git stash && pytest', 'git checkout -- a.lock && tsc']) });
  expect(stepsOf(plan)).toEqual(['check: git checkout -- a.lock && tsc']);
  expect(plan.skipped).toMatchObject([
    { step: 'git stash && pytest', cause: expect.stringContaining('another commit') },
  ]);
});

test('of jobs with the same checks, the usual one runs, and an exact copy is not named', async () => {
  const usual = job(['npm ci', 'jest']);
  const plan = await read({ 'test-oldest': job(['npm i a@1', 'jest']), test: usual, copy: usual });
  expect([plan.jobs, plan.skipped]).toMatchObject([[{ name: 'ci.yml: test' }], [{ job: 'ci.yml: test-oldest' }]]);
});

test('hooks for a range of commits run on all files, since the change is not committed yet', async () => {
  const config = stringify({ repos: [{ repo: 'a', rev: 'v5.0.0', hooks: [{ id: 'check-case-conflict' }] }] });
  const run = 'pre-commit run --from-ref origin/main --to-ref HEAD';
  const plan = await read({ a: job([run]) }, { '.pre-commit-config.yaml': config });
  expect(stepsOf(plan).at(-1)).toBe('check: pre-commit run check-case-conflict');
});

test("the formatter of a project's own hook is known", async () => {
  const config = stringify({ repos: [{ repo: 'local', hooks: [{ id: 'style', entry: 'uv run ruff format' }] }] });
  const plan = await read({ a: job(['pre-commit run -a']) }, { '.pre-commit-config.yaml': config });
  expect(formatScript(plan.jobs[0].steps[1], ['a.py'], '')).toContain('\nruff format');
});
