// Splits a string that holds several values, separated by commas, spaces or newlines.
import { pathMatcher } from '../util/paths.ts';

const BETWEEN_NAMES = /[\s,;，、；]+/;
const BEFORE_MOUNT = /(?<![\s,;，、；])[\s,;，、；]+(?=~?\/)/;
/** A path may hold a space, but hardly after `*` or `/`. Commas within `{}` and `[]` belong to the glob. */
const PATTERN = /(?:\{[^{}]*\}|\[[^[\]]*\]|[^\s,;，、；]|(?<![*/])\s)+/g;

/** The lines of a text, without comments and list dashes. */
function linesOf(text: string): string[] {
  if (!text.includes('\n') && !/^-\s/.test(text)) return [text];
  return text.split('\n').map((line) => line.replace(/(^|\s)#.*/, '').replace(/^\s*-\s/, ''));
}

function trimmed(values: readonly string[]): string[] {
  return values.map((value) => value.trim()).filter((value) => value !== '');
}

/** Splits a list of hosts, variables, ports, agents or logins, none of which can contain a separator. */
export function splitNames(text: string): string[] {
  return trimmed(linesOf(text).flatMap((line) => line.split(BETWEEN_NAMES)));
}

export function splitMounts(text: string): string[] {
  return trimmed(linesOf(text).flatMap((line) => line.replace(/[,;]$/, '').split(BEFORE_MOUNT)));
}

export function matchesSome(pattern: string, paths: readonly string[]): boolean {
  return paths.some(pathMatcher([pattern]));
}

/** Splits a list of path patterns. A file name can contain any separator, so the repository's paths decide where. */
export function splitPatterns(text: string, paths: readonly string[]): string[] {
  return trimmed(linesOf(text))
    .map(unquoted)
    .flatMap((line) => {
      if (!BETWEEN_NAMES.test(line) || matchesSome(line, paths)) return [line];
      return trimmed(line.match(PATTERN) ?? []).flatMap((pattern) => splitAtSpaces(unquoted(pattern), paths));
    });
}

function unquoted(pattern: string): string {
  return pattern.replace(/^(["'])([^"']+)\1$/, '$2');
}

/** Splits a pattern at spaces. If the words may or may not be separate patterns, the whole is kept as well. */
function splitAtSpaces(pattern: string, paths: readonly string[]): string[] {
  const words = pattern.split(/\s+/);
  if (words.length === 1 || matchesSome(pattern, paths)) return [pattern];
  if (words.every((word) => matchesSome(word, paths))) return words;
  return words.every((word) => /[*/.]/.test(word) || matchesSome(word, paths)) ? [pattern, ...words] : [pattern];
}
