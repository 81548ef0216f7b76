// A plan: the ordered parts of a large task, as sections `## Part N: TITLE`.
import { type Block, intendedBlocksOf } from '../markdown/blocks.ts';
import { LIMITS } from '../util/limits.ts';
import { codeSpan, fold, oneLine, shortLine, splitLines } from '../util/text.ts';
import { contained } from './handover.ts';

interface PartText {
  title: string;
  text: string;
}

export interface PlanText {
  /** All that is said of the plan as a whole. */
  intro: string;
  /** In order. `number` is the one that the author wrote, which may skip or repeat. */
  parts: (PartText & { number: number })[];
  /** Why the plan cannot be used, as sentences. */
  problems: string[];
}

export const PART_FORM = '`## Part N: TITLE`';

const TITLE = '# Plan';
const TITLE_LENGTH = 200;
const NAMED_PROBLEMS = 5;
const HEADING =
  /^[\P{L}]{0,8}?part\s*[#＃]?([0-9０-９]{1,6})(?![0-9０-９a-z]|\.\d)(?:\s*(?:of|\/)\s*\d+)?[*_]{0,3}\s*[:：.)\-–—]?(?:[*_]{1,3}(?=\s))?(.*)$/isu;
/** A heading that is probably meant for a part, such as `Part two` or `Teil 2:`. */
const NEAR_MISS = /^[*_]*(?:part\s|\p{L}{1,12} ?\d{1,3} ?\p{L}?:)/u;

interface PartHeading {
  block: Block;
  number: number;
  title: string;
}

function partHeading(block: Block): PartHeading[] {
  const text = oneLine(block.text).replace(/^([*_]{1,3})([^*_].*)\1$/, '$2');
  const [, number, title = ''] = HEADING.exec(text) ?? [];
  return number ? [{ block, number: Number(number.normalize('NFKC')), title: title.trim() }] : [];
}

/** A minor heading that repeats a part's number, as in `### Part 1 in detail`, belongs to that part's text. */
function partHeadings(headings: readonly Block[]): PartHeading[] {
  const all = headings.flatMap(partHeading);
  const level = all.reduce((lowest, { block }) => Math.min(lowest, block.level), Number.POSITIVE_INFINITY);
  const major = new Set(all.filter(({ block }) => block.level === level).map(({ number }) => number));
  return all.filter(({ block, number }) => block.level === level || !major.has(number));
}

function problemsOf(parts: readonly PartHeading[], others: readonly Block[]): string[] {
  const named = ({ text }: Block): string => codeSpan(shortLine(text, 60));
  const level = parts[0]?.block.level;
  const own = parts.flatMap(({ block, number, title }, index) => [
    !title && `${named(block)} has no title.`,
    title.length > TITLE_LENGTH && `The title of ${named(block)} is longer than ${TITLE_LENGTH} characters.`,
    number < (parts[index - 1]?.number ?? 0) && `${named(block)} follows a higher number. Number the parts in order.`,
  ]);
  const misses = others.filter((block) => block.level === level && NEAR_MISS.test(fold(block.text.slice(0, 40))));
  return [...own, ...misses.map((block) => `${named(block)} looks like a part. Write it as ${PART_FORM}, in English.`)]
    .filter((problem) => problem !== false)
    .slice(0, NAMED_PROBLEMS);
}

/** Reads a plan without escaping anything. Headings in code, quotes and lists are text. */
export function parsePlan(markdown: string): PlanText {
  const lines = splitLines(markdown);
  const headings = intendedBlocksOf(lines).filter(({ type }) => type === 'heading');
  const found = partHeadings(headings);
  if (found.length > LIMITS.planParts) {
    return { intro: '', parts: [], problems: [`It has ${found.length} parts, and the limit is ${LIMITS.planParts}.`] };
  }
  const others = headings.filter((heading) => !found.some(({ block }) => block === heading));
  const [first, last] = [
    found[0]?.block.start ?? lines.length,
    found.at(-1)?.block ?? { start: lines.length, level: 0 },
  ];
  // A section after the last part, such as the open questions, is about the whole plan, unless the other parts have it too.
  const inParts = new Set(others.filter(({ start }) => first < start && start < last.start).map(({ text }) => text));
  const closing = others.find(
    ({ start, end, level, text }) =>
      start > last.start && end === start + 1 && level <= last.level && !inParts.has(text),
  );
  const end = closing?.start ?? lines.length;
  const opening = lines.slice(lines[0]?.trim() === TITLE ? 1 : 0, first);
  return {
    intro: [contained(opening), contained(lines.slice(end))].filter(Boolean).join('\n\n'),
    parts: found.map(({ block, number, title }, index) => ({
      number,
      title,
      text: contained(lines.slice(block.end, found[index + 1]?.block.start ?? end)),
    })),
    problems: problemsOf(found, others),
  };
}

/** Renders the canonical form. `begun` is the number of parts that precede these. */
export function renderPlan({ intro, parts }: { intro: string; parts: readonly PartText[] }, begun = 0): string {
  const sections = parts.flatMap(({ title, text }, index) => [
    `## Part ${begun + index + 1}: ${oneLine(title)}`,
    contained(splitLines(text)),
  ]);
  return `${[TITLE, contained(splitLines(intro)), ...sections].filter(Boolean).join('\n\n')}\n`;
}

/** The titles of an approved plan's parts, by whether a revision may change them. */
export interface PlanSoFar {
  begun: string[];
  waiting: string[];
}

/**
 * A revision without the parts that have begun, which its author may have repeated. `ignored` are the numbers of those
 * that it tried to replace.
 */
export function withoutBegun(plan: PlanText, { begun, waiting }: PlanSoFar): PlanText & { ignored: number[] } {
  const isAmong = (titles: readonly string[], { title }: PartText): boolean => titles.map(fold).includes(fold(title));
  const isBegun = (part: PlanText['parts'][number]): boolean =>
    begun.length > 0 && part.number <= begun.length && !isAmong(waiting, part);
  const parts = plan.parts.filter((part) => !isBegun(part));
  const total = begun.length + parts.length;
  const problems = [...plan.problems];
  if (total === 0 && problems.length === 0) problems.push(`It has no section ${PART_FORM}.`);
  if (total > LIMITS.planParts) problems.push(`It makes ${total} parts, and the limit is ${LIMITS.planParts}.`);
  const ignored = plan.parts.filter((part) => isBegun(part) && !isAmong(begun, part)).map(({ number }) => number);
  return { intro: plan.intro, parts, problems, ignored };
}
