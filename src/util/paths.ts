import picomatch from 'picomatch';

const TEST_DIRECTORY =
  /(^|\/)(tests?|__tests__|__mocks__|__\w*snapshots__|__fixtures__|fixtures|testdata|test[-_]data|e2e|cypress|src\/\w+Test|src\/testFixtures)\/|^spec\//;
const TEST_NAME = [
  /(^test|[._-]test|[._]spec)\.[cm]?[jt]sx?$/,
  /\.(test-d|cy|e2e)\.[cm]?[jt]sx?$/,
  /^(test_.*|.*_test|tests|conftest)\.py$/,
  /_test\.go$/,
  /(^|_)tests?\.rs$/,
  /(Tests?|[a-z]IT)\.(java|kt|scala|groovy|cs|fs|vb|php|swift)$|(Spec|Suite)\.(scala|groovy)$/,
  /_(spec|test)\.(rb|exs|dart|c|cc|cpp)$/,
  /\.(snap|snapshot|golden|ambr|(approved|verified)\.\w+)$/,
];

/** A changelog, or one entry of it as changesets, towncrier, reno, changie and their like keep it. */
const CHANGELOG = [
  /(^|\/)(change_?log|changes|history|news|release[-_]?notes)(\.(md|rst|txt|adoc))?$/i,
  /(^|\/)\.changeset\/[^/]+\.md$/,
  /(^|\/)(changelog\.d|newsfragments|news\.d|upcoming_changes)\/(?!.*\.(py|[cm]?[jt]s|sh|toml|jinja2?|j2)$)/i,
  /^(docs?\/)?\.?(changelogs?|changes|chloggen|news|release-?notes)\/(.+\/)?(\d+\.[a-z]+|[^/]+\.(md|rst|txt|ya?ml))$/i,
  /^change\/[^/]+\.json$/,
];

/** Returns a test of whether a path is, or is inside, something that a pattern names literally or as a glob. */
export function pathMatcher(patterns: readonly string[]): (path: string) => boolean {
  const matchers = patterns.filter((pattern) => pattern.trim() !== '').map(matcherOf);
  return (path) => matchers.some((matches) => matches(relative(path)));
}

export function isTestFile(path: string): boolean {
  const name = path.slice(path.lastIndexOf('/') + 1);
  const isRubySpec = path.includes('/spec/') && path.endsWith('.rb');
  return TEST_DIRECTORY.test(path) || isRubySpec || TEST_NAME.some((pattern) => pattern.test(name));
}

export function isChangelog(path: string): boolean {
  return CHANGELOG.some((pattern) => pattern.test(path));
}

function matcherOf(pattern: string): (path: string) => boolean {
  const name = relative(pattern.trim()).replace(/\/$/, '');
  if (name === '' || name === '.') return () => true;
  // `app/[id]/(shop)/**` means those very directories, so a glob is also tried with its brackets as plain text.
  const globs = [name, name.replace(/[[\]()]/g, '\\$&')].flatMap((glob) => [glob, `${glob}/**`]);
  const options = { dot: true, nonegate: true, noextglob: true, windows: false, flags: 's' };
  const matches = picomatch(name.endsWith('*') ? [name, globs[2] ?? name] : globs, options);
  return (path) => path === name || path.startsWith(`${name}/`) || matches(path);
}

function relative(path: string): string {
  return path.replace(/^(\.?\/)+/, '');
}
