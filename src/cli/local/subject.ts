import { oneLine } from '../../util/text.ts';
import type { TerminalCommand } from './context.ts';

const TITLE_LENGTH = 100;

/** The first line serves as the title. One that has to be cut stays in the text, whole. */
export function subjectOf(task: string): NonNullable<TerminalCommand['subject']> {
  const [first = '', ...rest] = task.split('\n');
  const letters = [...oneLine(first.replace(/^#+\s+/, ''))];
  if (letters.length <= TITLE_LENGTH) return { title: letters.join(''), text: rest.join('\n').trim(), pull: null };
  return { title: `${letters.slice(0, TITLE_LENGTH - 1).join('')}…`, text: task, pull: null };
}
