// Agents mix code and prose, and GitHub would read much of that as markup: `<Button>`, `__init__.py`, `src/**/*.ts`. So
// only code spans, web links and clear emphasis are read as markup here. Everything else is text.

import { codeSpanFinder, matchAt } from './syntax.ts';

export interface Span {
  /** An `escape` is a character that shows only if it is escaped. A `mark` opens or closes emphasis. */
  type: 'text' | 'escape' | 'code' | 'mark' | 'address' | 'link';
  /** The span as it was written. */
  source: string;
  /** The text that the span displays or, for a link, its address. */
  text: string;
  /** A link's own text. */
  label?: Span[];
  /** True for an address that needs angle brackets to be read as it is. */
  isDelimited?: boolean;
}

const SPECIAL = /\\+|`+|\*+|~+|_+|<|!?\[|\](?=\()|\$|&(?=#?\w{1,32};)|https?:\/\/|(?<=www)\.|(?<=ftp):(?=\/\/)/gi;
/** A backslash that can only have been meant as an escape. Before other punctuation it is text, as in `\.`. */
const MEANT_ESCAPE =
  /\\(?:[`*_<>[\]&$~|]|!(?=\[)|:(?=\/\/))|(?<=www)\\\.|(?<=^|\n)\\[#+=:-]|(?<=(?:^|\n)\d{1,9})\\[.)]/iy;
/** A backslash before one of these would disappear. */
const ESCAPABLE = /[!-/:-@[-`{-~\n]|https?:|$/iy;
const BARE_ADDRESS = /https?:\/\/(?:(?!&#?\w{1,32};)[^\s<>`[\]\\|"])*/iy;
const DELIMITED_ADDRESS = /<(https?:\/\/(?:(?!&#?\w{1,32};)[^\s<>])+)>/iy;
const WEB_LINK = /\[([^[\]\\]*)\]\((https?:\/\/(?:[^\s()<>[\]`\\]|\([^\s()<>[\]`\\]*\))+)\)/iy;
const PLAIN_WORD = /[a-z\d./,;:)-]{0,200}(?:\s|$)/iy;
const LETTER = /[\p{L}\p{N}]/u;

interface Scan {
  text: string;
  isLabel: boolean;
  endOfSpan: ReturnType<typeof codeSpanFinder>;
  /** Of `$` and `~`, those that occur more than once, and so could enclose something. */
  paired: string[];
  /** The latest unclosed mark of each kind. */
  openers: Map<string, Span>;
}

/** The parts of a paragraph, a heading or a table's cell. */
export function spansOf(text: string, isLabel = false): Span[] {
  const paired = ['$', '~'].filter((mark) => text.indexOf(mark) !== text.lastIndexOf(mark));
  const scan: Scan = { text, isLabel, endOfSpan: codeSpanFinder(text), paired, openers: new Map() };
  const spans: Span[] = [];
  let at = 0;
  for (let match = matchAt(text, SPECIAL, 0); match; match = matchAt(text, SPECIAL, at)) {
    const span = spanAt(scan, match[0], match.index);
    if (match.index > at) spans.push(plain(text.slice(at, match.index)));
    spans.push(span);
    at = match.index + span.source.length;
  }
  return at < text.length ? [...spans, plain(text.slice(at))] : spans;
}

function plain(source: string): Span {
  return { type: 'text', source, text: source };
}

function escaped(source: string, text = source): Span {
  return { type: 'escape', source, text };
}

function spanAt(scan: Scan, token: string, at: number): Span {
  const { text } = scan;
  const end = at + token.length;
  switch (token[0]) {
    case '\\':
      return backslashesAt(text, token, at);
    case '`':
      return codeAt(scan, token, at) ?? escaped(token);
    case '*':
    case '~':
      return markAt(scan, token, at);
    case '_':
      return LETTER.test(text[at - 1] ?? '') && LETTER.test(text[end] ?? '') ? plain(token) : escaped(token);
    case '<':
      return angleBracketAt(scan, at);
    case '!':
      // An image becomes a link, which shows its alt text.
      return linkAt(text, at + 1) ? escaped('!') : plain('!');
    case '[':
      return linkAt(text, at) ?? (opensDefinition(text, at) ? escaped(token) : plain(token));
    case '$':
      return scan.paired.includes(token) ? escaped(token) : plain(token);
    case '.':
    case ':':
      // GitHub would turn the whole word into a link, including any backticks and backslashes in it.
      return matchAt(text, PLAIN_WORD, end) ? plain(token) : escaped(token);
    case ']':
    case '&':
      return escaped(token);
    default:
      return scan.isLabel ? plain(token) : addressAt(text, at);
  }
}

/** The span is read the same way after it has been escaped, so a spec can be revised any number of times. */
function backslashesAt(text: string, run: string, at: number): Span {
  const end = at + run.length;
  const half = run.slice(0, Math.floor(run.length / 2));
  const isOdd = run.length % 2 === 1;
  if (isOdd && matchAt(text, MEANT_ESCAPE, end - 1)) return escaped(text.slice(at, end + 1), half + text[end]);
  const wouldEscape = matchAt(text, ESCAPABLE, end) !== null;
  if (!isOdd && (wouldEscape || run.length > 2)) return escaped(run, half);
  return run.length === 1 && !wouldEscape ? plain(run) : escaped(run);
}

function codeAt({ text, endOfSpan }: Scan, ticks: string, at: number): Span | null {
  const end = endOfSpan(at, ticks.length);
  if (end === null) return null;
  const source = text.slice(at, end);
  // A line that begins with a tag or a footnote would start a new block, and nothing can be escaped inside code.
  if (/\n(?:<|\[\^)/.test(source)) return null;
  const code = source.slice(ticks.length, -ticks.length).replaceAll('\n', ' ');
  const isPadded = code.startsWith(' ') && code.endsWith(' ') && code.trim() !== '';
  return { type: 'code', source, text: isPadded ? code.slice(1, -1) : code };
}

/** Emphasis counts only around whole words, unlike the stars in `a*b*c`, `*.test.*` and a glob's directories. */
function markAt({ text, openers, paired }: Scan, run: string, at: number): Span {
  const before = text[at - 1] ?? ' ';
  const after = text[at + run.length] ?? ' ';
  if (/\s/.test(before) && /\s/.test(after) && at > 0 && before !== '\n') return plain(run);
  if (run === '~' && !paired.includes(run)) return plain(run);
  const span = escaped(run);
  if (!/^(\*{1,3}|~~)$/.test(run)) return span;
  const opener = openers.get(run);
  const inner = run === '*' ? /[\s/._-]/ : /[\s/]/;
  if (opener && !inner.test(before) && !/[a-z\d/]/i.test(after)) {
    opener.type = 'mark';
    span.type = 'mark';
    openers.delete(run);
  } else if (!inner.test(after) && !/[a-z\d/.]/i.test(before)) openers.set(run, span);
  return span;
}

function angleBracketAt({ text, isLabel }: Scan, at: number): Span {
  const [source, address] = (!isLabel && matchAt(text, DELIMITED_ADDRESS, at)) || [];
  if (source && address) return { type: 'address', source, text: address, isDelimited: true };
  return matchAt(text, /<=?(?:\s|$)/y, at) ? plain('<') : escaped('<');
}

function linkAt(text: string, at: number): Span | null {
  const [source, label = '', address = ''] = matchAt(text, WEB_LINK, at) ?? [];
  return source && label.trim() !== '' ? { type: 'link', source, text: address, label: spansOf(label, true) } : null;
}

/** A link definition can open a paragraph, and a footnote any of its lines. */
function opensDefinition(text: string, at: number): boolean {
  if (at === 0) return /^\[[^[\]]*(?:\]:|\[|\\\]|\]\()/.test(text) && text.includes(']:');
  return text[at - 1] === '\n' && text[at + 1] === '^';
}

function addressAt(text: string, at: number): Span {
  const word = matchAt(text, BARE_ADDRESS, at)?.[0] ?? '';
  let unopened = word.split(')').length - word.split('(').length;
  let end = word.length;
  // As on GitHub, trailing punctuation is not part of an address.
  while (/[?!.,:;*_~']/.test(word[end - 1] ?? '') || (word[end - 1] === ')' && unopened-- > 0)) end--;
  const isDelimited = /[*_~$]/.test(word) || /\S/.test(text[at + word.length] ?? '');
  return { type: 'address', source: word.slice(0, end), text: word.slice(0, end), isDelimited };
}
