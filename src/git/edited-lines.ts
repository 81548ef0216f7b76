import type { Repository } from './repository.ts';
import { DIFF } from './trees.ts';

/** Lines by their index. `end` is not included. */
interface Range {
  start: number;
  end: number;
}

export interface EditedLines {
  /** The file's blobs. For a file that was moved, `before` is the one at its old path. A new file has none. */
  before: string | null;
  after: string;
  edits: { before: Range; after: Range }[];
}

/** Git names an empty range by the line before it. */
function rangeOf(line = '0', count = '1'): Range {
  const start = Number(line) - (count === '0' ? 0 : 1);
  return { start, end: start + Number(count) };
}

/** The lines in which two trees differ, with no context, so that nearby edits stay apart. Line endings do not count. */
export async function editedLines(repo: Repository, from: string, to: string): Promise<EditedLines[]> {
  const flags = ['--find-renames', '--full-index', '--unified=0', '--histogram', '--ignore-space-at-eol', '-D'];
  const output = (await repo.run([...DIFF, ...flags, from, to])).toString('latin1');
  const headers = /(?<=\n)(?:index (\w+)\.\.(\w+)|@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)/g;
  const files: EditedLines[] = [];
  for (const [, before, after, oldLine, oldCount, line, count] of output.matchAll(headers)) {
    if (before && after) files.push({ before: /^0+$/.test(before) ? null : before, after, edits: [] });
    else files.at(-1)?.edits.push({ before: rangeOf(oldLine, oldCount), after: rangeOf(line, count) });
  }
  return files;
}
