// Tells the spec's author of the other open work. Which files the spec will touch is not known yet.
import { basename } from 'node:path/posix';
import type { OpenWork } from '../../machine/open-work.ts';
import { withoutInvisible } from '../../util/invisible.ts';
import { codeSpan, listSome } from '../../util/text.ts';

const MAX_BYTES = 8 * 1024;
const LISTED_PATHS = 15;

/** What does not fit is left out, so the work on files that the task names comes first. */
export function describeOpenWork(others: readonly OpenWork[], task: string): string {
  const namedFirst = <T>(items: readonly T[], isNamed: (item: T) => boolean): T[] => [
    ...items.filter(isNamed),
    ...items.filter((item) => !isNamed(item)),
  ];
  const isNamed = (path: string): boolean => /\w/.test(basename(path)) && task.includes(basename(path));
  const told = others.filter(({ issue, paths }) => issue !== null || paths.length > 0);
  const lines = namedFirst(told, ({ paths }) => paths.some(isNamed)).map(({ issue, pull, title, paths }) => {
    const names = [issue && `issue #${issue}`, pull && `pull request #${pull}`].filter(Boolean).join(', ');
    const files = listSome(namedFirst(paths, isNamed).map(codeSpan), LISTED_PATHS) || 'its files are not known yet';
    return `- ${names}${title && ` ${codeSpan(withoutInvisible(title))}`}: ${files}\n`;
  });
  let bytes = 0;
  const shown = lines.filter((line) => {
    bytes += Buffer.byteLength(line);
    return bytes <= MAX_BYTES;
  });
  return shown.join('') + (shown.length < lines.length ? `\n${lines.length - shown.length} more are left out.\n` : '');
}
