import { type Block, type Dialect, parseBlocks } from './block-parser.ts';

export type { Block };

const WIDE_MARKER =
  /^( *)((?:#{1,6}|[-*+]|\d{1,3}\.)[\u3000\u00A0]|(?:＃{1,6}|[－・•]|[\d０-９]{1,3}．(?![\d０-９]))\s?)/;

/** The block structure of a document. A list appears as its items. */
export function blocksOf(lines: readonly string[], dialect: Dialect = 'github'): Block[] {
  return parseBlocks(lines, dialect);
}

/** The structure that the author meant: a marker typed full-width counts, though GitHub would show it as text. */
export function intendedBlocksOf(lines: readonly string[], dialect: Dialect = 'github'): Block[] {
  const plain = (_: string, indent: string, marker: string): string =>
    `${indent}${marker.normalize('NFKC').trim().replace(/[・•]/, '-')} `;
  const narrowed = lines.map((line) => line.replace(WIDE_MARKER, plain));
  return parseBlocks(narrowed, dialect);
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
