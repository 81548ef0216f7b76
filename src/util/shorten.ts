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
  return line.length > length ? `${line.slice(0, length - 1).replace(/\p{Cs}$/u, '')}…` : line;
}
