// Well-known actions. Baton runs no action: a row says which toolchain one installs, or which commands do the same.
import { shellWord } from '../util/text.ts';

type Inputs = Record<string, string>;

export interface KnownAction {
  /** Matches the name without its `@ref`, in lower case. */
  name: RegExp;
  /** The program that it installs, the input with the version, and the input that names a file with it. */
  toolchain?: [program: string, versionInput: string, fileInput?: string];
  /** Shell text with the same effect. */
  run?(inputs: Inputs, ref: string): string;
  /** The input that names the folder where `run` runs. */
  directory?: string;
}

function fromPip(name: string, version = ''): string {
  // A version in `${{ }}` is one that an earlier step computes.
  const exact = /^v?(\d+\.\d+\.\d+|\$\{\{.*\}\})$/.exec(version)?.[1];
  return `pip install --quiet ${name}${exact ? `==${exact}` : ''}`;
}

function golangciLint({ version = '', args = '' }: Inputs): string {
  const wanted = /^v\d[\d.]*$|^v?\$\{\{.*\}\}$/.test(version) ? version : 'latest';
  const module = `github.com/golangci/golangci-lint${wanted.startsWith('v1.') ? '' : '/v2'}/cmd/golangci-lint`;
  return `go install ${module}@${wanted}\ngolangci-lint run ${args}`;
}

const BUF = 'npm install --global @bufbuild/buf';

export const KNOWN_ACTIONS: KnownAction[] = [
  { name: /^actions\/setup-node$/, toolchain: ['node', 'node-version', 'node-version-file'] },
  { name: /^actions\/setup-python$/, toolchain: ['python3', 'python-version', 'python-version-file'] },
  { name: /^actions\/setup-go$/, toolchain: ['go', 'go-version', 'go-version-file'] },
  { name: /^actions\/setup-java$/, toolchain: ['java', 'java-version', 'java-version-file'] },
  { name: /^actions\/setup-dotnet$/, toolchain: ['dotnet', 'dotnet-version', 'global-json-file'] },
  {
    name: /^(dtolnay\/rust-toolchain|actions-rust-lang\/setup-rust-toolchain|actions-rs\/toolchain)$/,
    toolchain: ['cargo', 'toolchain'],
  },
  { name: /^erlef\/setup-beam$/, toolchain: ['mix', 'elixir-version', 'version-file'] },
  { name: /^shivammathur\/setup-php$/, toolchain: ['php', 'php-version', 'php-version-file'] },
  { name: /^denoland\/setup-deno$/, toolchain: ['deno', 'deno-version', 'deno-version-file'] },
  { name: /^oven-sh\/setup-bun$/, toolchain: ['bun', 'bun-version', 'bun-version-file'] },
  { name: /^(astral-sh\/setup-uv|hynek\/setup-cached-uv)$/, toolchain: ['uv', 'version'] },
  { name: /^pdm-project\/setup-pdm$/, toolchain: ['pdm', 'version'] },
  { name: /^extractions\/setup-just$/, toolchain: ['just', 'just-version'] },
  { name: /^(arduino|go-task)\/setup-task$/, toolchain: ['task', 'version'] },
  { name: /^pypa\/hatch$/, run: ({ version }) => fromPip('hatch', version) },
  { name: /^wntrblm\/nox$/, run: () => fromPip('nox') },
  { name: /^abatilo\/actions-poetry$/, toolchain: ['poetry', 'version'] },
  {
    name: /^snok\/install-poetry$/,
    toolchain: ['poetry', 'version'],
    run: () => 'echo VENV=.venv/bin/activate >> "$GITHUB_ENV"',
  },
  { name: /^bazel-contrib\/setup-bazel$/, toolchain: ['bazel', 'bazelisk-version'] },
  {
    name: /^ruby\/setup-ruby$/,
    toolchain: ['ruby', 'ruby-version'],
    run: (inputs) => (inputs['bundler-cache'] === 'true' ? 'bundle install' : ''),
    directory: 'working-directory',
  },
  {
    name: /^pnpm\/action-setup$/,
    toolchain: ['pnpm', 'version'],
    run: ({ run_install = '' }) => (['', 'false', 'null'].includes(run_install) ? '' : 'pnpm install'),
  },
  { name: /^ramsey\/composer-install$/, run: () => 'composer install', directory: 'working-directory' },
  {
    name: /^awalsh128\/cache-apt-pkgs-action$/,
    run: ({ packages = '' }) => `apt install ${packages.replace(/\s+/g, ' ')}`,
  },
  { name: /^bufbuild\/buf-setup-action$/, run: () => BUF },

  { name: /^golangci\/golangci-lint-action$/, run: golangciLint, directory: 'working-directory' },
  {
    name: /^(astral-sh|chartboost)\/ruff-action$/,
    run: ({ version, args = 'check', src = '.' }) => `${fromPip('ruff', version)}\nruff ${args} ${src}`,
  },
  {
    name: /^psf\/black$/,
    run: ({ version, options = '--check --diff', src = '.' }, ref) =>
      `${fromPip('black', version ?? ref)}\nblack ${options} ${src}`,
  },
  {
    name: /^(pre-commit\/action|j178\/prek-action)$/,
    run: ({ extra_args = '--all-files' }) => `${fromPip('pre-commit')}\npre-commit run ${extra_args}`,
  },
  {
    name: /^crate-ci\/typos$/,
    run: ({ files = '.', config }, ref) =>
      `${fromPip('typos', ref)}\ntypos ${files}${config ? ` --config ${shellWord(config)}` : ''}`,
  },
  {
    name: /^zizmorcore\/zizmor-action$/,
    run: ({ version, inputs = '.' }) => `${fromPip('zizmor', version)}\nzizmor --offline ${inputs}`,
  },
  { name: /^bufbuild\/buf-lint-action$/, run: ({ input = '.' }) => `buf lint ${input}` },
  { name: /^bufbuild\/buf-action$/, run: ({ input = '.' }) => `${BUF}\nbuf lint ${input}` },
  {
    name: /^andresz1\/size-limit-action$/,
    run: ({ build_script = 'build', script = 'npx --no size-limit' }) => `npm run ${build_script}\n${script}`,
    directory: 'directory',
  },
  { name: /^actions-rs\/cargo$/, run: ({ command = '', args = '' }) => `cargo ${command} ${args}` },
  { name: /^actions-rs(-plus)?\/clippy-check$/, run: ({ args = '' }) => `cargo clippy ${args}` },
  {
    name: /^gradle\/(gradle-build-action|actions\/setup-gradle)$/,
    run: ({ arguments: given }) => (given ? `./gradlew ${given.replaceAll('\n', ' ')}` : ''),
  },
  { name: /^nick-(fields|invision)\/retry$/, run: ({ command = '' }) => command },
  { name: /\/(setup-xvfb|xvfb-action)$/, run: ({ run = '' }) => run, directory: 'working-directory' },

  // These check nothing: they fetch, cache, install, upload or report.
  {
    name: /^actions\/(checkout|cache|upload-|configure-pages|deploy-pages|attest|labeler)|^step-security\/|^re-actors\/alls-green$/,
  },
  {
    name: /(^|[/-])(setup|install|cache|s?ccache|codecov|coveralls(app)?|paths-filter|changed-files|set-shas|matchers?)([/-]|$)/,
  },
  // An action with such a name may check something if the name also says so.
  {
    name: /^(?!.*(lint|check|verify|valid|jest))(.*[/-])?(report(er)?|comment|label(er)?|cancel|login|publish|deploy|release)([/-]|$)/,
  },
  // A model's review is advice, and no check.
  { name: /^(anthropics\/claude-code|openai\/codex)-action$/ },
  // Of CodeQL's steps, `analyze` is the check.
  { name: /^github\/codeql-action\/(?!analyze)/ },
];
