// Finds valid YAML that would silently weaken `gate` or `protected`: a dropped `!`, joined lines, a lost value, an
// invisible character. Other slips show in the parsed commands, which the status comment and `baton doctor` list.
import { type Document, isScalar, isSeq, type Pair, type Scalar, visit, type YAMLMap } from 'yaml';
import { codePointName, withoutInvisible } from '../util/invisible.ts';
import { codeSpan } from '../util/text.ts';

interface Slip {
  text: string;
  /** True if the author may have meant it, so that the file stays valid. */
  isWarning?: boolean;
}

/** One value of a setting, or one item of its list. */
interface Value {
  key: string;
  scalar: Scalar;
  text: string;
  /** The value as it is written in the file. */
  raw: string;
  /** The text after the value on its last line. */
  rest: string;
  /** The text between the key and the `[` of its list. Null if the value is not in brackets. */
  beforeBracket: string | null;
}

const GATE_KEYS = new Set(['gate', 'add_gate']);

const ODD = /(?![ \t\n])[\p{Z}\p{Cc}\p{Default_Ignorable_Code_Point}：]/u;
const ODD_NAMES: Record<string, string> = {
  '\u00A0': 'a no-break space',
  '\u3000': 'a full-width space',
  '\u200B': 'a zero-width space',
  '：': 'a full-width colon',
};

/** Names the first character that looks like a plain space or colon, or like nothing: "a no-break space (U+00A0)". */
export function oddCharacter(text: string): string | null {
  const character = ODD.exec(text)?.[0];
  return character ? `${ODD_NAMES[character] ?? 'an invisible character'} (${codePointName(character)})` : null;
}

/** A text in YAML's single quotes, inside which nothing is special. */
function quoted(text: string): string {
  return codeSpan(`'${text.trim().replaceAll("'", "''")}'`);
}

/** YAML reads `! a` as a tag, and the shell's `[ -f a ]` as a list. */
function shellSyntax({ key, scalar, raw, beforeBracket }: Value): Slip | null {
  const isShellTest = GATE_KEYS.has(key) && beforeBracket !== null && raw.startsWith('-');
  const isNegatedList = /^: +! +$/.test(beforeBracket ?? '');
  if (scalar.tag !== '!' && !isShellTest && !isNegatedList) return null;
  const inner = scalar.tag === '!' ? `! ${raw}` : raw;
  const typed = (isNegatedList ? '! ' : '') + (isShellTest || isNegatedList ? `[ ${inner} ]` : inner);
  return { text: `YAML drops the \`!\` or \`[ ]\` in ${codeSpan(key)}. Write the value in quotes: ${quoted(typed)}.` };
}

function leadingDash({ key, text }: Value): Slip | null {
  if (!GATE_KEYS.has(key) || !/^-[^\u00A0\u3000]/.test(text)) return null;
  return {
    text: `For a list in ${codeSpan(key)}, start each line with a dash and a space, and put no \`|\` or \`>\` before it.`,
  };
}

function hiddenCharacter({ key, text }: Value): Slip | null {
  const hasWideSpace = GATE_KEYS.has(key) && /^[^'"\n]*[\u00A0\u3000]/m.test(text.trim());
  const isHidden = key !== 'instructions' && withoutInvisible(text.trim()) !== text.trim();
  const odd = oddCharacter(text.replace(hasWideSpace ? /：/g : /[\p{Zs}：]/gu, ''));
  if (!odd || !(hasWideSpace || isHidden)) return null;
  return {
    text: `${codeSpan(key)} has ${odd}. Type the value again, in single quotes if it holds a \`\\\`.`,
    isWarning: !hasWideSpace && [...GATE_KEYS, 'setup', 'format', 'command'].includes(key),
  };
}

/** The second of two joined commands becomes arguments of the first, and never runs. */
function joinedLines({ key, scalar, text, raw }: Value): Slip | null {
  if (!GATE_KEYS.has(key) || scalar.type === 'BLOCK_LITERAL') return null;
  const lines = raw
    .trim()
    .replace(/^>.*\n/, '')
    .split(/\s*\n\s*/);
  const startsCommand = (line: string, index: number): boolean =>
    index > 0 && !/(&&|[|;])$/.test(lines[index - 1] ?? '') && (!/^(--?\w|&&|\|)/.test(line) || raw.includes('\\\n'));
  if (!lines.some(startsCommand) || text.trim().split('\n').length >= lines.length) return null;
  return {
    text: `YAML joins the lines of ${codeSpan(key)} into one command, ${quoted(text)}. For several commands, start each line with \`- \`. For one, write it on one line.`,
    isWarning: true,
  };
}

function splitAtComma({ key, scalar, raw, rest, beforeBracket }: Value): Slip | null {
  const next = /^,[^\s,\]'"][^,\]]*/.exec(rest)?.[0];
  if (!next || !beforeBracket || scalar.type !== 'PLAIN' || !GATE_KEYS.has(key) || !raw.includes(' ')) return null;
  return {
    text: `YAML ends a command of ${codeSpan(key)} at the comma after ${codeSpan(raw)}. For one command, write ${quoted(raw + next)}. For two, put a space after the comma.`,
    isWarning: true,
  };
}

/** Only the first slip of a value is reported, as two corrections would contradict each other. */
const CHECKS = [shellSyntax, leadingDash, hiddenCharacter, joinedLines, splitAtComma];

/** In `{ a: x, y }` and `{ a:1 }`, YAML sees a key with no value, which would count as absent. */
function strayKey(map: YAMLMap, name: string, before: unknown): Slip | null {
  if (!map.flow) return null;
  if (/^[\w-]+:/.test(name)) return { text: `Put a space after the colon: ${codeSpan(name.replace(':', ': '))}.` };
  if (!isScalar(before)) return { text: `${codeSpan(name)} has no value, so it sets nothing.`, isWarning: true };
  return {
    text: `Inside \`{ }\` a comma ends a value, so ${codeSpan(name)} would be lost. Write the value in quotes: ${quoted(`${before.source}, ${name}`)}.`,
  };
}

function valuesOf(key: Scalar, value: Pair['value'], source: string): Value[] {
  const beforeBracket = isSeq(value) && value.flow ? source.slice(key.range?.[1], value.range?.[0]) : null;
  return (isSeq(value) ? value.items : [value]).filter(isScalar).map((scalar) => {
    const [start = 0, end = 0] = scalar.range ?? [];
    const [raw, rest = ''] = [source.slice(start, end), ...source.slice(end).split('\n', 1)];
    return { key: String(key.value), scalar, text: scalar.source ?? '', raw, rest, beforeBracket };
  });
}

/** The document's keys have to be in lower case already. */
export function findSlips(document: Document, source: string): (Slip & { offset: number })[] {
  const slips: (Slip & { offset: number })[] = [];
  const add = (slip: Slip | null | undefined, at: Scalar): unknown =>
    slip && slips.push({ ...slip, offset: at.range?.[0] ?? 0 });
  visit(document, {
    Map(_, map) {
      for (const [index, { key, value }] of map.items.entries()) {
        if (!isScalar(key)) continue;
        if (value === null) add(strayKey(map, String(key.source), map.items[index - 1]?.value), key);
        for (const item of valuesOf(key, value, source))
          add(CHECKS.map((check) => check(item)).find(Boolean), item.scalar);
      }
    },
  });
  return slips;
}
