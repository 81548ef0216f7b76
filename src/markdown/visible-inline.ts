import { codeSpanFinder, LINK_ADDRESS, LINK_TITLE, matchAt, TAG } from './syntax.ts';
import { type Notes, visibleMarkup } from './visible-html.ts';

/** How a paragraph looks up links and reports footnotes in its document. */
export interface InlineContext extends Notes {
  /** Gives the address that a reference link's label stands for. */
  resolve(label: string): string | undefined;
  cite(footnote: string): void;
}

const AUTOLINK = /<(?:[a-z][a-z\d+.-]{1,31}:[^\s<>]*|[\w.!#$%&'*+/=?^`{|}~-]+@[a-z\d][a-z\d.-]*)>/iy;
const INLINE_TAG = new RegExp(TAG, 'iy');
const TARGET = new RegExp(
  String.raw`\([ \t\n]*(?![ \t\n])(<(?:\\.|[^<>\n\\])*>|(?!<)${LINK_ADDRESS})(?:[ \t\n]+(${LINK_TITLE}))?[ \t\n]*\)`,
  'y',
);
const LABEL = /\[((?:\\[\s\S]|[^[\]\\]){0,999})\]/y;
const MAX_LABEL = 999;
/** The start and the end of each kind of raw HTML that displays nothing. */
const SILENT: [RegExp, string][] = [
  [/<!--/y, '-->'],
  [/<\?/y, '?>'],
  [/<!\[CDATA\[/y, ']]>'],
  [/<![a-z]/iy, '>'],
];

interface Scan extends InlineContext {
  text: string;
  at: number;
  out: string[];
  /** Open brackets: where their text starts in `text`, and their place in `out`. */
  open: { from: number; index: number }[];
  /** Where the text of the latest link starts. No link can hold another, so earlier brackets are text. */
  lastLink: number;
  /** Closers known not to occur again. Searching for them anew each time would be quadratic. */
  absent: Set<string>;
  /** Images are reported at the end, since one may turn out to be in another's alt text. */
  images: { address: string; at: number }[];
  endOfSpan: ReturnType<typeof codeSpanFinder>;
}

/** What is displayed of a paragraph or heading. Links keep their address, and reference links become inline. */
export function visibleInline(text: string, context: InlineContext): string {
  const special = /\\[!-/:-@[-`{-~]|`+|<|!?\[|\]|&#?\w{1,32};|\b(?:https?:\/\/|www\.)(?=[a-z\d])/gi;
  let match = special.exec(text);
  if (!match) return text;
  const endOfSpan = codeSpanFinder(text);
  const images: Scan['images'] = [];
  const scan: Scan = {
    ...context,
    image: (address, at) => images.push({ address, at }),
    images,
    text,
    at: 0,
    out: [],
    open: [],
    lastLink: 0,
    absent: new Set(),
    endOfSpan,
  };
  for (; match; match = special.exec(text)) {
    scan.out.push(text.slice(scan.at, match.index));
    scan.at = special.lastIndex;
    const shown = step(scan, match[0], match.index);
    scan.out.push(shown);
    special.lastIndex = scan.at;
  }
  for (const { address, at } of images) context.image(address, at);
  return scan.out.join('') + text.slice(scan.at);
}

function step(scan: Scan, token: string, start: number): string {
  if (token.startsWith('&')) return visibleMarkup(token, start, scan);
  if (token === '<') return htmlAt(scan, start);
  if (token === ']') return linkEndAt(scan);
  if (token === '[' || token === '![') scan.open.push({ from: scan.at, index: scan.out.length });
  if (token.startsWith('`')) scan.at = scan.endOfSpan(start, token.length) ?? scan.at;
  // A bare address includes any backtick or backslash that touches it, so those escape nothing after it.
  if (/^[hw]/i.test(token) && scan.open.length === 0) take(scan, /[^\s<]*/y, scan.at);
  return scan.text.slice(start, scan.at);
}

function htmlAt(scan: Scan, start: number): string {
  const closer = SILENT.find(([opener]) => matchAt(scan.text, opener, start))?.[1];
  if (closer && !scan.absent.has(closer)) {
    const end = scan.text.indexOf(closer, start + 2);
    if (end < 0) scan.absent.add(closer);
    else {
      scan.at = end + closer.length;
      return visibleMarkup(scan.text.slice(start, scan.at), start, scan);
    }
  }
  const tag = take(scan, INLINE_TAG, start)?.[0];
  return tag ? visibleMarkup(tag, start, scan) : (take(scan, AUTOLINK, start)?.[0] ?? '<');
}

function linkEndAt(scan: Scan): string {
  const open = scan.open.pop();
  if (!open) return ']';
  const isImage = scan.out[open.index] === '![';
  const end = scan.at - 1;
  const label = end - open.from > MAX_LABEL ? '' : scan.text.slice(open.from, end);
  const address = isImage || open.from > scan.lastLink ? addressAt(scan, label) : undefined;
  if (address === undefined) {
    if (label.startsWith('^')) scan.cite(label.slice(1));
    return ']';
  }
  const plain = address.replace(/^<|>$/g, '');
  if (isImage) {
    while ((scan.images.at(-1)?.at ?? -1) >= open.from) scan.images.pop();
    if (plain) scan.image(plain, end);
    scan.out.length = open.index + 1;
  } else scan.lastLink = open.from;
  if (!/\s/.test(plain)) return `](${plain})`;
  scan.omit('address', end, plain);
  return ']()';
}

function addressAt(scan: Scan, ownLabel: string): string | undefined {
  const inline = take(scan, TARGET, scan.at);
  if (inline?.[2]) scan.omit('title', inline.index, inline[2]);
  if (inline) return inline[1];
  const label = matchAt(scan.text, LABEL, scan.at);
  const address = scan.resolve(label?.[1] || ownLabel);
  if (address !== undefined && label) scan.at += label[0].length;
  return address;
}

function take(scan: Scan, pattern: RegExp, at: number): RegExpExecArray | null {
  const match = matchAt(scan.text, pattern, at);
  if (match) scan.at = at + match[0].length;
  return match;
}
