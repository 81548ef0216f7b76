// Findings that come with a proof, and findings that the implementer disputes.
import { afterAll, expect, test } from 'vitest';
import { renderMessage } from '../../src/cli/terminal/messages.ts';
import { proofIn } from '../../src/formats/finding-proof.ts';
import { NO_USAGE } from '../../src/formats/results.ts';
import { treeOf } from '../../src/git/objects.ts';
import { renderInlineFinding, renderReview } from '../../src/github/render/review.ts';
import { readDisputes } from '../../src/stages/implement/disputes.ts';
import { parseReview } from '../../src/stages/review/markdown.ts';
import { withReruns } from '../../src/stages/review/proofs.ts';
import { reportOf, SUBMIT_REVIEW, Submission } from '../../src/stages/review/tool.ts';
import { REPO_URL } from '../github/samples.ts';
import { Harness } from './harness.ts';
import { openTestProject } from './project.ts';

const project = await openTestProject();
afterAll(() => project[Symbol.dispose]());

const APPROVE = '\n\nVERDICT: APPROVE';
const REJECT = '\n\nVERDICT: CHANGES_REQUESTED';
const FINDING = '## Findings\n\n- [major] `greeting.txt:1` It is rude.\n  ```proof\n  exit 1\n  ```';
const DISPUTE = 'DISPUTE F1: The task asks for @these words.';
const FAILS = { result: 'fails', output: 'Exit code: 1' };
const earlier = (text) => `## Earlier findings\n\n- F1: ${text}`;
const rerun = (result) => ({ finding_proofs: { earlier: [{ id: 'F1', result, output: '' }], reported: [] } });

const lastReview = (pipeline) => pipeline.messages.findLast(({ kind }) => kind === 'review');
const posted = (pipeline) => renderReview(pipeline.view, lastReview(pipeline), [], REPO_URL);
const inputs = (pipeline) => pipeline.current.task.inputs;

async function answer(pipeline, text, more = {}) {
  const run = { answer: text, session_id: null, usage: NO_USAGE, seconds: 1, denied_tools: [] };
  await pipeline.finish('ok', pipeline.current, { run, ...more });
}

async function answerWithNoChange(pipeline, text) {
  const tree = await treeOf(project.repo, pipeline.current.task.commit);
  await answer(pipeline, text, { change: { tree, patch: '' }, gate: null });
}

async function confirmed() {
  const pipeline = await new Harness(project).play('quick ok');
  await answer(pipeline, FINDING + REJECT, { finding_proofs: { earlier: [], reported: [FAILS] } });
  return pipeline;
}

test('a confirmed finding stays open until its proof passes, whatever the reviewer says', async () => {
  const pipeline = await confirmed();
  expect(posted(pipeline)).toContain('1 confirmed by a proof');
  expect(renderInlineFinding(pipeline.view, lastReview(pipeline).findings[0], REPO_URL)).toMatch(
    /F1 · `first` · confirmed.*exit 1.*Exit code: 1/s,
  );
  expect(inputs(pipeline)['findings.md']).toMatch(/exit 1.*confirmed.*Exit code: 1/s);

  await pipeline.finish();
  expect(pipeline.current.task.finding_proofs).toEqual([{ id: 'F1', command: 'exit 1' }]);
  await answer(pipeline, earlier('fixed') + APPROVE, rerun('fails'));
  expect(pipeline.place).toBe('implement');
  expect(posted(pipeline)).toContain('Baton ran the proof of F1 again, and it still fails.');

  await pipeline.finish();
  await answer(pipeline, earlier('fixed') + APPROVE, rerun('passes'));
  expect(pipeline.place).toBe('done');
  expect(posted(pipeline)).toContain('**fixed** · F1 · its proof passes now · It is rude.');
});

test('a dispute with no change goes to the reviewer, who can withdraw the finding in full view', async () => {
  const pipeline = await confirmed();
  const { head } = pipeline.state.branch;
  await answerWithNoChange(pipeline, DISPUTE);
  expect([pipeline.place, pipeline.state.branch.head]).toEqual(['review', head]);
  expect(inputs(pipeline)['disputes.md']).toContain('The task asks for');

  await answer(pipeline, earlier('withdrawn. The proof tests nothing.') + APPROVE, rerun('fails'));
  expect(pipeline.place).toBe('done');
  const [visible] = posted(pipeline).split('<details');
  expect(visible).toMatch(
    /F1.*`author` disputes it: The task.*although its proof still fails: The proof tests nothing/,
  );
  expect(visible).not.toMatch(/(?<!`)@these/);
  expect(renderMessage(lastReview(pipeline), pipeline.view, {}).flat(2).join('\n')).toMatch(
    /F1 withdrawn.*disputed by author.*tests nothing.*its proof still fails/s,
  );
});

test('a dispute beside a change stays out of the description, and a second one calls a person', async () => {
  const pipeline = await confirmed();
  await answer(pipeline, `${DISPUTE}\n\nTITLE: Add a test\n\nIt shows the words.`);
  expect(pipeline.state.work.descriptions.at(-1).description).toBe('It shows the words.');
  await answer(pipeline, earlier('not fixed. The task says otherwise.') + REJECT, rerun('fails'));
  expect(posted(pipeline)).toContain('The review stands by it: The task says otherwise.');

  await answerWithNoChange(pipeline, DISPUTE);
  expect(pipeline.state.progress.stop.failure).toMatchObject({
    reason: 'The implementer changed nothing, and still disputes F1.',
    remedy: expect.stringContaining('Dismiss F1'),
  });
  await pipeline.send('review', { notes: 'Dismiss F1' });
  await pipeline.finish();
  expect(pipeline.place).toBe('done');
});

test.each([
  [['withdrawn. It was wrong.', 'fixed'], 'done'],
  [['withdrawn. It was wrong.', 'not fixed'], 'implement'],
  [['withdrawn', 'fixed'], 'human-needed'],
])('a panel that answers %j on a disputed proof that fails leads to %s', async (answers, place) => {
  const pipeline = await confirmed();
  pipeline.reviewers = ['first', 'second'];
  await answerWithNoChange(pipeline, DISPUTE);
  for (const text of answers) await answer(pipeline, earlier(text) + APPROVE, rerun('fails'));
  expect(pipeline.place).toBe(place);
});

test.each([
  ['Done.\r\n\r\n- **Dispute F2:** It is\r\nright.\r\n\r\nMore.', { F2: 'It is\nright.' }],
  [
    'ＤＩＳＰＵＴＥ Ｆ３：正しい\nDISPUTE F1, F4: Both.\nOUTCOME: NO_CHANGE',
    { F3: '正しい', F1: 'Both.', F4: 'Both.' },
  ],
  ['> DISPUTE F1: Quoted.\n\n```\nDISPUTE F2: Code.\n```\n\nI do not dispute F3: it is right.\n\nDISPUTE F4:', {}],
])('the disputes of %j are read', (text, reasons) => {
  expect(Object.fromEntries(readDisputes(text).reasons)).toEqual(reasons);
});

test('the tool and the Markdown form give the same proof, and the tool refuses to call a failing one fixed', () => {
  const proof = { command: 'node a.js', test: { path: 'a.js', content: 'if (a) {\n  b(`c`);\n}\n' } };
  const written = `- [major] No.\n~~~js proof a.js\n${proof.test.content}~~~\n\`\`\`proof\nnode a.js\n\`\`\``;
  expect(proofIn(parseReview(`## Findings\n\n${written}${REJECT}`).findings[0].text)).toEqual(proof);

  const given = { proof_command: proof.command, proof_test: proof.test.content, proof_test_path: 'a.js' };
  const review = {
    ...{ summary: '', criteria: [], verdict: 'CHANGES_REQUESTED' },
    findings: [{ severity: 'major', text: 'No.', ...given }],
    earlier_findings: [{ id: 'F1', status: 'fixed', evidence: 'Read it.' }],
  };
  const checklist = { criteria: 0, findings: [{ id: 'F1', severity: 'major' }], requests: [] };
  expect(proofIn(reportOf(Submission.parse(review), checklist).findings[0].text)).toEqual(proof);
  expect(SUBMIT_REVIEW.problems(review, { checklist })).toEqual([]);
  expect(SUBMIT_REVIEW.problems(review, withReruns({ checklist }, [{ id: 'F1', ...FAILS }]))).toEqual([
    expect.stringContaining('The proof of F1 still fails'),
  ]);
});
