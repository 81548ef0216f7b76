import type { FileChange } from '../util/file-change.ts';
import { formatBytes, LIMITS } from '../util/limits.ts';
import { type Repository, TooMuchOutput } from './repository.ts';
import { refuseTooManyBytes, tooLarge, withNewContent } from './size.ts';
import { applyChanges, changesBetween, DIFF, undoChanges } from './trees.ts';

// Patches are handled as Latin-1, which keeps every byte. No line of a file's content can match these patterns.
const NEXT_FILE = /(?<=\n)(?=diff --git )/;
const DELETION = /^[^\n]*\ndeleted file mode /;
const SUBMODULE = /\ndeleted file mode 160000\nindex (\w+)/;
const BINARY = /\nGIT binary patch\n(?:literal|delta) (\d+)\n/;

/** One file's part of a patch, and what it counts towards the size limit. */
export interface FilePatch {
  path: string;
  text: string;
  bytes: number;
}

function namesOf(text: string): string {
  return text.slice('diff --git '.length, text.indexOf('\n'));
}

/** Git applies a deletion that lacks the file's lines only if it is marked as binary. It then checks the blob's id. */
function deletionBody(text: string): string {
  const commit = SUBMODULE.exec(text)?.[1];
  if (!commit) return 'Files differ\n';
  const names = namesOf(text);
  return `--- ${names.slice(0, (names.length - 1) / 2)}\n+++ /dev/null\n@@ -1 +0,0 @@\n-Subproject commit ${commit}\n`;
}

function pathOf(text: string): string {
  const names = namesOf(text);
  const path = /\nrename to ([^\n]*)/.exec(text)?.[1] ?? names.slice((names.length + 1) / 2).replace('b/', '');
  return Buffer.from(path, 'latin1').toString();
}

function withoutOldContent(text: string): FilePatch {
  const path = pathOf(text);
  if (DELETION.test(text)) return { path, text: text + deletionBody(text), bytes: 0 };
  const binary = BINARY.exec(text);
  if (!binary) return { path, text, bytes: text.includes('\n@@ ') ? text.length : 0 };
  // A second block follows, which serves only to apply the patch in reverse.
  return { path, text: text.slice(0, text.indexOf('\n\n', binary.index) + 2), bytes: Number(binary[1]) };
}

/** Turns the output of `git diff --binary --irreversible-delete` into parts that `git apply` accepts. */
function filePatches(output: Buffer): FilePatch[] {
  return output.length > 0 ? output.toString('latin1').split(NEXT_FILE).map(withoutOldContent) : [];
}

const LONG_DIFF_BYTES = LIMITS.changedBytes / 10;
/** Git's output also holds the old content of binary files. */
const RAW_PATCH_BYTES = 8 * LIMITS.changedBytes;

/** Null if the output is longer than `maxBytes`. */
function diff(repo: Repository, args: readonly string[], maxBytes: number): Promise<Buffer | null> {
  return repo.run([...DIFF, '--patch', ...args], { maxBytes }).catch((error: unknown) => {
    if (error instanceof TooMuchOutput) return null;
    throw error;
  });
}

/** Adds each file's sizes before and after its change. */
export async function withSizes(
  repo: Repository,
  changes: readonly FileChange[],
): Promise<(FileChange & { sizes: [number, number] })[]> {
  const input = changes.map(({ before, after }) => `${before?.blob ?? ''}\n${after?.blob ?? ''}\n`).join('');
  const lines = (await repo.run(['cat-file', '--batch-check=%(objectsize)'], { input })).toString().split('\n');
  return changes.map((change, at) => ({
    ...change,
    sizes: [Number(lines[2 * at]) || 0, Number(lines[2 * at + 1]) || 0],
  }));
}

function omission({ path, status }: FileChange, why: string): string {
  const names = [`a/${path}`, `b/${path}`].map((name) => (/["\\\p{Cc}]/u.test(name) ? JSON.stringify(name) : name));
  return `diff --git ${names.join(' ')}\nThis file was ${status}. Its lines are not shown, because ${why}.\n`;
}

/**
 * A diff for reading, which never fails on size. A long diff omits the content of deleted and moved files. If it is
 * still over the limit, it omits that of its largest files too.
 */
export async function diffBetween(
  repo: Repository,
  from: string,
  to: string,
  flags: readonly string[] = [],
): Promise<string> {
  const whole = await diff(repo, [...flags, from, to], LONG_DIFF_BYTES);
  if (whole) return whole.toString();
  const changes = await withSizes(repo, await changesBetween(repo, from, to));
  const fresh = new Set<FileChange>(withNewContent(changes));
  const show = async (shown: ReadonlySet<FileChange>, maxBytes: number): Promise<string | null> => {
    const omitted = changes.filter((change) => !shown.has(change));
    const text = await diff(repo, [...flags, from, await undoChanges(repo, to, omitted)], maxBytes);
    const why = (change: FileChange): string =>
      fresh.has(change)
        ? 'it is too large; read it in the workspace'
        : change.after
          ? 'it was only moved here'
          : 'the diff is long';
    return text && text.toString() + omitted.map((change) => omission(change, why(change))).join('');
  };
  let room = LIMITS.changedBytes / 2;
  const smallest = changes
    .filter((change) => fresh.has(change))
    .sort((first, second) => first.sizes[0] + first.sizes[1] - second.sizes[0] - second.sizes[1])
    .filter(({ sizes: [before, after] }) => {
      room -= before + after;
      return room >= 0;
    });
  return (await show(fresh, LIMITS.changedBytes)) ?? (await show(new Set(smallest), Number.POSITIVE_INFINITY)) ?? '';
}

/** A diff for applying. It leaves out what was deleted or moved, and throws if the rest is past the size limit. */
export async function patchBetween(repo: Repository, from: string, to: string): Promise<Buffer> {
  if (from === to) return Buffer.alloc(0);
  const flags = ['--binary', '--full-index', '--find-renames', '--irreversible-delete'];
  let output = await diff(repo, [...flags, from, to], LONG_DIFF_BYTES);
  if (!output) {
    // A file that loses most of its content is deleted and added anew, so that the lost lines do not count.
    const changes = await withSizes(repo, await changesBetween(repo, from, to));
    const emptied = changes.filter(({ after, sizes: [old, now] }) => after && old > LONG_DIFF_BYTES && now < old / 2);
    const between = await applyChanges(
      repo,
      from,
      emptied.map((change) => ({ ...change, after: null })),
    );
    const parts = await Promise.all([
      diff(repo, [...flags, from, between], RAW_PATCH_BYTES),
      diff(repo, [...flags, between, to], RAW_PATCH_BYTES),
    ]);
    if (parts[0] && parts[1]) output = Buffer.concat([parts[0], parts[1]]);
    else refuseTooManyBytes(withNewContent(changes).map(({ path, sizes }) => ({ path, bytes: sizes[1] })));
  }
  const files = output ? filePatches(output) : [];
  refuseTooManyBytes(files);
  const patch = Buffer.from(files.map(({ text }) => text).join(''), 'latin1');
  if (output && patch.length <= LIMITS.patchBytes) return patch;
  throw tooLarge(`The change is larger than the limit of ${formatBytes(LIMITS.changedBytes)}.`);
}

/** Lines by their index. `end` is not included. */
interface Range {
  start: number;
  end: number;
}

interface EditedLines {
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
