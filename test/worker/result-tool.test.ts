import { expect, test } from 'vitest';
import { SUBMIT_REVIEW } from '../../src/stages/review/tool.ts';
import { failure } from '../../src/util/failure.ts';
import { ResultCollector } from '../../src/worker/agent-step.ts';

const findings = [
  { id: 'F1', severity: 'major' },
  { id: 'F2', severity: 'minor' },
];
const TASK = { checklist: { criteria: 2, findings, requests: ['R1'] } };
const answer = (key, status) => ({ ...key, status, evidence: 'Seen.' });
const COMPLETE = {
  summary: 'Sound.',
  criteria: [answer({ number: 1 }, 'met'), answer({ number: 2 }, 'met')],
  findings: [{ severity: 'minor', text: 'Short.' }],
  earlier_findings: [answer({ id: 'F1' }, 'fixed'), answer({ id: 'F2' }, 'not_fixed')],
  requests: [answer({ id: 'R1' }, 'met')],
  verdict: 'APPROVE',
};
const LIMIT = failure('run_budget', 'It cost too much.', 'Raise the limit.');

function opened() {
  const collector = new ResultCollector(SUBMIT_REVIEW, TASK);
  return { collector, submit: (changes) => collector.tools.submit_review.call({ ...COMPLETE, ...changes }) };
}

test.each([
  [{ findings: [{ severity: 'high', text: 'Bad.' }] }, /blocker.*findings\[0\]\.severity/s],
  [{ issues: [] }, /"issues"/],
  [{ criteria: COMPLETE.criteria.slice(1) }, /`criteria` has no answer for: 1\./],
  [{ criteria: [...COMPLETE.criteria, ...COMPLETE.criteria] }, /more than one answer for: 1, 2\./],
  [{ earlier_findings: undefined, requests: [] }, /no answer for: F1, F2\..*no answer for: R1\./s],
  [{ requests: [answer({ id: 'R9' }, 'met')] }, /does not exist or is not open: R9\./],
  [{ findings: [{ severity: 'blocker', text: 'Bad.' }] }, /cannot be APPROVE/],
  [{ not_checked: ['The migration.'] }, /cannot be APPROVE/],
  [{ verdict: 'CHANGES_REQUESTED' }, /nothing in the review calls for a change/],
  [{ findings: Array(501).fill(COMPLETE.findings[0]) }, /may have 500 findings/],
  [{ summary: 'x'.repeat(600_000) }, /longer than 512 KB/],
])('a faulty review is refused with what to correct (%#)', async (changes, message) => {
  const { collector, submit } = opened();
  await expect(submit(changes)).rejects.toThrow(message);
  expect(collector.isAccepted).toBe(false);
  await expect(submit({})).resolves.toMatch(/^Accepted/);
  expect(collector.submission).toEqual(COMPLETE);
});

test('a review with gaps is kept, and a malformed one does not replace it', async () => {
  const { collector, submit } = opened();
  await expect(submit({ requests: [] })).rejects.toThrow();
  await expect(submit({ verdict: 'LGTM' })).rejects.toThrow();
  expect(collector.submission).toEqual({ ...COMPLETE, requests: [] });
});

test('a limit that is reached after the review was accepted loses nothing', async () => {
  const { collector, submit } = opened();
  await submit({});
  const refused = failure('refused', 'The model refused.', 'Try another.');
  expect(collector.judge({ failure: LIMIT, run: {} })).toEqual({ failure: null, run: {} });
  expect(collector.judge({ failure: refused, run: {} }).failure).toBe(refused);
});

test('a limit that is reached after a review with gaps keeps that review, as one that was cut short', async () => {
  const { collector, submit } = opened();
  expect(collector.judge({ failure: LIMIT, run: {} }).failure).toBe(LIMIT);
  await expect(submit({ requests: [] })).rejects.toThrow();
  expect(collector.judge({ failure: LIMIT, run: {} })).toEqual({ failure: null, run: { cut_short_by: 'max_usd' } });
});
