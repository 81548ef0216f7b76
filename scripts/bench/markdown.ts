// Whether the time to read Markdown grows in proportion to its size, on the shapes that make parsers quadratic.
import { readVisible } from '../../src/markdown/visible.ts';
import { type Row, race, ratioRow, timed } from './measure.ts';

const BYTES = 1_000_000;
const PARTS = 8;

/** Each is a start, and a piece that is repeated. */
const SHAPES: Record<string, [string, string]> = {
  prose: ['', 'A sentence with `code` and a [link](https://example.com).\n\n'],
  'one list item': ['- a\n', 'b\n'],
  'short quotes': ['', '> # a\nb\n'],
  'nested lists': ['', '- '],
  'a table': ['| a | b |\n|---|---|\n', '| c | d |\n'],
  'unclosed links': ['', '[a]('],
  'unclosed titles': ['', '[a]: b\n(\n'],
  'unclosed comments': ['a ', '<!-- '],
};

/** A linear reader takes as long for one text as for its parts, and a quadratic one `PARTS` times as long. */
export async function markdown(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [name, [start, piece]] of Object.entries(SHAPES)) {
    const reader = (count: number): (() => Promise<number>) => {
      const texts = Array<string>(count).fill(start + piece.repeat(BYTES / count / piece.length));
      return () => timed(async () => texts.map(readVisible));
    };
    const { whole, parts } = await race({ warmUps: 1, rounds: 3 }, { whole: reader(1), parts: reader(PARTS) });
    rows.push(ratioRow(`Reading 1 MB of Markdown: ${name}`, whole, `the same in ${PARTS} parts`, parts));
  }
  return rows;
}
