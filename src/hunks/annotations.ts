// Finds the type annotations of languages that run without them, where no test can notice a change to one.

/** A start, and an end that is not included. */
export type Span = [start: number, end: number];

const MAX_TYPE_LENGTH = 2000;

/** The position of the innermost bracket that is open at each position, or -1. */
function openBrackets(masked: string): Int32Array {
  const open: number[] = [];
  return Int32Array.from({ length: masked.length }, (_, at) => {
    const char = masked.charAt(at);
    if (')]}'.includes(char)) open.pop();
    const innermost = open.at(-1) ?? -1;
    if ('([{'.includes(char)) open.push(at);
    return innermost;
  });
}

/** The span from a match to the end of the type that follows it. `stop` is tried outside the type's own brackets. */
function throughType(masked: string, { index, 0: text }: RegExpExecArray, stop: RegExp): Span {
  const start = index + text.length;
  let depth = 0;
  for (let at = start; at < Math.min(masked.length, start + MAX_TYPE_LENGTH); at += 1) {
    const char = masked.charAt(at);
    if (depth === 0 && at > start && stop.test(masked.slice(at, at + 3))) return [index, at];
    if ('([{<'.includes(char)) depth += 1;
    if (')]}'.includes(char) || (char === '>' && masked[at - 1] !== '=')) depth -= 1;
    if (depth < 0) return [index, at];
  }
  return [index, index];
}

const END_OF_TYPE = /^([,;\n]|=[^>])/;
const PARAMETER = /\??:(?<=(?:[(,]\s*(?:(?:public|private|protected|readonly) )*(?:\.{3})?\w+|[}\]])\??:) */g;

export function typeScriptAnnotations(masked: string): Span[] {
  const open = openBrackets(masked);
  const find = (pattern: RegExp, stop: RegExp, fits = (_at: number): boolean => true): Span[] =>
    [...masked.matchAll(pattern)].filter(({ index }) => fits(index)).map((match) => throughType(masked, match, stop));
  return [
    ...find(PARAMETER, END_OF_TYPE, (at) => masked[open[at] ?? -1] === '('),
    ...find(/[?!]?:(?<=\b(?:const|let|var|public|private|protected|readonly|static) #?\w+[?!]?:) */g, END_OF_TYPE),
    ...find(/:(?<=\):)(?<!\bcase .*) */g, /^([;\n]| \{| =>)/),
    ...find(/ (?:as|satisfies) /g, /^([,;\n]| [?:=+*-]| &&| \|\|)/),
    ...[...masked.matchAll(/<(?<=\w<)[\w ,.[\]|<>=]{1,200}>(?=\()|!(?<=[\w)\]]!)(?!=)|\breadonly /g)].map(
      ({ index, 0: text }): Span => [index, index + text.length],
    ),
  ];
}

export function pythonAnnotations(masked: string): Span[] {
  const open = openBrackets(masked);
  const isInSignature = (at: number): boolean =>
    /\bdef \w+$/.test(masked.slice(Math.max(0, (open[at] ?? 0) - 200), Math.max(0, open[at] ?? 0)));
  const variable = /:(?<=(?:^|\n)[ \t]*(?!(?:else|try|finally|except):)[\w.]+:) */g;
  return [
    ...[...masked.matchAll(PARAMETER)].filter(({ index }) => isInSignature(index)),
    ...[...masked.matchAll(variable)].filter(({ index }) => open[index] === -1),
    ...masked.matchAll(/-> */g),
  ].map((match) => throughType(masked, match, /^[,:=\n]/));
}
