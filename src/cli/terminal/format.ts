import { oneLine } from '../../util/text.ts';
import type { Line, StyledText } from './terminal.ts';

export function dollars({ usd, estimated }: { usd: number; estimated: boolean }): string {
  return `${estimated ? '~' : ''}$${usd.toFixed(2)}`;
}

export function compactDuration(seconds: number): string {
  const whole = Math.round(seconds);
  return whole < 60 ? `${whole}s` : `${Math.floor(whole / 60)}m ${String(whole % 60).padStart(2, '0')}s`;
}

/** Formats a time in the user's time zone. */
export function localTime(time: string): string {
  return new Date(time).toLocaleString('sv-SE', { dateStyle: 'short', timeStyle: 'short' });
}

function textOf(span: StyledText): string {
  return oneLine(typeof span === 'string' ? span : span[1]);
}

/** Aligns every column but the last, which may be of any width. */
export function table(rows: readonly Line[], margin = '  '): Line[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => textOf(row[column] ?? '').length)));
  return rows.map((row) => [
    margin,
    ...row.map((span, column): StyledText => {
      const text = column === row.length - 1 ? textOf(span) : textOf(span).padEnd((widths[column] ?? 0) + 2);
      return typeof span === 'string' ? text : [span[0], text];
    }),
  ]);
}
