// Separates a writer's own sentences from quotations and code.
import { type Block, blocksOf, leavesOf } from '../../markdown/blocks.ts';
import { shortLine, splitLines } from '../../util/text.ts';

const GIST_LENGTH = 160;

function proseIn(blocks: readonly Block[]): Block[] {
  return blocks
    .filter(({ type }) => type !== 'quote' && type !== 'code')
    .flatMap((block) => (block.children.length > 0 ? proseIn(block.children) : [block]));
}

export function proseOf(markdown: string): string {
  return proseIn(blocksOf(splitLines(markdown)))
    .map(({ text }) => text)
    .join('\n');
}

/** The text of each quotation. */
export function quotesOf(markdown: string): string[] {
  return blocksOf(splitLines(markdown))
    .filter(({ type }) => type === 'quote')
    .map((quote) =>
      leavesOf(quote.children)
        .map(({ text }) => text)
        .join('\n'),
    );
}

/** The first sentences on one line, up to a later heading. Empty if there are none. */
export function gistOf(markdown: string): string {
  const blocks = proseIn(blocksOf(splitLines(markdown)));
  const end = blocks.findIndex(({ type }, index) => index > 0 && type === 'heading');
  const words = blocks.slice(0, end < 0 ? undefined : end).map(({ text }) => text);
  return shortLine(words.join(' '), GIST_LENGTH);
}
