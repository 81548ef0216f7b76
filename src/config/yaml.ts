import {
  type Document,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  Scalar,
  visit,
  type YAMLError,
} from 'yaml';
import { messageOf } from '../util/failure.ts';
import { LIMITS } from '../util/limits.ts';
import { codeSpan, fold } from '../util/text.ts';
import { findSlips, oddCharacter } from './slips.ts';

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
  /** Names an invisible character on a problem's line, as that is likely to be the cause. */
  explain(problems: readonly Problem[]): Problem[];
}

const MAX_ALIASES = 100;
const TOO_DEEP = `Settings are nested more than ${LIMITS.configDepth} levels deep.`;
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

/** Lists whose items often hold `: `, which makes YAML read an item without quotes as a map. */
const COLON_KEYS = new Set(['labels', 'trailers']);

/** An error after which the rest of the file cannot be checked. */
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
  const explain = (problems: readonly Problem[]): Problem[] =>
    problems.map((problem) => withOddCharacter(problem, lines));
  const unread = (problems: Problem[]): Yaml => ({ value: undefined, problems, warnings: [], lineOf, explain });
  const problems = [...document.errors, ...document.warnings].map((error) => ({
    line: lineAt(error.pos[0]),
    text: describeSyntax(error),
  }));
  const fence = lines.findIndex((line) => line.startsWith('```'));
  if (fence >= 0) return unread([{ line: fence + 1, text: 'A Markdown code fence was copied too. Remove its lines.' }]);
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

function describeSyntax({ code, message }: YAMLError): string {
  if (code === 'RESOURCE_EXHAUSTION') return TOO_DEEP;
  if (code === 'MULTIPLE_DOCS') return 'A second YAML document starts here. Remove the `---`.';
  if (code === 'TAB_AS_INDENT') return 'This line is indented with a tab. YAML needs spaces.';
  return `This is not valid YAML: ${codeSpan(message)}. If a value starts with a symbol or holds \`: \`, put it in single quotes.`;
}

function withOddCharacter({ line, text }: Problem, lines: readonly string[]): Problem {
  const odd = !text.includes('(U+') && oddCharacter(lines[line - 1]?.replace(/(^|\s)#.*/, '') ?? '');
  return { line, text: odd ? `${text} This line has ${odd}: type it again, with plain spaces and colons.` : text };
}

function asText(item: unknown, text: string): unknown {
  const [pair, ...others] = isMap(item) ? item.items : [];
  if (!isScalar(pair?.key) || !isScalar(pair.value) || others.length > 0) return item;
  const source = text.slice(pair.key.range?.[0], pair.value.range?.[1]);
  return Object.assign(new Scalar(source), { source, range: pair.key.range });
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
        if (COLON_KEYS.has(name) && isSeq(value)) value.items = value.items.map((item) => asText(item, text));
        for (const item of isSeq(value) ? value.items : [value]) {
          if (!isScalar(item) || item.value === null) continue;
          if (TEXT_KEYS.has(name)) item.value = item.source;
          // Keep the source text, because YAML joins lines with spaces, and a path may contain spaces too.
          if (name === 'protected' && item.type === 'PLAIN') item.value = text.slice(item.range?.[0], item.range?.[1]);
        }
      }
    },
    Scalar(role, scalar) {
      // YAML silently reads `gate：x` as one word, and an indent of no-break spaces as part of a key.
      const isKey = role === 'key' || role === null;
      const pattern = isKey ? /：|(^|:)[^\S ]/ : /^\w+:[^\S \n]/;
      const odd =
        (isKey || scalar.type === 'PLAIN') && pattern.test(scalar.source ?? '') && oddCharacter(scalar.source ?? '');
      if (odd)
        throw new Unreadable(
          scalar.range?.[0] ?? 0,
          `This line has ${odd}. YAML needs a plain \`:\` and plain spaces.`,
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
