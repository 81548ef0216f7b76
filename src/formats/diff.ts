/** What a unified diff says of one file. */
export interface FileDiff {
  added: string[];
  removed: string[];
  /** The new-side lines that each hunk shows. */
  hunks: { start: number; count: number }[];
  binary: boolean;
}

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

/** Parses git's diff into a map by path. The diff must be made with `--no-renames` and `core.quotePath=false`. */
export function parseDiff(diff: string): Map<string, FileDiff> {
  const files = new Map<string, FileDiff>();
  let file: FileDiff | undefined;
  let inHunk = false;
  for (const line of diff.split('\n')) {
    if (line.startsWith('diff --git ')) {
      const path = pathOf(line.slice('diff --git '.length));
      // A file that becomes a symlink is listed twice.
      file = files.get(path) ?? { added: [], removed: [], hunks: [], binary: false };
      files.set(path, file);
      inHunk = false;
    } else if (line.startsWith('@@ ')) {
      const [, start = 0, count = 1] = /^@@ \S+ \+(\d+)(?:,(\d+))?/.exec(line) ?? [];
      file?.hunks.push({ start: Number(start), count: Number(count) });
      inHunk = true;
    } else if (inHunk) {
      if (line.startsWith('+')) file?.added.push(line.slice(1));
      if (line.startsWith('-')) file?.removed.push(line.slice(1));
    } else if (file && /^(Binary files |GIT binary patch)/.test(line)) {
      file.binary = true;
    }
  }
  return files;
}

/** Extracts the path from `a/PATH b/PATH`. Both halves are equally long, so the path may contain spaces. */
function pathOf(pair: string): string {
  const half = pair.slice((pair.length + 1) / 2);
  if (!half.startsWith('"')) return half.slice('b/'.length);
  return half
    .slice('"b/'.length, -1)
    .replace(/\\(?:([0-7]{3})|(.))/g, (_, octal: string | undefined, char: string) =>
      octal ? String.fromCharCode(Number.parseInt(octal, 8)) : (ESCAPES[char] ?? char),
    );
}

/** Tells whether a new-side line is inside a hunk, which is where GitHub accepts an inline comment. */
export function anchorsOf(diff: string): (file: string, line: number) => boolean {
  const files = parseDiff(diff);
  return (file, line) =>
    files.get(file)?.hunks.some(({ start, count }) => line >= start && line < start + count) ?? false;
}
