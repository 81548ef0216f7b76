import { withoutInvisible } from '../util/invisible.ts';
import { LIMITS } from '../util/limits.ts';
import { splitLines } from '../util/text.ts';
import { applyBlockEdits, type Block, type BlockEdit, blocksOf, leavesOf, withText } from './blocks.ts';
import { describeOmissions, type Omission } from './omissions.ts';
import { cellsOf, DEFINITION, fenceInfo, labelKey, matchAt, ruleWidth } from './syntax.ts';
import { type Notes, visibleHtml } from './visible-html.ts';
import { visibleInline } from './visible-inline.ts';

/** Every way to hide text needs one of these characters. */
const MAY_HIDE = /[<[|&`~]/;

interface Reading {
  lines: string[];
  /** The first link definition of each label. */
  definitions: Map<string, { block: Block; address: string }>;
  used: Set<Block>;
  /** Without a budget, many references to one long address would multiply the text's size. */
  addressBudget: number;
  /** Footnotes by label. Each is read once something that is shown refers to it. */
  footnotes: Map<string, Block>;
  cited: Set<Block>;
  /** The line of an HTML comment that is still open. */
  openComment: number | null;
  /** The line from which nothing is read. */
  end: number;
  edits: BlockEdit[];
  omissions: Omission[];
  images: string[];
}

/**
 * A person's Markdown without what GitHub does not display, so that an agent reads no more than the maintainer saw.
 * `omitted` has short Markdown phrases that say what was left out and where. `images` has the addresses of the
 * displayed images. Their alt text is dropped silently, because GitHub fills one in for every upload.
 */
export function readVisible(markdown: string): { text: string; omitted: string[]; images: string[] } {
  const lines = splitLines(markdown);
  const blocks = blocksOf(lines);
  const definitions = leavesOf(blocks).filter(({ type }) => type === 'def');
  const footnotes = footnotesOf(blocks);
  const reading: Reading = {
    lines,
    definitions: new Map(definitions.map(definitionEntry).reverse()),
    used: new Set(),
    addressBudget: LIMITS.taskBytes,
    footnotes: new Map(footnotes.map((block) => [labelKey(block.marker), block] as const).reverse()),
    cited: new Set(),
    openComment: null,
    end: lines.length,
    edits: [],
    omissions: [],
    images: [],
  };
  readBlocks(reading, blocks);
  // The set grows as footnotes refer to others.
  for (const footnote of reading.cited) readBlock(reading, footnote);
  for (const block of footnotes) if (!reading.cited.has(block)) drop(reading, block, 'footnote');
  for (const block of definitions) noteDefinition(reading, block);
  for (const [line, source] of lines.entries()) {
    if (withoutInvisible(source) !== source) reading.omissions.push({ kind: 'invisible', line, source });
  }
  const text = withoutInvisible(applyBlockEdits(lines, outermost(reading.edits)));
  return { text, omitted: describeOmissions(reading.omissions), images: reading.images };
}

/** Only the text of {@link readVisible}, for callers that have nobody to tell what was left out. */
export function visibleText(markdown: string): string {
  return readVisible(markdown).text;
}

function definitionEntry(block: Block): [string, { block: Block; address: string }] {
  const [, label = '', address = ''] = matchAt(block.text, DEFINITION, 0) ?? [];
  return [labelKey(label), { block, address }];
}

function footnotesOf(blocks: readonly Block[]): Block[] {
  return blocks.flatMap((block) => [...(block.type === 'footnote' ? [block] : []), ...footnotesOf(block.children)]);
}

/** A definition that a link uses loses only its title: the address moves into the link. */
function noteDefinition(reading: Reading, block: Block): void {
  const title = matchAt(block.text, DEFINITION, 0)?.[3];
  if (!reading.used.has(block)) reading.omissions.push({ kind: 'definition', line: block.start, source: block.text });
  else if (title) reading.omissions.push({ kind: 'title', line: block.start, source: title });
}

/** The edits in order, without those that lie inside another. */
function outermost(edits: readonly BlockEdit[]): BlockEdit[] {
  let end = 0;
  return edits
    .toSorted((first, second) => first.block.start - second.block.start || second.block.end - first.block.end)
    .filter(({ block }) => {
      const isInside = block.start < end;
      end = Math.max(end, block.end);
      return !isInside;
    });
}

function drop(reading: Reading, block: Block, kind: Omission['kind'] | null): void {
  reading.edits.push({ block, lines: [] });
  if (kind) reading.omissions.push({ kind, line: block.start, source: block.text });
}

function readBlocks(reading: Reading, blocks: readonly Block[]): void {
  for (const block of blocks) if (block.type !== 'footnote') readBlock(reading, block);
}

function readBlock(reading: Reading, block: Block): void {
  if (block.start >= reading.end) return;
  if (block.isTooDeep && MAY_HIDE.test(block.text)) dropRest(reading, block);
  else if (block.children.length > 0) readBlocks(reading, block.children);
  else if (block.type === 'html') readHtml(reading, block);
  else if (reading.openComment !== null) hideInComment(reading, block, reading.openComment);
  else if (block.type === 'def') drop(reading, block, null);
  else if (block.type === 'code') readCode(reading, block);
  else if (block.type === 'table') replace(reading, block, visibleTable(reading, block));
  else replace(reading, block, inline(reading, block.text, block.start));
}

/** Drops a block that was not parsed and all that follows, since it may leave an HTML comment open. */
function dropRest(reading: Reading, block: Block): void {
  reading.end = block.start;
  drop(reading, { ...block, end: reading.lines.length }, 'nested');
}

function replace(reading: Reading, block: Block, text: string): void {
  if (text === block.text) return;
  reading.edits.push(text.trim() === '' ? { block, lines: [] } : withText(reading.lines, block, text));
}

function hideInComment(reading: Reading, block: Block, line: number): void {
  drop(reading, block, null);
  const isNoted = reading.omissions.at(-1)?.kind === 'unclosed';
  if (!isNoted) reading.omissions.push({ kind: 'unclosed', line, source: '' });
}

function readHtml(reading: Reading, block: Block): void {
  const html = reading.openComment === null ? block.text : `<!-- ${block.text}`;
  const lineAt = lineFinder(html, block.start);
  const { text, openAt } = visibleHtml(html, notesOf(reading, lineAt));
  reading.openComment = openAt === null ? null : lineAt(openAt);
  // A closed comment usually comes from a template, but an unclosed one may hide what the author meant to say.
  if (reading.openComment !== null && html.includes('\n', openAt ?? 0)) {
    reading.omissions.push({ kind: 'unclosed', line: reading.openComment, source: '' });
  }
  replace(reading, block, text);
}

/** Of what follows an opening fence, only the language has any effect on the page. */
function readCode(reading: Reading, block: Block): void {
  const { fence, language, rest } = fenceInfo(block.marker);
  if (rest === '') return;
  const [opening = '', ...code] = reading.lines.slice(block.start, block.end);
  reading.edits.push({ block, lines: [opening.slice(0, block.columns[0]) + fence + language, ...code] });
  reading.omissions.push({ kind: 'fence', line: block.start, source: rest });
}

/** Each cell is read separately, and cells beyond the header's width are not displayed. */
function visibleTable(reading: Reading, { text, start }: Block): string {
  const rows = text.split('\n');
  const width = ruleWidth(rows[1] ?? '');
  const shown = rows.map((row, index) => {
    const cells = cellsOf(row);
    const surplus = cells.splice(width).join('|');
    if (surplus.trim() !== '') reading.omissions.push({ kind: 'cells', line: start + index, source: surplus });
    const visible = cells.map((cell) => inline(reading, cell, start + index)).join('|');
    return surplus === '' && visible === cells.join('|') ? row : `|${visible}|`;
  });
  return shown.join('\n');
}

function inline(reading: Reading, text: string, firstLine: number): string {
  if (!MAY_HIDE.test(text)) return text;
  return visibleInline(text, {
    ...notesOf(reading, lineFinder(text, firstLine)),
    cite(label) {
      const footnote = reading.footnotes.get(labelKey(label));
      if (footnote) reading.cited.add(footnote);
    },
    resolve(label) {
      const definition = reading.definitions.size > 0 ? reading.definitions.get(labelKey(label)) : undefined;
      if (!definition) return undefined;
      reading.used.add(definition.block);
      reading.addressBudget -= definition.address.length;
      return reading.addressBudget < 0 ? '' : definition.address;
    },
  });
}

function notesOf({ omissions, images }: Reading, lineAt: (at: number) => number): Notes {
  return {
    omit: (kind, at, source) => omissions.push({ kind, line: lineAt(at), source }),
    image: (address) => images.push(address),
  };
}

/** Gives the line of an index in `text`, by binary search. */
function lineFinder(text: string, firstLine: number): (at: number) => number {
  const breaks = Array.from(text.matchAll(/\n/g), ({ index }) => index);
  return (at) => {
    let [low, high] = [0, breaks.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((breaks[middle] ?? 0) < at) low = middle + 1;
      else high = middle;
    }
    return firstLine + low;
  };
}

/** An address in a link, a link definition or a tag. The groups are what precedes it, and the address. */
const ADDRESS = /(\][(:]\s{0,9}|\ssrc\s{0,9}=\s{0,9})(<[^<>\n]*>|"[^"\n]*"|'[^'\n]*'|(?:[^\s()<>]|\([^\s()]*\))+)/gi;

/** The addresses of the images that a text displays, in order. One in code, a comment or an alt text is not among them. */
export function imageAddresses(markdown: string): string[] {
  return /!\[|<img/i.test(markdown) ? readVisible(markdown).images : [];
}

/** Replaces addresses in the text, and changes nothing else. */
export function withAddresses(markdown: string, replacements: ReadonlyMap<string, string>): string {
  if (replacements.size === 0) return markdown;
  return markdown.replace(ADDRESS, (whole, before: string, written: string) => {
    const address = /^[<"']/.test(written) ? written.slice(1, -1) : written;
    const replacement = replacements.get(address);
    return replacement ? before + written.replace(address, () => replacement) : whole;
  });
}
