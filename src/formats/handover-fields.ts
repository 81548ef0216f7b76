import { intendedBlocksOf, leavesOf } from '../markdown/blocks.ts';
import { fold, isNone, joinLines, narrow, splitLines } from '../util/text.ts';

type Field = 'goal' | 'inscope' | 'outofscope';

const FIELD =
  /^(?:(?:[-*+]|\d{1,2}[.)]|#{1,6}) +|[・•] ?)?[*_]{0,3}(?:[^():*`]{1,30}\()?(goal|in[- ]?scope|out[- ]?of[- ]?scope)\)?[*_]{0,3} ?(?::(?:[*_]{2}(?![*_]*\/))?|$)/i;
const OTHER_FIELD = /^(?:#{1,6} |(?:[-*+] +)?\*\*[^*`]{1,40}(?:\*\* ?:|:\*\*))/;
const BARE_PATH = /^(src|lib|app|tests?|docs?|scripts|packages|[A-Z][a-z]+file|[A-Z]{6,})$/;

/** The text of Goal, In-Scope and Out-of-Scope, each with the lines under it. */
export function scopeFields(section: string): Record<Field, string> {
  const lines = splitLines(section);
  const code = leavesOf(intendedBlocksOf(lines)).filter(({ type }) => type === 'code');
  const inCode = new Set(code.flatMap(({ start, end }) => Array.from({ length: end - start }, (_, i) => start + i)));
  const fields: Record<Field, string[]> = { goal: [], inscope: [], outofscope: [] };
  let current: { lines: string[]; indent: number } | null = null;
  for (const [index, line] of lines.entries()) {
    // `escapeHidden` has escaped the underscores of a label such as `__Goal__`.
    const text = line.trim().replace(/^([-*+] +)?\\_\\_([\w :-]{1,20})\\_\\_/, '$1**$2**');
    const indent = line.search(/\S/);
    const start = inCode.has(index) ? '' : narrow(text.slice(0, 100));
    const label = FIELD.exec(start);
    if (label) current = { lines: fields[fold(label[1] ?? '').replace(/[- ]/g, '') as Field], indent };
    else if (current && indent <= current.indent && OTHER_FIELD.test(start)) current = null;
    current?.lines.push(text.slice(label?.[0].length).trim());
  }
  return { goal: joinLines(fields.goal), inscope: joinLines(fields.inscope), outofscope: joinLines(fields.outofscope) };
}

/** The paths and globs that a text has in backticks. Empty if all its code spans look like identifiers. */
export function pathsIn(text: string): string[] {
  const spans = [...text.matchAll(/`([^`\n]+)`/g)].map(([, span = '']) => span.trim().replace(/:\d+(-\d+)?$/, ''));
  // Skip globs that could take exponential time to match: many wildcards or choices, or a repeated group.
  const modest = spans.filter(
    (span) => span.length <= 300 && span.split(/\*+|[{|+]/).length <= 6 && !/[)}]\+/.test(span),
  );
  const paths = modest.filter((span) =>
    span.includes('/') ? !span.includes('://') : /^[^\s()=<>"'-][^\s()=<>"']*$/.test(span),
  );
  return paths.some((path) => /[/.*]/.test(path) || BARE_PATH.test(path)) ? [...new Set(paths)] : [];
}

/** A section's list items or, if it has no list, its table rows or paragraphs. */
export function sectionItems(section: string): string[] {
  const blocks = intendedBlocksOf(splitLines(section));
  const items = blocks.filter(({ type }) => type === 'item');
  const prose = blocks.filter(({ type }) => ['paragraph', 'table', 'quote', 'code'].includes(type));
  const entries = items.length > 0 ? items.map(({ text }) => text) : prose.flatMap(({ text }) => rowsOf(text));
  return entries.map((entry) => entry.replace(/^\[[ xX]\](\s|$)/, '').trim()).filter((entry) => entry !== '');
}

/** The open questions in a section. After "None", only items with a question mark count. */
export function questionsOf(section: string): string[] {
  const entries = sectionItems(section);
  const questions = entries.filter((entry) => !isNone(entry));
  return isNone(entries[0] ?? '') ? questions.filter((entry) => /[?？]/.test(entry)) : questions;
}

function rowsOf(paragraph: string): string[] {
  const rows = paragraph.split('\n');
  return /^\|[ :|-]+$/.test(rows[1] ?? '') ? rows.slice(2) : [paragraph];
}
