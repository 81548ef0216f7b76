// Tells which languages a check is about, so that Baton can name the changed code that no check covers.
import { posix } from 'node:path';
import type { CiStep } from './plan.ts';

/** `programs` build, test or lint the language. Each pattern is tried on a file's extension or a program's name. */
const LANGUAGES: [name: string, extensions: RegExp, programs: RegExp][] = [
  [
    'JavaScript or TypeScript',
    /^([cm]?[jt]sx?|vue|svelte)$/,
    /^(node|npm|pnpm|yarn|bun|deno|tsx?|tsc|vitest|jest|mocha|ava|eslint|biome|oxlint|playwright|turbo|nx|lerna)$/,
  ],
  [
    'Python',
    /^pyi?$/,
    /^(python[\d.]*|py\.?test|unittest|tox|nox|coverage|hatch|pdm|poe|ruff|mypy|pyright|flake8|pylint|manage\.py)$/,
  ],
  ['Go', /^go$/, /^(go|gotestsum|ginkgo|golangci-lint)$/],
  ['Rust', /^rs$/, /^(cargo|cross|maturin)$/],
  ['Java, Kotlin or Scala', /^(java|kt|scala|groovy)$/, /^(mvnw?|gradlew?|ant|sbt|java)$/],
  ['.NET', /^(cs|fs|vb)$/, /^dotnet$/],
  ['Ruby', /^rb$/, /^(ruby|bundle|rake|rspec|rails|rubocop|standardrb)$/],
  ['PHP', /^php$/, /^(php|composer|phpunit|pest|phpstan|psalm(\.phar)?)$/],
  ['Elixir or Erlang', /^(exs?|heex|erl)$/, /^(mix|rebar3)$/],
  ['C or C++', /^(c|cc|cpp|cxx|h|hpp)$/, /^(cmake|ctest|meson|ninja|g?cc|g\+\+|clang(\+\+)?|make)$/],
  ['Swift', /^swift$/, /^(swift|xcodebuild)$/],
  ['Dart', /^dart$/, /^(dart|flutter)$/],
  ['Haskell', /^hs$/, /^(cabal|stack)$/],
  ['Zig', /^zig$/, /^zig$/],
];

/** These start anything, so they say nothing of a language by themselves. */
const LAUNCHERS = /^(make|cmake|ctest)$/;

type Check = Pick<CiStep, 'kind' | 'commands' | 'directory'>;

function programsOf({ commands }: Pick<Check, 'commands'>): string[] {
  return commands.map((command) => posix.basename(command.split(' ', 1)[0] ?? ''));
}

function languagesAmong(programs: string[]): string[] {
  return LANGUAGES.filter(([, , pattern]) => programs.some((name) => pattern.test(name))).map(([name]) => name);
}

/** Empty for a command that Baton cannot see into, such as `make test`. */
export function languagesOf(step: Pick<Check, 'commands'>): string[] {
  return languagesAmong(programsOf(step).filter((name) => !LAUNCHERS.test(name)));
}

/** The folder that a check looks at. Empty for the whole project. */
export function folderOf({ directory, commands }: Check): string {
  const entered = /^cd (\S+)$/.exec(commands[0] ?? '')?.[1] ?? '';
  const folder = posix.join(directory, entered, './');
  return /^(\.\.?\/|\/)|\$/.test(folder) ? '' : folder;
}

/** A test that Baton cannot see into is taken to cover every language. */
export function covers(check: Check, language: string, path: string): boolean {
  if (!path.startsWith(folderOf(check))) return false;
  const isOpaque = check.kind === 'test' && languagesOf(check).length === 0;
  return isOpaque || languagesAmong(programsOf(check)).includes(language);
}

export function languageOfFile(path: string): string | undefined {
  const extension = posix.extname(path).slice(1).toLowerCase();
  return LANGUAGES.find(([, pattern]) => pattern.test(extension))?.[0];
}

/** The files of code among `paths` that none of the checks covers. */
export function uncoveredPaths(paths: readonly string[], checks: readonly Check[]): string[] {
  return paths.filter((path) => {
    const language = languageOfFile(path);
    return language && !checks.some((check) => covers(check, language, path));
  });
}
