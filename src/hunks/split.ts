// Splits the edits of a file into the hunks that Baton takes back one at a time. Each branch and each function of an
// edit is a hunk of its own, so that a test of one does not vouch for the others.
import { findOperands, type Operand } from './operands.ts';
import { ARM, type Edit, headOf, type Line, type Range, readSource, statementAt } from './source.ts';
import type { Syntax } from './syntax.ts';
import { type Replacement, takeBack } from './take-back.ts';

export interface Hunk {
  /** Where it begins in the new file, counted from 1. */
  line: number;
  /** Its text, if it is one operand of a condition. */
  operand?: string;
  /** The file without this hunk. */
  without(): string;
  /** The branches and operands within it, which are worth a run unless no test notices the hunk as a whole. */
  parts: Hunk[];
}

const CONDITIONAL = /^(if|unless|guard)\b|^(return|raise|next|break)\b.* (if|unless) (?!.* else )/;
const DEFINITION =
  /^((export|default|async|static|pub(\(\w+\))?|public|private|protected|internal) )*(function|def|func|fn|fun|class|impl)\b|^(public|private|protected|internal) [^=]*\(|^(export )?const \w+ = (async )?(function|\(.*=>)/;

/** Two statements are taken for versions of one if they share this much of their words. */
const SIMILAR = 0.5;
/** Longer edits are not searched for such pairs, which takes quadratic time. */
const MAX_PAIRS = 40_000;

function linesOf(lines: readonly Line[], { start, end }: Range): Line[] {
  return lines.slice(start, end);
}

function codeOf(lines: readonly Line[]): string {
  return lines.map(({ code }) => code).join('');
}

/** The statements of a range. One that goes on past its end is cut off there. */
function statementsIn(lines: readonly Line[], { start, end }: Range): Range[] {
  const found: Range[] = [];
  for (let at = start; at < end; at = Math.max(at + 1, found.at(-1)?.end ?? 0))
    if (lines[at]?.text && !lines[at]?.role) found.push({ start: at, end: Math.min(end, statementAt(lines, at).end) });
  return found;
}

function similarity(first: readonly Line[], second: readonly Line[]): number {
  const [one, other] = [first, second].map((lines) => new Set(lines.flatMap(({ text }) => text.match(/\w+/g) ?? [])));
  if (!one || !other) return 0;
  return (2 * [...one].filter((word) => other.has(word)).length) / (one.size + other.size || 1);
}

/** The innermost hunk that begins on a line or before it. */
function hunkAt(hunks: readonly Hunk[], line: number): Hunk | undefined {
  const hunk = hunks.findLast((one) => one.line <= line && !one.operand);
  return hunk && (hunkAt(hunk.parts, line) ?? hunk);
}

/** Without spacing and the choice of quotes, but with the edges of words, so that `a` is not found in `bar`. */
function tokensOf(text: string): string {
  return ` ${
    text
      .replaceAll("'", '"')
      .match(/\w+|\S/g)
      ?.join(' ') ?? ''
  } `;
}

class Splitter {
  readonly #old: Line[];
  readonly #lines: Line[];
  readonly #edits: readonly Edit[];
  readonly #syntax: Syntax;

  constructor(before: string, after: string, edits: readonly Edit[], syntax: Syntax) {
    this.#old = readSource(before, syntax);
    this.#lines = readSource(after, syntax);
    this.#edits = edits;
    this.#syntax = syntax;
  }

  hunks(): Hunk[] {
    const operands = findOperands(this.#lines, this.#syntax);
    return this.#balanced()
      .filter((edit) => this.#differs(linesOf(this.#old, edit.before), linesOf(this.#lines, edit.after)))
      .flatMap((edit) => this.#withOperands(this.#split(edit), edit, operands));
  }

  /** Makes each operand that an edit adds a part of its hunk, unless it is all that the hunk adds. */
  #withOperands(hunks: Hunk[], { before, after }: Edit, operands: readonly Operand[]): Hunk[] {
    const textOf = (lines: Line[]): string => tokensOf(lines.map(({ text }) => text).join(' '));
    const [removed, added] = [textOf(linesOf(this.#old, before)), textOf(linesOf(this.#lines, after))];
    const own = operands.filter(({ line }) => line >= after.start && line < after.end && !this.#lines[line]?.role);
    for (const { line, text, without } of own) {
      const hunk = hunkAt(hunks, line + 1);
      const tokens = tokensOf(text);
      const isAllThatIsAdded = ['| |', '& &', 'or', 'and']
        .flatMap((operator) => [` ${operator}${tokens}`, `${tokens}${operator} `])
        .some((taken) => added.replace(taken, ' ').trim() === removed.trim());
      if (!hunk || removed.includes(tokens) || isAllThatIsAdded) continue;
      const operand = Buffer.from(text, 'latin1').toString().replace(/\s+/g, ' ');
      hunk.parts.push({ line: line + 1, operand, without, parts: [] });
    }
    return hunks;
  }

  /** Joins an edit that opens a bracket with the one that closes it, because neither can be taken back alone. */
  #balanced(): Edit[] {
    const sum = (lines: Line[]): number => lines.reduce((total, { balance }) => total + balance, 0);
    const joined: Edit[] = [];
    let [pending, open]: [Edit[], number] = [[], 0];
    for (const edit of this.#edits) {
      const { before, after } = pending[0] ?? edit;
      pending.push(edit);
      open += sum(linesOf(this.#lines, edit.after)) - sum(linesOf(this.#old, edit.before));
      if (open !== 0) continue;
      joined.push({ before: { ...before, end: edit.before.end }, after: { ...after, end: edit.after.end } });
      pending = [];
    }
    return [...joined, ...pending];
  }

  #differs(first: readonly Line[], second: readonly Line[]): boolean {
    const meaning = (lines: readonly Line[]): string => {
      let [text, depth] = ['', 0];
      for (const { code, indent, balance } of lines) {
        if (code) text += this.#syntax.emptyBlock && depth <= 0 ? `\n${indent} ${code}` : code;
        depth += balance;
      }
      return text.replace(/,(?=[)\]}]|$)|;/g, '');
    };
    return meaning(first) !== meaning(second);
  }

  #isBranch(head: string): boolean {
    return CONDITIONAL.test(head) || ARM.test(head) || Boolean(this.#syntax.matchArm?.test(head));
  }

  #standsAlone(statement: Range): boolean {
    const head = headOf(this.#lines, statement);
    const isWhole = statementAt(this.#lines, statement.start).end === statement.end;
    return isWhole && (this.#isBranch(head) || DEFINITION.test(head));
  }

  /** For each new statement that stands alone, the old one that it replaces, if any. The pairs keep their order. */
  #pair(olds: Range[], alone: Range[]): Map<Range, Range> {
    const pairs = new Map<Range, Range>();
    let left = olds.length * alone.length > MAX_PAIRS ? [] : alone;
    for (const old of olds) {
      const scores = left.map((one) => similarity(linesOf(this.#old, old), linesOf(this.#lines, one)));
      const best = scores.indexOf(Math.max(SIMILAR, ...scores));
      const twin = left[best];
      if (twin) pairs.set(twin, old);
      left = left.slice(best + 1);
    }
    return pairs;
  }

  #split({ before, after }: Edit): Hunk[] {
    const [olds, news] = [statementsIn(this.#old, before), statementsIn(this.#lines, after)];
    const oldLines = (ranges: Range[]): Line[] => ranges.flatMap((range) => linesOf(this.#old, range));
    // No test can miss a function that is gone.
    if (news.length === 0 && olds.every((old) => DEFINITION.test(headOf(this.#old, old)))) return [];
    const removed = codeOf(oldLines(olds));
    const alone = news.filter((statement) => this.#standsAlone(statement));
    const [only] = news;
    if (only && news.length === 1) return this.#ofStatement(only, oldLines(olds), removed);

    const pairs = this.#pair(olds, alone);
    const hunks: Hunk[] = [];
    const rest: Replacement[] = [];
    let [from, gap]: [number, Range[]] = [before.start, []];
    const closeGap = (oldEnd: number, at: number): void => {
      const lines = oldLines(olds.filter(({ start }) => start >= from && start < oldEnd));
      const [first = { start: at, end: at }, ...others] = gap;
      if (gap.length + lines.length > 0)
        rest.push({ ...first, lines }, ...others.map((one) => ({ ...one, lines: [] })));
      gap = [];
    };
    for (const statement of news) {
      const twin = pairs.get(statement);
      if (twin) closeGap(twin.start, statement.start);
      from = twin?.end ?? from;
      if (alone.includes(statement)) hunks.push(...this.#ofStatement(statement, oldLines(twin ? [twin] : []), removed));
      else gap.push(statement);
    }
    closeGap(before.end, news.at(-1)?.end ?? after.start);
    const parts = rest.flatMap((range) => this.#branchesIn(range, removed));
    return [...hunks, ...this.#hunk(rest, parts, after)].sort((one, other) => one.line - other.line);
  }

  /** A statement is one hunk, unless it is a conditional with several new arms. Then each of those is one. */
  #ofStatement(statement: Range, old: Line[], removed: string): Hunk[] {
    const arms = this.#armsOf(statement).filter(({ body }) => !removed.includes(codeOf(linesOf(this.#lines, body))));
    if (arms.length < 2) return this.#hunk([{ ...statement, lines: old }], this.#branchesIn(statement, removed));
    return arms.flatMap(({ arm, body }) => {
      // The first arm carries the others, so only its body can go.
      const taken = arm.start === statement.start ? body : arm;
      const hunks = this.#hunk([{ ...taken, lines: [] }], this.#branchesIn(arm, removed));
      return hunks.map((hunk) => ({ ...hunk, line: arm.start + 1 }));
    });
  }

  #armsOf({ start, end }: Range): { arm: Range; body: Range }[] {
    const [first] = linesOf(this.#lines, { start, end });
    if (!first || !CONDITIONAL.test(first.text) || statementAt(this.#lines, start).end > end) return [];
    const indexes = Array.from({ length: end - start }, (_, offset) => start + offset);
    const isLevel = (at: number): boolean => this.#lines[at]?.indent === first.indent;
    const heads = indexes.filter((at) => at === start || (isLevel(at) && ARM.test(this.#lines[at]?.text ?? '')));
    return heads.flatMap((head, position) => {
      const own = indexes.filter((at) => at > head && at < (heads[position + 1] ?? end) && this.#lines[at]?.text);
      // A condition of several lines ends at the level of its `if`, and the body follows that.
      const last = own.findLast((at) => !isLevel(at)) ?? -1;
      const opening = own.findLast((at) => at < last && isLevel(at)) ?? head;
      const arm = head === start ? { start, end: last + 1 } : statementAt(this.#lines, head);
      return last < 0 ? [] : [{ arm, body: { start: opening + 1, end: last + 1 } }];
    });
  }

  /** The outermost new branches within a statement. */
  #branchesIn({ start, end }: Range, removed: string): Hunk[] {
    const found: Hunk[] = [];
    const level = this.#lines[start]?.indent ?? 0;
    for (let at = start + 1; at < end; at += 1) {
      const line = this.#lines[at];
      if (!line?.code || line.indent <= level || !Number.isFinite(line.indent) || !this.#isBranch(line.text)) continue;
      const branch = statementAt(this.#lines, at);
      if (branch.end > end || removed.includes(line.code)) continue;
      found.push(...this.#ofStatement(branch, [], removed));
      at = branch.end - 1;
    }
    return found;
  }

  /** No hunk results if the replacements change nothing that runs. They lie `within` an edit, if they are several. */
  #hunk(replacements: Replacement[], parts: Hunk[], within: Range | undefined = replacements[0]): Hunk[] {
    const [first] = replacements;
    if (!first || !within) return [];
    const ends = [within.start, ...replacements.map(({ end }) => end)];
    const taken = [...replacements, { start: within.end, lines: [] }].flatMap(({ start, lines }, at) => [
      ...this.#lines.slice(ends[at], start),
      ...lines,
    ]);
    if (!this.#differs(taken, linesOf(this.#lines, within))) return [];
    const { start } = replacements.find((one) => one.end > one.start) ?? first;
    const file = { old: this.#old, lines: this.#lines, edits: this.#edits, syntax: this.#syntax };
    const line = Math.max(1, Math.min(start + 1, this.#lines.length));
    return [{ line, parts, without: () => takeBack(file, replacements) }];
  }
}

/** The hunks of code in a file, given its two versions as Latin-1 and the lines in which they differ. */
export function splitIntoHunks(before: string, after: string, edits: readonly Edit[], syntax: Syntax): Hunk[] {
  return new Splitter(before, after, edits, syntax).hunks();
}
