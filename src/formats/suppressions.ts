// Finds the lines of a change that switch off a linter, a type checker, a formatter, a compiler's warning or coverage.
import type { FileDiff } from './diff.ts';

const COMMENT = String.raw`(?:\/\/|\/\*|#|<!--|--|;|^\s*\*)[\s*!]{0,9}`;
const IN_COMMENT = [
  '@ts-(?:nocheck|ignore|expect-error)',
  '@?(?:es|ox|ts|style|markdown)lint[-:]disable',
  String.raw`eslint [\w/@-]+: ?["']?(?:off|0)`,
  '(?:biome|prettier|deno-lint|deno-fmt|svelte|dprint)-ignore',
  '(?:istanbul|c8|v8|node:coverage) (?:ignore|disable)',
  String.raw`\$FlowFixMe|@noflow`,
  '(?:(?:flake8|ruff): ?)?noqa',
  '(?:type|pyright|ty|pyrefly|mypy|pytype|pylint): ?(?:ignore|disable|skip-file|basic|allow-)',
  'pyre-(?:ignore|fixme)',
  '(?:fmt|isort|yapf): ?(?:off|skip|disable)',
  'pragma:? no (?:cover|branch)',
  'no(?:lint|sec(?![a-z])|sonar|semgrep|pmd|inspection)|:nocov:',
  'lint:(?:file-)?ignore|go:build ignore',
  '(?:rubocop|standard|revive|swiftlint|phpcs|checkstyle|spotless|scalastyle|credo): ?(?:disable|todo|ignore|off)',
  'typed: (?:false|ignore)',
  '@(?:phpstan-ignore|psalm-suppress|codeCoverageIgnore)',
  '(?:ktlint|luacheck|shellcheck|hadolint|yamllint|ReSharper):?[ -](?:disable|ignore)',
  'clang-format off|cppcheck-suppress|LCOV_EXCL|ignore_for_file:|ignore: [a-z]+_',
];
const IN_CODE = [
  String.raw`#!?\[(?:cfg_attr\([^\]]{0,200})?(?:allow\(|expect\(|rustfmt::skip|coverage\(off)`,
  String.raw`@(?:file:)?(?:Suppress(?:Warnings|Lint|FBWarnings)?\(|nowarn\b|(?:typing\.)?no_type_check\b)`,
  String.raw`\[(?:assembly: ?)?(?:[\w.]{1,60}\.)?(?:SuppressMessage|ExcludeFromCodeCoverage)`,
  String.raw`#\s*(?:pragma (?:warning ?\(? ?disable|(?:GCC|clang) diagnostic ignored)|nullable disable)`,
  String.raw`<NoWarn>|^dotnet_diagnostic\.\w+\.severity ?= ?(?:none|silent)`,
];
const SUPPRESSION = new RegExp(`${COMMENT}(?:${IN_COMMENT.join('|')})|${IN_CODE.join('|')}`, 'i');

/** Files in which each line exempts something from a check. */
const EXEMPTIONS =
  /(^|\/)(\.(eslint|prettier|stylelint|markdownlint|oxlint|semgrep|trivy|gitleaks|swiftformat|clang-format-)ignore|\.rubocop_todo\.yml|(eslint-|checkstyle-)?suppressions\.(json|xml)|(spot|find)bugs-exclude\.xml|[\w-]*baseline\.(neon|xml))$/;

/** Prose may well quote a suppression. */
const PROSE = /\.(md|mdx|rst|txt|adoc)$/i;
const QUOTED_CHARS = 80;

/** The suppressions on each side of a file's diff, without the code that they stand beside. */
export function suppressionsIn(path: string, diff: FileDiff): { added: string[]; removed: string[] } {
  const find = (line: string): string[] => {
    if (EXEMPTIONS.test(path)) return /^\s*([#!]|$)/.test(line) ? [] : [line.trim()];
    const start = PROSE.test(path) ? -1 : line.search(SUPPRESSION);
    return start < 0 ? [] : [line.slice(start, start + QUOTED_CHARS).trim()];
  };
  return { added: diff.added.flatMap(find), removed: diff.removed.flatMap(find) };
}
