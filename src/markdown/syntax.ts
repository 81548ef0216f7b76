// The parts of GitHub's Markdown grammar that more than one reader needs. Each pattern takes linear time.

export const TAG = String.raw`<\/?[a-z][a-z\d-]*(?:\s+[a-z_:][\w.:-]*(?:\s*=\s*(?:[^\s"'=<>\x60]+|'[^']*'|"[^"]*"))?)*\s*\/?>`;
export const LINK_TITLE = String.raw`"(?:\\[^]|[^"\\])*"|'(?:\\[^]|[^'\\])*'|\((?:\\[^]|[^()\\])*\)`;
/** GitHub follows brackets in an address 32 deep. Only ASCII white space ends one. */
export const LINK_ADDRESS = Array.from({ length: 32 }).reduce<string>(
  (inner) => String.raw`(?:\\[^ \t\n]|\\(?=[ \t\n]|$)|[^ \t\n()\\]|\(${inner}\))*`,
  String.raw`[^ \t\n()]*`,
);
/** A link definition. Its groups are the label, the address and the title. */
export const DEFINITION = new RegExp(
  String.raw`\[(?![ \t\n]*\])((?:\\[^]|[^[\]\\]){1,999})\]:[ \t\n]*(<(?:\\.|[^<>\n\\])*>|(?=[^ \t\n<])${LINK_ADDRESS})` +
    String.raw`(?:[ \t\n]+(${LINK_TITLE}))?[ \t]*(?:\n|$)`,
  'y',
);

/** GitHub renders code blocks in these languages, or offers to commit them, instead of showing their text. */
export const ACTIVE_LANGUAGE = /^(mermaid|math|geojson|topojson|stl|suggestion)$/i;
/** A longer run of backticks opens no code span on GitHub. */
const MAX_TICKS = 80;

export function matchAt(text: string, pattern: RegExp, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Normalises a link's label for comparison. */
export function labelKey(label: string): string {
  return label.trim().replace(/\s+/g, ' ').toUpperCase();
}

/** What follows an opening fence: the language, and the rest, which GitHub does not show. */
export function fenceInfo(opening: string): { fence: string; language: string; rest: string } {
  const [head = '', fence = '', language = ''] = /^(`+|~+)[ \t]*([\w+#.-]{1,20}(?![\w+#./-]))?/.exec(opening) ?? [];
  return { fence, language, rest: opening.slice(head.length).trim() };
}

/**
 * Returns a function that gives the end of the code span that `ticks` backticks open at `from`, or null. Call it in
 * order of position.
 */
export function codeSpanFinder(text: string): (from: number, ticks: number) => number | null {
  const runs = new Map<number, number[]>();
  for (const { 0: run, index } of [...text.matchAll(/`+/g)].reverse()) {
    const starts = runs.get(run.length) ?? [];
    starts.push(index);
    runs.set(run.length, starts);
  }
  return (from, ticks) => {
    const starts = (ticks <= MAX_TICKS && runs.get(ticks)) || [];
    while ((starts.at(-1) ?? Number.POSITIVE_INFINITY) <= from) starts.pop();
    const closer = starts.at(-1);
    return closer === undefined ? null : closer + ticks;
  };
}

/** Code of any length as a span that shows exactly that code. */
export function exactSpan(code: string): string {
  const used = new Set(code.match(/`+/g));
  let ticks = '`';
  while (used.has(ticks)) ticks += '`';
  const pad = /^[` ]|[` ]$/.test(code) && code.trim() !== '' ? ' ' : '';
  return `${ticks}${pad}${code}${pad}${ticks}`;
}

const BORDER = /(?<!\\)\|/;

/** A row's cells as GitHub reads them: a pipe ends a cell even inside code. */
export function cellsOf(row: string): string[] {
  return withoutEdges(row.split(BORDER));
}

/** The number of columns, if the row is the rule under a table's header. Otherwise 0. */
export function ruleWidth(row: string): number {
  const cells = /^[|:-]/.test(row) ? cellsOf(row) : [];
  return cells.every((cell) => /^[ \t]*:?-+:?[ \t]*$/.test(cell)) ? cells.length : 0;
}

/** A row's cells as the author meant them: a pipe inside code is text, and surplus cells belong to the last one. */
export function intendedCellsOf(row: string, width: number): string[] {
  const cells = cellsAroundCode(row);
  return cells.length > width ? [...cells.slice(0, width - 1), cells.slice(width - 1).join('|')] : cells;
}

export function cellsAroundCode(row: string): string[] {
  const endOfSpan = codeSpanFinder(row);
  const cells: string[] = [];
  const special = /\\[`|]|`+|\|/g;
  let from = 0;
  for (let match = special.exec(row); match; match = special.exec(row)) {
    if (match[0] === '|') {
      cells.push(row.slice(from, match.index));
      from = special.lastIndex;
    } else if (match[0].startsWith('`')) {
      special.lastIndex = endOfSpan(match.index, match[0].length) ?? special.lastIndex;
    }
  }
  return withoutEdges([...cells, row.slice(from)]);
}

function withoutEdges(cells: string[]): string[] {
  const isEmpty = (cell = ''): boolean => /^[ \t]*$/.test(cell);
  return cells.slice(isEmpty(cells[0]) ? 1 : 0, isEmpty(cells.at(-1)) ? -1 : undefined);
}
