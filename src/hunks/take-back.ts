// Writes a file with one hunk taken back.
import type { Edit, Line, Range } from './source.ts';
import type { Syntax } from './syntax.ts';

/** Lines of the new file, and the old ones that return in their place. */
export interface Replacement extends Range {
  lines: Line[];
}

interface EditedFile {
  old: readonly Line[];
  lines: readonly Line[];
  edits: readonly Edit[];
  syntax: Syntax;
}

function replace(lines: readonly Line[], replacements: readonly Replacement[]): Line[] {
  const ordered = replacements.toSorted((one, other) => one.start - other.start || one.end - other.end);
  const ends = [0, ...ordered.map(({ end }) => end)];
  return [...ordered, { start: lines.length, lines: [] }].flatMap((next, at) => [
    ...lines.slice(ends[at], next.start),
    ...next.lines,
  ]);
}

function wordsOf(lines: readonly Line[]): Set<string> {
  return new Set(lines.flatMap(({ text, role }) => (role === 'import' ? [] : (text.match(/\w+/g) ?? []))));
}

/** The names that a line may import, if it can be added or removed alone. */
function importedBy({ text, role, balance }: Line): string[] {
  return role === 'import' && balance === 0 ? (text.replace(/[\w.@-]*\//g, '').match(/\w+/g) ?? []) : [];
}

/** An import follows the code that uses it, because the old code may need one and Go refuses an unused one. */
function importsFor({ old, lines, edits }: EditedFile, replacements: readonly Replacement[]): Replacement[] {
  const [used, needed] = [wordsOf(lines), wordsOf(replace(lines, replacements))];
  const isMissing = (line: Line): boolean => importedBy(line).some((name) => needed.has(name) && !used.has(name));
  const isUnused = (line: Line): boolean =>
    importedBy(line).some((name) => used.has(name)) && !importedBy(line).some((name) => needed.has(name));
  const isFree = ({ start }: Range): boolean => !replacements.some((one) => one.start < start && start < one.end);
  return edits
    .flatMap(({ before, after: { start, end } }) => [
      { start, end: start, lines: old.slice(before.start, before.end).filter(isMissing) },
      ...lines
        .slice(start, end)
        .flatMap((line, at) => (isUnused(line) ? { start: start + at, end: start + at + 1, lines: [] } : [])),
    ])
    .filter(isFree);
}

/** Python needs a statement where a block would be left empty. */
function keepingBlock({ lines, syntax }: EditedFile, replacement: Replacement): Replacement {
  const first = lines[replacement.start];
  if (!syntax.emptyBlock || !first || replacement.lines.length > 0) return replacement;
  const opensBlock = lines
    .slice(0, replacement.start)
    .findLast(({ text }) => text)
    ?.text.endsWith(':');
  const next = lines.slice(replacement.end).find(({ text }) => text);
  if (!opensBlock || !Number.isFinite(first.indent) || (next && next.indent >= first.indent)) return replacement;
  return {
    ...replacement,
    lines: [{ ...first, raw: `${first.raw.slice(0, first.indent)}${syntax.emptyBlock}\n`, text: '' }],
  };
}

export function takeBack(file: EditedFile, replacements: readonly Replacement[]): string {
  const all = [...importsFor(file, replacements), ...replacements.map((one) => keepingBlock(file, one))];
  return replace(file.lines, all)
    .map(({ raw }) => raw)
    .join('');
}
