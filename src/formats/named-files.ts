const MENTION = /(?<![\w/.-])(?:\.\/|\/workspace\/)?(?=(artifacts\/[^\n`]{0,300}))/g;
/** A `FILE: NAME` line. It must be in capitals, as in the prompt, because prose cites files as `File: src/a.ts`. */
const DECLARATION = /^[ >*_-]{0,8}FILE[*_]{0,2} ?[:：][ *_`]{0,8}([^\n`]{1,300})/gm;
const PATH_CHARACTERS = /^[^\s"'()<>[\],;:、。，]*/;

/** The files that a relay's answer names, and the names that are no file under `artifacts/`. */
export function namedFiles(answer: string, existing: readonly string[]): { found: string[]; missing: string[] } {
  const found = new Set<string>();
  const missing = new Set<string>();
  const files = new Set(existing);
  const directories = new Set(existing.flatMap(directoriesOf));
  const longestFirst = [...new Set(existing.map(({ length }) => length))].sort((first, second) => second - first);
  const declared = [...answer.matchAll(DECLARATION)].map(([, name = '']) => name.replace(/^(\.\/|\/workspace\/)/, ''));
  for (const text of [...declared, ...[...answer.matchAll(MENTION)].map(([, rest = '']) => rest)]) {
    // A name may hold spaces, and some languages put none after it, so known names are tried first.
    const end = longestFirst.find(
      (length) => files.has(text.slice(0, length)) && !/^\.?[\w/-]/.test(text.slice(length)),
    );
    const word = (PATH_CHARACTERS.exec(text)?.[0] ?? '').replace(/(?<![.*_!?])[.*_!?]+$/, '');
    const directory = word.replace(/\/?$/, '/');
    if (end !== undefined) found.add(text.slice(0, end));
    else if (!/^(artifacts\/|none\/|\/)$/i.test(directory) && !directories.has(directory)) missing.add(word);
  }
  return { found: [...found], missing: [...missing] };
}

function directoriesOf(path: string): string[] {
  return Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index + 1));
}
