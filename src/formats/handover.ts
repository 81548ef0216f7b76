import { type Block, intendedBlocksOf, unfence } from '../markdown/blocks.ts';
import { escapeHidden } from '../markdown/escape.ts';
import { BatonError } from '../util/failure.ts';
import { blockQuote, codeBlock, fold, isNone, joinLines, narrow, oneLine, splitLines } from '../util/text.ts';
import { pathsIn, questionsOf, scopeFields, sectionItems } from './handover-fields.ts';

const TITLE = 'Agent Handover Protocol v1.1';
const OBSERVED = '### Observed by Baton';
const SECTIONS = {
  metadata: 'Task Metadata',
  goal: 'Goal & Scope',
  completed: 'Completed Actions',
  context: 'Context & Constraints',
  criteria: 'Acceptance Criteria',
  next: 'Next Actions for Receiver',
  questions: 'Open Questions',
} as const;
type Section = keyof typeof SECTIONS;
const ORDER = Object.keys(SECTIONS) as Section[];
const REQUIRED: Section[] = ['goal', 'criteria', 'next', 'questions'];
const METADATA_LINE = /^(?:[-*+] +|\| *)?[*_]*(source agent|target agent|timestamp|pipeline id|base commit)[*_ ]*[:|]/i;

export interface Handover {
  goal: string;
  /** The paths and globs of In-Scope; empty if it names none. */
  scope: string[];
  criteria: string[];
  openQuestions: string[];
  /** Each section's Markdown. `metadata` holds only what the author added to Baton's own fields. */
  sections: Record<Section, string>;
  /** The text before the first section, without the title. */
  intro: string;
  /** The author's own sections. */
  extra: { title: string; text: string }[];
}

export interface HandoverMetadata {
  source: string;
  target: string;
  timestamp: string;
  pipelineId: string;
  baseCommit: string;
}

type Parsed = { ok: true; handover: Handover } | { ok: false; problems: string[] };

export const HANDOVER_TEMPLATE = `# ${TITLE}

## 1. Task Metadata

## 2. Goal & Scope

- **Goal**: what will be true when the work is done, in a sentence or two
- **In-Scope**: every file, directory or glob that may change, each in backticks, like \`src/parser/**\`
- **Out-of-Scope**: what must stay as it is

## 3. Completed Actions

- what you read, ran, found and decided

## 4. Context & Constraints

- what the receiver cannot see from the task alone: conventions, interfaces, traps

## 5. Acceptance Criteria

1. one statement per item, which a test or a reviewer can check

## 6. Next Actions for Receiver

1. the steps, in order

## 7. Open Questions

- what only a maintainer can decide, or the single word None
`;

/** Parses a handover without escaping anything. Pass a handover that a person edited through `readVisible` first. */
export function parseHandover(markdown: string): Parsed {
  return parseUnwrapped(splitLines(markdown), (lines) => lines);
}

/** Reads an agent's handover, with whatever GitHub would hide from the approver escaped. */
export function parseAgentHandover(answer: string): Parsed {
  return parseUnwrapped(splitLines(answer), (lines) => splitLines(escapeHidden(lines.join('\n'))));
}

function parseUnwrapped(lines: string[], prepare: (lines: string[]) => string[]): Parsed {
  const plain = parseLines(prepare(lines), '');
  const fenced = plain.ok ? null : unfence(lines);
  if (plain.ok || !fenced) return plain;
  const unwrapped = parseLines(prepare(fenced.inside), contained(prepare(fenced.outside)));
  return unwrapped.ok || unwrapped.problems.length < plain.problems.length ? unwrapped : plain;
}

/** Renders the canonical form. `completed` is listed at the end of section 3, and replaces an earlier such list. */
export function renderHandover(handover: Handover, metadata: HandoverMetadata, completed?: readonly string[]): string {
  const fields = [
    `**Source Agent**: ${metadata.source}`,
    `**Target Agent**: ${metadata.target}`,
    `**Timestamp**: ${metadata.timestamp}`,
    `**Pipeline ID**: ${metadata.pipelineId}`,
    `**Base Commit**: ${metadata.baseCommit}`,
  ];
  const sections = {
    ...handover.sections,
    metadata: `${listOf(fields)}\n\n${handover.sections.metadata}`.trimEnd(),
    ...(completed && { completed: withObserved(handover.sections.completed, completed) }),
  };
  const parts = [
    `# ${TITLE}`,
    handover.intro,
    ...ORDER.flatMap((section) => [headingOf(section), sections[section]]),
    ...handover.extra.flatMap(({ title, text }) => [`## ${title}`, text]),
  ];
  return `${parts.filter((part) => part !== '').join('\n\n')}\n`;
}

function withObserved(section: string, observed: readonly string[]): string {
  const end = section.lastIndexOf(OBSERVED);
  const own = (end < 0 ? section : section.slice(0, end)).trim();
  const parts = [isNone(own) ? '' : own, observed.length > 0 ? `${OBSERVED}\n\n${listOf(observed)}` : ''];
  return parts.filter(Boolean).join('\n\n') || 'None.';
}

/** Makes a handover from an issue's text. The text is quoted, so that its headings and fences start no section. */
export function quickHandover(title: string, text: string): Handover {
  return withoutSpec(title, text, 'A maintainer approved the issue as it stands, with no spec');
}

/** The handover of a pull request that Baton did not open. */
export function pullHandover(title: string, text: string): Handover {
  return withoutSpec(
    title,
    text,
    "The issue is this description by the pull request's author, which nobody has approved",
  );
}

function withoutSpec(title: string, text: string, origin: string): Handover {
  const goal = oneLine(title) || 'Do what the issue asks.';
  const sections = {
    metadata: '',
    goal: listOf([`**Goal**: ${goal}`, '**In-Scope**: Whatever the issue needs.', '**Out-of-Scope**: Anything else.']),
    completed: 'None.',
    context: `${origin}:\n\n${blockQuote(joinLines(splitLines(text)))}`,
    criteria: '1. The change does everything that the task asks.\n2. Tests cover any behaviour that changed.',
    next: '1. Make the change that the issue in section 4 describes.',
    questions: 'None.',
  };
  return handoverOf(sections, '', []);
}

/** `outside` is what the author wrote around the document. */
function parseLines(lines: string[], outside: string): Parsed {
  const found = new Map<Section, string>();
  const extra: Handover['extra'] = [];
  const { preamble, parts } = partsOf(lines);
  let intro = append(outside, preamble);
  for (const { title, text } of parts) {
    const section = sectionOf(title);
    if (section) found.set(section, append(found.get(section), withOwnWords(title, SECTIONS[section], text)));
    else if (found.size === 0 && isTitle(title)) intro = append(intro, withOwnWords(title, TITLE, text));
    else extra.push({ title, text });
  }
  const textOf = (section: Section): string =>
    section === 'metadata' ? ownMetadata(found.get(section) ?? '') : found.get(section) || 'None.';
  const sections = Object.fromEntries(ORDER.map((section) => [section, textOf(section)])) as Handover['sections'];
  const handover = handoverOf(sections, intro, extra);
  const problems = REQUIRED.flatMap((section) =>
    found.has(section) ? problemsOf(section, handover) : [`The section \`${headingOf(section)}\` is missing.`],
  );
  return problems.length > 0 ? { ok: false, problems } : { ok: true, handover };
}

/** Keeps a heading that says more than the standard one, as a minor heading at the start of the section's text. */
function withOwnWords(heading: string, standard: string, text: string): string {
  const wordsOf = (name: string): string[] => fold(name).match(/\p{L}+/gu) ?? [];
  const known = ['and', 'amp', ...wordsOf(standard)];
  return wordsOf(heading).every((word) => known.includes(word)) ? text : append(`##### ${heading}`, text);
}

function append(earlier: string | undefined, text: string): string {
  return earlier && text ? `${earlier}\n\n${text}` : earlier || text;
}

function handoverOf(sections: Handover['sections'], intro: string, extra: Handover['extra']): Handover {
  const { goal, inscope } = scopeFields(sections.goal);
  const criteria = sectionItems(sections.criteria).filter((entry) => !isNone(entry));
  return {
    goal,
    scope: pathsIn(inscope),
    criteria,
    openQuestions: questionsOf(sections.questions),
    sections,
    intro,
    extra,
  };
}

function problemsOf(section: Section, { goal, criteria, sections }: Handover): string[] {
  const needs = (what: string): string => `The section \`${headingOf(section)}\` needs ${what}.`;
  if (section === 'criteria' && criteria.length === 0) return [needs('at least one criterion')];
  if (section === 'next' && sectionItems(sections.next).every(isNone)) return [needs('at least one action')];
  if (section !== 'goal') return [];
  return [
    ...(goal ? [] : [needs('an item `**Goal**:` with text')]),
    ...(scopeFields(sections.goal).inscope ? [] : [needs('an item `**In-Scope**:` with text')]),
  ];
}

/** Cuts the document at its section headings, from the title or the first known section on. */
function partsOf(lines: string[]): { preamble: string; parts: { title: string; text: string }[] } {
  const headings = intendedBlocksOf(lines).filter(({ type }) => type === 'heading');
  const known = new Set(headings.filter(({ text }) => sectionOf(text)));
  const counts = [1, 2, 3, 4].map((level) => [...known].filter((heading) => heading.level === level).length);
  const level = counts.indexOf(Math.max(...counts)) + 1;
  // A `---` right under a sentence makes that sentence a heading, which the author seldom intends.
  const cuts = headings.filter((each) => each.level <= level && (known.has(each) || each.end === each.start + 1));
  const first = cuts.findIndex((heading) => known.has(heading) || isTitle(heading.text));
  const parts = cuts.slice(Math.max(first, 0)).map((heading, index, all) => ({
    title: oneLine(heading.text),
    text: contained(lines.slice(heading.end, all[index + 1]?.start)),
  }));
  return { preamble: contained(lines.slice(0, cuts[first]?.start ?? 0)), parts };
}

/** A section's text, changed only where it would otherwise start or swallow another section once rendered. */
export function contained(lines: string[]): string {
  const blocks = intendedBlocksOf([...lines, '', '## end']);
  const last = blocks.pop() as Block;
  const safe = last.type === 'heading' ? [...lines] : lines.slice(0, last.start);
  for (const { level, start, end, text } of blocks) {
    if (level > 0 && level <= 2 && end === start + 1) safe[start] = `### ${text}`;
  }
  return joinLines(last.type === 'heading' ? safe : [...safe, codeBlock(joinLines(lines.slice(last.start)), '')]);
}

function ownMetadata(text: string): string {
  return joinLines(splitLines(text).filter((line) => !METADATA_LINE.test(narrow(line))));
}

function sectionOf(heading: string): Section | undefined {
  if (heading.length > 200) return undefined;
  const text = fold(heading).replace(/&amp;/g, '&');
  const [outside = '', inside = ''] = text.split(/[([【]/);
  const names = [outside, inside].map(keyOf);
  return ORDER.find((section) => names.some((name) => name.replace(/(?<=^nextactions)for.*/, '') === KEYS[section]));
}

/** A heading's English letters only, without its number, emphasis or any text in another script. */
function keyOf(name: string): string {
  return name.replace(/\band\b|[^a-z]/g, '');
}

const KEYS = Object.fromEntries(
  ORDER.map((section) => [section, keyOf(fold(SECTIONS[section]).replace(' for receiver', ''))]),
);

function isTitle(heading: string): boolean {
  return fold(heading).includes('handover protocol');
}

function headingOf(section: Section): string {
  return `## ${ORDER.indexOf(section) + 1}. ${SECTIONS[section]}`;
}

function listOf(items: readonly string[]): string {
  return items.map((item) => `- ${oneLine(item)}`).join('\n');
}

/** Parses a spec or throws. What GitHub would hide is escaped, so the approver sees all that the implementer gets. */
export function readHandover(text: string): Handover {
  const parsed = parseAgentHandover(text);
  if (parsed.ok) return parsed.handover;
  throw new BatonError(
    'invalid_output',
    `The spec is not a valid handover:\n${parsed.problems.map((problem) => `- ${problem}`).join('\n')}`,
    "A spec has to have the numbered sections of a handover. Baton's docs/reference/commands.md has an example.",
  );
}
