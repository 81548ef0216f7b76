// Removes the quoted notification from a comment sent by e-mail. Mail programs translate their labels, so the quote is
// recognised by its layout.
import { splitLines } from '../util/text.ts';

/** The sender of a GitHub notification. GitHub masks e-mail addresses in comments sent by e-mail. */
const SENDER = /\*{3}@\*{3}\.\*{3}|notifications@github\.com|@(?:no)?reply\.github\.com/i;
const FOOTER = /^[>\s—]*Reply to this email directly(?:,| or) view it on GitHub/;
const QUOTED = /^ {0,3}>/;
/** An e-mail header, such as `From: …` or `件名：…`. */
const HEADER = /^[>\s*]*\p{L}[\p{L}\p{M} -]{0,24}\**\s?[:：]/u;
/** A divider line, such as `________` or `-----Original Message-----`. */
const DIVIDER = /^[>\s]*(?:_{8,}|-{2,}[^-]{0,60}-{2,}|—)\s*$/;

function isBlank(line: string): boolean {
  return /^[>\s]*$/.test(line);
}

/** Masks the lines of fenced code, because an e-mail pasted there is part of what the person wrote. */
function outsideCode(lines: readonly string[]): string[] {
  let fence: string | null = null;
  return lines.map((line) => {
    const marker = /^ {0,3}(`{3,}(?!.*`)|~{3,})/.exec(line)?.[1];
    const isCode = fence !== null || marker !== undefined;
    if (fence === null) fence = marker ?? null;
    else if (marker?.startsWith(fence)) fence = null;
    return isCode ? '`' : line;
  });
}

/** Where the blank lines and dividers above `index` begin. */
function aboveDividers(lines: readonly string[], index: number): number {
  return lines.slice(0, index).findLastIndex((line) => !isBlank(line) && !DIVIDER.test(line)) + 1;
}

/** Detects Outlook's form of a quote: a block of headers, and then the notification with no quote marks. */
function startsHeaders(lines: readonly string[], index: number): boolean {
  const block = lines.slice(index, index + 3);
  return SENDER.test(block[0] ?? '') && block.length === 3 && block.every((line) => HEADER.test(line));
}

/** Finds the first and last line of Gmail's or Apple Mail's `On DATE, SENDER wrote:`, which may be wrapped. */
function findAttribution(lines: readonly string[], hasFooter: boolean): [number, number] | null {
  for (const [last, line] of lines.entries()) {
    if (!/[:：]$/.test(line.trimEnd())) continue;
    const first = [last, last - 1, last - 2].find((index) => /\d[:.h]\d\d|\b20\d\d\b/.test(lines[index] ?? ''));
    const text = first === undefined ? [] : lines.slice(first, last + 1);
    if (first === undefined || text.some(isBlank)) continue;
    const isQuoting = QUOTED.test(lines.slice(last + 1, last + 4).find((next) => next.trim() !== '') ?? '');
    if (SENDER.test(text.join('')) ? isQuoting || hasFooter : isQuoting && hasFooter) return [first, last];
  }
  return null;
}

/** Returns a test for the notification's lines. A quoted part that the person answers below it is kept. */
function notificationIn(lines: readonly string[]): (index: number) => boolean {
  const headers = lines.findIndex((_, index) => startsHeaders(lines, index));
  const footer = lines.findIndex((line) => FOOTER.test(line));
  const [first, last] = findAttribution(headers < 0 ? lines : lines.slice(0, headers), footer >= 0) ?? [-1, -1];
  const from = (start: number) => (index: number) => index >= start;
  if (first < 0 && headers >= 0) return from(aboveDividers(lines, headers));
  if (footer >= 0 && !QUOTED.test(lines[footer] ?? '')) return from(first < 0 ? aboveDividers(lines, footer) : first);
  if (first < 0 && footer < 0) return () => false;

  const inQuote = footer >= 0 ? footer : lines.findLastIndex((line) => QUOTED.test(line)) + 1;
  const isAnswered = footer < 0 && lines.slice(inQuote).some((line) => !isBlank(line));
  const start = lines.slice(0, inQuote).findLastIndex((line) => !QUOTED.test(line) && (footer >= 0 || !isBlank(line)));
  const end = lines.findIndex((line, index) => index >= inQuote && !QUOTED.test(line));
  const isInQuote = (index: number): boolean => !isAnswered && index > start && (end < 0 || index < end);
  return (index) => (index >= first && index <= last) || isInQuote(index);
}

/** A comment without the notification that it quotes. A comment that quotes none comes back unchanged. */
export function withoutEmailQuote(body: string): string {
  const all = splitLines(body);
  const isNotification = notificationIn(outsideCode(all));
  const last = all.findLastIndex((_, index) => isNotification(index));
  if (last < 0) return body;
  // A signature delimiter (`-- `) counts only right below the notification. Elsewhere it may be the person's text.
  const isSigned = /^-- ?$/.test(all.slice(last + 1).find((line) => !isBlank(line)) ?? '');
  const own = all.slice(0, isSigned ? last : undefined).filter((_, index) => !isNotification(index));
  return own.join('\n').trimEnd();
}
