// What a command is for, judged by its words.
import type { CiStep } from './plan.ts';
import type { Words } from './shell.ts';

export type Purpose =
  'publishes' | 'needs-root' | 'needs-service' | 'reads-commits' | 'installs' | 'helps' | 'tests' | 'checks';

const LINTERS =
  /^(eslint|prettier|biome|oxlint|tsc|ruff|black|isort|flake8|pylint|mypy|pyright|codespell|typos|rubocop|shellcheck|gofmt|golangci-lint|clang-format\S*)( |$)/;

/** The first row that fits decides. Each pattern sees the whole command line. */
const PURPOSES: [Purpose, RegExp][] = [
  ['checks', /^(?!sudo ).* --dry-?run\b/],
  [
    'needs-root',
    /^(sudo|apt|apt-get|add-apt-repository|apt-key|dpkg|dnf|yum|apk|snap|brew|systemctl|service|sysctl|update-alternatives)( |$)/,
  ],
  [
    'publishes',
    /^(git|docker|podman|gem|helm|buf|oras|dotnet nuget) push\b|^twine upload|^gh (release|pr|issue) (?!download|view|list|diff)/,
  ],
  [
    'publishes',
    /^(semantic-release|release-it|goreleaser(?! check)|vercel|netlify|surge|gh-pages|chromatic|codecov|coveralls)( |$)|^(terraform|kubectl|pulumi) (apply|up)\b/,
  ],
  [
    'publishes',
    /^(?!(echo|printf|cp|mv|rm|mkdir|cd|ls|cat|\[|test|dotnet publish) )(\S+ ){0,3}(\S*\/)?(hex\.|gh-|docs:)?(publish|deploy)(\.\w+|:(?!test|check|lint|dry)\S+)?( |$)/,
  ],
  ['reads-commits', /^(commitlint|gitlint|git-validation|(cz|cog|convco) check)( |$)|\bSigned-off-by\b/],
  ['needs-service', /^(docker|docker-compose|podman|kind|minikube|gh)( |$)/],
  [
    'installs',
    /^(npm|pnpm|yarn|bun|pip[\d.]*|pipx|uv( pip| tool| python)?|poetry|pipenv|pdm|bundle|gem|composer( bin \S+)?|cargo|go|deno|conda|playwright|pre-commit)( -\S+)* (install|ci|i|add|sync|update|require|config|fetch|binstall|venv|self)( |$)/,
  ],
  [
    'installs',
    /^(yarn|bundle)( -\S+)*$|^(corepack|rustup|venv|virtualenv|nvm|pyenv|curl|wget|tar|unzip) |^go mod download|^dotnet (tool )?restore|^mix (deps\.get|local\.|clean)|^(\S*\/|make |just )(install|setup|bootstrap|deps|ensure)\b/,
  ],
  [
    'helps',
    /^(echo|printf|true|man|wait-on|set|export|unset|source|\.|cd|pushd|popd|pwd|ls|tree|cat|tee|mkdir|cp|mv|rm|ln|touch|chmod|sed|jq|sleep|env|printenv|which|date|uname|lsb_release|(uv )?pip (freeze|list)|nproc|df|free|git (config|fetch|submodule|log|show|clone|rev-parse)|cmake -E|go env|cargo metadata)( |$)|^\S+ (--version|-version|-V|-v|version)$/,
  ],
  ['checks', LINTERS],
  ['checks', /^(\[|test|cmake|grep|diff|git) | -DskipTests\b| -Dmaven\.test\.skip| -x test\b| --no-run\b/],
  [
    'tests',
    /^(pytest|py\.test|unittest|vitest|jest|mocha|ava|tap|jasmine|karma|rspec|phpunit|pest|ctest|gotestsum|bats|prove)( |$)|^(coverage|c8|nyc) .*\b(pytest|unittest|test|mocha|ava)\b|^(node|tsx) .*--test\b|^cargo (\+\S+ )?(nextest|llvm-cov|tarpaulin)\b/,
  ],
  ['tests', /^(tox|nox)( (?!.*\b(lint|docs|mypy|typing|style|format)).*)?$|^(rake|make check|make (-\S+ )+check)$/],
  [
    'tests',
    /^(\.\/)?mvnw?( -\S+)*$|^(\.\/)?mvnw? (.* )?(verify|package|install)( |$)|^(\.\/)?gradlew? (.* )?(build|check)( |$)/,
  ],
  [
    'tests',
    /^((ba)?sh |node |python[\d.]* )?\S*(?<![a-z])(run)?tests?(?![a-z])[^\s/]*( |$)|^\S+ (-\S+ )*(\S+ ){0,3}(tests?|spec)([:-](?!lint|type|format)\S+)?( |$)/,
  ],
];

export function purposeOf(words: Words): Purpose {
  const line = words.join(' ');
  return PURPOSES.find(([, pattern]) => pattern.test(line))?.[0] ?? 'checks';
}

export function isInstall({ kind, commands }: CiStep): boolean {
  return kind === 'setup' && commands.some((command) => purposeOf([command]) === 'installs');
}

export function isLinter(words: Words): boolean {
  return LINTERS.test(words.join(' '));
}

/** The packages that a command installs with apt. */
export function aptPackagesOf(words: Words): string[] {
  const names = /\bapt(?:-get)? (?:.* )?install (.*)/.exec(words.join(' '))?.[1]?.split(' ') ?? [];
  return names.filter((name) => /^[a-z\d][a-z\d.+-]+$/.test(name));
}
