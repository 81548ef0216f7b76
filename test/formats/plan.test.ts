import { expect, test } from 'vitest';
import { parsePlan, renderPlan } from '../../src/formats/plan.ts';
import { proposedPlan, SUBMIT_PLAN } from '../../src/stages/spec/plan.ts';
import { handover } from '../support/sample.ts';

const FIRST = { plan: { begun: [], waiting: [] } };
const REVISION = { plan: { begun: ['A'], waiting: ['B', 'C'] } };
const END = '\n\nOUTCOME: SPLIT';
const titles = (answer, task = FIRST, submission = undefined) =>
  proposedPlan(task, answer, submission)?.parts.map(({ title }) => title);
const many = (count) => Array.from({ length: count }, (_, index) => `## Part ${index + 1}: A`).join('\n');

test.each([
  ['CRLF, a BOM and letter case', '\uFEFF## PART 1: A\r\nx\r\n## part 2:B\r\ny\r\n\r\n**outcome: split**\r\n'],
  ['other marks and levels', `### **Part 1** — A\nx\n# 🚀 Part 2 of 2. B${END}`],
  ['emphasis', `## **Part 1: A**\n## **Part 2:** B${END}`],
  ['full-width forms', `## Part １：A\n## Part ２： B${END}`],
  ['a gap', `## Part 2: A\n## Part 7: B${END}`],
  ['a repeat', `## Part 1: A\n## Part 1: B${END}`],
  [
    'code, quotes and minor headings',
    `## Part 1: A\n\`\`\`\n## Part 5: X\n\`\`\`\n> ## Part 6: Y\n\n### Part 1 in detail\n## Part 2: B${END}`,
  ],
  ['a fence around the plan', `\`\`\`markdown\n## Part 1: A\n## Part 2: B\n\`\`\`${END}`],
  ['a fence around everything', `\`\`\`markdown\n## Part 1: A\n## Part 2: B${END}\n\`\`\``],
])('a plan is read with %s', (_, answer) => {
  expect(titles(answer)).toEqual(['A', 'B']);
});

test.each([
  [`Just do it.${END}`, 'no section'],
  ['## Part 1: A\n## Part 2: B', 'last line `OUTCOME: SPLIT`'],
  [`## Part 1:\n## Part 2: B${END}`, 'no title'],
  [`## Part 2: A\n## Part 1: B${END}`, 'in order'],
  [`## Part 1: A\n## Teil 2: B${END}`, 'looks like a part'],
  [`## Part 1: A\n## Part two: B${END}`, 'looks like a part'],
  [many(21) + END, 'the limit is 20'],
])('an invalid plan is refused with the cause: %#', (answer, cause) => {
  expect(() => titles(answer)).toThrow(cause);
});

test('no text is lost, and the canonical form reads the same', () => {
  const plan = parsePlan('Why.\n## Part 1: 挨拶\nx\n## Tests\nt\n## Part 3: B\n## Tests\nu\n## Open questions\nWhich?');
  expect(plan.intro).toBe('Why.\n\n### Open questions\nWhich?');
  expect(plan.parts.map(({ text }) => text)).toEqual(['x\n### Tests\nt', '### Tests\nu']);
  expect(parsePlan(renderPlan(plan))).toEqual({ ...plan, parts: [plan.parts[0], { ...plan.parts[1], number: 2 }] });
});

test('a revision keeps the parts that have begun, however it numbers the others', () => {
  expect(titles(`## Part 1: A\n## Part 2: D${END}`, REVISION)).toEqual(['D']);
  expect(titles(`## Part 1: C\n## Part 2: B${END}`, REVISION)).toEqual(['C', 'B']);
  expect(titles(`Nothing more.${END}`, REVISION)).toEqual([]);
  expect(() => titles(handover(), REVISION)).toThrow('OUTCOME: SPLIT');
  expect(() => titles(`## Part 1: A${END}`, {})).toThrow('cannot be split');
});

test('the tool takes a plan, and a spec may follow one that it refused', () => {
  const given = (...texts) => ({ summary: '', parts: texts.map((text, index) => ({ title: `T${index}`, text })) });
  expect(titles('Handed in.', FIRST, given('```\nopen', 'y'))).toEqual(['T0', 'T1']);
  expect(SUBMIT_PLAN.problems(given('x', '## Part 9: Hidden'), FIRST)).toEqual([expect.stringContaining('No heading')]);
  expect(SUBMIT_PLAN.problems(given('x'), FIRST)).toEqual([expect.stringContaining('two parts at least')]);
  expect(titles(handover(), FIRST, given('x'))).toBeUndefined();
});
