import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { isStartedBy } from '../../src/ci/filters.ts';
import { legsOf } from '../../src/ci/matrix.ts';
import { CiPlan, commandLabel } from '../../src/ci/plan.ts';
import { readWorkflows } from '../../src/ci/read.ts';
import { Folder } from '../../src/ecosystems/shared/folder.ts';

const expr = (text) => `$\{{ ${text} }}`;
const job = (steps, more = {}) => ({
  'runs-on': 'ubuntu-latest',
  ...more,
  steps: steps.map((step) => (typeof step === 'string' ? { run: step } : step)),
});

async function read(workflow, files = {}, options = {}) {
  const text = typeof workflow === 'string' ? workflow : stringify({ on: 'pull_request', ...workflow });
  const all = { '.github/workflows/ci.yml': text, ...files };
  const root = new Folder(Object.keys(all), async (path) => (path in all ? Buffer.from(all[path]) : null));
  return CiPlan.parse(await readWorkflows(root, { base: 'main', ...options }));
}
const stepsOf = ({ jobs }) => jobs.flatMap(({ steps }) => steps.map(({ kind, run }) => `${kind}: ${run}`));
const readSteps = async (steps, files = {}) => stepsOf(await read({ jobs: { a: job(steps) } }, files));
const skipsOf = ({ skipped }) =>
  skipped.map(({ job: name, step, cause }) => [name, step, cause].filter(Boolean).join(' | '));

test.each([
  ['pull_request', true],
  [['push'], true],
  [{ pull_request: { branches: ['ma*'] } }, true],
  [{ pull_request: { branches: ['release/**'] } }, false],
  [{ pull_request: { 'branches-ignore': 'main' } }, false],
  [{ pull_request: { types: ['labeled', 'closed'] } }, false],
  [{ push: { branches: ['main'] } }, false],
  [{ push: { tags: ['v*'] } }, false],
  [{ push: { branches: ['**'], tags: ['v*'] } }, true],
  [{ push: { branches: null }, pull_request: null }, true],
  [['pull_request_target', 'workflow_dispatch'], false],
])('with `on: %j`, a pull request starts the workflow: %s', async (on, starts) => {
  const plan = await read({ on, jobs: { a: job(['npm test']) } });
  expect([stepsOf(plan), plan.skipped]).toEqual([starts ? ['test: npm test'] : [], []]);
});

test('a job that only the push of the branch starts counts too, and none counts twice', async () => {
  const jobs = {
    test: job([`npm test -- ${expr('github.event_name')}`]),
    lint: job(['eslint .'], { if: "github.event_name != 'pull_request'" }),
  };
  const stepsWith = async (push) => stepsOf(await read({ on: { pull_request: null, push }, jobs }));
  expect(await stepsWith(null)).toEqual(['test: npm test -- pull_request', 'check: eslint .']);
  expect(await stepsWith({ branches: ['main'] })).toEqual(['test: npm test -- pull_request']);
});

test.each([
  [{ path: 'src/app' }, 'src/app', '.'],
  [{ path: './app/' }, `${expr('github.workspace')}/app/web`, 'web'],
  [{ path: 'app', ref: expr('github.event.pull_request.head.sha') }, './app', '.'],
  [{ path: 'app' }, 'apple', 'apple'],
  [{ path: 'app', ref: expr('github.base_ref') }, 'app', 'app'],
  [{ path: 'app', repository: 'other/app' }, 'app', 'app'],
])('after a checkout with %j, a step in %s runs in %s', async (inputs, given, directory) => {
  const steps = [
    { uses: 'actions/checkout@v5', with: inputs },
    { run: 'npm test', 'working-directory': given },
  ];
  expect((await read({ jobs: { a: job(steps) } })).jobs[0].steps).toMatchObject([{ directory }]);
});

test.each([
  ['oven-sh/setup-bun@v2', { 'bun-version-file': '.tool-versions' }, '1.2.19'],
  ['actions/setup-go@v6', { 'go-version-file': '.tool-versions' }, '1.25.1'],
  ['denoland/setup-deno@v2', { 'deno-version-file': '.tool-versions' }, null],
  ['dtolnay/rust-toolchain@nightly', {}, 'nightly'],
])('%s with %j sets up version %s', async (uses, inputs, version) => {
  const files = { '.tool-versions': 'nodejs 24.7.0\r\nbun  1.2.19\r\ngolang 1.25.1\r\n' };
  const plan = await read({ jobs: { a: job([{ uses, with: inputs }, 'make test']) } }, files);
  expect(plan.jobs[0].toolchains).toMatchObject([{ version }]);
});

test("Poetry's action names the environment for later steps, and a browser's download checks nothing", async () => {
  const steps = [{ uses: 'snok/install-poetry@v1' }, 'pnpm playwright install chromium', 'source $VENV\npytest'];
  expect(await readSteps(steps)).toEqual([
    'setup: echo VENV=.venv/bin/activate >> "$GITHUB_ENV"',
    'setup: pnpm playwright install chromium',
    'test: source $VENV\npytest',
  ]);
});

test.each([
  [['**.go'], false, 'a/b/c.go', true],
  [['*.go'], false, 'a/c.go', false],
  [['**/README.md'], false, 'README.md', true],
  [['*.jsx?'], false, 'a.js', true],
  [['web/**', '!web/*.md'], false, 'web/a.md', false],
  [['(a).txt'], false, '(a).txt', true],
  [['文書/**'], true, '文書/a.md', false],
  [['docs/**'], true, 'src/a.md', true],
])('the path filter %j (ignoring: %s) lets %s through: %s', (patterns, ignore, path, starts) => {
  expect(isStartedBy({ patterns, ignore }, [path])).toBe(starts);
});

test("a matrix has the legs that GitHub's documentation gives for its example", () => {
  const include = [
    { color: 'green' },
    { color: 'pink', animal: 'cat' },
    { fruit: 'apple', shape: 'circle' },
    { fruit: 'banana' },
    { fruit: 'banana', animal: 'cat' },
  ];
  expect(legsOf({ fruit: ['apple', 'pear'], animal: ['cat', 'dog'], include })).toEqual([
    { fruit: 'apple', animal: 'cat', color: 'pink', shape: 'circle' },
    { fruit: 'apple', animal: 'dog', color: 'green', shape: 'circle' },
    { fruit: 'pear', animal: 'cat', color: 'pink' },
    { fruit: 'pear', animal: 'dog', color: 'green' },
    { fruit: 'banana' },
    { fruit: 'banana', animal: 'cat' },
  ]);
});

test('of a matrix, the Linux leg with the most checks counts, and then one that the runner can serve', async () => {
  const steps = [
    { uses: 'actions/setup-node@v6', with: { 'node-version': expr('matrix.node') } },
    { run: 'npm run lint', if: 'matrix.node >= 20' },
    `npm test -- --node=${expr('matrix.node')}`,
  ];
  const matrix = { os: ['windows-2025', 'ubuntu-24.04'], node: [18, 20, 22], typescript: ['5', '6'] };
  const workflow = { jobs: { a: job(steps, { 'runs-on': expr('matrix.os'), strategy: { matrix } }) } };
  const plan = await read(workflow, {}, { isInstalled: (_, version) => version !== '20' });
  expect(stepsOf(plan)).toEqual(['check: npm run lint', 'test: npm test -- --node=22']);
  expect(plan).toMatchObject({
    jobs: [{ leg: 'ubuntu-24.04, 22, 5', toolchains: [{ program: 'node', version: '22' }] }],
    skipped: [],
  });
});

test('legs that divide the tests between them all count', async () => {
  const strategy = { matrix: { go: ['1.25', '1.26'], 'test-group': ['store', 'server'] } };
  const plan = await read({ jobs: { a: job([`go test ./${expr('matrix.test-group')}/...`], { strategy }) } });
  expect(stepsOf(plan)).toEqual(['test: go test ./store/...', 'test: go test ./server/...']);
});

test('legs that do other work count too, without the tests that already run', async () => {
  const plan = (steps, matrix, more = {}) => read({ jobs: { a: job(steps, { strategy: { matrix }, ...more }) } });
  const targets = await plan([`make ${expr('matrix.target')}`], { target: ['unit', 'integration', 'lint'] });
  expect([stepsOf(targets), targets.skipped]).toEqual([
    ['test: make unit', 'check: make integration', 'check: make lint'],
    [],
  ]);
  const byVariable = await plan([{ run: 'make "$T"', env: { T: expr('matrix.target') } }], {
    target: ['unit', 'lint'],
  });
  const modules = await plan([`mvn test -pl ${expr('matrix.module')}`], { module: ['spark-3.4', 'spark-3.5'] });
  expect([byVariable.jobs.length, modules.jobs.length]).toEqual([2, 2]);
  const only = (run, node) => ({ run, if: `matrix.node == ${node}` });
  const spread = await plan(
    ['npm test', only('eslint .', 22), only('tsc', 24)],
    { node: [20, 22, 24] },
    { container: 'node' },
  );
  expect([stepsOf(spread), spread.skipped]).toEqual([['test: npm test', 'check: eslint .', 'check: tsc'], []]);
});

test.each([
  ['go test -tags=§ ./...', 'tags', ['plain', 'finder'], 'go test -tags=finder ./...'],
  ['make test-§', 'features', ['default', 'full'], 'make test-full'],
  ['§ test', 'runtime', ['node', 'pypy'], 'pypy test'],
  ['nox -s §', 'session', ['test-3.12', 'test-pypy3.11'], 'nox -s test-pypy3.11'],
  ['nox -s §', 'session', ['test-3.12', 'test-3.13t'], null],
  ['jest --shard=§/2', 'nth', [1, 2], 'jest --shard=2/2'],
  ['rake', 'rack_session', ['stable', 'head'], null],
])('`%s` runs once for the %s %j, and names %s', async (run, key, values, named) => {
  const strategy = { matrix: { [key]: values } };
  const plan = await read({ jobs: { a: job([run.replace('§', expr(`matrix.${key}`))], { strategy }) } });
  expect(stepsOf(plan)).toEqual([`test: ${run.replace('§', values[0])}`]);
  expect(skipsOf(plan)).toEqual(
    named ? [expect.stringContaining(`a | ${named} | It is among the commands of other combinations`)] : [],
  );
});

test('a check that reads a variable whose value another job computes is named, and its set-up still runs', async () => {
  const steps = [
    'go get $PKGS',
    'go test $PKGS',
    `go build ${expr('env.PKGS')}`,
    `echo $PKGS && lint $\{PKGS:-.}`,
    { run: 'go vet $PKGS', env: { PKGS: './...' } },
  ];
  const env = { PKGS: expr('needs.first.outputs.all') };
  const plan = await read({ jobs: { first: job(['echo']), a: job(steps, { needs: 'first', env }) } });
  expect([stepsOf(plan), skipsOf(plan)]).toEqual([
    ['setup: go get $PKGS', `check: echo $PKGS && lint $\{PKGS:-.}`, 'check: go vet $PKGS'],
    steps.slice(1, 3).map((run) => `ci.yml: a | ${run} | It needs a result of the job \`first\`.`),
  ]);
});

test("a linter's version that a step computes is kept, and an action's system packages are recorded", async () => {
  const version = expr('steps.x.outputs.version');
  const steps = [
    { id: 'x', run: 'echo "version=$(cat .lint-version)" >> $GITHUB_OUTPUT' },
    { uses: 'awalsh128/cache-apt-pkgs-action@v1', with: { packages: 'tcl\nlibssl-dev' } },
    ...['golangci/golangci-lint-action@v8', 'astral-sh/ruff-action@v3'].map((uses) => ({ uses, with: { version } })),
  ];
  const plan = await read({ jobs: { a: job(steps) } });
  expect(stepsOf(plan).filter((step) => step.includes('install'))).toEqual([
    expect.stringContaining(`/golangci-lint@${version}`),
    `setup: pip install --quiet ruff==${version}`,
  ]);
  expect(plan.jobs[0].packages).toEqual(['tcl', 'libssl-dev']);
});

test('a step has the variables and the folder of its workflow, its job and itself, and no secret', async () => {
  const env = { C: `${expr('env.B')}c`, KEY: expr('secrets.KEY') };
  const plan = await read({
    env: { A: 1 },
    defaults: { run: { 'working-directory': 'web' } },
    jobs: {
      a: job(
        [
          { run: 'make lint', env },
          { run: 'make test', 'working-directory': 'api' },
        ],
        { env: { B: 'b' } },
      ),
    },
  });
  expect(plan.jobs[0].steps.map(({ env, directory }) => [env, directory])).toEqual([
    [{ A: '1', B: 'b', C: 'bc', KEY: '' }, 'web'],
    [{ A: '1', B: 'b' }, 'api'],
  ]);
});

test.each([
  ["github.event_name == 'push'", false],
  ["github.repository == 'a/b'", true],
  ["github.repository == 'a/b' && startsWith(github.ref, 'refs/tags')", false],
  [expr("!github.event.pull_request.draft && needs.changes.outputs.go == 'true'"), true],
  ["contains(github.event.pull_request.labels.*.name, 'slow')", false],
  ["github.actor == 'dependabot[bot]'", false],
  ['failure()', false],
  [false, false],
])('a job with `if: %s` counts, as do those that need it: %s', async (condition, counts) => {
  const jobs = {
    changes: job(['echo']),
    a: job(['make lint'], { needs: 'changes', if: condition }),
    b: job(['make test'], { needs: ['a'] }),
  };
  expect(stepsOf(await read({ jobs }))).toEqual(counts ? ['check: make lint', 'test: make test'] : []);
});

test('values that a step passes on are left for run time', async () => {
  const steps = [
    { id: 'x', run: 'echo "dir=$(go env GOPATH)" >> $GITHUB_OUTPUT' },
    'echo FLAG=-v >> "$GITHUB_ENV"',
    `go test ${expr('env.FLAG')} ${expr('env.UNSET')}${expr('steps.x.outputs.dir')}`,
  ];
  expect((await readSteps(steps)).at(-1)).toBe(`test: go test ${expr('env.FLAG')} ${expr('steps.x.outputs.dir')}`);
});

test('independent lines are steps of their own, and others stay together', async () => {
  const together = ['cd web\nnpm run lint', 'gofmt -w .\ngit diff --exit-code', 'python - <<EOF\nimport a\nEOF\nmypy'];
  expect(await readSteps(['yarn\nyarn lint\n\n# why\nyarn test', ...together])).toEqual([
    ...['setup: yarn', 'check: yarn lint', 'test: yarn test'],
    ...together.map((script) => `check: ${script}`),
  ]);
});

test('what needs root is left out, and its packages are recorded', async () => {
  const script = 'sudo apt-get update && sudo apt-get install -y tcl libssl-dev\nsudo pip install codespell\n./runtest';
  const plan = await read({ jobs: { a: job([script]) } });
  expect(stepsOf(plan)).toEqual(['setup: pip install codespell', 'test: ./runtest']);
  expect(plan.jobs[0].packages).toEqual(['tcl', 'libssl-dev']);
});

const SCRIPTS = {
  'package.json': JSON.stringify({
    scripts: { 'test:code': 'eslint test', ci: 'npm run unit', unit: 'vitest run', ship: 'tsc && npm publish' },
  }),
  Makefile: 'all: unit\nunit:\n\t@go test ./...\nrelease: all\n\tgit push --tags\n',
  'scripts/verify': `#!/bin/sh -e\n\${PREFIX}coverage run -m pytest\n`,
};

test.each([
  ...['yarn test:code', 'ruff check src tests', 'tox -e docs', 'mvn package -DskipTests', 'npm publish --dry-run'].map(
    (run) => [run, 'check'],
  ),
  ...[
    'npm run ci',
    'make all',
    'scripts/verify',
    'mvn --batch-mode',
    'python manage.py test',
    'uv run --group dev pytest',
    'vendor/bin/phpunit',
  ].map((run) => [run, 'test']),
  ...['pip install pytest', 'python -m pip install tox', 'node tests/server.js &', 'cargo --version'].map((run) => [
    run,
    'setup',
  ]),
])('`%s` is a %s', async (run, kind) => {
  expect(await readSteps([run, 'make lint'], SCRIPTS)).toEqual([`${kind}: ${run}`, 'check: make lint']);
});

test.each([
  'npm publish',
  'npm run ship',
  'make release',
  'twine upload dist/*',
  'mvn -B deploy',
  './scripts/deploy.sh',
  'if true; then git push; fi',
])('`%s` never runs', async (run) => {
  const plan = await read({ jobs: { a: job([run, 'make unit']) } }, SCRIPTS);
  expect([stepsOf(plan), skipsOf(plan)]).toEqual([
    ['test: make unit'],
    [`ci.yml: a | ${run} | It publishes or deploys.`],
  ]);
});

test('local composite actions, local reusable workflows and well-known check actions are read', async () => {
  const action = {
    name: 'Lint',
    description: 'Lint',
    inputs: { level: { description: 'Level', default: 'high' } },
    runs: { using: 'composite', steps: [{ run: `lint --${expr('inputs.level')}`, shell: 'bash' }] },
  };
  const called = {
    on: { workflow_call: { inputs: { dir: { type: 'string' }, flag: { type: 'string', default: '-v' } } } },
    jobs: { unit: job([`pytest ${expr('inputs.flag')} ${expr('inputs.dir')}`]) },
  };
  const plan = await read(
    {
      jobs: {
        a: job([
          { uses: 'actions/checkout@v6' },
          { uses: './.github/actions/lint' },
          { uses: 'astral-sh/ruff-action@v3', with: { version: '0.9.1' } },
        ]),
        b: { uses: './.github/workflows/unit.yml', with: { dir: 'api' } },
      },
    },
    { '.github/actions/lint/action.yml': stringify(action), '.github/workflows/unit.yml': stringify(called) },
  );
  expect(stepsOf(plan)).toEqual([
    'check: lint --high',
    'setup: pip install --quiet ruff==0.9.1',
    'check: ruff check .',
    'test: pytest -v api',
  ]);
  expect(plan.skipped).toEqual([]);
});

test('each check that cannot run is named with its cause, and the rest go on', async () => {
  const jobs = {
    mac: job(['make test'], { 'runs-on': 'macos-15' }),
    title: job([{ run: 'commitlint "$TITLE"', env: { TITLE: expr('github.event.pull_request.title') } }]),
    image: job(['docker build .', { uses: 'acme/scan@v1' }, { run: 'make fuzz', 'continue-on-error': true }]),
    remote: { uses: 'acme/ci/.github/workflows/lint.yml@v1' },
    preview: job(['make site'], { environment: 'preview' }),
    computed: job([`bazel test ${expr('matrix.target')}`], {
      needs: 'mac',
      strategy: { matrix: expr('fromJSON(needs.mac.outputs.all)') },
    }),
    unit: job(['make test']),
    again: job(['pip install old', 'make test']),
  };
  const plan = await read({ jobs }, { '.github/workflows/broken.yml': 'on: [pull_request\njobs: {' });
  expect(stepsOf(plan)).toEqual(['test: make test']);
  expect(skipsOf(plan)).toEqual([
    expect.stringMatching(/^broken\.yml \| Baton cannot read it\. .*at line 2, column 1$/),
    'ci.yml: mac | It runs on Windows or macOS only.',
    'ci.yml: title | commitlint "$TITLE" | It needs the pull request itself, such as its title or its number.',
    "ci.yml: image | docker build . | It needs Docker or GitHub's API, which the sandbox does not have.",
    'ci.yml: image | acme/scan | It is an action, which Baton cannot run.',
    'ci.yml: remote | acme/ci/.github/workflows/lint.yml | It calls a workflow of another repository.',
    'ci.yml: preview | It deploys to an environment.',
    'ci.yml: computed | bazel test | It needs a result of the job that computes its matrix.',
    'ci.yml: again | It repeats the checks of another job in another set-up.',
  ]);
});

test('a byte order mark and CRLF change nothing', async () => {
  const text = stringify({ on: 'pull_request', jobs: { a: job(['npm ci\nnpm run lint\n', 'cd web\nnpm test\n']) } });
  const clean = await read(text);
  expect(stepsOf(clean)).toHaveLength(3);
  expect(await read(`\ufeff${text.replaceAll('\n', '\r\n')}`)).toEqual(clean);
});

test('a folded or quoted script with an expression keeps its meaning', async () => {
  const steps = [
    `>\r\n          lint\r\n          --os ${expr('runner.os')}\r`,
    `"vet 'a' 'b'\n          ${expr('runner.os')}"`,
  ];
  const text = `on: pull_request\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n${steps.map((run) => `      - run: ${run}\n`).join('')}`;
  expect(stepsOf(await read(text))).toEqual(['check: lint --os Linux', "check: vet 'a' 'b' Linux"]);
});

test("pre-commit's hooks become checks that need no clone, in a workflow and for pre-commit.ci", async () => {
  const repos = [
    { repo: 'https://example.com/ruff-pre-commit', rev: 'v0.6.9', hooks: [{ id: 'ruff', args: ['--fix'] }] },
    { repo: 'https://example.com/other', rev: 'v1.0', hooks: [{ id: 'other' }, { id: 'later', stages: ['manual'] }] },
    { repo: 'local', hooks: [{ id: 'own', name: 'own', entry: 'make lint', language: 'system' }] },
  ];
  const checksOf = ({ jobs }) =>
    jobs.flatMap(({ name, steps }) =>
      steps.filter(({ kind }) => kind === 'check').map(({ run }) => `${name}: ${commandLabel(run)}`),
    );
  const files = { '.pre-commit-config.yaml': stringify({ ci: { skip: ['own'] }, repos }) };

  const inWorkflow = await read({ jobs: { a: job([{ uses: 'pre-commit/action@v3' }]) } }, files);
  expect(checksOf(inWorkflow)).toEqual(['ci.yml: a: pre-commit run ruff', 'ci.yml: a: pre-commit run own']);
  expect(stepsOf(inWorkflow)[1]).toContain('"additional_dependencies":["ruff==0.6.9"],"args":["--fix"]');
  expect(skipsOf(inWorkflow)).toEqual([expect.stringContaining('pre-commit run other | pre-commit would clone')]);
  expect(checksOf(await read({ jobs: { a: job(['pytest']) } }, files))).toEqual(['pre-commit.ci: pre-commit run ruff']);
});

test('a check of the commits is named and not run, since the gate runs before they are made', async () => {
  const steps = ['npx commitlint --from origin/main', 'git log origin/main.. | grep Signed-off-by', 'npm test'];
  const plan = await read({ jobs: { a: job(steps) } });
  expect(stepsOf(plan)).toEqual(['test: npm test']);
  expect(skipsOf(plan)).toEqual(
    steps.slice(0, 2).map((step) => expect.stringContaining(`${step} | It checks the commits`)),
  );
});

test.each([
  ['make lint', { Makefile: 'lint:\n\tpre-commit run --all-files\n' }, true],
  ['nox -s lint', { 'noxfile.py': 'session.run(\r\n  "prek", "run", "--all-files")' }, true],
  ['tox -e style', { 'tox.ini': 'commands = pre-commit run -a' }, true],
  ['tox -e style', { 'tox.ini': 'commands = ruff check' }, false],
  ['make lint', { Makefile: 'lint:\n\tpre-commit run ruff\n' }, false],
  ['tox -e docs', { 'tox.ini': 'commands = pre-commit run -a' }, false],
])("`%s` with %j gets pre-commit's hooks without a clone: %s", async (run, files, getsHooks) => {
  const repos = [{ repo: 'https://example.com/black', rev: '25.1.0', hooks: [{ id: 'black' }] }];
  const plan = await read({ jobs: { a: job([run]) } }, { ...files, '.pre-commit-config.yaml': stringify({ repos }) });
  expect(plan.jobs.map(({ name }) => name)).toEqual(['ci.yml: a', ...(getsHooks ? ['ci.yml: a: pre-commit'] : [])]);
});

test("a hook for Node.js uses the sandbox's own", async () => {
  const repos = [{ repo: 'https://example.com/prettier', rev: 'v3.1.0', hooks: [{ id: 'prettier' }] }];
  const steps = await readSteps(['pre-commit run -a'], { '.pre-commit-config.yaml': stringify({ repos }) });
  expect(steps[0]).toContain('"default_language_version":{"node":"system"}');
});

test("a README's badge also shows that pre-commit.ci checks pull requests", async () => {
  const repos = [{ repo: 'local', hooks: [{ id: 'own', entry: 'make lint' }] }];
  const namesWith = async (readme) => {
    const files = { '.pre-commit-config.yaml': stringify({ repos }), 'README.rst': readme };
    return (await read({ jobs: { a: job(['pytest']) } }, files)).jobs.map(({ name }) => name);
  };
  expect(await namesWith('image:: https://results.pre-commit.ci/badge/a.svg')).toEqual(['ci.yml: a', 'pre-commit.ci']);
  expect(await namesWith('Install pre-commit.')).toEqual(['ci.yml: a']);
});

test('where only some axes of a matrix are computed, a step that needs the others runs', async () => {
  const computed = expr('fromJSON(needs.first.outputs.all)');
  const matrix = { os: computed, version: computed, folder: ['.', 'e2e'] };
  const steps = [
    { run: 'xcodebuild', if: "matrix.os == 'macos-15'" },
    `echo ${expr('matrix.version')} > .bazelversion`,
    { run: 'bazel test //...', 'working-directory': expr('matrix.folder') },
    `lint ${expr('matrix.version')}`,
  ];
  const plan = await read({ jobs: { first: job(['echo']), a: job(steps, { needs: 'first', strategy: { matrix } }) } });
  expect(plan.jobs.map((one) => one.steps.map(({ run, directory }) => `${directory}: ${run}`))).toEqual([
    ['.: bazel test //...'],
    ['e2e: bazel test //...'],
  ]);
  expect(skipsOf(plan)).toEqual(['ci.yml: a | lint | It needs a result of the job that computes its matrix.']);
});

test.each([
  [[`test "${expr('needs.a.result')}" = success`], {}],
  [[{ run: 'python all.py', env: { ALL: expr('toJson(needs)') } }], {}],
  [['[[ $RESULTS != *failure* ]]'], { env: { RESULTS: expr("join(needs.*.result, ' ')") } }],
  [[{ run: 'exit 1', if: "contains(needs.*.result, 'failure')" }, 'exit 0'], {}],
])('a job that sums up the others with %j is no check', async (steps, more) => {
  const lint = job([{ run: 'lint', if: "needs.a.result == 'success'" }], { needs: 'a' });
  const plan = await read({
    jobs: { a: job(['npm test']), lint, all: job(steps, { needs: 'a', if: 'always()', ...more }) },
  });
  expect([stepsOf(plan), plan.skipped]).toEqual([['test: npm test', 'check: lint'], []]);
});

test('`pull_request_target` counts if it fetches the change or reads its title', async () => {
  const checkout = { uses: 'actions/checkout@v5', with: { ref: expr('github.event.pull_request.head.sha') } };
  const readTarget = (steps) => read({ on: 'pull_request_target', jobs: { a: job(steps) } });
  expect(stepsOf(await readTarget([checkout, 'npm test']))).toEqual(['test: npm test']);
  expect((await readTarget([{ uses: 'amannn/action-semantic-pull-request@v6' }])).skipped).toHaveLength(1);
  expect((await readTarget([{ uses: 'acme/welcome@v1' }])).skipped).toEqual([]);
});

test.each([
  [undefined, '3.12'],
  [{ python: 'python3.13' }, '3.13'],
])("with the default versions %j, pre-commit.ci's hooks run on Python %s", async (versions, version) => {
  const repos = [{ repo: 'local', hooks: [{ id: 'own', entry: 'mypy' }] }];
  const files = { '.pre-commit-config.yaml': stringify({ ci: {}, default_language_version: versions, repos }) };
  const { jobs } = await read({ jobs: { a: job(['pytest']) } }, files);
  expect(jobs[1].toolchains).toMatchObject([{ program: 'python3', version }]);
});

test.each([
  ['mvn -B', '', ['test: mvn -B clean verify', 'check: mvn -B javadoc:javadoc', 'check: mvn -B pmd:check']],
  ['./mvnw a:before test b:check -q', '', ['test: ./mvnw -q a:before test', 'check: ./mvnw -q b:check']],
  ['mvn -B', '<module>a</module>', ['test: mvn -B']],
  ['mvn -Pci', '', ['test: mvn -Pci']],
  ['mvn -s a.xml test b:check', '', ['test: mvn -s a.xml test b:check']],
])("`%s` with %j in the POM runs each plugin's goal by itself where it can", async (run, more, steps) => {
  const pom = `<!-- <defaultGoal>old</defaultGoal> --><profiles><defaultGoal>other</defaultGoal></profiles>${more}
    <defaultGoal>clean verify\r\n javadoc:javadoc pmd:check</defaultGoal>`;
  expect(await readSteps([run], { 'pom.xml': pom })).toEqual(steps);
});
