// A linter that fails on the base, as a newer release of it often does, can still tell whether a change adds to its
// complaints. They are recognised by the places that they name, so no linter has to be known.

const MAX_LINE_LENGTH = 500;
const FILE = String.raw`[^\s:()]+\.[a-z]\w*`;
/** `a.go:1:2`, `a.py:1: text`, `a.ts(1,2)` and `A.java:[1,2]`, after at most a short mark such as `-->` or `[ERROR]`. */
const PLACE = new RegExp(String.raw`^\s*(?!at )(\S{1,9} +)?${FILE}(:\d+:|:\[\d+|\(\d+,)`);
/** ESLint names each file once, above its complaints. */
const PLACE_IN_FILE = /^\s+\d+:\d+\s+error\b/;
/** Tools that are written in Rust give the message on the line above such a place. */
const POINTS_AT_PLACE = /^\s*(-->|╭▸|┌─) /;
const ONLY_ADVICE = /(^|[\s[])(warn(ing)?|note|help|info)[:\]]/i;

/** The errors in a check's output that name their place, each on one line. */
export function complaintsIn(output: string): string[] {
  const lines = output.split('\n').map((line) => line.slice(0, MAX_LINE_LENGTH));
  return lines.flatMap((line, index) => {
    const whole = POINTS_AT_PLACE.test(line) ? `${lines[index - 1]?.trim()} ${line.trim()}` : line;
    return (PLACE.test(line) || PLACE_IN_FILE.test(line)) && !ONLY_ADVICE.test(whole) ? whole : [];
  });
}

/** Whether a compiler stopped early, as for a missing header. The number of its complaints then says nothing. */
export function gaveUp(output: string): boolean {
  return output.includes(': fatal error: ');
}

const ERROR_WORD = /\b(error|failed|failures?)\b/i;
/** Package managers end with a line that only says where to read more. */
const POINTS_ELSEWHERE = /complete log|for more information/i;

/** The line of a failed command's output that best says why. */
export function errorLineIn(output: string): string {
  // Maven marks each line of its closing advice as an error.
  const lines = output.split('\n').map((line) => line.replace(/^\[ERROR\]/, ''));
  const last = lines.findLast((line) => ERROR_WORD.test(line) && !POINTS_ELSEWHERE.test(line));
  return (complaintsIn(output)[0] ?? last ?? lines.at(-1) ?? '').trim();
}
