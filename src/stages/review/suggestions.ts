// GitHub commits a suggestion in place of the lines that its comment is on, so those must be the lines that it is for.
import { splitLines } from '../../util/text.ts';

const SUGGESTION = /^(`{3,}|~{3,})suggestion[ \t]*\n((?:.*\n)*?)\1[ \t]*$/m;
const REPLACES = /^(`{3,}|~{3,})replaces[ \t]*\n((?:.*\n)*?)\1[ \t]*$\n*/m;

/** A finding whose place is a range of lines keeps that place at the start of its text. */
const RANGE = /^\S{1,500}(?::|#L)\d+[-–]L?\d/;

/** `line` is the last of the lines, and `start_line` the first if there are several. */
interface Placed {
  text: string;
  line: number | null;
  start_line?: number;
}

function linesOf(block: string): string[] {
  return splitLines(block)
    .slice(0, -1)
    .map((line) => line.trimEnd());
}

/** The number of the first of the quoted lines: at the line that the reviewer named, or at their only place. */
function startOf(quoted: readonly string[], file: readonly string[], line: number): number | undefined {
  const starts = file.flatMap((_, index) => (quoted.every((text, at) => file[index + at] === text) ? index + 1 : []));
  const named = starts.find((start) => start <= line && line < start + quoted.length);
  return named ?? (starts.length === 1 ? starts[0] : undefined);
}

/** A suggestion that repeats a neighbour of its line was written for more lines than that one. */
function spillsOver(lines: readonly string[], file: readonly string[], line: number): boolean {
  const [above, below] = [file[line - 2], file[line]];
  return lines.length > 1 && Boolean((above && lines[0] === above) || (below && lines.at(-1) === below));
}

export function hasSuggestion(text: string): boolean {
  return SUGGESTION.test(text);
}

/** Moves a finding onto the lines that its suggestion replaces. If they are not certain, it becomes plain code. */
export function placeSuggestion({ text, line }: Placed, content: string, isInDiff: (line: number) => boolean): Placed {
  const plain = { text: text.replace(/^(`{3,}|~{3,})(suggestion|replaces)[ \t]*$/gm, '$1'), line };
  if (line === null) return plain;
  const file = linesOf(`${content}\n`);
  const quoted = linesOf(REPLACES.exec(text)?.[2] ?? '');
  const start = quoted.length > 0 ? startOf(quoted, file, line) : line;
  if (start === undefined) return plain;
  const end = start + Math.max(quoted.length, 1) - 1;
  const isShown = Array.from({ length: end - start + 1 }, (_, index) => start + index).every(isInDiff);
  const suggested = linesOf(SUGGESTION.exec(text)?.[2] ?? '');
  const isGuess = quoted.length === 0 && (RANGE.test(text) || spillsOver(suggested, file, line));
  if (!isShown || isGuess) return plain;
  return { text: text.replace(REPLACES, ''), line: end, ...(start < end && { start_line: start }) };
}
