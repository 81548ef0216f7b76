// The new files of a change that do not belong in a commit, judged by their names.
import { posix } from 'node:path';
import { listFiles } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import type { FileChange } from '../util/file-change.ts';
import { isTestFile } from '../util/paths.ts';

/** What editors, `patch`, shells, debuggers and interpreters leave behind. */
const SCRATCH =
  /(\.(orig|rej|bak|backup|tmp|sw[nop]|pyc|stackdump)|~)$|(^|\/)(nohup\.out|nul|\.DS_Store|Thumbs\.db|(npm|yarn|pnpm)-(debug|error)\.log|hs_err_pid\d+\.log|core\.\d+|\.(coverage|eslintcache)|\.(pytest|mypy|ruff)_cache\/.*)$/i;
const LOCAL_SETTINGS = /(^|\/)\.env(\.(\w+\.)?local)?$/;
const FIXTURE = /(^|\/)_*(fixtures?|test[-_]?data|resources)_*\//i;

const NOT_ON_WINDOWS = /(^|\/)(con|prn|aux|nul|com[1-9]|lpt[1-9]) *([./]|$)|[<>:"|?*\\\p{Cc}]|[. ](\/|$)/iu;

/** The files that were added by accident. One that is the input of a test, or that the spec's scope names, is not. */
export function strayFiles(changes: readonly FileChange[], scope: readonly string[]): FileChange[] {
  const isStray = (path: string): boolean => SCRATCH.test(path) || (LOCAL_SETTINGS.test(path) && !isTestFile(path));
  return changes.filter(
    ({ path, status }) => status === 'added' && isStray(path) && !FIXTURE.test(path) && !scope.includes(path),
  );
}

/** The new files that Windows cannot check out. A project that has such a file already does not mind. */
export async function unfitForWindows(
  repo: Repository,
  startTree: string,
  changes: readonly FileChange[],
): Promise<FileChange[]> {
  const unfit = changes.filter(({ path, status }) => status === 'added' && NOT_ON_WINDOWS.test(path));
  if (unfit.length === 0) return [];
  const known = [...(await listFiles(repo, startTree, [])).keys()];
  return known.some((path) => NOT_ON_WINDOWS.test(path)) ? [] : unfit;
}

/** The names in a directory of a tree. It reads git's object, so that no process is started. */
async function namesIn(repo: Repository, tree: string, directory: string): Promise<string[]> {
  const object = await repo.object(directory === '.' ? tree : `${tree}:${directory}`);
  const entry = new RegExp(String.raw`\d+ ([^\0]+)\0[^]{${tree.length / 2}}`, 'gy');
  const entries = object?.type === 'tree' ? object.content.toString('latin1').matchAll(entry) : [];
  return [...entries].map(([, name = '']) => Buffer.from(name, 'latin1').toString());
}

/** The new files whose path differs from another's only in letter case or Unicode form, which macOS takes for one. */
export async function caseCollisions(
  repo: Repository,
  { before, after }: { before: string; after: string },
  changes: readonly FileChange[],
): Promise<FileChange[]> {
  const folded = (name: string): string => name.normalize('NFC').toLowerCase();
  const added = changes.filter(({ path, status }) => status === 'added' && !path.includes('\n'));
  const stepsTo = (path: string): string[] => (path === '.' ? [] : [path, ...stepsTo(posix.dirname(path))]);
  const colliding = new Set<string>();
  for (const directory of new Set(added.flatMap(({ path }) => stepsTo(path).map(posix.dirname)))) {
    const names = await namesIn(repo, after, directory);
    const counts = new Map<string, number>();
    for (const name of new Set(names)) counts.set(folded(name), (counts.get(folded(name)) ?? 0) + 1);
    const twins = names.filter((name) => counts.get(folded(name)) !== 1);
    const known = twins.length > 0 ? await namesIn(repo, before, directory) : [];
    for (const name of twins.filter((each) => !known.includes(each))) colliding.add(posix.join(directory, name));
  }
  return added.filter(({ path }) => stepsTo(path).some((step) => colliding.has(step)));
}
