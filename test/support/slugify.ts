// The story that the demo tells and a test holds: a small npm project, and what scripted models do to it.
import { SEARCH_RESULT, type Turn } from './model/index.ts';
import { handover } from './sample.ts';

const PLAIN_TEST = `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { slugify } from '../src/slugify.js';

test('joins words with hyphens', () => assert.equal(slugify('Hello World'), 'hello-world'));
`;
const ACCENT_TEST = `${PLAIN_TEST}test('drops accents', () => assert.equal(slugify('Crème brûlée'), 'creme-brulee'));\n`;
const EDGE_TEST = `${ACCENT_TEST}test('has no hyphen at either end', () => assert.equal(slugify('¿Qué?'), 'que'));\n`;

function source(...steps: string[]): string {
  return `export function slugify(title) {\n  return title\n${steps.map((step) => `    .${step}`).join('\n')};\n}\n`;
}

const LOWER = 'toLowerCase()';
const HYPHENATE = "replace(/[^a-z0-9]+/g, '-')";
const SPLIT = "normalize('NFD')";
const STRIP = "replace(/\\p{M}/gu, '')";

export const SLUGIFY_PROJECT = {
  'package.json': `${JSON.stringify({ name: 'slugify', type: 'module', scripts: { test: 'node --test' } }, null, 2)}\n`,
  'src/slugify.js': source(LOWER, HYPHENATE),
  'test/slugify.test.js': PLAIN_TEST,
};

export const SLUGIFY_ISSUE = {
  title: 'Keep accented letters in slugs',
  body: '`slugify("Crème brûlée")` gives `cr-me-br-l-e`. It should give `creme-brulee`, with no hyphen at either end.',
};

export const FOUR_VENDORS = `stages:
  research: { agent: grok }
  spec: { agent: codex }
  implement: { agent: claude }
  review: { agent: gemini }
`;

const write = (path: string, content: string): Turn => ({ write: { path, content } });
const code = (...steps: string[]): Turn => write('src/slugify.js', source(...steps));
const READ_CODE: Turn[] = [{ read: 'src/slugify.js' }, { read: 'test/slugify.test.js' }];

const RESEARCH: Turn[] = [
  { read: '.pipeline/task.md' },
  { search: 'unicode normalization remove diacritics' },
  {
    text: `- NFD splits an accented letter into a base letter and a combining mark. ${SEARCH_RESULT.url}\n- Everyone does it this way.`,
  },
];

const SPEC: Turn[] = [
  { read: '.pipeline/task.md' },
  {
    text: handover({
      goal: 'Accented letters become their plain forms in a slug.',
      scope: '`src/slugify.js`, `test/**`',
      criteria: ['"Crème brûlée" becomes `creme-brulee`', 'No slug starts or ends with a hyphen'],
    }),
  },
];

const FAILS_THE_GATE: Turn[] = [
  ...READ_CODE,
  code(SPLIT, LOWER, HYPHENATE),
  write('test/slugify.test.js', ACCENT_TEST),
  { text: 'Done. All tests pass.' },
];
const HALF_DONE: Turn[] = [
  { read: '.pipeline/feedback.md' },
  ...READ_CODE,
  code(SPLIT, STRIP, LOWER, HYPHENATE),
  { text: 'The combining marks are now removed.' },
];
const COMPLETE: Turn[] = [
  ...READ_CODE,
  code(SPLIT, STRIP, LOWER, HYPHENATE, "replace(/^-|-$/g, '')"),
  write('test/slugify.test.js', EDGE_TEST),
  { text: 'Hyphens at the ends are trimmed.' },
];

const submit = (input: object): Turn => ({ desk: 'submit_review', input });
const met = (number: number, evidence: string): object => ({ number, status: 'met', evidence });
const READ_DIFF: Turn = { read: '.pipeline/changes.diff' };
const SUBMITTED: Turn = { text: 'I have handed in the review.' };

const REJECTION: Turn[] = [
  READ_DIFF,
  submit({
    summary: 'Accents are handled, but the ends are not.',
    criteria: [
      met(1, 'The new test covers it.'),
      { number: 2, status: 'not_met', evidence: '"¿Qué?" becomes `-que-`.' },
    ],
    findings: [
      {
        severity: 'major',
        file: 'src/slugify.js',
        line: 6,
        text: 'Punctuation at either end leaves a hyphen there. Trim it.',
      },
    ],
    verdict: 'CHANGES_REQUESTED',
  }),
  SUBMITTED,
];
const APPROVED = {
  summary: 'Both criteria are met and tested.',
  criteria: [met(1, 'Tested with "Crème brûlée".'), met(2, 'Tested with "¿Qué?".')],
  findings: [],
  verdict: 'APPROVE',
};
const APPROVAL: Turn[] = [READ_DIFF, submit(APPROVED), SUBMITTED];
const SECOND_ROUND: Turn[] = [
  READ_DIFF,
  submit({ ...APPROVED, earlier_findings: [{ id: 'F1', status: 'fixed', evidence: 'Both ends are trimmed.' }] }),
  SUBMITTED,
];

/** One failing gate and one rejection, then an approval. */
export const WITH_SETBACKS = {
  research: [RESEARCH],
  spec: [SPEC],
  implement: [FAILS_THE_GATE, HALF_DONE, COMPLETE],
  review: [REJECTION, SECOND_ROUND],
};

export const FIRST_TIME = { spec: [SPEC], implement: [COMPLETE], review: [APPROVAL] };
