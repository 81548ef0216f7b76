const MAX_SPAN = 300;

/** Splits a text into lines, whatever its line endings, and drops a BOM. */
export function splitLines(text: string): string[] {
  return text.replace(/^\uFEFF/, '').split(/\r\n?|\n/);
}

/** Joins lines and drops blank ones at both ends. The first line keeps its indent, which may make it code. */
export function joinLines(lines: readonly string[]): string {
  const first = lines.findIndex((line) => line.trim() !== '');
  return first < 0 ? '' : lines.slice(first).join('\n').trimEnd();
}

/** Normalises a keyword for comparison (NFKC, lower case). Do not use it on text that is stored or shown. */
export function fold(text: string): string {
  return text.normalize('NFKC').toLowerCase().trim();
}

/** Converts full-width ASCII to plain ASCII. Indexes do not change, so a match can be used to slice the original. */
export function narrow(text: string): string {
  return text.replace(/[\uFF01-\uFF5E\u3000]/g, (wide) => wide.normalize('NFKC'));
}

/** Formats untrusted text as Markdown inline code, on one line. */
export function codeSpan(text: string): string {
  const short = text.length > MAX_SPAN ? `${[...text.slice(0, MAX_SPAN)].slice(0, -1).join('')}…` : text;
  const flat = short.replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, '\uFFFD') || ' ';
  const ticks = '`'.repeat(longestTicks(flat) + 1);
  return ticks.length > 1 ? `${ticks} ${flat} ${ticks}` : `\`${flat}\``;
}

/** Wraps text in a Markdown code fence that is longer than any run of backticks in the text. */
export function codeBlock(text: string, language: string): string {
  const fence = '`'.repeat(Math.max(3, longestTicks(text) + 1));
  return `${fence}${language}\n${text}\n${fence}`;
}

/** Quotes every line, whatever ends it, so that none can pass for a heading and a cut keeps the quoting. */
export function blockQuote(text: string): string {
  return text
    .split(/\r\n|[\n\v\f\r\x85\u2028\u2029]/)
    .map((line) => `> ${line}`.trimEnd())
    .join('\n');
}

function longestTicks(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
}

/** Whether a text only says that there is nothing to list. */
export function isNone(text: string): boolean {
  const words = text.length > 80 ? text : fold(text).replace(/[*_`()[\].。!]/g, '');
  return /^(none( (at this time|for now|so far|found|identified))?|n\/a|nothing|no (open )?(questions|findings|issues)( found)?|(特に)?(なし|無し|ありません)|暂?无|無|没有|없음)$/.test(
    words,
  );
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, (space) => (/[\n\r\u2028\u2029]/.test(space) ? ' ' : space)).trim();
}

export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Null if the bytes are not UTF-8. */
export function decodeUtf8(bytes: Uint8Array): string | null {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    return null;
  }
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}

export function duration(seconds: number): string {
  const whole = Math.round(seconds);
  return whole < 60 ? `${whole} s` : `${Math.floor(whole / 60)} min${whole % 60 ? ` ${whole % 60} s` : ''}`;
}

/** Percent-encodes a path for a URL, including the parentheses that would end a Markdown link. */
export function urlText(text: string): string {
  const encoded = encodeURIComponent(Buffer.from(text).toString());
  return encoded.replaceAll('(', '%28').replaceAll(')', '%29').replaceAll('%2F', '/');
}

/** Joins the first `max` items with commas, and counts the rest: "a, b and 3 more". */
export function listSome(items: readonly (string | number)[], max: number): string {
  return items.slice(0, max).join(', ') + (items.length > max ? ` and ${items.length - max} more` : '');
}

const END_CUT = '\n[… the rest was cut]';
const START_CUT = '[… the start was cut]\n';

/** The start of a text, within `maxBytes` of UTF-8 including the note that it was cut. */
export function head(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const bytes = Buffer.from(text);
  const note = noteWithin(END_CUT, maxBytes);
  let end = Math.max(0, maxBytes - Buffer.byteLength(note));
  while (continues(bytes[end])) end--;
  return bytes.toString('utf8', 0, end) + note;
}

/** The end of a text, within `maxBytes` of UTF-8 including the note that it was cut. */
export function tail(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const bytes = Buffer.from(text);
  const note = noteWithin(START_CUT, maxBytes);
  let start = bytes.length - Math.max(0, maxBytes - Buffer.byteLength(note));
  while (continues(bytes[start])) start++;
  return note + bytes.toString('utf8', start);
}

function noteWithin(note: string, maxBytes: number): string {
  return [note, '…'].find((each) => Buffer.byteLength(each) <= maxBytes) ?? '';
}

/** Whether a byte of UTF-8 is in the middle of a character. */
function continues(byte: number | undefined): boolean {
  return ((byte ?? 0) & 0xc0) === 0x80;
}

/** Collapses a text to one line of at most `length` characters. */
export function shortLine(text: string, length: number): string {
  const line = text
    .slice(0, length * 4)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  return shorten(line, length);
}

/** Cuts a text to at most `length` UTF-16 units, with an ellipsis, and never in the middle of a character. */
export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).replace(/\p{Surrogate}$/u, '')}…` : text;
}
