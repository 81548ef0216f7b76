import { showInvisible } from '../util/invisible.ts';
import { codeBlock, fold, shorten, splitLines } from '../util/text.ts';
import { REDACTED } from '../util/tokens.ts';
import { type Block, blocksOf } from './blocks.ts';
import { type Span, spansOf } from './spans.ts';
import { ACTIVE_LANGUAGE, cellsOf, exactSpan, fenceInfo, intendedCellsOf, ruleWidth } from './syntax.ts';

// Other people's Markdown is parsed and written out again, with all text escaped. So the result has only the constructs
// written here, even where GitHub would have parsed the original differently.

/** A zero-width space. GitHub finds mentions and references in the rendered text, where a backslash escape is gone. */
const BREAK = '\u200B';
const REFERENCE_PATH = /\/(issues|pulls?|discussions)\/+(?=\d)/gi;
const UNPRINTABLE = /[^\P{Cc}\t\n]|\p{Bidi_Control}/gu;

/**
 * Rewrites other people's Markdown so that it displays all its text, has no side effects and leaves nothing open.
 * `suggestions` keeps the blocks that GitHub offers to commit, for a comment on a line of a diff.
 */
export function sanitizeMarkdown(markdown: string, { suggestions = false } = {}): string {
  const blocks = blocksOf(splitLines(markdown).map(showInvisible), 'literal');
  // Committing a suggestion from which a token was redacted would put the placeholder into the source.
  return writeBlocks(blocks, suggestions && !markdown.includes(REDACTED));
}

/** Like {@link sanitizeMarkdown}, on one line, for a list item or the middle of a sentence. */
export function sanitizeLine(markdown: string): string {
  return paragraph(showInvisible(flat(markdown)));
}

/** A line that is already sanitised, as a table cell. */
export function cell(line: string): string {
  // Parsers disagree on whether a pipe after two backslashes is escaped.
  return line.replaceAll('\\|', `\\${BREAK}|`).replaceAll('|', '\\|');
}

const SCOPED_NAME = new RegExp(String.raw`@${BREAK}([\w-]+)(?=/\w)`, 'g');

/**
 * Sanitises a title or a description, which is not Markdown but can still mention people and close issues. A name such
 * as `@types/node` stays whole, unless it could mention a team of the repository's `owner`.
 */
export function plainLine(text: string, maxLength: number, owner = ''): string {
  const line = defuse(flat(text).replace(UNPRINTABLE, ''))
    .replace(SCOPED_NAME, (defused, scope: string) => (fold(scope) === fold(owner) ? defused : `@${scope}`))
    .trim();
  return shorten(line, maxLength);
}

function flat(text: string): string {
  return splitLines(text).join(' ');
}

function defuse(text: string): string {
  return text
    .replace(/@(?!\s)|#(?=\d|$)|gh-(?=\d)|:(?=\/\/)|www(?=\.)|verdict(?=:)/gi, `$&${BREAK}`)
    .replace(REFERENCE_PATH, `$&${BREAK}`);
}

function escapeText(text: string): string {
  return defuse(text)
    .replace(/[\\`*~[\]$]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|!$/gu, '\\$&')
    .replace(/&(?=[#\w])/g, '&amp;')
    .replaceAll('<', '&lt;');
}

function writeBlocks(blocks: readonly Block[], suggestions = false): string {
  const written = blocks.map((block, index) => {
    const previous = blocks[index - 1];
    // Only a bullet list can always start directly under a paragraph.
    const canTouch = block.type === 'item' && (previous?.type === 'item' || block.marker.length === 1);
    const gap = canTouch && previous?.end === block.start ? '\n' : '\n\n';
    return (previous ? gap : '') + writeBlock(block, suggestions);
  });
  return written.join('');
}

function writeBlock(block: Block, suggestions: boolean): string {
  switch (block.type) {
    case 'hr':
      return '___';
    case 'code':
      return code(block, suggestions);
    case 'heading':
      // Headings are demoted below Baton's own.
      return `${'#'.repeat(Math.min(6, Math.max(4, block.level + 2)))} ${paragraph(flat(block.text))}`;
    case 'quote':
      return prefixed(writeBlocks(block.children), '> ', '> ');
    case 'item':
      return item(block);
    case 'table':
      return table(block.text.split('\n'));
    default:
      return paragraph(block.text);
  }
}

function prefixed(text: string, first: string, rest: string): string {
  return first + text.replaceAll('\n', `\n${rest}`);
}

function code({ marker, text, isClosed }: Block, suggestions: boolean): string {
  const { language, rest } = fenceInfo(marker);
  // A suggestion that was cut short has no closing fence, and must not be committed.
  const isSuggestion = suggestions && language === 'suggestion' && rest === '' && isClosed;
  // With no lines at all, a suggestion deletes the line.
  if (isSuggestion && text === '') return '```suggestion\n```';
  const block = codeBlock(text, ACTIVE_LANGUAGE.test(language) && !isSuggestion ? 'text' : language);
  return rest === '' ? block : `${paragraph(exactSpan(rest))}\n\n${block}`;
}

function item({ marker, children }: Block): string {
  const [first, ...others] = children;
  const box = (first?.type === 'paragraph' && /^\[[ xX]\] (?= *\S)/.exec(first.text)?.[0]) || '';
  const content = first ? writeBlocks([{ ...first, text: first.text.slice(box.length) }, ...others]) : '';
  const opening = marker.length === 1 ? '- ' : `${marker} `;
  return prefixed(box + (content || BREAK), opening, ' '.repeat(opening.length));
}

function table([header = '', rule = '', ...rows]: string[]): string {
  const width = ruleWidth(rule);
  const row = (cells: string[]): string =>
    `| ${cells.map((text) => cell(paragraph(text.replaceAll('\\|', '|')))).join(' | ')} |`;
  const titles = cellsOf(header).length === width ? cellsOf(header) : intendedCellsOf(header, width);
  return [row(titles), `|${'---|'.repeat(width)}`, ...rows.map((each) => row(intendedCellsOf(each, width)))].join('\n');
}

/** Keeps each line from starting a block, a command or a verdict. */
function paragraph(markdown: string): string {
  const lines = writeSpans(spansOf(markdown)).split('\n');
  return lines
    .map((line) => line.trim())
    .filter(Boolean)
    .map(guardLine)
    .join('\n');
}

function guardLine(line: string): string {
  if (/^verdict:(approve|changes)/.test(fold(line).replace(/[^a-z:]/g, ''))) return `“${line}”`;
  return line
    .replace(/^[-+=:#>]/, '\\$&')
    .replace(/^(\d+)([.)])(?=\s|$)/, '$1\\$2')
    .replace(/^[/／|]|^\*(?=[*\s]*$|\s)/, `${BREAK}$&`);
}

function writeSpans(spans: readonly Span[]): string {
  const parts: string[] = [];
  // Neighbouring text is escaped as one, since a mention can be split over several spans.
  let text = '';
  for (const span of spans) {
    if (span.type === 'text' || span.type === 'escape') text += span.text;
    else {
      parts.push(escapeText(text), markupOf(span));
      text = '';
    }
  }
  // Two runs of backticks that touch would be read as one.
  return [...parts, escapeText(text)]
    .filter(Boolean)
    .map((part, index, all) => (part.startsWith('`') && all[index - 1]?.endsWith('`') ? BREAK + part : part))
    .join('');
}

/** An address that is not a web page, or that would cross-reference an issue, becomes code. */
function markupOf({ type, text, label }: Span): string {
  if (type === 'mark') return text;
  if (type === 'code') return exactSpan(text);
  const url = webAddress(text);
  if (label)
    return url ? `[${flat(writeSpans(label))}](${url})` : `${BREAK}${flat(writeSpans(label))} (${exactSpan(text)})`;
  if (!url) return exactSpan(text);
  return url === text || url === `${text}/` ? `<${text}>` : `[${escapeText(text)}](${url})`;
}

function webAddress(href: string): string | null {
  if (!URL.canParse(href)) return null;
  const url = new URL(href);
  const decoded = url.href.replace(/%([0-7][\da-f])/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  if (!/^https?:$/.test(url.protocol) || url.username || url.password || decoded.search(REFERENCE_PATH) >= 0)
    return null;
  return url.href.replace(
    /[()[\]<>`|\\@*]|&(?=#?\w+;)/g,
    (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}
