import { oneLine } from '../../util/text.ts';
import type { TerminalCommand } from './context.ts';

const TITLE_LENGTH = 100;

/** Uses a task's first line as its title. If that line has to be shortened, the text keeps it in full. */
export function subjectOf(task: string): NonNullable<TerminalCommand['subject']> {
  const [first = '', ...rest] = task.split('\n');
  const letters = [...oneLine(first.replace(/^#+\s+/, ''))];
  if (letters.length <= TITLE_LENGTH) return { title: letters.join(''), text: rest.join('\n').trim(), pull: null };
  return { title: `${letters.slice(0, TITLE_LENGTH - 1).join('')}…`, text: task, pull: null };
}
