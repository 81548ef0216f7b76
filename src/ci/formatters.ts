// Well-known formatters. Where a step of CI checks the format with one, Baton can apply it in the same place.
import { shellWord } from '../util/text.ts';
import { folderOf } from './languages.ts';
import type { CiStep } from './plan.ts';

interface Formatter {
  /** Matches the command that checks. Its first group is the program, which may have a version in its name. */
  check: RegExp;
  files: RegExp;
  /** The arguments that make the program write. The files follow, unless it finds them itself. */
  write: string;
  findsFiles?: true;
  /** The options of the check that decide on the style, and are therefore kept. */
  options?: RegExp;
}

const ANY = /./;
const PYTHON = /\.(pyi?|ipynb)$/;
const GO = /\.go$/;

const FORMATTERS: Formatter[] = [
  {
    check: /^(prettier(?:@\S+)?)( |$)/,
    files: ANY,
    write: '--write --ignore-unknown',
    options: /--(config|ignore-path|plugin|print-width|tab-width|trailing-comma)[= ]\S+|--(single-quote|no-semi)/g,
  },
  {
    check: /^(biome) (check|ci)\b/,
    files: ANY,
    write: 'check --write --linter-enabled=false --files-ignore-unknown=true --no-errors-on-unmatched',
  },
  {
    check: /^(biome) format\b/,
    files: ANY,
    write: 'format --write --files-ignore-unknown=true --no-errors-on-unmatched',
  },
  { check: /^(oxfmt)( |$)/, files: ANY, write: '--no-error-on-unmatched-pattern' },
  { check: /^(dprint) check\b/, files: ANY, write: 'fmt --allow-no-files' },
  { check: /^(deno) fmt\b/, files: ANY, write: 'fmt --permit-no-files' },
  {
    check: /^(ruff) format\b/,
    files: PYTHON,
    write: 'format --force-exclude',
    options: /--(config|line-length)[= ]\S+|--preview/g,
  },
  { check: /^(isort)\b/, files: PYTHON, write: '--filter-files', options: /--(profile|line-length)[= ]\S+/g },
  {
    check: /^(black)\b/,
    files: PYTHON,
    write: '--quiet',
    options: /(--config|--line-length|(?<= )-l)[= ]\S+|--preview|--skip-string-normalization|(?<= )-S\b/g,
  },
  { check: /^(gofmt|gofumpt|goimports)\b/, files: GO, write: '-w', options: /(?<= )(-s\b|-extra|-local[= ]\S+)/g },
  { check: /^(golangci-lint) (run|fmt)\b/, files: GO, write: 'fmt', options: /(--config|(?<= )-c)[= ]\S+/g },
  { check: /^(cargo(?: \+\S+)?) fmt\b/, files: /\.rs$/, write: 'fmt --all', findsFiles: true },
  {
    check: /^(clang-format[\d.-]*)( |$)/,
    files: /\.(c|cc|cpp|cxx|h|hpp|proto)$/,
    write: '-i',
    options: /--?style[= ]\S+/g,
  },
  { check: /^(rubocop)( |$)/, files: /\.(rb|rake|gemspec)$/, write: '--fix-layout --force-exclusion' },
  { check: /^(mix) format\b/, files: /\.(exs?|heex)$/, write: 'format' },
  { check: /^(\S*php-cs-fixer) (fix|check)\b/, files: /\.php$/, write: 'fix', findsFiles: true },
  { check: /^(dotnet) format\b/, files: /\.(cs|vb)$/, write: 'format whitespace', findsFiles: true },
  { check: /^(\S*mvnw?) .*spotless:check/, files: /\.(java|kt)$/, write: '--quiet spotless:apply', findsFiles: true },
  { check: /^(\S*gradlew?) .*spotlessCheck/, files: /\.(java|kts?)$/, write: 'spotlessApply', findsFiles: true },
  { check: /^(buf) format\b/, files: /\.proto$/, write: 'format --write', findsFiles: true },
  { check: /^(terraform) fmt\b/, files: /\.tf(vars)?$/, write: 'fmt' },
  { check: /^(dart) format\b/, files: /\.dart$/, write: 'format' },
  { check: /^(zig) fmt\b/, files: /\.zig$/, write: 'fmt' },
];

/** These start a program that is on no PATH. */
const LAUNCHER = /\b(uvx|npx|bunx|bundle exec|(poetry|pipenv|pdm|pipx) run)(?= )/;
const LOCAL_PROGRAMS = ['node_modules/.bin', '.venv/bin', 'venv/bin', 'vendor/bin']
  .flatMap((directory) => [`$PWD/${directory}`, `$GITHUB_WORKSPACE/${directory}`])
  .join(':');

/**
 * A script that formats the changed files which a failed step complained of, or null if the step runs no known
 * formatter. `output` is the step's. Where it names changed files, the others lie outside the check or are in order.
 */
export function formatScript(step: CiStep, changed: readonly string[], output: string): string | null {
  const folder = folderOf(step);
  const inside = changed.filter((path) => path.startsWith(folder));
  const named = inside.filter((path) => output.includes(path.slice(folder.length)));
  const launcher = LAUNCHER.exec(step.run)?.[0] ?? '';
  const lines = FORMATTERS.flatMap(({ check, files, write, findsFiles, options }) => {
    const command = step.commands.find((one) => check.test(one)) ?? '';
    const program = check.exec(command)?.[1];
    const paths = (named.length > 0 || files === ANY ? named : inside).filter((path) => files.test(path));
    if (!program || paths.length === 0) return [];
    const kept = (options && command.match(options)) ?? [];
    const targets = findsFiles ? [] : paths.map((path) => shellWord(`./${path.slice(folder.length)}`));
    return [launcher, program, write, ...kept, ...targets].filter(Boolean).join(' ');
  });
  if (lines.length === 0) return null;
  return [
    `cd "$GITHUB_WORKSPACE"/${shellWord(`./${folder}`)}`,
    `PATH="${LOCAL_PROGRAMS}:$PATH"`,
    'set +e',
    ...lines,
  ].join('\n');
}
