// A check may rewrite tracked files, as a formatter or a `pretest` script does. Baton takes those edits into the change
// and runs the gate again, so that what is committed is exactly what passed.
import { applyChanges } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import type { FileChange } from '../util/file-change.ts';
import { codeSpan } from '../util/text.ts';
import type { GateRun } from './gate.ts';

const MAX_ROUNDS = 3;
const NAMED_PATHS = 10;

export interface Settling {
  repo: Repository;
  run(tree: string, isFirst: boolean): Promise<GateRun>;
  /** Whether the checks make the same edit on the base, so that it has nothing to do with the change. */
  isOnBase(edit: FileChange): Promise<boolean>;
  mayTake(path: string): boolean;
  warn(text: string): void;
}

export async function gateUntilStable(settling: Settling, start: string): Promise<GateRun & { tree: string }> {
  const { repo, isOnBase, mayTake, warn } = settling;
  const taken = new Map<string, FileChange>();
  /** Files that every run writes differently, such as one with the time in it. */
  const unstable = new Set<string>();
  const runs = new Map<string, GateRun>();
  for (let round = 0, tree = start; ; round += 1) {
    const known = runs.get(tree);
    const run = known?.isComplete ? known : await settling.run(tree, round === 0);
    runs.set(tree, run);
    const edits: FileChange[] = [];
    for (const edit of run.edits) if (!(await isOnBase(edit))) edits.push(edit);
    const wanted = edits.filter(({ path }) => mayTake(path) && !unstable.has(path));
    if (run.isComplete && (wanted.length === 0 || round >= MAX_ROUNDS)) {
      const names = [...new Set(edits.map(({ path }) => codeSpan(path)))].slice(0, NAMED_PATHS).join(', ');
      if (names) warn(`The gate rewrote ${names} while it ran, and that is not in the commit.`);
      return { ...run, tree };
    }
    for (const [path, edit] of new Map(wanted.map((one) => [one.path, one]))) {
      if (taken.delete(path)) unstable.add(path);
      else taken.set(path, edit);
    }
    tree = await applyChanges(repo, start, [...taken.values()]);
  }
}
