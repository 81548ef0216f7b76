// Reads a file of code line by line. Statements are told apart by indentation and brackets, so no parser is needed.
import type { Syntax } from './syntax.ts';

export interface Line {
  /** The line as it is in the file, always with a line ending. */
  raw: string;
  /** The line with spaces for comments and a filler for strings. */
  shape: string;
  /** The trimmed line without comments. */
  text: string;
  /** What can change behaviour: the line without comments, types and spacing. */
  code: string;
  /** Infinite for a line that begins within a string. */
  indent: number;
  /** The number of brackets that the line opens, less those that it closes. */
  balance: number;
  /** Set for the lines of a statement that stays when the code around it is taken back. */
  role?: 'import' | 'inert';
}

/** Lines by their index. `end` is not included. */
export interface Range {
  start: number;
  end: number;
}

/** Lines of the old file, and those that took their place. */
export interface Edit {
  before: Range;
  after: Range;
}

/** Stands for each character of a string. */
const FILLER = '\x01';

/** A later arm of a conditional, or any arm of a `switch` or a `match`. */
export const ARM = /^(\} ?)?(else|elif|elsif|elseif|except|catch|rescue)\b|^(case\b|when [^({]|default\s*(:|->))/;
const CONTINUATION = /^((else|elif|elsif|elseif|except|catch|finally|rescue|ensure)\b|(end|fi|where)$|end[.)]\w*$)/;
const DECORATOR = /^(@[\w.]+(\(.*)?|#\[.*|\[[A-Z].*\])$/;

function occurrences(text: string, pattern: RegExp): number {
  return text.match(pattern)?.length ?? 0;
}

/** The source with spaces for comments and a filler for strings. Every character keeps its position. */
function mask(source: string, { comments, strings }: Syntax): string {
  const anyOf = (patterns: RegExp[]): string => patterns.map((pattern) => pattern.source).join('|');
  const pattern = new RegExp(`(${anyOf(comments)})|${anyOf(strings)}`, 'g');
  return source.replace(pattern, (text, comment: string | undefined) =>
    comment ? text.replace(/[^\n]/g, ' ') : FILLER.repeat(text.length),
  );
}

/** Whether the line after `last` belongs to the statement that begins with `head`, and has no open bracket. */
function continues(head: Line, last: Line, next: Line): boolean {
  if (next.indent !== head.indent) return next.indent > head.indent;
  if (next.text.startsWith('{') && !/[,;}]$/.test(last.text)) return true;
  // Ruby's `case` begins a statement, and has its arms at the same indentation.
  if (/^case [^:>]*$/.test(head.text) && /^(when|in) /.test(next.text)) return true;
  return (!ARM.test(head.text) || /^case [^:>]*$/.test(head.text)) && CONTINUATION.test(next.text);
}

/** The statement that begins at a line, with its decorators, its block and its later arms. */
export function statementAt(lines: readonly Line[], start: number): Range {
  let [head, last] = [lines[start], lines[start]];
  let [end, balance] = [start + 1, head?.balance ?? 0];
  for (let at = end; head && last && at < lines.length; at += 1) {
    const next = lines[at];
    if (!next?.text) continue;
    if (balance <= 0) {
      if (DECORATOR.test(head.text) && next.indent === head.indent) head = next;
      else if (!continues(head, last, next)) break;
    }
    [last, end, balance] = [next, at + 1, balance + next.balance];
  }
  return { start, end };
}

/** The first line of a statement after its decorators. */
export function headOf(lines: readonly Line[], { start, end }: Range): string {
  const isHead = ({ text, indent }: Line): boolean =>
    indent === lines[start]?.indent && /^[^)\]]/.test(text) && !DECORATOR.test(text);
  return lines.slice(start, end).find(isHead)?.text ?? '';
}

function assignRoles(lines: Line[], { imports, inert }: Syntax): void {
  for (const [at, { text, indent, role: known }] of lines.entries()) {
    const role = imports?.test(text) ? 'import' : inert?.test(text) && 'inert';
    if (!role || known || indent === Number.POSITIVE_INFINITY) continue;
    for (const line of lines.slice(at, statementAt(lines, at).end)) Object.assign(line, { role, code: '' });
  }
}

/** `source` is Latin-1, which keeps every byte. */
export function readSource(source: string, syntax: Syntax): Line[] {
  const plain = source.replace(/^\xEF\xBB\xBF/, '   ');
  const masked = mask(plain, syntax);
  const isAnnotation = new Uint8Array(source.length);
  for (const [start, end] of syntax.annotations?.(masked) ?? []) isAnnotation.fill(1, start, end);
  const lines = [...source.matchAll(/[^\n]*\n|[^\n]+/g)].map(({ 0: raw, index }): Line => {
    const shape = masked.slice(index, index + raw.length);
    const chars = shape.split('').map((char, at) => (char === FILLER ? raw.charAt(at) : char));
    const isCode = (char: string, at: number): boolean =>
      !isAnnotation[index + at] && (shape[at] === FILLER ? char !== '\r' : /[^ \t\r\n\f]/.test(char));
    const isInString = masked[index - 1] === FILLER;
    return {
      raw: raw.endsWith('\n') ? raw : `${raw}\n`,
      shape,
      text: chars.join('').trim(),
      code: chars.filter(isCode).join('').replaceAll("'", '"'),
      indent: isInString ? Number.POSITIVE_INFINITY : raw.search(/[^ \t]|$/),
      balance: occurrences(shape, /[([{]/g) - occurrences(shape, /[)\]}]/g),
    };
  });
  assignRoles(lines, syntax);
  return lines;
}
