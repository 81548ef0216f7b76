// Reads a review in the Markdown form. Whatever is unclear in it counts against an approval.

import type { Verdict } from '../../formats/results.ts';
import { type Block, intendedBlocksOf } from '../../markdown/blocks.ts';
import { showInvisible } from '../../util/invisible.ts';
import { fold, isNone, joinLines, shortLine, splitLines } from '../../util/text.ts';
import { lastLineValue } from '../last-line.ts';
import { type Answer, hasBlockingLabel, readAnswer, readFinding } from './markdown-items.ts';
import type { ReviewReport } from './report.ts';

type Kind = 'criteria' | 'findings' | 'earlier' | 'requests' | 'changed' | 'unchecked';

const HEADINGS = new Map<string, Kind>([
  ['criteria', 'criteria'],
  ['acceptance criteria', 'criteria'],
  ['findings', 'findings'],
  ['new findings', 'findings'],
  ['earlier findings', 'earlier'],
  ['requests', 'requests'],
  ['changed tests', 'changed'],
  ['not checked', 'unchecked'],
]);
const QUOTED_CHARS = 300;

/** A list item, or any other block or line that might be meant as one. */
interface Entry extends Pick<Block, 'text' | 'start' | 'end'> {
  /** A list item's bullet or number. Null for prose, such as a paragraph. */
  marker: string | null;
  /** The entry is part of a paragraph, where a severity may be only a word of a sentence. */
  isProse?: true;
}

interface Section {
  /** Null for what stands under none of the form's headings. */
  kind: Kind | null;
  heading: Block | null;
  blocks: Block[];
}

/** The verdict on the report's last line. */
export function parseVerdict(report: string): Verdict | null {
  const value = lastLineValue(report, 'verdict');
  if (value === 'approve') return 'APPROVE';
  return value === 'changesrequested' ? 'CHANGES_REQUESTED' : null;
}

export function parseReview(answer: string): ReviewReport {
  const verdict = parseVerdict(answer);
  const lines = splitLines(answer.trimEnd())
    .slice(0, verdict ? -1 : undefined)
    .map(showInvisible);
  const report: ReviewReport = {
    verdict,
    prose: '',
    criteria: [],
    findings: [],
    earlier: [],
    requests: [],
    unchecked: [],
  };
  const prose: (string | null)[] = [...lines];
  for (const { kind, heading, blocks } of sectionsOf(lines)) {
    const entries = entriesOf(blocks, lines);
    const unread: Entry[] = [];
    for (const entry of entries) {
      if ((kind && saysNone(entry.text)) || take(report, kind, entry)) prose.fill(null, entry.start, entry.end);
      else unread.push(entry);
    }
    for (const entry of entries.filter(hidesFinding)) takeUnclear(report, 'findings', { ...entry, marker: '-' });
    if (!kind || !heading) continue;
    if (unread.length === 0 && blocks.every(({ type, start }) => type === 'hr' || prose[start] === null)) {
      prose.fill(null, heading.start, blocks.at(-1)?.end ?? heading.end);
    }
    // The verdict asks for each changed test by its id, so anything else under that heading is only a remark.
    if (kind === 'changed') continue;
    // Prose next to valid items is a remark. Prose in a section without valid items may be an answer.
    const hasItems = unread.length < entries.length;
    const unclear = unread.filter((entry) => (entry.marker !== null || !hasItems) && !hidesFinding(entry));
    for (const entry of unclear) takeUnclear(report, kind, entry);
  }
  const kept = prose.filter((line) => line !== null);
  const isWhole = kept.length === lines.length;
  return {
    ...report,
    prose: joinLines(kept.filter((line, index) => isWhole || line !== '' || kept[index - 1] !== '')),
  };
}

/** Whether the entry has a serious finding's label in a place where the form does not have it. */
function hidesFinding({ text, isProse }: Entry): boolean {
  const finding = readFinding(text);
  if (finding) return finding.severity === 'minor' && text.split('\n').slice(1).some(isBlockingFinding);
  return !isProse && !readAnswer(text) && hasBlockingLabel(text);
}

function isBlockingFinding(line: string): boolean {
  return readFinding(line.trim()) !== null && hasBlockingLabel(line);
}

function saysNone(text: string): boolean {
  return isNone(text) || /^no (new|blocking|other) (findings|issues|problems)( found)?\.?$/.test(fold(text));
}

/** Adds an entry to the report if it is a valid item. A finding or a negative answer counts under any heading. */
function take(report: ReviewReport, kind: Kind | null, { text, marker }: Entry): boolean {
  const finding = readFinding(text);
  if (finding) report.findings.push(finding);
  else if (kind === 'unchecked') report.unchecked.push(text);
  else {
    const number = kind === 'criteria' && /^\d+/.exec(marker ?? '')?.[0];
    const answer = readAnswer(text) ?? (number ? readAnswer(`${number}: ${text}`) : null);
    if (!answer || (answer.id.startsWith('T') && answer.status === 'unclear')) return false;
    const isExpected = /^\d/.test(answer.id) ? kind === 'criteria' : kind !== null;
    if (!isExpected && answer.status !== 'no') return false;
    takeAnswer(report, answer, text);
  }
  return true;
}

function takeAnswer(report: ReviewReport, { id, status, note, withdrawn }: Answer, text: string): void {
  const isYes = status === 'yes';
  if (status === 'unchecked') report.unchecked.push(`${/^\d/.test(id) ? `Criterion ${id}` : id}: ${note}`);
  else if (status === 'unclear' && report.verdict === 'APPROVE') report.unchecked.push(unreadable(text));
  else if (id.startsWith('F')) report.earlier.push({ id, fixed: isYes, note, ...(withdrawn && { withdrawn }) });
  else if (id.startsWith('T')) report.changed_tests = [...(report.changed_tests ?? []), { id, met: isYes, note }];
  else if (id.startsWith('R')) report.requests.push({ id, met: isYes, note });
  else report.criteria.push({ number: Number(id), met: isYes, note });
}

/** In a rejection, an unclear finding is one of its reasons. In an approval, a person has to read what is unclear. */
function takeUnclear(report: ReviewReport, kind: Kind, { text, marker }: Entry): void {
  if (report.verdict === 'APPROVE') report.unchecked.push(unreadable(text));
  else if (kind === 'findings' && marker !== null)
    report.findings.push({ severity: 'major', file: null, line: null, text });
}

function unreadable(text: string): string {
  return `Baton could not read this item, which is not in the report's form: ${shortLine(text, QUOTED_CHARS)}`;
}

function sectionsOf(lines: string[]): Section[] {
  let current: Section = { kind: null, heading: null, blocks: [] };
  const sections = [current];
  for (const block of intendedBlocksOf(lines, 'literal')) {
    const mayBeTitle = block.type === 'heading' || block.type === 'paragraph';
    const kind = mayBeTitle && HEADINGS.get(fold(block.text).replace(/[*_:]/g, ''));
    const endsSection = block.type === 'heading' && block.level <= (current.heading?.level || 6);
    if (kind || endsSection) {
      current = kind ? { kind, heading: block, blocks: [] } : { kind: null, heading: null, blocks: [] };
      sections.push(current);
    }
    if (!kind) current.blocks.push(block);
  }
  return sections;
}

/** The findings and negative answers in a list item's nested lists. */
function nestedIn(blocks: readonly Block[]): Entry[] {
  return blocks
    .filter(({ type }) => type === 'item')
    .flatMap((item) => [
      ...(readFinding(item.text) || readAnswer(item.text)?.status === 'no' ? [item] : []),
      ...nestedIn(item.children),
    ]);
}

function entriesOf(blocks: Block[], lines: string[]): Entry[] {
  const entries: Entry[] = [];
  for (const [index, { type, text, start, end, marker }] of blocks.entries()) {
    const last = entries.at(-1);
    if (type === 'item' || type === 'table') entries.push({ text, start, end, marker });
    else if (type === 'code') {
      // A fence right after an item, such as a suggestion, belongs to it even if it is not indented.
      if (!last || last.end !== blocks[index - 1]?.end) continue;
      last.text += `\n${lines.slice(last.end, end).join('\n')}`;
      last.end = end;
    } else if (type === 'paragraph') {
      // Items are also written without bullets, one to a line.
      for (const [offset, line] of text.split('\n').entries()) {
        const previous = offset > 0 && !readFinding(line) && !readAnswer(line) && entries.at(-1);
        if (previous) Object.assign(previous, { text: `${previous.text}\n${line}`, end: previous.end + 1 });
        else entries.push({ text: line, start: start + offset, end: start + offset + 1, marker: null, isProse: true });
      }
    } else if (type !== 'hr')
      entries.push({ text: text || lines.slice(start, end).join('\n'), start, end, marker: null });
  }
  return [...entries, ...blocks.flatMap(({ type, children }) => (type === 'item' ? nestedIn(children) : []))];
}
