// Reads a document's blocks with markdown-it, and adds what its tokens lack: columns, and the text of containers.
import MarkdownIt, { type StateBlock, type Token } from 'markdown-it';
import {
  asGitHubReads,
  CODE_INDENT,
  footnote,
  indentOf,
  interrupts,
  type ParserRule,
  tableRule,
  textStart,
} from './github-rules.ts';

/** A block of a Markdown document, on the lines from `start` up to `end`. */
export interface Block {
  type: 'heading' | 'code' | 'html' | 'def' | 'hr' | 'paragraph' | 'table' | 'quote' | 'item' | 'footnote';
  start: number;
  end: number;
  /** The block's content, without its own markers and indents or those of its containers. */
  text: string;
  /** A heading's level; 0 for other blocks. */
  level: number;
  /** A list item's bullet or number, a footnote's label, or a code block's opening fence with the rest of that line. */
  marker: string;
  /** Where each line of `text` starts in its line of the document. For code, only where the fence starts. */
  columns: number[];
  /** The blocks inside a quote, a list item or a footnote. */
  children: Block[];
  /** True for a container that is too complex to read. Its content is given as one paragraph. */
  isTooDeep?: boolean;
  /** True for code that has its closing fence. */
  isClosed?: boolean;
}

/** `literal` is for text in which HTML, link definitions and footnotes will be escaped. It reads them as paragraphs. */
type Dialect = 'github' | 'literal';

/** Inside this many quotes and lists, further markers are read as text. That bounds time and stack. */
const MAX_DEPTH = 20;

/**
 * markdown-it takes quadratic time on many short quotes with no blank line between them. So the number of times that it
 * may examine a line is limited to this many per line, plus `SPARE_LOOKS`.
 */
const LOOKS_PER_LINE = 5;
const SPARE_LOOKS = 1_000_000;

/** What is known of the document while markdown-it reads it. */
type Reading = {
  lines: readonly string[];
  source: string;
  looksLeft: number;
  /** The indent of the document and of each open container. */
  indents: number[];
  /** The content of each container, by its opening token. That of the document has no token. */
  contents: Map<Token | undefined, Pick<Block, 'text' | 'children' | 'isTooDeep'>>;
};

const TYPES: Record<string, Block['type']> = {
  paragraph_open: 'paragraph',
  heading_open: 'heading',
  code_block: 'code',
  fence: 'code',
  html_block: 'html',
  reference_definition: 'def',
  hr: 'hr',
  table: 'table',
  blockquote_open: 'quote',
  list_item_open: 'item',
  footnote: 'footnote',
};

const PARSERS = { github: createParser(true), literal: createParser(false) };

/** The block structure of a document. A list appears as its items. */
export function blocksOf(lines: readonly string[], dialect: Dialect = 'github'): Block[] {
  const source = `${lines.join('\n')}\n`;
  const looksLeft = lines.length * LOOKS_PER_LINE + SPARE_LOOKS;
  const reading: Reading = { lines, source, looksLeft, indents: [], contents: new Map() };
  const parser = PARSERS[dialect];
  try {
    parser.block.parse(asGitHubReads(source), parser, reading, []);
    return reading.contents.get(undefined)?.children ?? [];
  } catch {
    // No text may stop a run, so a document that the parser cannot finish is treated as nested too deeply.
    const whole = { ...emptyBlock('paragraph', 0, lines.length), text: lines.join('\n'), columns: lines.map(() => 0) };
    return [{ ...whole, type: 'quote', children: [whole], isTooDeep: true }];
  }
}

function createParser(isGitHub: boolean): InstanceType<typeof MarkdownIt> {
  const parser = new MarkdownIt({ html: isGitHub });
  // GitHub hides a link definition whatever its address is.
  parser.validateLink = () => true;
  parser.normalizeLink = (address) => address;
  const { block } = parser;
  block.ruler.disable(isGitHub ? 'table' : ['table', 'reference']);
  block.ruler.before('lheading', 'github_table', tableRule, { alt: ['paragraph', 'reference'] });
  if (isGitHub)
    block.ruler.before('reference', 'footnote', footnote, { alt: ['paragraph', 'reference', 'blockquote'] });

  // The chain with no name holds the rules that start a block. A named chain holds those that may interrupt one.
  const getRules = block.ruler.getRules.bind(block.ruler);
  const starts = getRules('').map((rule): ParserRule => {
    if (!getRules('blockquote').includes(rule)) return rule;
    // A line that does not interrupt a link definition is text.
    return (state, ...rest) => !state.afterReference && rule(state, ...rest);
  });
  block.ruler.getRules = (chain) => {
    if (chain === '') return starts;
    return [
      (state, line, end) => mayInterrupt(state, line) && getRules(chain).some((rule) => rule(state, line, end, true)),
    ];
  };

  // markdown-it calls `tokenize` for the content of each container. Only then does it know where each line's text starts.
  const tokenize = block.tokenize.bind(block);
  block.tokenize = (state, start, end) => {
    const reading = state.env as Reading;
    const [container, from] = [state.tokens.at(-1), state.tokens.length];
    const isTooDeep = reading.indents.push(state.blkIndent) > MAX_DEPTH;
    (isTooDeep ? readAsParagraph : tokenize)(state, start, end);
    reading.indents.pop();
    const children = state.tokens.splice(from).flatMap((token, index, all) => blockOf(state, token, all[index + 1]));
    const text = container ? contentOf(state, start, state.line, state.blkIndent).trimEnd() : '';
    reading.contents.set(container, { text, children, isTooDeep });
  };
  return parser;
}

/** A line that is indented like code interrupts nothing. markdown-it overlooks that for a line outside the container. */
function mayInterrupt(state: StateBlock, line: number): boolean {
  const reading = state.env as Reading;
  if (reading.looksLeft-- < 0) throw new Error('The Markdown is too complex.');
  const indent = state.sCount[line] ?? 0;
  return indent >= 0 && indent - (reading.indents.findLast((open) => open <= indent) ?? 0) < CODE_INDENT;
}

/** Reads every line that may belong to the container as one paragraph. markdown-it's own limit would drop them. */
function readAsParagraph(state: StateBlock, start: number, end: number): void {
  const belongs = (line: number): boolean =>
    state.isEmpty(line) || indentOf(state, line) >= 0 || !(state.isEmpty(line - 1) || interrupts(state, line, end));
  state.line = start + 1;
  while (state.line < end && belongs(state.line)) state.line++;
  state.push('paragraph_open', '', 0).map = [start, state.line];
}

function emptyBlock(type: Block['type'], start: number, end: number): Block {
  return { type, start, end, text: '', level: 0, marker: '', columns: [], children: [] };
}

/** Lines of the original text, without their containers' markers and this much indent. */
function contentOf(state: StateBlock, start: number, end: number, indent: number): string {
  const { bMarks, eMarks, tShift, bsCount } = state;
  const original = { src: (state.env as Reading).source, bMarks, eMarks, tShift, bsCount };
  return state.getLines.call(original, start, end, indent, false);
}

function blockOf(state: StateBlock, token: Token, next: Token | undefined): Block[] {
  const type = TYPES[token.type];
  const [start = 0, end = 0] = token.map ?? [];
  if (!type || start === end) return [];
  const { lines, contents } = state.env as Reading;
  const block = emptyBlock(type, start, end);
  const columnOf = (line: number): number =>
    (lines[line] ?? '').length - (state.eMarks[line] ?? 0) + textStart(state, line);
  const column = columnOf(start);
  const first = (lines[start] ?? '').slice(column);

  if (type === 'quote' || type === 'item' || type === 'footnote') {
    while (/^[ \t]*$/.test(lines[block.end - 1] ?? '.')) block.end--;
    return [{ ...block, marker: token.info + token.markup, ...contents.get(token) }];
  }
  if (token.type === 'code_block')
    return [{ ...block, text: contentOf(state, start, end, state.blkIndent + CODE_INDENT) }];
  if (token.type === 'fence') {
    const codeEnd = start + token.content.split('\n').length;
    const text = contentOf(state, start + 1, codeEnd, state.sCount[start] ?? 0);
    return [{ ...block, text, marker: first, columns: [column], isClosed: codeEnd < end }];
  }
  if (type === 'hr') return [block];
  if (type === 'heading') block.level = Number(token.tag.slice(1));
  if (token.markup.startsWith('#')) {
    const from = /^#+[ \t]*/.exec(first)?.[0].length ?? 0;
    return [{ ...block, text: first.slice(from, from + (next?.content.length ?? 0)), columns: [column + from] }];
  }
  // The last line of any other heading is its underline.
  const own = lines.slice(start, type === 'heading' ? end - 1 : end);
  const columns = own.map((_, index) => columnOf(start + index));
  return [{ ...block, columns, text: own.map((line, index) => line.slice(columns[index])).join('\n') }];
}

const WIDE_MARKER =
  /^( *)((?:#{1,6}|[-*+]|\d{1,3}\.)[\u3000\u00A0]|(?:＃{1,6}|[－・•]|[\d０-９]{1,3}．(?![\d０-９]))\s?)/;

/** The structure that the author meant: a marker typed full-width counts, though GitHub would show it as text. */
export function intendedBlocksOf(lines: readonly string[], dialect: Dialect = 'github'): Block[] {
  const plain = (_: string, indent: string, marker: string): string =>
    `${indent}${marker.normalize('NFKC').trim().replace(/[・•]/, '-')} `;
  const narrowed = lines.map((line) => line.replace(WIDE_MARKER, plain));
  return blocksOf(narrowed, dialect);
}

/** The blocks that hold text themselves, at any depth, in order. */
export function leavesOf(blocks: readonly Block[]): Block[] {
  return blocks.flatMap((block) => (block.children.length > 0 ? leavesOf(block.children) : [block]));
}

/** The lines inside and outside a `markdown` or unnamed code fence in which models like to wrap a whole document. */
export function unfence(lines: readonly string[]): { inside: string[]; outside: string[] } | null {
  const start = lines.findIndex(
    (line, index) =>
      /^(`{3,}|~{3,}) ?(markdown|md|text)?$/i.test(line.trim()) &&
      /^[#*-]/.test(lines[index + 1] || lines[index + 2] || ''),
  );
  if (start < 0) return null;
  // Models do not lengthen the outer fence around inner ones, so it is closed only if an odd number of fences follow.
  const isFence = (line: string): boolean => /^ {0,3}(```|~~~)/.test(line);
  const end = lines.slice(start + 1).filter(isFence).length % 2 === 1 ? lines.findLastIndex(isFence) : lines.length;
  return { inside: lines.slice(start + 1, end), outside: [...lines.slice(0, start), '', ...lines.slice(end + 1)] };
}

/** The lines that replace a block's lines. */
export interface BlockEdit {
  block: Block;
  lines: string[];
}

/** The document with these edits, which are in order and do not overlap. */
export function applyBlockEdits(lines: readonly string[], edits: readonly BlockEdit[]): string {
  const parts = edits.flatMap((edit, index) => [
    lines.slice(edits[index - 1]?.block.end ?? 0, edit.block.start),
    edit.lines,
  ]);
  return [...parts, lines.slice(edits.at(-1)?.block.end)].flat().join('\n');
}

/** Puts new text, of no more lines than the old, in a block's place, under the same list, quote and heading markers. */
export function withText(lines: readonly string[], block: Block, text: string): BlockEdit {
  const { start, end, columns } = block;
  const oldLast = block.text.slice(block.text.lastIndexOf('\n') + 1);
  const suffix = lines[start + columns.length - 1]?.slice((columns.at(-1) ?? 0) + oldLast.length) ?? '';
  const prefixed = `${text}${suffix}`
    .split('\n')
    .map((line, index) => (lines[start + index] ?? '').slice(0, columns[index]) + line);
  return { block, lines: [...prefixed, ...lines.slice(start + columns.length, end)] };
}
