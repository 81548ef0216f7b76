// GitHub's filters on branches and paths. Their patterns are no globs: `**.go` crosses folders, and `?` and `+` repeat.
import type { PathFilter } from './plan.ts';

const PARTS = /\*\*\/|\*\*?|\[[\w-]+\][?+]?|\w[?+]?|\\?(.)/gsu;
const WILDCARDS: Record<string, string> = { '**/': '(?:.*/)?', '**': '.*', '*': '[^/]*' };

/** Goes through the pattern part by part, because one regular expression with many wildcards can take hours. */
function fits(pattern: string, name: string): boolean {
  const positions = Array.from({ length: name.length + 1 }, (_, index) => index);
  let ends = [0];
  for (const [part, other] of pattern.matchAll(PARTS)) {
    const starts = ends;
    if (other || /^\w$/.test(part)) {
      const text = other ?? part;
      ends = starts.filter((start) => name.startsWith(text, start)).map((start) => start + text.length);
    } else {
      const whole = new RegExp(`^${WILDCARDS[part] ?? part}$`, 's');
      ends = positions.filter((end) => starts.some((start) => start <= end && whole.test(name.slice(start, end))));
    }
  }
  return ends.includes(name.length);
}

/** The last pattern that fits the name decides, and one that starts with `!` excludes it. */
export function matchesFilter(patterns: readonly string[], name: string): boolean {
  const last = patterns.findLast((pattern) => fits(pattern.replace(/^!/, ''), name));
  return last !== undefined && !last.startsWith('!');
}

/** Whether a pull request that changes these paths starts a workflow with this filter. */
export function isStartedBy(filter: PathFilter | null, paths: readonly string[]): boolean {
  return !filter || paths.some((path) => matchesFilter(filter.patterns, path) !== filter.ignore);
}
