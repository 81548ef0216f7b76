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
