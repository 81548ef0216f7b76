import { BatonError } from '../util/failure.ts';
import type { FileChange } from '../util/file-change.ts';
import { formatBytes, LIMITS } from '../util/limits.ts';
import { codeSpan } from '../util/text.ts';

const NAMED_FILES = 3;

export function tooLarge(what: string): BatonError {
  return new BatonError('too_large', what, 'Keep generated and downloaded files out of the change, or split the task.');
}

export function refuseTooManyFiles(files: number): void {
  if (files <= LIMITS.changedFiles) return;
  throw tooLarge(`The change adds or edits ${files} files, and the limit is ${LIMITS.changedFiles}.`);
}

/** `total` is what the change adds, if that is less than the sum of the files. */
export function refuseTooManyBytes(
  files: readonly { path: string; bytes: number }[],
  total = files.reduce((sum, { bytes }) => sum + bytes, 0),
): void {
  if (total <= LIMITS.changedBytes) return;
  const largest = files
    .toSorted((first, second) => second.bytes - first.bytes)
    .slice(0, NAMED_FILES)
    .filter(({ bytes }, rank) => rank === 0 || bytes > total / 20)
    .map(({ path, bytes }) => `${codeSpan(path)} (${formatBytes(bytes)})`);
  throw tooLarge(
    `The change adds ${formatBytes(total)}, and the limit is ${formatBytes(LIMITS.changedBytes)}. The most is in ${largest.join(', ')}.`,
  );
}

/** The changes that are neither a deletion nor the destination of a moved file. */
export function withNewContent<Change extends FileChange>(changes: readonly Change[]): Change[] {
  const deleted = new Map<string, number>();
  for (const { before, after } of changes)
    if (before && !after) deleted.set(before.blob, (deleted.get(before.blob) ?? 0) + 1);
  return changes.filter(({ before, after }) => {
    if (!after || before) return after !== null;
    const left = deleted.get(after.blob) ?? 0;
    deleted.set(after.blob, left - 1);
    return left <= 0;
  });
}
