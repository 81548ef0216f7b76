// The other work that is open in a repository, and where it touches the files of a spec.
import { z } from 'zod';
import { pathMatcher } from '../util/paths.ts';

/** What a forge knows. `issues` are the open ones that have a pipeline's label. */
export interface OpenThreads {
  issues: number[];
  pulls: { number: number; title: string; isByOutsider: boolean; files: string[] }[];
}

/** An open pipeline or pull request. `paths` are the files that it changes, and the globs that its spec has in scope. */
export interface OpenWork {
  issue: number | null;
  pull: number | null;
  title: string;
  paths: string[];
}

export const Overlap = z.object({ issue: z.int().nullable(), pull: z.int().nullable(), paths: z.array(z.string()) });
export type Overlap = z.infer<typeof Overlap>;

const KEPT = { overlaps: 20, paths: 20 };

/** The work that shares files with the scope, the most files first. Of two globs that meet, the narrower is named. */
export function overlapsWith(scope: readonly string[], others: readonly OpenWork[]): Overlap[] {
  const isInScope = pathMatcher(scope);
  return others
    .map(({ issue, pull, paths }) => {
      // Only a spec has globs. The name of a file in a pull request is never compiled as one.
      const covered = issue === null ? [] : scope.filter(pathMatcher(paths));
      return { issue, pull, paths: [...new Set([...paths.filter(isInScope), ...covered])] };
    })
    .filter(({ paths }) => paths.length > 0)
    .sort((one, other) => other.paths.length - one.paths.length)
    .slice(0, KEPT.overlaps)
    .map((overlap) => ({ ...overlap, paths: overlap.paths.slice(0, KEPT.paths) }));
}
