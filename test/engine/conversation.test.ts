import { afterAll, describe, expect, test } from 'vitest';
import { NO_USAGE } from '../../src/formats/results.ts';
import { DOCUMENT } from '../../src/machine/documents.ts';
import { objectionIn } from '../../src/stages/objection.ts';
import { Harness } from './harness.ts';
import { openTestProject } from './project.ts';

const project = await openTestProject();
afterAll(() => project[Symbol.dispose]());

const after = (script) => new Harness(project).play(script);
const DONE = 'quick ok ok';
const inputs = (pipeline) => pipeline.current.task.inputs;
const lastReview = ({ messages }) => messages.findLast(({ kind }) => kind === 'review');
const answering = (pipeline, answer) =>
  pipeline.finish('ok', pipeline.current, {
    run: { answer, session_id: null, usage: NO_USAGE, seconds: 1, denied_tools: [] },
  });

describe('a question', () => {
  test('is posted whole, uses no retry, and keeps the work for the agent that gets the answer', async () => {
    const pipeline = await after('quick question');
    expect(pipeline.view).toMatchObject({
      label: 'pipeline:human-needed',
      failures: { used: 0 },
      stop: { code: 'question' },
    });
    expect(pipeline.messages.at(-1)).toMatchObject({ kind: 'stop', log: 'Which language?' });
    pipeline.said = { text: '## Comment by maintainer\n\nFrench.' };
    await pipeline.send('retry');
    expect(pipeline.current.task).toMatchObject({ step: { stage: 'implement' }, attempt: { agent: 'author' } });
    expect(inputs(pipeline)[DOCUMENT.task]).toMatch(/Which language\?.*French\./s);
  });

  test('in a spec is answered by a plain comment before /revise', async () => {
    const pipeline = await after('start ok ok');
    pipeline.said = { text: 'French.' };
    await pipeline.send('revise', { notes: '' });
    expect(inputs(pipeline)).toMatchObject({
      [DOCUMENT.task]: expect.stringContaining('French.'),
      [DOCUMENT.feedback]: expect.stringContaining('French.'),
    });
  });

  test.each([
    ['Why?\n\nOUTCOME: QUESTION', 'question'],
    ['Why?\r\n\r\n**Outcome: question**.\r\n\r\n', 'question'],
    ['It is right.\n\nＯＵＴＣＯＭＥ：ＮＯ＿ＣＨＡＮＧＥ', 'no_change'],
    ['It is right.\n\n## Outcome: no change', 'no_change'],
    ['OUTCOME: QUESTION\n\nDone all the same.', undefined],
    ['The issue says:\n\n> OUTCOME: NO_CHANGE', undefined],
    ['```\nOUTCOME: QUESTION', undefined],
    ['OUTCOME: APPROVE', undefined],
  ])('%j stops as %s', (answer, code) => {
    expect(objectionIn({ step: { agent: 'author' } }, answer)?.code).toBe(code);
  });
});

describe('/ask', () => {
  const unchanged = ({ state: { progress, branch, work, review, conversation }, view }) => ({
    progress,
    branch,
    work,
    review,
    conversation,
    label: view.label,
  });

  test.each(['start ok ok', DONE, 'quick fatal', 'start ok refused'])(
    'after "%s" changes nothing, whether or not it is answered',
    async (script) => {
      const pipeline = await after(script);
      const before = unchanged(pipeline);
      for (const [result, kind] of [
        ['ok', 'answer'],
        ['error', 'note'],
        ['fatal', 'note'],
      ]) {
        pipeline.said = { text: 'A comment.', ids: ['comment-1'] };
        await pipeline.send('ask', { thread: 2 });
        expect([pipeline.view.label, inputs(pipeline)[DOCUMENT.ask]]).toEqual([
          before.label,
          expect.stringMatching(/Why\?.*A comment\./s),
        ]);
        await pipeline.finish(result);
        expect(pipeline.messages.at(-1)).toMatchObject({ kind, thread: 2 });
        expect(unchanged(pipeline)).toEqual(before);
      }
    },
  );

  test('does not take the place of a relay that has stopped', async () => {
    expect(await (await after(`${DONE} relay fatal`)).send('ask')).not.toBeNull();
  });
});

describe('requests', () => {
  async function requested() {
    const pipeline = await after(DONE);
    pipeline.said = {
      text: 'Rename it.',
      ids: ['inline-7'],
      requests: [{ by: 'maintainer', text: 'Rename it.', thread: '7', from: 'review' }],
    };
    await pipeline.send('fix', { notes: 'Add a test.' });
    return pipeline;
  }

  test('reach the implementer and the reviewer, and one that is not met is no approval', async () => {
    const pipeline = await requested();
    const listed = /R1, by maintainer\n\nRename it\..*R2, by maintainer\n\nAdd a test\./s;
    expect(inputs(pipeline)['requests.md']).toMatch(listed);
    expect(inputs(await pipeline.play('ok'))['requests.md']).toMatch(listed);
    await answering(pipeline, '## Requests\n\n- R1: met\n- **R2** — not met. No test.\n\nVERDICT: APPROVE');
    expect(lastReview(pipeline)).toMatchObject({
      verdict: 'CHANGES_REQUESTED',
      requests: [
        { met: true, changed: true },
        { met: false, note: 'No test.' },
      ],
    });

    await answering(await pipeline.play('ok'), '## Requests\n\n- R1: met\n- R2: met\n\nVERDICT: APPROVE');
    expect(lastReview(pipeline)).toMatchObject({
      verdict: 'APPROVE',
      requests: [{ changed: false }, { met: true, changed: true }],
    });
    expect(inputs(await pipeline.play('fix'))['requests.md']).toBeUndefined();
  });

  test("are shown as not checked if a maintainer's own program approves without a word on them", async () => {
    expect(lastReview(await (await requested()).play('ok ok'))).toMatchObject({
      verdict: 'APPROVE',
      requests: [{ met: null }, { met: null }],
    });
  });

  test('are one, not two, where the command was given in a thread', async () => {
    const pipeline = await after(DONE);
    pipeline.said = {
      requests: [{ by: 'maintainer', text: 'Rename it.', thread: '7', from: 'review', holdsNotes: true }],
    };
    await pipeline.send('fix', { notes: 'Rename it.' });
    expect(pipeline.state.conversation.requests).toMatchObject([{ thread: '7' }]);
  });

  test('are withdrawn by resolving their thread', async () => {
    const pipeline = await (await requested()).play('fatal');
    pipeline.said = { resolvedThreads: ['7'] };
    await pipeline.send('retry', { notes: 'Go on.' });
    expect(inputs(pipeline)['requests.md']).not.toContain('Rename it.');
  });
});

test('a dismissed finding stays dismissed, though a reviewer raises it again', async () => {
  const report = '## Findings\n\n- [minor] `greeting.txt:1` Too curt.\n\nVERDICT: APPROVE';
  const pipeline = await after('quick ok');
  await answering(pipeline, report);
  pipeline.said = { dismissed: [{ finding: 'F1', by: 'maintainer' }] };
  await pipeline.send('review');
  expect(inputs(pipeline)).toMatchObject({ 'dismissed.md': expect.stringContaining('Too curt.') });
  expect(inputs(pipeline)['findings.md']).toBeUndefined();
  await answering(pipeline, report);
  expect(lastReview(pipeline)).toMatchObject({ findings: [], earlier: [] });
});

test('images stay with the pipeline, and so does a warning, unless a later command can bring what it names', async () => {
  const pipeline = new Harness(project);
  pipeline.said = {
    images: { 'shot.png': Buffer.from('pixels') },
    omitted: ['An image was left out.'],
    pending: ['So was a comment.'],
  };
  await pipeline.play('start ok ok');
  expect(pipeline.view.warnings).toEqual(['An image was left out.', 'So was a comment.']);
  await pipeline.play('approve-spec');
  expect(String((await project.repo.object(pipeline.current.task.images['shot.png'])).content)).toBe('pixels');
  expect(pipeline.view.warnings).toEqual(['An image was left out.']);
});
