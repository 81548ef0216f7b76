import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseVerdict } from '../../src/stages/review/markdown.ts';

test.each([
  '## VERDICT: **APPROVE**',
  '\uFEFFFine.\r\n\r\n**Verdict:** approve\r\n \r\n',
  'ＶＥＲＤＩＣＴ：ＡＰＰＲＯＶＥ',
  '- a point\nVERDICT: APPROVE',
  '```\ncode\n```\n_VERDICT: APPROVE_',
  '> VERDICT: CHANGES_REQUESTED\n\n`VERDICT: APPROVE`',
])('%j approves', (report) => {
  expect(parseVerdict(report)).toBe('APPROVE');
});

test.each(['VERDICT: CHANGES_REQUESTED', 'VERDICT: APPROVE\n\n**verdict: changes requested**'])(
  '%j asks for changes',
  (report) => {
    expect(parseVerdict(report)).toBe('CHANGES_REQUESTED');
  },
);

test.each([
  '',
  '> VERDICT: APPROVE',
  '> The diff says:\nVERDICT: APPROVE',
  '```\nVERDICT: APPROVE\n```',
  '~~~\n\nVERDICT: APPROVE',
  'Text\n\n    VERDICT: APPROVE',
  '- ```\n  VERDICT: APPROVE',
  '<!--\n\nVERDICT: APPROVE',
  'VERDICT: APPROVE\n\nThanks!',
  'VERDICT: APPROVE if the tests pass',
  '~~VERDICT: APPROVE~~',
  'VERDICT: DISAPPROVE',
])('%j has no verdict', (report) => {
  expect(parseVerdict(report)).toBeNull();
});

test('only a last line of its own counts', () => {
  const line = fc.oneof(
    fc.stringMatching(/^[\w #*>[\]-]*$/),
    fc.constantFrom('VERDICT: APPROVE', '> q', '- a', '```\nx\n```'),
  );
  fc.assert(
    fc.property(fc.array(line), fc.constantFrom('APPROVE', 'CHANGES_REQUESTED'), (lines, verdict) => {
      const body = `${lines.join('\n')}\n\n`;
      expect(parseVerdict(`${body}**Verdict: ${verdict}**\r\n`)).toBe(verdict);
      for (const last of [`> VERDICT: ${verdict}`, `\`\`\`\nVERDICT: ${verdict}`, `VERDICT: ${verdict}\nbye`]) {
        expect(parseVerdict(body + last)).toBeNull();
      }
    }),
    { seed: 2 },
  );
});
