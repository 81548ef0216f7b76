import { blocksOf, leavesOf } from '../markdown/blocks.ts';
import { fold, splitLines } from '../util/text.ts';

/**
 * The value in an answer's last non-empty line `KEY: VALUE`, in lower case and without emphasis or separators.
 * Null if there is no such line, or it is quoted, code or hidden.
 */
export function lastLineValue(answer: string, key: string): string | null {
  const lines = splitLines(answer.trimEnd());
  const line = lines.at(-1) ?? '';
  if (line.length > 200 || /^\s*\*\s/.test(line)) return null;
  const [, found, value] =
    /^#{0,6}([a-z]+):([a-z][a-z-]*(?:#?\d{1,9})?)[.。]?#*$/.exec(fold(line).replace(/[*_`\s]/g, '')) ?? [];
  if (found !== key || !value) return null;
  const blocks = blocksOf(lines);
  // In Markdown, a line right below a quote continues the quote even without a `>`.
  for (let block = blocks.at(-1); block; block = block.children.at(-1)) {
    if (block.type === 'quote') return null;
  }
  const type = leavesOf(blocks.slice(-1)).at(-1)?.type;
  return type === 'paragraph' || type === 'heading' ? value.replaceAll('-', '') : null;
}
