import { expect, test } from 'vitest';
import { readVisible, visibleText } from '../../src/markdown/visible.ts';

const tags = (text) => String.fromCodePoint(...[...text].map((letter) => 0xe0000 + letter.charCodeAt(0)));

test.each([
  ['a <!-- secret --> b', 'a  b'],
  ['a\r\n\r\n<!-- secret\r\n\r\nsecret -->\r\nb', 'a\n\nb'],
  ['a\n\n<!-- secret\n\n```\nsecret\n```', 'a\n'],
  ['<div><!-- secret\n\nsecret', '<div>\n'],
  ['> - a <!-- secret\n>   secret --> b\n>   c', '> - a  b\n>   c'],
  ['a\n\n[b]: c\n    [//]: # (secret)', 'a\n'],
  ['> ```\na <!-- secret -->', '> ```\na '],
  ['> a <!-- secret\nsecret --> b', '> a  b'],
  ['# a <!-- secret -->', '# a '],
  ['a <?secret?> <!SECRET> <![CDATA[secret]]>', 'a   '],
  ['a\n\n[//]: # (secret)\n[//]: <> "secret"', 'a\n'],
  [`a\n\n${'> '.repeat(9)}[//]: # (secret)`, 'a\n'],
  ['![secret [x] `]`](a.png "secret")', '![](a.png)'],
  ["[text](https://a.example/((x)) 'secret')", '[text](https://a.example/((x)))'],
  ['[text][secret] ![secret]\n\n[secret]: /url "secret"', '[text](/url) ![](/url)\n'],
  ['a <img alt="secret>" src="a.png"> <b title=secret\ndata-x=\'secret\'>b</b>', 'a <img src="a.png"> <b>b</b>'],
  ['<details open title="secret">\n<summary>a</summary>', '<details>\n<summary>a</summary>'],
  ['```js secret\nx\n```', '```js\nx\n```'],
  ['a[^1]\n\n[^1]: shown here\n\n[^2]: secret here', 'a[^1]\n\n[^1]: shown here\n'],
  ['a[^1]\n\n[^1]: shown here\n[^2]: secret here', 'a[^1]\n\n[^1]: shown here'],
  ['| a |\n|---|\n| b | secret |', '| a |\n|---|\n| b |'],
  ['`[^1]`\n\n[^1]: secret\n\n    secret', '`[^1]`\n'],
  ['https://a.example/`<!-- secret -->`', 'https://a.example/``'],
  [`a\n\n${'> '.repeat(30)}<!--\n${'> '.repeat(30)}secret\n\nsecret`, 'a\n'],
  [`a\n\n${'- '.repeat(200)}b <!--\nsecret -->`, 'a\n'],
  ['1.   a\n    <!-- secret -->', '1.   a\n    '],
  ['   * [a]: b\n    > c <!-- secret -->', '    > c '],
  ['>> a\n    <!-- secret -->', '>> a\n    '],
  ['a\n|-|\nb | secret', 'a\n|-|\n|b |'],
  ['<!-- a | b\n-|-\nsecret -->', ''],
  ['[a]: b|c\n-|-\nd|e|secret', '[a]: b|c\n-|-\n|d|e|'],
  ['> a\n[^1]: secret here', '> a'],
  ['[a]: javascript:secret\n[b]: \u0001secret\n[\u00A0]: secret', ''],
  ['<source a="secret', '<source>'],
  ['\\`<!-- secret -->`', '\\``'],
  ['`a\n\nb <!-- secret -->`', '`a\n\nb `'],
  [`\uFEFFa\u200B\u202Eb\u200Dc${tags('secret')}`, 'abc'],
  ['a&#x200B;&#8238;&#917601;&ZeroWidthSpace;&zwj;b &amp; &#65;', 'ab &amp; &#65;'],
  [`🏴${tags('secret')}\u{E007F} 😀\uFE0F\uFE01\u{E0101}`, '🏴 😀\uFE0F'],
  [`\`\`\`\na${tags('secret')}\n\`\`\``, '```\na\n```'],
])('%j is shown as %j', (markdown, shown) => {
  expect(visibleText(markdown)).toBe(shown);
});

test.each([
  '```html\n<!-- shown -->\n![alt](a) &#x200B;\n```',
  '1. step\n\n   ```\n   <!-- shown -->\n   ```\n2. next',
  'a\n\n    <!-- shown -->',
  'a\n[ERROR]: refused\n\n[ERROR]: connection was refused',
  'Add <script src="a.js" defer> to it\n\n<iframe src="a b">',
  '[a [b](c) d](e "shown")',
  'a[^A]\n\n[^a]: shown[^b]\n\n    and this\n\n[^b]: too',
  'Use `<!-- shown -->` and ``a ` <b c="d">``',
  'An open <!-- in a sentence is displayed\n\nand so is this',
  'if a < b && c[0](1) > d, see <https://a.example> or <me@a.example>',
  '| a | b |\n|---|---|\n| `c` | d |\n\n- [ ] task\n\n---\n',
  '日本語（ＡＢＣ）　葛\u{E0100}城',
  `👨‍👩‍👧 👩🏽‍💻 ❤️‍🔥 🏳️‍🌈 1️⃣ 🏴${tags('gbsct')}\u{E007F}`,
  'می\u200Cخواهم क्\u200Dष',
])('%j stays as it is', (markdown) => {
  expect(visibleText(markdown)).toBe(markdown);
});

test.each([
  [
    'It fails:\r\n\r\n[ERROR]: refused',
    ['line 3, which GitHub reads as a link definition and hides: `[ERROR]: refused`'],
  ],
  ['a\nb <?php echo 1; ?>', ['`<?php echo 1; ?>` on line 2, which GitHub reads as HTML and hides']],
  ['![The dialog](a.png)\n<img src="b.png">', []],
  ['<img width=1 src="b.png">', ['the image on line 1, which is displayed too small to see']],
  ['Use <Button disabled>', ['part of `<Button disabled>` on line 1, which GitHub reads as an HTML tag']],
  ['<!-- Steps -->\na\n\n<!--\nVersion\n-->\nb <!-- c -->', ['HTML comments on lines 1, 4 and 7']],
  ['| a |\n|---|\n| b | c |', ["the cells on line 3 that are past the table's last column: `c`"]],
  ['```js title=a\n```', ['the words after the code fence on line 1: `title=a`']],
  ['a\n\n[^1]: b', ['the footnote on line 3, which GitHub hides because nothing refers to it: `b`']],
  ['a\nb\u200Bc', ['invisible characters on line 2']],
  [
    'a\n\n<!-- b\n\nc',
    ['the text after the HTML on line 3, which is not closed and so hides what follows', 'an HTML comment on line 3'],
  ],
  ['\uFEFF<details open>\n\nSee [the docs][1].<br/>\n\n</details>\n\n[1]: https://a.example', []],
])('what is left out of %j is named', (markdown, omitted) => {
  expect(readVisible(markdown).omitted).toEqual(omitted);
});

test('a text with very many hidden parts gets a short list', () => {
  const { omitted } = readVisible('<?a?> <!-- b -->\n'.repeat(1000));
  expect(omitted.slice(9)).toEqual([
    '`<?a?>` on line 10, which GitHub reads as HTML and hides',
    'more of the kind on lines 11, 12, 13, 14, 15 and 985 more',
    'HTML comments on lines 1, 2, 3, 4, 5 and 995 more',
  ]);
});

test.each([
  ['![a](a.png "t") ![b][b] [![c](c.png)](link)\n\n[b]: <b b.png>', ['a.png', 'b b.png', 'c.png']],
  ['<img width="640" height="50%" alt="Image" src="a.png" />\n\nSee <IMG SRC = b.png>', ['a.png', 'b.png']],
  [`<img alt=" src='hidden.png'" src="a.png" src="hidden.png">`, ['a.png']],
  ['![![](hidden.png) <img src="hidden.png">](a.png)', ['a.png']],
  ['<!-- ![](a.png) -->\n\n`![](a.png)` [a](a.png)\n\n```\n<img src="a.png">\n```\n\n[^1]: ![](a.png)', []],
  ['<img src="a.png" width="0"> <img src="a.png" height=1%> <img-x src="a.png">', []],
  ['| a |\n|---|\n| ![](a.png) | ![](hidden.png) |', ['a.png']],
])('%j displays the images %j', (markdown, images) => {
  expect(readVisible(markdown).images).toEqual(images);
});
