import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit, type YAMLError } from 'yaml';
import { messageOf } from '../util/failure.ts';
import { LIMITS } from '../util/limits.ts';
import { codeSpan, fold } from '../util/text.ts';
import { describeOdd, oddCharacter, oddSyntax } from './characters.ts';
import { findSlips, quoted } from './slips.ts';

export type KeyPath = readonly PropertyKey[];

export interface Problem {
  line: number;
  text: string;
}

export interface Yaml {
  /** Undefined if the text could not be read at all. */
  value: unknown;
  problems: Problem[];
  warnings: Problem[];
  /** The line of a key, or of the nearest key above it that the file has. */
  lineOf(path: KeyPath): number;
  /** Puts an invisible character, which is the cause, in the place of the problems that follow from it. */
  explain(problems: readonly Problem[]): Problem[];
}

const MAX_ALIASES = 100;
const TOO_DEEP = `Settings are nested more than ${LIMITS.configDepth} levels deep.`;
const FENCE = 'A Markdown code fence was copied with the settings. Remove its lines.';
/** Keys whose values are text even where YAML sees a number or a boolean, as in `gate: true`. */
const TEXT_KEYS = new Set([
  'setup',
  'gate',
  'add_gate',
  'add_review',
  'implement',
  'labels',
  'paths',
  'format',
  'command',
  'model',
  'base_model',
  'provider',
  'project',
  'agent',
  'instructions',
  'protected',
]);

/** The start of a line whose value is text. */
const BEFORE_TEXT = new RegExp(`^\\s*(?:- +|(?:${[...TEXT_KEYS].join('|')}|allow_bots|allow): +)(?=\\S)`, 'i');

/** A problem after which the rest of the file cannot be judged. */
class Unreadable extends Error {
  readonly offset: number;

  constructor(offset: number, message: string) {
    super(message);
    this.offset = offset;
  }
}

/** Reads the config's YAML into plain data, with keys in lower case and keys without a value left out. */
export function readYaml(text: string): Yaml {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, uniqueKeys: false, prettyErrors: false });
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  const lineOf = (path: KeyPath): number => lineAt(offsetOf(document, path));
  const lines = text.split('\n');
  const literal = literalLines(document, lineAt);
  const explain = (problems: readonly Problem[]): Problem[] => withOddCharacters(problems, lines, literal);
  const unread = (problems: Problem[]): Yaml => ({ value: undefined, problems, warnings: [], lineOf, explain });
  const problems = [...document.errors, ...document.warnings].map((error) => {
    const line = lineAt(error.pos[0]);
    return { line, text: describeSyntax(error, lines[line - 1] ?? '') };
  });
  const fence = lines.findIndex((line) => line.startsWith('```'));
  if (fence >= 0) return unread([{ line: fence + 1, text: FENCE }]);
  if (problems.length > 0) return unread(problems.filter(({ line }, index) => line !== problems[index - 1]?.line));
  try {
    tidy(document, text, (offset, problem) => problems.push({ line: lineAt(offset), text: problem }));
    const value = withoutNulls(document.toJS({ maxAliasCount: MAX_ALIASES }) ?? {}, 0);
    const warnings: Problem[] = [];
    for (const slip of findSlips(document, text)) {
      (slip.isWarning ? warnings : problems).push({ line: lineAt(slip.offset), text: slip.text });
    }
    return { value, problems, warnings, lineOf, explain };
  } catch (error) {
    const line = lineAt(error instanceof Unreadable ? error.offset : 0);
    return unread([...problems, { line, text: messageOf(error) }]);
  }
}

function describeSyntax(error: YAMLError, line: string): string {
  if (error.code === 'RESOURCE_EXHAUSTION') return TOO_DEEP;
  if (error.code === 'MULTIPLE_DOCS') return 'A second YAML document starts here. Remove the `---`.';
  return `This is not valid YAML: ${codeSpan(error.message)}.${quotingAdvice(line)}`;
}

function quotingAdvice(line: string): string {
  const value = BEFORE_TEXT.test(line) ? line.replace(BEFORE_TEXT, '') : '';
  if (/^\[?(["'])[^"']*\1,? *["']/.test(value)) return ' Write several values as a list: `[a, b]`.';
  return /^[^\w\s|>]|: /.test(value) ? ` If the value is one text, write it in quotes: ${quoted(value)}.` : '';
}

/** The lines that continue a block or a quoted text, where any character is allowed. */
function literalLines(document: Document, lineAt: (offset: number) => number): Set<number> {
  const lines = new Set<number>();
  if (document.errors.some(({ code }) => code === 'RESOURCE_EXHAUSTION')) return lines;
  visit(document, {
    Collection: (_, __, ancestors) => (ancestors.length > 2 * LIMITS.configDepth ? visit.SKIP : undefined),
    Scalar(_, { type, range }) {
      if (type === 'PLAIN' || !range) return;
      for (let line = lineAt(range[0]) + 1; line <= lineAt(range[1] - 1); line++) lines.add(line);
    },
  });
  return lines;
}

function withOddCharacters(problems: readonly Problem[], lines: string[], literal: Set<number>): Problem[] {
  const causes = lines.flatMap((line, index) => {
    const text = literal.has(index + 1) ? null : oddSyntax(line);
    return text ? { line: index + 1, text } : [];
  });
  if (causes.length > 0) return causes;
  return problems.map(({ line, text }) => {
    const odd = text.includes('(U+') ? null : oddCharacter(lines[line - 1]?.replace(/(^|\s)#.*/, '') ?? '');
    return { line, text: odd ? `${text} ${describeOdd(odd)}` : text };
  });
}

function tidy(document: Document, text: string, report: (offset: number, problem: string) => void): void {
  let aliases = 0;
  visit(document, {
    Map(_, map, ancestors) {
      if (ancestors.length > 2 * LIMITS.configDepth) throw new Unreadable(map.range?.[0] ?? 0, TOO_DEEP);
      const holdsModelNames = document.get('prices', true) === map;
      const seen = new Set<string>();
      for (const { key, value } of map.items) {
        if (!isScalar(key) || key.source === '<<') continue;
        const name = holdsModelNames ? String(key.source) : fold(String(key.source));
        if (seen.has(name)) report(key.range?.[0] ?? 0, `${codeSpan(name)} is set twice. Keep one of them.`);
        seen.add(name);
        key.value = name;
        for (const item of isSeq(value) ? value.items : [value]) {
          if (!isScalar(item) || item.value === null) continue;
          if (TEXT_KEYS.has(name)) item.value = item.source;
          // YAML joins lines with spaces, which a path may hold too.
          if (name === 'protected' && item.type === 'PLAIN') item.value = text.slice(item.range?.[0], item.range?.[1]);
        }
      }
    },
    Scalar(role, scalar) {
      // YAML takes `gate：x` for one word, and an indent of no-break spaces for part of a key, and sees nothing wrong.
      const isKey = role === 'key' || role === null;
      const odd = isKey && /：|(^|:)[^\S ]/.test(scalar.source ?? '') && oddCharacter(scalar.source ?? '');
      if (odd)
        throw new Unreadable(
          scalar.range?.[0] ?? 0,
          `This line has ${odd.name}. YAML needs a plain \`:\` and plain spaces.`,
        );
    },
    Alias(_, alias) {
      const offset = alias.range?.[0] ?? 0;
      if (++aliases > MAX_ALIASES) throw new Unreadable(offset, `There are more than ${MAX_ALIASES} aliases.`);
      if (alias.resolve(document)) return;
      const name = codeSpan(`*${alias.source}`);
      throw new Unreadable(offset, `${name} is read as a YAML alias. Put a value that starts with \`*\` in quotes.`);
    },
  });
}

function withoutNulls(value: unknown, depth: number): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (depth >= LIMITS.configDepth) throw new Error(TOO_DEEP);
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item, depth + 1));
  const entries = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(entries.map(([key, item]) => [key, withoutNulls(item, depth + 1)]));
}

function offsetOf(document: Document, path: KeyPath): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const marker = isSeq(node) ? node.items[Number(step)] : pair?.key;
    if (!isNode(marker)) break;
    offset = marker.range?.[0] ?? offset;
    node = pair ? pair.value : marker;
  }
  return offset;
}
