import { showInvisible } from '../util/invisible.ts';
import { codeBlock, oneLine, splitLines } from '../util/text.ts';
import { applyBlockEdits, type Block, type BlockEdit, blocksOf, leavesOf, withText } from './blocks.ts';
import { type Span, spansOf } from './spans.ts';
import { ACTIVE_LANGUAGE, cellsOf, exactSpan, fenceInfo, intendedCellsOf, ruleWidth } from './syntax.ts';
import { readVisible } from './visible.ts';

/**
 * An agent's Markdown, with whatever GitHub would hide or change escaped. Nothing is deleted, so a maintainer sees all
 * that the next agent reads. Escaping the result again changes nothing.
 */
export function escapeHidden(markdown: string): string {
  const lines = splitLines(markdown).map(showInvisible);
  const blocks = blocksOf(lines, 'literal');
  const edits = leavesOf(blocks).flatMap((block) => editOf(lines, block) ?? []);
  const escaped = applyBlockEdits(lines, edits) + closingFence(blocks.at(-1));
  // Nesting past the parser's limit can still hide text. In that case the whole text becomes a code block.
  const { omitted, images } = readVisible(escaped);
  return omitted.length + images.length === 0 ? escaped : codeBlock(lines.join('\n'), 'plaintext');
}

/** Like {@link escapeHidden}, for text that goes on one line, such as a list item. It starts no block of its own. */
export function escapeLine(markdown: string): string {
  return escapeInline(showInvisible(oneLine(markdown))).replace(/^(\d{1,9}(?=[.)](?: |$))|(?=[#>+-]))/, '$1\\');
}

/** Undoes {@link escapeLine}, for a title, which is not Markdown. */
export function unescapeLine(markdown: string): string {
  return spansOf(markdown)
    .map(({ type, source, text }) => (type === 'escape' ? text : source))
    .join('');
}

function escapeInline(markdown: string): string {
  return spansOf(markdown).map(write).join('');
}

/** A fence that is left open would swallow the start of whatever follows in the same file. */
function closingFence(last: Block | undefined): string {
  return last?.type === 'code' && last.marker !== '' && !last.isClosed ? `\n${fenceInfo(last.marker).fence}` : '';
}

function editOf(lines: readonly string[], block: Block): BlockEdit | null {
  if (block.type === 'code') return withPlainFence(lines, block);
  if (block.type === 'table') return withText(lines, block, escapeTable(block.text));
  return block.type === 'paragraph' || block.type === 'heading'
    ? withText(lines, block, escapeInline(block.text))
    : null;
}

function write({ type, source, text, label = [], isDelimited }: Span): string {
  if (type === 'escape') return text.replace(/./g, '\\$&');
  if (type === 'link') return `[${label.map(write).join('')}](${text})`;
  return isDelimited ? `<${text}>` : source;
}

function escapeTable(table: string): string {
  const rows = table.split('\n');
  const width = ruleWidth(rows[1] ?? '');
  const isRegularHeader = cellsOf(rows[0] ?? '').length === width;
  const escaped = rows.map((row, index) => {
    const cells = index === 0 && isRegularHeader ? cellsOf(row) : intendedCellsOf(row, width);
    const safe = cells.map((cell) => escapeInline(cell).replace(/(?<!\\)\|/g, '\\|')).join('|');
    return safe === cells.join('|') && cells.length === cellsOf(row).length ? row : `|${safe}|`;
  });
  return escaped.join('\n');
}

/**
 * GitHub hides the words after a fence's language, and renders some languages. Such words are moved above the fence.
 */
function withPlainFence(lines: readonly string[], block: Block): BlockEdit | null {
  const { fence, language, rest } = fenceInfo(block.marker);
  const isActive = ACTIVE_LANGUAGE.test(language);
  if (rest === '' && !isActive) return null;
  const [opening = '', ...code] = lines.slice(block.start, block.end);
  const prefix = opening.slice(0, block.columns[0]);
  const indent = prefix.replace(/>(?=[-+*\d])/g, '> ').replace(/[^>\t]/g, ' ');
  // The line may join a table above it, where a bare pipe would end the cell.
  const words = exactSpan(isActive ? `${language} ${rest}`.trim() : rest).replaceAll('|', '\\|');
  return { block, lines: [prefix + words, indent + fence + (isActive ? '' : language), ...code] };
}
