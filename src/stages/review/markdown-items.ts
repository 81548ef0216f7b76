// The two kinds of item in a Markdown review: an answer, and a finding.
import { Finding } from '../../formats/results.ts';
import { narrow } from '../../util/text.ts';

export interface Answer {
  /** A criterion's number, or an id such as `F1`, `R2` or `T3`. */
  id: string;
  status: 'yes' | 'no' | 'unchecked' | 'unclear';
  note: string;
  /** Set if the answer closes a finding as mistaken, and not as fixed. */
  withdrawn?: true;
}

/** An id, and perhaps a title in brackets: `R1 (the buffer):`. */
const LABEL = /^[*_`]*(?:criterion )?([FRT]?\d{1,9})[*_`]*(?: ?\([^()\n]{0,200}\))?[*_`]*(?: ?:|\.(?!\d)| [-–—])[*_]*/i;
/** The delimiters around a status, which tell it from the same word in a sentence. */
const OPENS = String.raw`(?:^|:|\s[-–—])[\s*_\`]{0,9}`;
const CLOSES = String.raw`[*_\`]{0,3}(?: {0,9}(?:\n|$)|[.!](?=[\s*_]|$)[*_]{0,3}|[:。]| [-–—] )`;
const SENTENCE_END = /[.!?](?:\s|$)|[。\n]/;
/** A note that begins with a reservation takes back the status before it. */
const RESERVATION = /^[\s*_(]*(but|however|except|apart from|aside from|(al)?though)\b/i;
/** So does a word such as "partly", unless it describes something else, as in "partly written files". */
const IN_PART =
  /(^|[.,;:(–—-]|\b(but|only|is))[\s*_]{0,9}(partly|partial(ly)?|in part|mostly|almost|not (fully|completely|entirely|quite))[*_]{0,3} ?([.,;:)!\n–—]|- |$|(fixed|mended|met|intended)\b)/i;

function statusPatterns(word: string): Record<'yes' | 'no' | 'unchecked', RegExp> {
  return {
    // A negative status counts wherever it begins a sentence or a field, whatever follows it.
    // "Unmet" is an ordinary adjective too, so it counts only where no word follows it.
    no: new RegExp(
      String.raw`(?:${OPENS}|[.;]\s)(?:not (?:${word})(?![a-z])|un(?:${word})(?! ?[a-z]))[*_\`.,:;。]{0,4}`,
      'i',
    ),
    unchecked: new RegExp(String.raw`${OPENS}not checked(?![a-z])[*_\`.,:;。]{0,4}`, 'i'),
    yes: new RegExp(`${OPENS}(?:${word})${CLOSES}`, 'i'),
  };
}

const MET = statusPatterns('met');
const PATTERNS_BY_LETTER: Record<string, typeof MET> = {
  F: statusPatterns('fixed|mended|withdrawn'),
  T: statusPatterns('intended'),
};

/** Hides what only looks like a status: quoted code, and a line break within a sentence. The length stays the same. */
function statusText(text: string): string {
  return narrow(text)
    .replace(/`[^`\n]*`/g, (code) => (code.includes(':') ? 'x'.repeat(code.length) : code))
    .replace(/\n(?= *\p{Ll})(?! *not )/gu, ' ');
}

/** Whether the words around a positive status leave it in doubt. */
function isQualified(text: string, { index, 0: status }: RegExpExecArray): boolean {
  const [before, after] = [text.slice(0, index), text.slice(index + status.length)];
  return SENTENCE_END.test(before) || RESERVATION.test(after) || IN_PART.test(before) || IN_PART.test(after);
}

/** Reads `ID: STATUS. NOTE`. A title may stand before the status, as in `1: No-op on an empty list: met`. */
export function readAnswer(item: string): Answer | null {
  const label = LABEL.exec(narrow(item));
  if (!label?.[1]) return null;
  const id = label[1].toUpperCase().replace(/(?<=^\D?)0+(?=\d)/, '');
  const text = item.slice(label[0].length).trim();
  const plain = statusText(text);
  const patterns = PATTERNS_BY_LETTER[id.charAt(0)] ?? MET;
  for (const status of ['no', 'unchecked', 'yes'] as const) {
    const match = patterns[status].exec(plain);
    if (!match || (status === 'yes' && isQualified(plain, match))) continue;
    const note = match.index === 0 ? text.slice(match[0].length).trim() : text;
    return { id, status, note, ...(status === 'yes' && /withdrawn/i.test(match[0]) && { withdrawn: true }) };
  }
  return { id, status: 'unclear', note: text };
}

const SEVERITY = /^[*_`]{0,3}\[(blocker|major|minor)\][*_`]{0,3}:?\s*/i;
/** A code span, a link, or a bare `path:line`. */
const PLACE =
  /^(?:`(?<code>[^`\n]{1,500})`|\[(?<title>[^\n]{0,500}?)\]\((?<address><[^<>\n]{1,500}>|\S{1,500})\)|(?<bare>\S{1,500}?:\d[\d:–-]{0,30}))(?:[:,]| [-–—])?(?:\s+|$)/;
const LINE = /(?::|#L)(?<line>\d{1,9})(?<column>:\d+)?(?<range>[-–]L?\d+)?[:`]?$/;
const FILE_NAME = /^[^\s(]*(\/[^\s(]+|\.[a-z]{1,5})$/;

/** Whether the text has the label of a blocker or major finding anywhere, other than in code or as a link. */
export function hasBlockingLabel(text: string): boolean {
  return /\[(blocker|major)\](?!\()/i.test(narrow(text).replace(/(`+)[^`]*\1/g, ''));
}

/** Reads `[SEVERITY] PLACE TEXT`, in which the place is optional. */
export function readFinding(item: string): Finding | null {
  const label = SEVERITY.exec(narrow(item));
  const severity = Finding.shape.severity.safeParse(label?.[1]?.toLowerCase()).data;
  if (!label || !severity) return null;
  const rest = item.slice(label[0].length);
  const place = PLACE.exec(rest);
  const { code, bare, address, title = '' } = place?.groups ?? {};
  const written = code ?? bare ?? address?.replace(/^<|>$/g, '') ?? '';
  const file = written.replace(LINE, '');
  const { line, column, range } = (LINE.exec(written) ?? LINE.exec(title))?.groups ?? {};
  if (!place || file.includes('://') || !(line || FILE_NAME.test(file))) {
    return { severity, file: null, line: null, text: rest || item };
  }
  // The place stays in the text if it says more than the file and the line.
  const saysMore = range || column || !file.endsWith(title.replace(LINE, '').replaceAll('`', ''));
  const text = (!saysMore && rest.slice(place[0].length)) || rest;
  return {
    severity,
    file,
    line: Number(line) || null,
    // An inline comment is on one line, so GitHub would apply a suggestion for several lines to that line alone.
    text: range ? text.replace(/^( *(?:`{3,}|~{3,}) *)suggestion\b/gm, '$1text') : text,
  };
}
