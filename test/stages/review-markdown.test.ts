import { expect, test } from 'vitest';
import { renderInlineFinding } from '../../src/github/render/review.ts';
import { parseReview } from '../../src/stages/review/markdown.ts';
import { markdownForm } from '../../src/stages/review/prompt.ts';
import { renderReviewReport } from '../../src/stages/review/report.ts';
import { aFinding, aView, REPO_URL } from '../github/samples.ts';

const approving = (report) => parseReview(`${report}\n\nVERDICT: APPROVE`);
const rejecting = (report) => parseReview(`${report}\n\nVERDICT: CHANGES_REQUESTED`);
const answersOf = ({ criteria, earlier, requests }) =>
  [...criteria, ...earlier, ...requests].map(({ number, id, met, fixed }) => [id ?? number, met ?? fixed]);

test('a plain report needs only its verdict', () => {
  const empty = { prose: 'Fine.', criteria: [], findings: [], earlier: [], requests: [], unchecked: [] };
  expect(parseReview('Fine.\r\n\r\nVERDICT: APPROVE')).toEqual({ verdict: 'APPROVE', ...empty });
  expect(parseReview('Fine.')).toEqual({ verdict: null, ...empty });
});

test("the form's own examples are read, and read again once they are rendered", () => {
  const form = markdownForm({ 'findings.md': '', 'requests.md': '', 'changed-tests.md': '' }, true);
  const report = parseReview(form.slice(0, form.indexOf('End with')));
  expect(report).toMatchObject({
    criteria: [
      { number: 1, met: true, note: 'The new test covers an empty list.' },
      { number: 2, met: false, note: 'Nothing handles a negative size.' },
    ],
    findings: [{ file: 'src/list.ts', line: 42, severity: 'major', text: expect.stringMatching(/^A negative size/) }],
    earlier: [
      { id: 'F1', fixed: true },
      { id: 'F2', fixed: false, note: 'The second caller still passes null.' },
      { id: 'F3', withdrawn: true },
    ],
    changed_tests: [{ met: true }, { met: false }],
    requests: [{ met: true }, { met: false }],
    unchecked: [expect.stringMatching(/^The generated parser/)],
  });
  expect(parseReview(renderReviewReport(report))).toEqual(report);
});

test.each([
  ['- 1: No-op on an empty list: met', 1, true],
  ['- 1: met. It was not met before.', 1, true],
  ['- 1: Unmet dependencies are reported: met', 1, true],
  ['- 1: met. Unmet peers are listed.', 1, true],
  ['- 1: met. The log has `a: not met`.', 1, true],
  ['- 1: met\n  The new test covers it.', 1, true],
  ['- 1: met. Partly written files are removed, but others stay.', 1, true],
  ['- 1: met. Only admins can delete.', 1, true],
  ['- 1: unmet. No test.', 1, false],
  ['- 1: `not met`', 1, false],
  ['- 1: `met`', 1, true],
  ['2. **Met** — tested', 2, true],
  ['- ２：ｍｅｔ。確認済み', 2, true],
  ['\r\n\r\n1: MET\r\n', 1, true],
  ['- F1: mended', 'F1', true],
  ['- **Criterion 2**: NOT MET', 2, false],
  ['- 1: Returns 200 (OK) for a valid token: not met', 1, false],
  ['- 1: Empty list: met; negative size: not met', 1, false],
  ['- 1: met. Not met for Unicode.', 1, false],
  ['1. Shows "ok" when done (yes/no prompt): not met', 1, false],
  ['- R1 (fixed-size buffer): not met.', 'R1', false],
  ['- **r2** — not met, as no test covers it', 'R2', false],
])('the answer %j is read', (item, id, isYes) => {
  const report = approving(`## Acceptance criteria\n${item}`);
  expect([answersOf(report), report.unchecked, report.prose]).toEqual([[[id, isYes]], [], '']);
});

test.each([
  'F1: fixed in one place, still open in the other',
  'F1: fixed, but not in the other',
  'F1: fixed, but only partly',
  'F1: fixed. But only partly.',
  'F1: fixed — except for Unicode',
  'F1: **fixed**: only in part',
  'F1: partly: fixed',
  'R1: met. The loop is new, so this is mostly met.',
  'F1: fixed?',
  'F1: fixed\nin one place, still open in the other',
  '1: Shows `status: met`: failing',
  '1: unmet for Unicode',
  'F1: met',
  '1: partially met',
  '1: met (partly)',
  '1: Not done. The other one: met',
  '3: Passing; no. of retries is 3',
  'R3: No, nothing to change, so met.',
])('the answer %j is unclear, and never met', (item) => {
  const report = approving(`## Criteria\n\n- ${item}`);
  expect([answersOf(report), report.unchecked]).toEqual([[], [expect.stringContaining(item.replace('\n', ' '))]]);
  expect(answersOf(rejecting(`## Criteria\n\n- ${item}`))).toEqual([[expect.anything(), false]]);
});

test.each([
  '## Criteria\n\n- [ ] Handles input',
  '## Criteria\n\n| # | Status |\n|---|---|\n| 2 | not met |',
  '## Criteria\n\nThe second is not met.',
  '## Criteria\n\n- 2: not checked. No database.',
  '## Findings\n\n- **Critical** `a.ts:3` Bad.',
  '## Findings\n\n### Blocker\n\n- `a.ts:3` Bad.',
  '**Findings:**\n\nIt leaks the key.',
  '## Issues\n\n- `a.ts:3` [blocker] Bad.',
  '- 🔴 [Major] Bad.',
  '> - [blocker] Bad.',
  '| a.ts | [blocker] | Bad. |\n|---|---|---|',
  '## Findings\n\n- [minor] Short.\n  [blocker] Bad.',
])('%j keeps an approval from counting', (report) => {
  expect(approving(report).unchecked).not.toEqual([]);
});

test.each([
  '## Findings\n\nNone.\n\n## Not checked\n\n- None',
  '## Findings\n\nNo new findings.\n\nA tidy change overall.',
  '## Criteria\n\nI ran each.\n\n- 1: met\n\n## Notes\n\n- 2: is a nice number',
  '```\n## Findings\n- [major] x\n```',
  'I have no [blocker] to report.\n\n- The parser reads `[major]`.\n- See [major](https://example.com).',
  '## Earlier findings\n\n- F1: fixed. The [blocker] is gone.',
  '## Findings\n\nNo blocking issues found.',
])('%j holds nothing against an approval', (report) => {
  expect(approving(report)).toMatchObject({ unchecked: [], findings: [] });
});

test('a finding or a denial counts under any heading, and an unclear finding in a rejection is major', () => {
  const report = approving('## Befunde\n\n- [blocker] Bad.\n- 2: not met\n\nF1: not fixed\nR1: met');
  expect([report.findings.length, answersOf(report)]).toEqual([
    1,
    [
      [2, false],
      ['F1', false],
    ],
  ]);
  expect(approving('## Findings\n\n- [minor] Short.\n  - [blocker] Rude.').findings).toMatchObject([
    {},
    { severity: 'blocker' },
  ]);
  expect(rejecting('## Findings\n\n- [minor] Short.\n- Rude.').findings).toMatchObject([{}, { severity: 'major' }]);
});

test.each([
  ['- **[Blocker]** `src/a b.ts:3`: Bad.', 'blocker', 'src/a b.ts', 3],
  ['- ［minor］ `資料/Ａ.md:3` Bad.', 'minor', '資料/Ａ.md', 3],
  ['- [minor] `src/a.ts:0` Bad.', 'minor', 'src/a.ts', null],
  ['- [minor] `src/a.ts` Bad.', 'minor', 'src/a.ts', null],
  ['- [major] [a.ts](/workspace/src/a.ts:3) Bad.', 'major', '/workspace/src/a.ts', 3],
  ['- [major] [`a.ts:3`](src/a.ts): Bad.', 'major', 'src/a.ts', 3],
  ['- [minor] [a b.ts](</workspace/a b.ts:3>) Bad.', 'minor', '/workspace/a b.ts', 3],
  ['- [minor] [app/[id]/a.ts:3](app/(shop)/app/[id]/a.ts#L3) Bad.', 'minor', 'app/(shop)/app/[id]/a.ts', 3],
  ['- [minor] __init__.py:3: Bad.', 'minor', '__init__.py', 3],
  ['- [major] Bad.', 'major', null, null],
  ['[blocker] Makefile:3 Bad.', 'blocker', 'Makefile', 3],
])('the finding %j is read', (item, severity, file, line) => {
  expect(parseReview(`## Findings\n\n${item}`)).toMatchObject({
    findings: [{ severity, file, line, text: 'Bad.' }],
    prose: '',
  });
});

test.each([
  ['`a.ts:3-5` Bad.', 'a.ts', 3],
  ['`a.ts:3:7` Bad.', 'a.ts', 3],
  ['[the loop](src/a.ts:3) never ends.', 'src/a.ts', 3],
  ['[The docs](https://docs.example/a.html) disagree.', null, null],
  ['handlers[i](event) throws.', null, null],
])('the finding %j keeps all of its words', (text, file, line) => {
  expect(parseReview(`## Findings\n\n- [major] ${text}`).findings).toEqual([{ severity: 'major', file, line, text }]);
});

const SUGGESTION = '```suggestion\n  return a < b;\n```';

function inlineComment(item) {
  const { findings, prose } = parseReview(`## Findings\n\n${item}\n\nVERDICT: CHANGES_REQUESTED`);
  expect([findings.length, prose]).toEqual([1, '']);
  return renderInlineFinding(aView(), aFinding(findings[0]), REPO_URL);
}

test.each([
  ['indented', `- [major] \`a.ts:3\` Bad.\n\n${SUGGESTION.replace(/^/gm, '  ')}`],
  ['not indented', `- [major] \`a.ts:3\` Bad.\n${SUGGESTION}`],
  ['after a blank line', `1. [major] [a.ts](a.ts:3) Bad.\n\n${SUGGESTION}`],
])('a suggestion that is %s is in the inline comment', (_, item) => {
  expect(inlineComment(item)).toBe(`🟠 **Major** · F1 · \`gemini\`\n\nBad.\n\n${SUGGESTION}`);
});

test.each([
  ['is for several lines', `- [major] \`a.ts:3-5\` Bad.\n${SUGGESTION}`],
  ['has no end', '- [major] `a.ts:3` Bad.\n  ```suggestion\n    return a < b;'],
])('a suggestion that %s is shown, but cannot be committed', (_, item) => {
  expect(inlineComment(item)).toContain('```text\n  return a < b;\n');
});
