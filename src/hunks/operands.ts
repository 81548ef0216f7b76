// Finds the operands of `||` and `&&`, so that a test of one half of a condition does not vouch for the other.
import type { Span } from './annotations.ts';
import type { Line } from './source.ts';
import type { Syntax } from './syntax.ts';

export interface Operand {
  /** The index of the line on which it begins. */
  line: number;
  text: string;
  /** The file without the operand and its operator. */
  without(): string;
}

const MAX_OPERAND_LENGTH = 500;
const SYMBOLS = /(?<=\s)(?:&&|\|\|)(?=\s)/g;
const SYMBOLS_AND_WORDS = /(?<=\s)(?:&&|\|\||and|or)(?=\s)/g;
/** What ends an operand outside its own brackets, apart from an operator. */
const BOUNDARY =
  /[\n,;]|(?<=\s)[?{](?=\s)|(?<!:):(?!:)|(?<![=!<>])=(?![=~])>?|(?<=\s)->|(?<![\w.$])(?:if|elif|elsif|elseif|else|unless|while|until|when|guard|for|then|do|return|yield|assert|move)(?=[\s(])/g;

/** Where the operand ends that lies before (`step` -1) or after (1) a position. Undefined if there is none. */
function operandAt(masked: string, isBoundary: Uint8Array, from: number, step: 1 | -1): Span | undefined {
  const [opening, closing] = step === 1 ? ['([{', ')]}'] : [')]}', '([{'];
  let near = from;
  while (/[\s\\]/.test(masked.charAt(near))) near += step;
  let far: number | undefined;
  for (let [at, depth] = [near, 0]; masked[at]; at += step) {
    const char = masked.charAt(at);
    if (depth === 0 && (isBoundary[at] || closing.includes(char))) break;
    if (Math.abs(at - near) > MAX_OPERAND_LENGTH) return undefined;
    depth += Number(opening.includes(char)) - Number(closing.includes(char));
    if (/[^\s\\]/.test(char)) far = at;
  }
  return far === undefined ? undefined : [Math.min(near, far), Math.max(near, far) + 1];
}

export function findOperands(lines: readonly Line[], { hasWordOperators }: Syntax): Operand[] {
  const source = lines.map(({ raw }) => raw).join('');
  const masked = lines.map(({ raw, shape }) => shape.padEnd(raw.length, '\n')).join('');
  const lineAt = lines.flatMap(({ raw }, index) => Array<number>(raw.length).fill(index));
  const operators = [...masked.matchAll(hasWordOperators ? SYMBOLS_AND_WORDS : SYMBOLS)];
  const isBoundary = new Uint8Array(masked.length);
  for (const { index, 0: text } of [...operators, ...masked.matchAll(BOUNDARY)])
    isBoundary.fill(1, index, index + text.length);

  const found = new Map<number, Operand>();
  const add = ([start, end]: Span, [from, to]: Span): void => {
    const without = (): string => source.slice(0, from) + source.slice(to);
    found.set(start, { line: lineAt[start] ?? 0, text: source.slice(start, end), without });
  };
  // An operand between both operators belongs to `&&`, which binds tighter and therefore comes last.
  const isAnd = ([text]: RegExpExecArray): number => Number(text === '&&' || text === 'and');
  for (const { index, 0: text } of operators.toSorted((one, other) => isAnd(one) - isAnd(other))) {
    const left = operandAt(masked, isBoundary, index - 1, -1);
    const right = operandAt(masked, isBoundary, index + text.length, 1);
    if (!left || !right) continue;
    add(left, [left[0], right[0]]);
    add(right, [left[1], right[1]]);
  }
  return [...found].sort(([one], [other]) => one - other).map(([, operand]) => operand);
}
