// Finds the hunks of code in a change.
import { isBuildConfig } from '../formats/evidence.ts';
import { isGenerated } from '../formats/generated.ts';
import { editedLines } from '../git/diffs.ts';
import { MODE, readBlobs } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import type { FileChange } from '../util/file-change.ts';
import { isTestFile } from '../util/paths.ts';
import { type Hunk, splitIntoHunks } from './split.ts';
import { syntaxOf } from './syntax.ts';

export interface FileHunk extends Hunk {
  change: FileChange;
}

/** Nobody writes by hand a file or a line of such a length. */
const MAX_FILE_BYTES = 1_000_000;
const LONG_LINE = /(?:^|\n)[^\n]{5000}/;

/** Documentation, and code that a project's tests are not meant to run. */
const UNTESTABLE =
  /^(docs?|website|samples?|demos?)\/|^(?!(.*\/)?src\/)(.*\/)?(_?examples?|bench(es|marks?)?|vendor)\//i;

export function isDocumentation(path: string): boolean {
  return /\.(md|mdx|rst|adoc)$|(^|\/)(CHANGE\w*|HISTORY|NEWS|README|AUTHORS)(\.txt)?$/i.test(path);
}

function isCode({ path, after }: FileChange): boolean {
  const isFile = after?.mode === MODE.file || after?.mode === MODE.executable;
  return isFile && !isTestFile(path) && !isBuildConfig(path) && !UNTESTABLE.test(path);
}

/** A deleted file has no hunks, because no test of the change can miss it. */
export async function findHunks(
  repo: Repository,
  { base, tree }: { base: string; tree: string },
  changes: readonly FileChange[],
): Promise<FileHunk[]> {
  const code = changes.filter((change) => isCode(change) && syntaxOf(change.path));
  const files = code.length > 0 ? await editedLines(repo, base, tree) : [];
  const hunks: FileHunk[] = [];
  for (const change of code) {
    const { path, before, after } = change;
    const file = files.find((one) => one.after === after?.blob && (!before || one.before === before.blob));
    const syntax = syntaxOf(path);
    if (!file || !syntax) continue;
    const blobs = await readBlobs(repo, [file.after, ...(file.before ? [file.before] : [])]);
    const [now = '', old = ''] = blobs.map((blob) => blob?.toString('latin1'));
    if (isGenerated(path, now) || [now, old].some((text) => text.length > MAX_FILE_BYTES || LONG_LINE.test(text)))
      continue;
    hunks.push(...splitIntoHunks(old, now, file.edits, syntax).map((hunk) => ({ ...hunk, change })));
  }
  return hunks;
}
