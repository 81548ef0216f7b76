// GitHub's filters on branches and paths. Their patterns are no globs: `**.go` crosses folders, and `?` and `+` repeat.
import type { PathFilter } from './plan.ts';

const WILDCARDS: Record<string, string> = { '**/': '(?:.*/)?', '**': '.*', '*': '[^/]*' };

function regExpOf(pattern: string): RegExp {
  const source = pattern.replace(
    /\*\*\/|\*\*?|\[[\w-]+\][?+]?|\w[?+]?|\\?(.)/gsu,
    (part, other: string | undefined) =>
      WILDCARDS[part] ?? (other ? `\\u{${other.codePointAt(0)?.toString(16)}}` : part),
  );
  return new RegExp(`^${source}$`, 'su');
}

/** The last pattern that fits the name decides, and one that starts with `!` excludes it. */
export function matchesFilter(patterns: readonly string[], name: string): boolean {
  const last = patterns.findLast((pattern) => regExpOf(pattern.replace(/^!/, '')).test(name));
  return last !== undefined && !last.startsWith('!');
}

/** Whether a pull request that changes these paths starts a workflow with this filter. */
export function isStartedBy(filter: PathFilter | null, paths: readonly string[]): boolean {
  return !filter || paths.some((path) => matchesFilter(filter.patterns, path) !== filter.ignore);
}
