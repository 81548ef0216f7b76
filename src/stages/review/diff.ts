// The diff as a reviewer reads it: what somebody wrote comes first, and what a tool wrote is summed up.
import { parseDiff } from '../../formats/diff.ts';
import { isAnyLockfile, isGenerated } from '../../formats/generated.ts';
import { withSizes } from '../../git/diffs.ts';
import { disguisedDiff } from '../../git/disguised.ts';
import { changesBetween, markedAsGenerated, readFile } from '../../git/objects.ts';
import type { Repository } from '../../git/repository.ts';
import type { Task } from '../../machine/task.ts';
import { listSome, shellWord } from '../../util/text.ts';

/** A tool's file is shown whole, after the others, if no more lines than these have changed. */
const SHOWN_LINES = 200;
const NAMED_HOSTS = 20;
/** A larger file is not read into memory for the sake of its header. */
const MAX_READ_BYTES = 10_000_000;

interface Part {
  path: string;
  text: string;
  added: string[];
  removed: string[];
}

function partsOf(diff: string): Part[] {
  // A line of a file's content begins with a space, a plus or a minus, so only a header matches.
  return diff
    .split(/(?<=\n)(?=diff --git )/)
    .flatMap((text) => [...parseDiff(text)].map(([path, lines]) => ({ ...lines, path, text })));
}

function summaryOf({ path, text, added, removed }: Part, { base }: Task): string {
  const hosts = new Set(added.flatMap((line) => line.match(/(?<=\b(?:https?|git|ssh):\/\/)[\w.@:-]+/g) ?? []));
  const isNew = /^.*\nnew file/.test(text);
  return [
    text.slice(0, text.indexOf('\n')),
    `This ${isAnyLockfile(path) ? 'lockfile' : 'generated file'} gains ${added.length} lines and loses ${removed.length}, which are not shown.`,
    isNew && !isAnyLockfile(path) && 'It is new, and may only claim to be generated. Check that a tool wrote it.',
    hosts.size > 0 && `The new lines name these hosts: ${listSome([...hosts], NAMED_HOSTS)}.`,
    `To read them, open the file or run: git diff ${base} -- ${shellWord(path.replace(/\p{Cc}/gu, '?'))}\n`,
  ]
    .filter(Boolean)
    .join('\n');
}

/** `leftOut` are paths that the reviewer gets in another way. */
export async function diffForReview(
  repo: Repository,
  task: Task,
  diff: string,
  leftOut: readonly string[],
): Promise<string> {
  const parts = partsOf(diff).filter(({ path }) => !leftOut.includes(path));
  const paths = parts.map(({ path }) => path);
  // The base decides, so that a change cannot hide its edit of a file by calling the file generated.
  const marked = new Set(await markedAsGenerated(repo, task.base, paths));
  const sized = await withSizes(repo, await changesBetween(repo, task.base, task.commit));
  const huge = new Set(sized.flatMap(({ path, sizes: [before] }) => (before > MAX_READ_BYTES ? path : [])));
  const [written, short, long]: [string[], string[], string[]] = [[], [], []];
  for (const part of parts) {
    const { path, text, added, removed } = part;
    const content = huge.has(path) ? '' : ((await readFile(repo, task.base, path))?.toString() ?? added.join('\n'));
    if (!marked.has(path) && !isAnyLockfile(path) && !isGenerated(path, content)) written.push(text);
    else if (added.length + removed.length <= SHOWN_LINES) short.push(text);
    else long.push(summaryOf(part, task));
  }
  const disguised = /^Binary files /m.test(diff) ? await disguisedDiff(repo, task.base, task.commit) : '';
  return [...written, disguised, ...short, ...long].join('');
}
