import { expect, test } from 'vitest';
import { parseOpinion, SUBMIT_TRIAGE } from '../../src/stages/triage/opinion.ts';

test.each([
  ['Why.\n\nTRIAGE: BUG', { result: 'bug', text: 'Why.', labels: [] }],
  ['\uFEFFWhich one?\r\n\r\n**Triage: needs-info**\r\n\r\n', { result: 'needs_info', text: 'Which one?' }],
  ['Same.\nTRIAGE: DUPLICATE #12', { result: 'duplicate', duplicate_of: 12 }],
  ['Same.\n\nTRIAGE: duplicate of #7.', { result: 'duplicate', duplicate_of: 7 }],
  ['意図どおりです。\n\nTRIAGE:NOT_A_BUG', { result: 'not_a_bug', text: '意図どおりです。' }],
  ['New.\n\n**Labels:** `area/cli`, 機能\n\nTRIAGE: REQUEST', { text: 'New.', labels: ['area/cli', '機能'] }],
])('%j is read', (answer, opinion) => {
  expect(parseOpinion(answer)).toMatchObject(opinion);
});

test.each(['', 'TRIAGE: MAYBE', '> TRIAGE: BUG', '```\nTRIAGE: BUG', 'TRIAGE: BUG\n\nOr not.'])(
  '%j is not',
  (answer) => {
    expect(parseOpinion(answer)).toBeNull();
  },
);

test('the tool tells an agent at once what it has to correct', () => {
  const task = { number: 3, inputs: { 'labels.json': '[{"name": "Bug", "description": ""}]' } };
  const problems = (given) => SUBMIT_TRIAGE.problems({ text: 'Why.', ...given }, task).join(' ');
  expect(problems({ result: 'bug', labels: ['bug'] })).toBe('');
  expect(problems({ result: 'bug', labels: ['pipeline:start'] })).toContain('not in labels.json');
  expect(problems({ result: 'duplicate', duplicate_of: 3 })).toContain('another issue');
  expect(problems({ result: 'needs_info', text: ' ' })).toContain('no question');
});
