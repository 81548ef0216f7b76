import fc from 'fast-check';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { gfmFromMarkdown } from 'mdast-util-gfm';
import { gfm } from 'micromark-extension-gfm';
import { expect, test } from 'vitest';
import { parseAgentHandover, renderHandover } from '../../src/formats/handover.ts';
import { renderSpec } from '../../src/github/render/notices.ts';
import { renderReview } from '../../src/github/render/review.ts';
import { escapeHidden } from '../../src/markdown/escape.ts';
import { sanitizeMarkdown } from '../../src/markdown/sanitize.ts';
import { readVisible } from '../../src/markdown/visible.ts';
import { parseResearch, renderResearch } from '../../src/stages/research/findings.ts';
import { parseReview } from '../../src/stages/review/markdown.ts';
import { aFinding, anOpinion, aReview, aSpec, aView, REPO_URL } from '../github/samples.ts';

/** The text that a reader sees, by mdast: no HTML, alt text, titles, definitions, footnotes or surplus cells. */
function shown(markdown) {
  const textOf = (node, parent) => {
    if (['text', 'inlineCode', 'code'].includes(node.type)) return node.value;
    if (node.type === 'footnoteDefinition') return '';
    const children = node.children?.slice(0, node.type === 'tableRow' ? parent.align.length : undefined) ?? [];
    const isInline = ['paragraph', 'heading', 'tableCell', 'strong', 'emphasis', 'delete', 'link'].includes(node.type);
    return children.map((child) => textOf(child, node)).join(isInline ? '' : '\n');
  };
  const tree = fromMarkdown(markdown, { extensions: [gfm()], mdastExtensions: [gfmFromMarkdown()] });
  // The sanitiser breaks mentions with a zero-width space.
  return textOf(tree).replaceAll('\u200B', '');
}

/** What agents write, and GitHub would hide or change. Each has to be shown exactly. */
const PHRASES = [
  ...[
    '<Button variant="primary" disabled>',
    'i<n and j>0',
    'Promise<User>',
    '</details>',
    '<!-- note -->',
    '<!--',
    '-->',
  ],
  ...['<?php echo 1; ?>', '<!DOCTYPE html>', '<![CDATA[x]]>', '<script>', '<me@a.example>', '<div', 'a <= b'],
  ...['__init__.py', '_private_', 'snake_case', 'src/**/*.ts', '**/a/**', '*.test.*', 'a*b*c', '2 * 3', 'x~y~z', '$a$'],
  ...['[ERROR]: refused', '[^1]: note', 'a[i](x)', '![alt](a.png "title")', '[a](https://h.example "title")', '[x][y]'],
  ...['&amp;', '&#8203;', 'R&D', 'C:\\dir\\.git', '\\d+\\.\\(', '\\\\server\\share', '@team', '#7', '日本語'],
  ...['https://h.example/a_b_?c=1&d', 'https://h.example/<id>', 'www.h.example/<id>'],
];
const phrases = fc.array(fc.constantFrom(...PHRASES), { minLength: 1, maxLength: 4 }).map((all) => all.join(' '));
const PLACES = [
  (text) => text,
  (text) => `Before\n${text}\nafter`,
  (text) => `- ${text}\n  - ${text}`,
  (text) => `> 1. ${text}`,
  (text) => `### ${text}`,
  (text) => `Use **\`${text}\`** here`,
  (text) => `| a | b |\n|---|---|\n| \`x | y\` | ${text} |`,
  (text) => `| a |\n|---|\n| b | ${text} |`,
  (text) => `\`\`\`js\n${text}\n\`\`\``,
  (text) => `~~~js ${text}\ncode\n~~~`,
];
/** Blocks of Markdown, each with a numbered text that has to be shown. */
const document = fc
  .array(fc.tuple(phrases, fc.constantFrom(...PLACES)), { minLength: 1, maxLength: 5 })
  .map((parts) => {
    const texts = parts.map(([text], index) => (index % 2 ? `${text} n${index}` : text));
    return { texts, markdown: parts.map(([, place], index) => place(texts[index])).join('\n\n') };
  });
const SEEDED = { seed: 12, numRuns: 150 };
const METADATA = { source: 'a', target: 'b', timestamp: 't', pipelineId: 'p', baseCommit: 'c' };

function specFile(preamble, context) {
  const { handover, problems } = parseAgentHandover(
    `${preamble}\n\n## Goal & Scope\n- **Goal**: a\n- **In-Scope**: b\n## Context & Constraints\n\n${context}\n\n` +
      '## Acceptance Criteria\n1. c\n## Next Actions\n1. d\n## Open Questions\nNone',
  );
  expect(problems).toBeUndefined();
  return renderHandover(handover, METADATA);
}

function expectShown(markdown, texts) {
  const page = shown(markdown);
  for (const text of texts) expect(page).toContain(text);
}

test('no character of a spec is lost on the way to the file or the comment', () => {
  fc.assert(
    fc.property(phrases, document, (preamble, { texts, markdown }) => {
      const file = specFile(preamble, markdown);
      expectShown(file, [preamble, ...texts]);
      expectShown(renderSpec(aView(), aSpec({ text: file }), REPO_URL), [preamble, ...texts]);
      // What the approver saw is what the implementer gets.
      expect(readVisible(file)).toEqual({ text: file, omitted: [], images: [] });
    }),
    SEEDED,
  );
});

test('no character of a review is lost on the way to the audit report or the comment', () => {
  fc.assert(
    fc.property(document, phrases, phrases, phrases, ({ texts, markdown }, ...notes) => {
      const [met, finding, earlier] = notes.map((note, index) => `note${index} ${note}`);
      const answer =
        `${markdown}\n\n## Criteria\n- 1: met. ${met}\n- 9: not met. other ${met}\n\n## Findings\n- [major] \`a.ts:1\` ${finding}\n\n` +
        `## Earlier findings\n- F1: fixed. ${earlier}\n\nVERDICT: APPROVE`;
      const report = parseReview(answer);
      const review = aReview({
        opinions: [anOpinion(report)],
        findings: report.findings.map(aFinding),
        earlier: report.earlier.map(aFinding),
      });
      const all = [...texts, met, `other ${met}`, finding, earlier];
      expectShown(escapeHidden(answer), all);
      expectShown(renderReview(aView(), review, [], REPO_URL), all);
    }),
    SEEDED,
  );
});

test('no character of a research finding is lost', () => {
  fc.assert(
    fc.property(phrases, (text) => {
      const { findings } = parseResearch(`- ${text} holds. Source: https://source.example`);
      expectShown(renderResearch(findings, { title: 'T', agent: 'a' }), [`${text} holds`]);
    }),
    SEEDED,
  );
});

const MARKUP = [
  ...[
    '<',
    '>',
    '<a b="',
    '">',
    '<!--',
    '-->',
    '<?',
    '<div>',
    '[',
    ']',
    '](',
    ')',
    '(',
    ']: ',
    '[^',
    '![',
    '"',
    ' "',
    '!',
  ],
  ...['`', '``', '```', '~~~', '*', '**', '_', '\\', '|', '|-|\n', '&', ';', 'https://h.example/', 'www.h.example/'],
  ...['\n', '\n', '\n\n', ' ', ' ', '    ', '\t', '- ', '> ', '# ', '---', '\uFEFF', 'WORD', 'WORD', 'WORD', 'WORD'],
];

test('no markup hides a word, and escaping twice changes nothing', () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...MARKUP), { maxLength: 20, size: 'max' }), (pieces) => {
      // A fence's language and a web link's address are markup.
      const markdown = pieces.join('').replace(/(```|~~~)\s*|(\]\(https)/g, '$& / ');
      const count = (text) => text.split('WORD').length;
      const escaped = escapeHidden(markdown);
      expect(count(shown(escaped))).toBe(count(markdown));
      expect(count(shown(sanitizeMarkdown(markdown)))).toBe(count(markdown));
      expect(escaped).not.toContain('plaintext');
      expect(escapeHidden(escaped)).toBe(escaped);
    }),
    { seed: 13, numRuns: 1000 },
  );
});

test.each([
  ['| a | b |\n|---|---|\n| `x | y` | z |', '| a | b |\n|---|---|\n| `x \\| y` | z |'],
  ['```\n\uFEFFid,name\n```', '```\n⟨U+FEFF⟩id,name\n```'],
  ['Edit __init__.py if i<n and j>0', 'Edit \\_\\_init\\_\\_.py if i\\<n and j>0'],
  ['- ```js title="a.js"\n  x\n  ```', '- `title="a.js"`\n  ```js\n  x\n  ```'],
  ['````js\n<!-- a', '````js\n<!-- a\n````'],
  ['```mermaid\n%% a comment\n```', '`mermaid`\n```\n%% a comment\n```'],
  [`${'> '.repeat(30)}[a]: b`, `\`\`\`plaintext\n${'> '.repeat(30)}[a]: b\n\`\`\``],
])('%j is escaped as %j', (markdown, escaped) => {
  expect(escapeHidden(markdown)).toBe(escaped);
});

test('ordinary Markdown is left as it is', () => {
  const markdown = [
    '## A *small* heading ##',
    '- [x] **Goal**: `a<b>` is ~~not~~ [documented](https://h.example/a_(b)), costs $5, and a < b\n  - これは**重要**です',
    '| a | b |\n|:--|--:|\n| `x \\| y` | snake_case |',
    '> [!NOTE]\n> See https://h.example/a?b=1&c, or <https://h.example>.',
    '```html\n<!-- shown -->\n```',
  ].join('\n\n');
  expect(escapeHidden(markdown)).toBe(markdown);
});
