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
