import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { BatonError } from '../../util/failure.ts';
import { formatBytes, LIMITS, readAtMost } from '../../util/limits.ts';
import { codeSpan, splitLines } from '../../util/text.ts';

/** The command line itself is wrong. */
export class UsageError extends Error {}

/** A file, or stdin for `-`, without a terminal's colour codes. It stops reading at the limit. */
export async function readInput(path: string): Promise<string> {
  const name = path === '-' ? 'The input' : codeSpan(path);
  const stream = path === '-' ? process.stdin : createReadStream(path);
  const bytes = await readAtMost(stream, LIMITS.taskBytes).catch(({ code }: NodeJS.ErrnoException) => {
    throw new UsageError(`${name} cannot be read (${code}).`);
  });
  if (!bytes) {
    throw new BatonError(
      'too_large',
      `${name} is longer than the limit of ${formatBytes(LIMITS.taskBytes)}.`,
      'Sum it up.',
    );
  }
  if (!isUtf8(bytes)) throw new UsageError(`${name} is not UTF-8 text. Save it as that.`);
  return splitLines(stripVTControlCharacters(bytes.toString())).join('\n');
}
