// The rules that make markdown-it read blocks as GitHub does. Its own rule for tables differs on where a table starts
// and ends, and its plugin for footnotes on where a footnote may start. Either would let hidden text through.
import type { StateBlock } from 'markdown-it';
import { cellsAroundCode, cellsOf, ruleWidth, TAG } from './syntax.ts';

export type ParserRule = (state: StateBlock, line: number, endLine: number, silent: boolean) => boolean;

export const CODE_INDENT = 4;
const LONE_TAG = new RegExp(String.raw`^${TAG}[ \t]*$`, 'i');

/** Where a line's text starts in the source, after the markers and indents of its containers. */
export function textStart(state: StateBlock, line: number): number {
  return (state.bMarks[line] ?? 0) + (state.tShift[line] ?? 0);
}

function textOf(state: StateBlock, line: number): string {
  return state.src.slice(textStart(state, line), state.eMarks[line]);
}

/** A line's indent within the open container. It is negative for a line that lacks the container's marker or indent. */
export function indentOf(state: StateBlock, line: number): number {
  return (state.sCount[line] ?? 0) - state.blkIndent;
}

function canStartBlock(state: StateBlock, line: number): boolean {
  return indentOf(state, line) >= 0 && indentOf(state, line) < CODE_INDENT;
}

/** Whether the line starts a block that ends the text above it. */
export function interrupts(state: StateBlock, line: number, endLine: number): boolean {
  return state.md.block.ruler.getRules('blockquote').some((rule) => rule(state, line, endLine, true));
}

/** A table starts at the rule under its header, and takes the header from the end of the paragraph above. */
export const tableRule: ParserRule = (state, line, endLine, silent) => {
  const rule = textOf(state, line);
  const width = canStartBlock(state, line) && !/^-+[ \t]*$/.test(rule) ? ruleWidth(rule) : 0;
  if (width === 0 || line === 0) return false;
  const { html } = state.md.options;
  const header = textOf(state, line - 1);
  if (cellsOf(header).length !== width && (html || cellsAroundCode(header).length !== width)) return false;
  if (silent) return true;
  const last = state.tokens.at(-1);
  const above = last?.type === 'paragraph_close' ? state.tokens.at(-3) : last;
  if (above?.map?.[1] !== line || !/^(paragraph|reference)_/.test(above.type)) return false;
  above.map[1]--;
  const isRow = (row: number): boolean =>
    canStartBlock(state, row) &&
    cellsOf(textOf(state, row)).length > 0 &&
    !interrupts(state, row, endLine) &&
    !(html && LONE_TAG.test(textOf(state, row)));
  state.line = line + 1;
  while (state.line < endLine && isRow(state.line)) state.line++;
  state.push('table', '', 0).map = [line - 1, state.line];
  return true;
};

/** A footnote holds the rest of its line, and the lines below that are indented as code would be. */
export const footnote: ParserRule = (state, line, endLine, silent) => {
  const [opening, label = ''] = /^\[\^([^\] \t]+)\]:[ \t]*/.exec(textOf(state, line)) ?? [];
  if (!opening || indentOf(state, line) >= CODE_INDENT) return false;
  if (silent) return true;
  const token = state.push('footnote', '', 0);
  const { bMarks, tShift, sCount, blkIndent, listIndent } = state;
  const saved = [bMarks[line] ?? 0, tShift[line] ?? 0, sCount[line] ?? 0] as const;
  Object.assign(state, { blkIndent: blkIndent + CODE_INDENT, listIndent: blkIndent });
  [bMarks[line], tShift[line], sCount[line]] = [textStart(state, line) + opening.length, 0, state.blkIndent];
  state.md.block.tokenize(state, line, endLine);
  Object.assign(state, { blkIndent, listIndent });
  [bMarks[line], tShift[line], sCount[line]] = saved;
  token.markup = label;
  token.map = [line, state.line];
  return true;
};

/**
 * Rewrites the source, at the same length, so that markdown-it reads it as GitHub reads the original. To GitHub,
 * control characters and unusual spaces are ordinary text, and `<source>` starts an HTML block where `<search>` does
 * not.
 */
export function asGitHubReads(source: string): string {
  return source
    .replace(/(?![ \t\n])[\s\p{Cc}]/gu, '\uFFFD')
    .replace(/(?<=<\/?)(?:(source)|search)/gi, (_, isSource) => (isSource ? 'search' : 'source'));
}
