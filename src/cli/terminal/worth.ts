import { describeOtherCost, NO_IMPLEMENTER, worthRows } from '../../report/describe-worth.ts';
import type { Worth } from '../../report/worth.ts';
import { oneLine } from '../../util/text.ts';
import { type Line, table } from './terminal.ts';

export function worthLines(title: string, worth: Worth): Line[] {
  const names = ['', 'All', ...worth.by_agent.map(({ agent }) => oneLine(agent ?? NO_IMPLEMENTER))];
  const heading: Line = names.map((name) => ['dim', name]);
  const other = describeOtherCost(worth);
  return [
    [['bold', title]],
    ...(worth.by_agent.length > 0
      ? table([heading, ...worthRows(worth)])
      : [['  No change of Baton is open, or has ended.']]),
    ...(other ? [[`  ${other}`]] : []),
  ];
}
