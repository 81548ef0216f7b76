import { codeSpan, shortLine } from '../util/text.ts';
import { redactTokens } from '../util/tokens.ts';

const MAX_ITEMS = 10;
const MAX_LINES = 5;
const MAX_EXCERPT = 80;

/** How to name each kind of hidden text, given its place and an excerpt as code. */
const PHRASES = {
  definition: (place, code) => `${place}, which GitHub reads as a link definition and hides: ${code}`,
  footnote: (place, code) => `the footnote on ${place}, which GitHub hides because nothing refers to it: ${code}`,
  html: (place, code) => `${code} on ${place}, which GitHub reads as HTML and hides`,
  attributes: (place, code) => `part of ${code} on ${place}, which GitHub reads as an HTML tag`,
  speck: (place) => `the image on ${place}, which is displayed too small to see`,
  title: (place, code) => `the link's title on ${place}: ${code}`,
  address: (place, code) => `the link's address on ${place}, which holds spaces: ${code}`,
  cells: (place, code) => `the cells on ${place} that are past the table's last column: ${code}`,
  fence: (place, code) => `the words after the code fence on ${place}: ${code}`,
  unclosed: (place) => `the text after the HTML on ${place}, which is not closed and so hides what follows`,
  nested: (place) => `the text from ${place}, which is nested in too many lists or quotes`,
} satisfies Record<string, (place: string, code: string) => string>;

/** These kinds are common and seldom matter, as in an issue template, so each is reported as one item. */
const GROUPED = {
  comment: ['an HTML comment', 'HTML comments'],
  invisible: ['invisible characters', 'invisible characters'],
} as const;

export interface Omission {
  kind: keyof typeof PHRASES | keyof typeof GROUPED;
  /** The line number, counted from 0. */
  line: number;
  source: string;
}

/** Short Markdown phrases that tell a maintainer what was left out, and where. */
export function describeOmissions(omissions: readonly Omission[]): string[] {
  const inOrder = omissions.toSorted((first, second) => first.line - second.line);
  const single = inOrder.flatMap(({ kind, line, source }) =>
    kind === 'comment' || kind === 'invisible' ? [] : [{ phrase: PHRASES[kind], line, source }],
  );
  const rest = single.slice(MAX_ITEMS).map(({ line }) => line);
  const grouped = Object.entries(GROUPED).flatMap(([name, [one, many]]) => {
    const lines = inOrder.filter(({ kind }) => kind === name).map(({ line }) => line);
    return lines.length > 0 ? [`${lines.length > 1 ? many : one} on ${placeOf(lines)}`] : [];
  });
  return [
    ...single.slice(0, MAX_ITEMS).map(({ phrase, line, source }) => phrase(placeOf([line]), excerpt(source))),
    ...(rest.length > 0 ? [`more of the kind on ${placeOf(rest)}`] : []),
    ...grouped,
  ];
}

function placeOf(lines: readonly number[]): string {
  const numbers = [...new Set(lines)].map((line) => String(line + 1));
  if (numbers.length === 1) return `line ${numbers[0]}`;
  const named =
    numbers.length > MAX_LINES ? [...numbers.slice(0, MAX_LINES), `${numbers.length - MAX_LINES} more`] : numbers;
  return `lines ${named.slice(0, -1).join(', ')} and ${named.at(-1)}`;
}

function excerpt(source: string): string {
  return codeSpan(shortLine(redactTokens(source), MAX_EXCERPT));
}

/** An issue template is full of HTML comments, and whoever writes one means it to be hidden. */
export function isMeantToBeHidden(omission: string): boolean {
  return /^(?:an HTML comment|HTML comments) on /.test(omission);
}
