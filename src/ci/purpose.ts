// What a command is for, judged by its words.
import type { CiStep } from './plan.ts';
import type { Words } from './shell.ts';

export type CommandPurpose =
  | 'publishes'
  | 'needs-root'
  | 'needs-service'
  | 'reads-commits'
  | 'leaves-change'
  | 'installs'
  | 'helps'
  | 'tests'
  | 'checks';

/** Tells one kind of command by its whole line. */
type Pattern = Pick<RegExp, 'test'>;

/** Some patterns take quadratic time, so they see only the start of a very long line. */
const MAX_LINE_LENGTH = 2000;

/** Matches a line that starts with one of these whole words. */
function startsWith(words: RegExp): RegExp {
  return new RegExp(`^(?:${words.source})(?: |$)`);
}

const DRY_RUN = /^(?!sudo ).* --dry-?run\b|^goreleaser .*(check|build|--snapshot)\b/;

const SYSTEM_TOOLS = startsWith(
  /sudo|apt|apt-get|add-apt-repository|apt-key|dpkg|dnf|yum|apk|snap|brew|systemctl|service|sysctl|update-alternatives/,
);

const PUBLISHERS = [
  startsWith(/(git( -[Cc] \S+)*|docker|podman|gem|helm|buf|oras|dotnet nuget) push|twine upload|docker .* --push/),
  /^gh (release|pr|issue) (?!download|view|list|diff)/,
  startsWith(/semantic-release|release-it|goreleaser|(vercel|netlify)(?! build)|surge|gh-pages|chromatic|nx-cloud/),
  startsWith(/codecov|coveralls/),
  startsWith(/(terraform|tofu|kubectl|pulumi) (apply|up)|helm (install|upgrade)|aws s3 sync/),
  startsWith(/(\.\/)?mvnw? (.* )?(deploy|release:p\w+)/),
  startsWith(/(\.\/)?gradlew? (.* )?(\S*:)?publish(?!\w*MavenLocal)\w*/),
];

/** A subcommand, task or script that is named like publishing, as in `cargo publish` or `./scripts/deploy.sh`. */
const NAMED_PUBLISH = startsWith(
  /([^-\s]\S* (-\S* )*){0,3}(\S*\/)?(hex\.|gh-|docs:)?(publish|deploy)(\.\w+|:(?!test|check|lint|dry)\S+)?/,
);
/** After these, `publish` or `deploy` names a file, or work that stays on the machine. */
const STAYS_LOCAL = startsWith(/\[|test|git|grep|diff|find|dotnet publish|prisma migrate|(?!npm )\S+ (test|lint|vet)/);

const COMMIT_CHECKS = [startsWith(/commitlint|gitlint|git-validation|(cz|cog|convco) check/), /\bSigned-off-by\b/];

/** These put other code in the working tree. `git checkout -- FILE` only restores a file. */
const COMMIT_SWITCHES = startsWith(/git ((checkout|switch)(?!.* (--|-[bBc]|\.)( |$))|reset --hard|stash)/);

const SERVICE_CLIENTS = startsWith(/docker|docker-compose|podman|kind|minikube|gh/);

const INSTALLERS = [
  startsWith(
    /(npm|pnpm|yarn|bun|pip[\d.]*|pipx|uv( pip| tool| python)?|poetry|pipenv|pdm|bundle|gem|composer( bin \S+)?|cargo|go|deno|conda|playwright|pre-commit)( [-+]\S+)* (install|i|add|remove|uninstall|sync|update|require|config|fetch|binstall|venv|self)/,
  ),
  startsWith(/(pnpm|yarn|bun) (playwright|cypress) install/),
  startsWith(/cargo( [-+]\S+)* generate-lockfile|(tox|nox)( .*)? --(notest|install-only)/),
  startsWith(/(npm|bun)( -\S+)* ci|(yarn|bundle)( -\S+)*$/),
  startsWith(/corepack|rustup|venv|virtualenv|nvm|pyenv|curl|wget|tar|unzip/),
  startsWith(/go (mod download|get)|dotnet (tool )?restore|mix (deps\.get|local\.\w+|clean)/),
  // The project's own script or task, unless other tasks follow it, as in `make deps test`.
  /^\S*\/(install|setup|bootstrap|deps|ensure)\b/,
  /^(make|just|task)( (install|setup|bootstrap|deps|ensure)\b\S*)+( -\S+| \S+=\S*)*$/,
];

const HELPERS = [
  startsWith(/echo|printf|true|exit 0|set|export|unset|source|\.|cd|pushd|popd|sleep|wait-on/),
  startsWith(/cat|tee|mkdir|cp|mv|rm|ln|touch|chmod|sed|jq(?!.* (-e|--exit-status)\b)|cmake -E/),
  startsWith(/man|pwd|ls|tree|file|env|printenv|which|command -v|date|uname|lsb_release|nproc|df|free/),
  startsWith(
    /git (--no-pager |-C \S+ )*(config|fetch|submodule|log|show|clone|rev-parse)|(uv )?pip (freeze|list)|go env|cargo metadata/,
  ),
  // To most test runners, `-v` means verbose.
  /^\S+ (--version|-version|version)$|^(node|npm|pnpm|yarn|bun|ruby|php|python[\d.]*|rustc|cargo|mvn|gcc|clang) -[vV]$/,
];

const LINTERS = startsWith(
  /eslint|prettier|biome|oxlint|oxfmt|tsc|ruff|black|isort|flake8|pylint|mypy|pyright|codespell|typos|rubocop|shellcheck|gofmt|golangci-lint|clang-format\S*/,
);

/** These run no tests, even where an argument is named like them. */
const WITHOUT_TESTS = [
  startsWith(/\[|test|cmake|grep|diff|git|cargo (\+\S+ )?(check|clippy|build|fmt)/),
  / (-DskipTests|-Dmaven\.test\.skip|-x test|--no-run|--collect-only)\b/,
  /^go test( .*)? -run[= ]['"]?(-|\^\$|NONE)['"]?( |$)/,
];

const TEST_RUNNERS = [
  startsWith(/pytest|py\.test|unittest|vitest|jest|mocha|ava|tap|tape|uvu|borp|jasmine|karma|rspec|phpunit|pest/),
  startsWith(/ctest|gotestsum|ginkgo|bats|prove|cargo (\+\S+ )?(nextest|llvm-cov|tarpaulin)/),
  /^(coverage|c8|nyc) .*\b(pytest|unittest|test|mocha|ava)\b|^(node|tsx) .*--test\b/,
];

/** The goals of build tools that run the tests by convention. */
const TEST_GOALS = [
  startsWith(/rake$|make (.* )?(check|distcheck|unittests?)/),
  startsWith(/(\.\/)?mvnw?(( -\S+)*$| (.* )?(test|verify|package|install))/),
  startsWith(/(\.\/)?gradlew? (.* )?(\S*:)?(build|check|test\w*|\w+Tests?)/),
  /^(turbo|nx|lerna) .*[ ,=]test([ ,]|$)/,
];

/** The environments of tox and the sessions of nox that are named for other work than tests. */
const OTHER_SESSION =
  /lint|docs|mypy|pyright|typ(e|ing)|style|format|fmt|flake8|ruff|pre-?commit|build|packag|pkg|manifest|^dev$/;
const TEST_SESSIONS: Pattern = {
  test(line) {
    if (!/^(tox|nox)( |$)/.test(line)) return false;
    const chosen = / (?:-[efms]|--sessions?)[ =]?([^-\s]\S*(?: [^-\s]\S*)*)/.exec(line)?.[1] ?? '';
    return chosen.split(/[, ]/).some((name) => !OTHER_SESSION.test(name));
  },
};

/** A script or a task that is named like the tests, as in `./runtests.sh` or `npm run test:unit`. */
const NAMED_TESTS = [
  startsWith(/((ba)?sh |node |python[\d.]* )?\S*(?<![a-z])(run)?tests?(?![a-z])[^\s/]*/),
  startsWith(/\S+ (-\S+ )*(\S+ ){0,3}(tests?|spec|unit)([:-](?!lint|type|format)\S+)?/),
];

/** The first row that fits decides, so a known program comes before a guess from a name. Any other command checks. */
const PURPOSES: [CommandPurpose, Pattern[]][] = [
  ['checks', [DRY_RUN]],
  ['needs-root', [SYSTEM_TOOLS]],
  ['publishes', PUBLISHERS],
  ['reads-commits', COMMIT_CHECKS],
  ['needs-service', [SERVICE_CLIENTS]],
  ['leaves-change', [COMMIT_SWITCHES]],
  ['installs', INSTALLERS],
  ['helps', HELPERS],
  ['checks', [LINTERS]],
  ['tests', [{ test: (line) => fits(TEST_RUNNERS, line) && !fits(WITHOUT_TESTS, line) }]],
  ['publishes', [{ test: (line) => NAMED_PUBLISH.test(line) && !STAYS_LOCAL.test(line) }]],
  ['checks', WITHOUT_TESTS],
  ['tests', [...TEST_GOALS, TEST_SESSIONS, ...NAMED_TESTS]],
];

function fits(patterns: Pattern[], line: string): boolean {
  return patterns.some((pattern) => pattern.test(line));
}

export function purposeOf(words: Words): CommandPurpose {
  // `npx` and `uvx` take a program with its version, as in `prettier@3`.
  const line = words
    .join(' ')
    .slice(0, MAX_LINE_LENGTH)
    .replace(/^([\w-]+)@\S+/, '$1');
  return PURPOSES.find(([, patterns]) => fits(patterns, line))?.[0] ?? 'checks';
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
