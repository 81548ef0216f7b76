import fc from 'fast-check';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { gfmFromMarkdown } from 'mdast-util-gfm';
import { gfm } from 'micromark-extension-gfm';
import { expect, test } from 'vitest';
import { blocksOf, leavesOf } from '../../src/markdown/blocks.ts';

test('blocks know their lines at any depth', () => {
  const lines = ['# a', '', '- b', '', '  > ```', '  > c', '', '- d', 'e', '', 'f', '---'];
  expect(leavesOf(blocksOf(lines)).map(({ type, start, end }) => [type, start, end])).toEqual([
    ['heading', 0, 1],
    ['paragraph', 2, 3],
    ['code', 4, 6],
    ['paragraph', 7, 9],
    ['heading', 10, 12],
  ]);
});

test('a text that would take quadratic time is given up as a whole, and none of it is lost', () => {
  const quotes = (count) => Array(count).fill(['> # a', 'b']).flat();
  expect(blocksOf(quotes(100))).toHaveLength(200);
  const lines = quotes(2000);
  expect(blocksOf(lines)).toMatchObject([{ isTooDeep: true, children: [{ text: lines.join('\n') }] }]);
});

test('nesting stops at 20 levels, and the other markers stay as text', () => {
  expect(leavesOf(blocksOf([`${'> '.repeat(100_000)}x`]))).toMatchObject([{ text: `${'> '.repeat(99_980)}x` }]);
});

const MDAST_TYPES = { blockquote: 'quote', listItem: 'item', definition: 'def', thematicBreak: 'hr' };

function outlineOfMdast(nodes) {
  return nodes.flatMap(({ type, children, value, position }) => {
    if (type === 'list') return outlineOfMdast(children);
    const inside = type === 'blockquote' || type === 'listItem' ? outlineOfMdast(children) : [];
    return [
      [
        MDAST_TYPES[type] ?? type,
        type === 'heading' ? 0 : position.start.line,
        type === 'code' ? value.trim() : inside,
      ],
    ];
  });
}

function outline(blocks) {
  return blocks.map(({ type, start, text, children }) => [
    type,
    type === 'heading' ? 0 : start + 1,
    type === 'code' ? text.trim() : outline(children),
  ]);
}

test("the structure is mdast's", () => {
  const marker = fc.constantFrom('> ', '>', '- ', '* ', '1. ', '-\t', ' ', '  ', '   ');
  const content = fc.constantFrom(
    ...['', '', 'a', 'a', '# a #', '---', '===', '***', '```', '````', '~~~ a', '``` `'],
    ...['<!-- a', 'a -->', '<div>', '<pre>', '</pre> a', '[a]: b', '[a]:', '"c"', '[a]: b c', 'a\n| a | b |\n|---|:-|'],
  );
  // mdast alone never lets an empty item follow a paragraph in another container, so there are no empty items.
  const line = fc
    .tuple(fc.array(marker, { maxLength: 2 }), content)
    .map(([markers, text]) => (text ? markers.join('') + text : ''));
  fc.assert(
    fc.property(fc.array(line, { maxLength: 6 }), (lines) => {
      const text = lines.join('\n');
      const tree = fromMarkdown(text, { extensions: [gfm()], mdastExtensions: [gfmFromMarkdown()] });
      expect(outline(blocksOf(text.split('\n')))).toEqual(outlineOfMdast(tree.children));
    }),
    { seed: 1, numRuns: 1500 },
  );
});
