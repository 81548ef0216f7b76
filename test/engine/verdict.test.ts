// The verdict of a round, from the reviewer's answer to the posted review and the next step.
import { afterAll, describe, expect, test } from 'vitest';
import { NO_USAGE } from '../../src/formats/results.ts';
import { patchBetween, treeOf } from '../../src/git/objects.ts';
import { renderReview } from '../../src/github/render/review.ts';
import { LIMITS } from '../../src/util/limits.ts';
import { onGitHub } from '../../src/util/wording.ts';
import { REPO_URL } from '../github/samples.ts';
import { Harness } from './harness.ts';
import { gateResult } from './outcomes.ts';
import { openTestProject } from './project.ts';

const project = await openTestProject();
const withCli = await openTestProject({ agents: { author: { command: 'false' }, first: { cli: 'codex' } } });
afterAll(() => {
  project[Symbol.dispose]();
  withCli[Symbol.dispose]();
});

const APPROVE = '\n\nVERDICT: APPROVE';
const REJECT = '\n\nVERDICT: CHANGES_REQUESTED';
const MET = '## Criteria\n\n- 1: met\n- 2: met\n\n';
const BLOCKER = '## Findings\n\n- [blocker] `greeting.txt:1` It is rude.';
const MINOR = '## Findings\n\n- [minor] `greeting.txt:1` It is short.';
const SUBMISSION = {
  summary: 'Sound.',
  criteria: [1, 2].map((number) => ({ number, status: 'met', evidence: 'Tested.' })),
  findings: [],
  verdict: 'APPROVE',
};

const inReview = (of = project) => new Harness(of).play('quick ok');
const lastReview = (pipeline) => pipeline.messages.findLast(({ kind }) => kind === 'review');
const posted = (pipeline) => renderReview(pipeline.view, lastReview(pipeline), [], REPO_URL);
const lastStop = (pipeline) => pipeline.messages.findLast(({ kind }) => kind === 'stop').failure;
const inputs = (pipeline) => pipeline.current.task.inputs;
const request = (index) => ({ by: 'maintainer', text: `Do ${index}.`, thread: String(index), from: 'review' });
const requests = (length) => Array.from({ length }, (_, index) => request(index + 1));

async function answer(pipeline, text, more = {}) {
  const run = { answer: text, session_id: null, usage: NO_USAGE, seconds: 1, denied_tools: [] };
  await pipeline.finish('ok', pipeline.current, { run, ...more });
  return pipeline;
}

describe('the facts outweigh the last line', () => {
  test.each([
    [BLOCKER, 'F1 is open'],
    ['## Findings\n\n- [major] It is slow.', 'F1 is open'],
    ['## Criteria\n\n- 1: met\n- 2: not met. No test.', 'Criterion 2 is not met'],
    ['## Criteria\n\n- 1: met\n- 2: met\n- 2: not met', 'Criterion 2 is not met'],
    ['## Criteria\n\n- 1: Returns 200 (OK) for a valid token: not met\n- 2: met', 'Criterion 1 is not met'],
  ])('an approval with %j goes back to the implementer, and the review says why', async (report, reason) => {
    const pipeline = await answer(await inReview(), report + APPROVE);
    expect(pipeline.place).toBe('implement');
    expect(inputs(pipeline)['feedback.md']).toContain(reason);
    expect(posted(pipeline)).toContain(reason);
    expect(posted(pipeline)).toMatch(/VERDICT: CHANGES_REQUESTED$/);
    expect(pipeline.view.statuses).toContainEqual(
      expect.objectContaining({ context: 'pipeline/review', passed: false }),
    );
    expect(pipeline.state.history.at(-1).verdict).toBe('CHANGES_REQUESTED');
  });

  test('a rejection for minor findings alone is an approval if every criterion is met', async () => {
    const pipeline = await answer(await inReview(), MET + MINOR + REJECT);
    expect(pipeline.place).toBe('done');
    expect(posted(pipeline)).toMatch(/only minor[\s\S]*It is short[\s\S]*VERDICT: APPROVE$/);
  });

  test.each([MINOR + REJECT, MET + MINOR])('%j earns neither an approval nor a round', async (report) => {
    expect((await answer(await inReview(), report)).place).toBe('human-needed');
  });

  test('a rejection in plain words starts a round', async () => {
    expect((await answer(await inReview(), `${MET}## Summary\n\nIt is rude.${REJECT}`)).place).toBe('implement');
  });

  test('a change that a later round undoes is not approved, and /retry runs the implementer', async () => {
    const pipeline = await new Harness(project).play('quick ok rejected');
    const { base, commit } = pipeline.current.task;
    const [from, tree] = await Promise.all([treeOf(project.repo, commit), treeOf(project.repo, base)]);
    const patch = (await patchBetween(project.repo, from, tree)).toString('base64');
    await pipeline.finish('ok', pipeline.current, { change: { tree, patch } });
    await pipeline.play('ok');
    expect([pipeline.place, lastReview(pipeline).verdict]).toEqual(['human-needed', 'CHANGES_REQUESTED']);
    expect(lastStop(pipeline).reason).toContain('changes no file');
    expect((await pipeline.play('retry')).place).toBe('implement');
  });
});

describe('an open finding', () => {
  const rejected = async () => (await answer(await inReview(), BLOCKER + REJECT)).play('ok');

  test.each([
    ['## Earlier findings\n\n- F1: not fixed', 'implement'],
    ['## Earlier findings\n\n- F1: fixed in one place, still open in the other', 'human-needed'],
    ['Fine.', 'human-needed'],
    ['## Earlier findings\n\n- F1: fixed', 'done'],
  ])('with an approval that says %j leads to %s', async (report, place) => {
    const pipeline = await answer(await rejected(), report + APPROVE);
    expect([pipeline.place, pipeline.state.review.findings[0].open]).toEqual([place, place !== 'done']);
  });

  test('is dismissed by a maintainer, and the review lists that', async () => {
    const pipeline = await (await rejected()).play('ok');
    pipeline.said = { dismissed: [{ finding: 'F1', by: 'maintainer' }] };
    await pipeline.play('review ok');
    expect(pipeline.place).toBe('done');
    expect(posted(pipeline)).toMatch(/1 finding was dismissed[\s\S]*F1.*`maintainer`.*It is rude/);
  });

  test.each(['Dismiss F1', 'dismiss f1: that is intended.', 'Look again.\r\nDISMISS F1, F1.'])(
    'is dismissed by /review with the notes %j, which needs no thread',
    async (notes) => {
      const pipeline = await (await rejected()).play('ok');
      await pipeline.send('review', { notes });
      expect((await pipeline.play('ok')).place).toBe('done');
      expect(posted(pipeline)).toMatch(/1 finding was dismissed[\s\S]*F1.*`maintainer`/);
    },
  );

  test.each(['Do not dismiss F1.', 'Dismiss F1 only if you agree.', '> Dismiss F1'])(
    'is not dismissed by the notes %j',
    async (notes) => {
      const pipeline = await (await rejected()).play('ok');
      await pipeline.send('review', { notes });
      expect((await pipeline.play('ok')).place).toBe('human-needed');
    },
  );

  test('is not dismissed along with one that does not exist', async () => {
    const pipeline = await (await rejected()).play('ok');
    expect(onGitHub((await pipeline.send('review', { notes: 'Dismiss F1 and F7' })) ?? '')).toContain('F7');
    expect([pipeline.place, pipeline.state.review.findings[0].open]).toEqual(['human-needed', true]);
  });

  test('blocks once a reviewer repeats it with a higher severity', async () => {
    const pipeline = await (await answer(await inReview(), MINOR + APPROVE)).play('review');
    expect((await answer(pipeline, MINOR.replace('minor', 'major') + APPROVE)).place).toBe('implement');
  });

  test('is not pushed out by hundreds of others', async () => {
    const minors = Array.from({ length: 400 }, (_, index) => `- [minor] Remark ${index}.`).join('\n');
    const pipeline = await answer(await inReview(), `${BLOCKER}\n${minors}\n- [major] The last.${APPROVE}`);
    await pipeline.play('ok');
    expect(inputs(pipeline)['findings.md']).toMatch(/^- F1 \[blocker\][\s\S]*F402 \[major\]/);
  });

  test('past the limit, the review is refused', async () => {
    const minors = '- [minor] Remark.\n'.repeat(501);
    const pipeline = await answer(await inReview(), `## Findings\n\n${minors}${APPROVE}`);
    expect([pipeline.place, inputs(pipeline)['feedback.md']]).toEqual(['review', expect.stringContaining('500')]);
  });
});

test('a criterion that this commit did not meet needs an answer in its next review', async () => {
  const pipeline = await new Harness(project, 'pull_request').play('review ok');
  await answer(pipeline, `## Criteria\n\n- 1: met\n- 2: not met${REJECT}`);
  await pipeline.play('review ok ok review ok ok');
  expect(lastReview(pipeline).decision.reasons.join()).toContain('criterion 2');
  expect((await answer(await pipeline.play('review ok'), MET + APPROVE)).view.label).toBe('pipeline:done');
});

describe('requests', () => {
  test('none of 400 is dropped, and one that was not met needs an answer', async () => {
    const pipeline = await new Harness(project).play('quick ok ok');
    pipeline.said = { requests: requests(400) };
    await answer(await pipeline.play('fix ok'), `## Requests\n\n- R1 (fixed-size buffer): not met.${APPROVE}`);
    expect([pipeline.place, lastReview(pipeline).requests.length]).toEqual(['implement', 400]);
    await pipeline.play('ok ok');
    expect([pipeline.place, lastStop(pipeline).reason]).toEqual(['human-needed', expect.stringContaining('R1')]);
  });

  test('past the limit, the command is refused and changes nothing', async () => {
    const pipeline = await new Harness(project).play('quick ok ok');
    pipeline.said = { ids: ['inline-1'], requests: requests(501) };
    expect(onGitHub((await pipeline.send('fix')) ?? '')).toContain(`limit is ${LIMITS.openRequests}`);
    expect([pipeline.place, pipeline.state.conversation]).toMatchObject(['done', { seen: [], requests: [] }]);
  });
});

describe('an incomplete review', () => {
  test.each([
    [`${MET}## Not checked\n\n- The migration.${APPROVE}`, {}, 'The migration.'],
    [`${MET}## Not checked\n\n- The migration.${REJECT}`, {}, 'The migration.'],
    [`## Criteria\n\n- 1: met${APPROVE}`, {}, 'criterion 2'],
    [`## Earlier findings\n\n- F7: not fixed${APPROVE}`, {}, 'F7'],
    ['Done.', { submission: { ...SUBMISSION, criteria: [] } }, 'no answer was given'],
    ['Done.', { submission: { ...SUBMISSION, not_checked: ['The migration.'] } }, 'The migration.'],
  ])('%j with %j calls a person, and /retry reviews again', async (report, more, named) => {
    const pipeline = await answer(await inReview(), report, more);
    expect([pipeline.place, pipeline.state.history.length]).toEqual(['human-needed', 2]);
    expect(lastStop(pipeline)).toMatchObject({ code: 'review_incomplete', reason: expect.stringContaining(named) });
    expect(posted(pipeline)).toContain(named);
    expect(posted(pipeline)).toMatch(/VERDICT: CHANGES_REQUESTED$/);
    expect((await pipeline.play('retry')).place).toBe('review');
  });

  test('with a blocker starts a round', async () => {
    const pipeline = await answer(await inReview(), `${BLOCKER}\n\n## Not checked\n\n- The migration.${REJECT}`);
    expect([pipeline.place, posted(pipeline)]).toEqual(['implement', expect.stringContaining('The migration.')]);
  });
});

describe('a panel', () => {
  async function reviewedBy(...reports) {
    const pipeline = Object.assign(new Harness(project), { reviewers: ['first', 'second'] });
    await pipeline.play('quick ok');
    for (const report of reports) await answer(pipeline, report);
    return pipeline;
  }

  test.each([
    [[MINOR + APPROVE, MINOR.replace('minor', 'blocker') + APPROVE], 'implement'],
    [[MET + MINOR + REJECT, `It is rude.${REJECT}`], 'implement'],
    [[MET + APPROVE, `## Not checked\n\n- The tests.${APPROVE}`], 'human-needed'],
    [[MET + APPROVE, MINOR + REJECT], 'done'],
  ])('that says %j leads to %s', async (reports, place) => {
    expect((await reviewedBy(...reports)).place).toBe(place);
  });
});

describe("a CLI's review", () => {
  test('is what it submitted, which the implementer gets in full', async () => {
    const finding = { severity: 'major', file: '/workspace/greeting.txt', line: 1, text: 'Rude.', suggestion: 'hi' };
    const submission = { ...SUBMISSION, findings: [finding] };
    const pipeline = await answer(await inReview(withCli), `Done.${APPROVE}`, { submission });
    expect(lastReview(pipeline).findings).toMatchObject([
      { file: 'greeting.txt', inline: true, text: 'Rude.\n\n```suggestion\nhi\n```' },
    ]);
    expect(inputs(pipeline)['feedback.md']).toMatch(/Sound\.[\s\S]*Rude\./);
  });

  test('is its last message if it submitted nothing, or took its approval back there', async () => {
    expect((await answer(await inReview(withCli), MET + APPROVE)).place).toBe('done');
    const changed = await answer(await inReview(withCli), BLOCKER + REJECT, { submission: SUBMISSION });
    expect(changed.place).toBe('implement');
  });

  test.each(['Fine.', MINOR, '## Criteria\n\n- 1: met'])(
    'is asked for again if it approves with %j, and leaves a criterion unanswered',
    async (report) => {
      const pipeline = await answer(await inReview(withCli), report + APPROVE);
      expect([pipeline.place, inputs(pipeline)['feedback.md']]).toEqual([
        'review',
        expect.stringContaining('criterion 2'),
      ]);
    },
  );

  test('is asked for again if it approves with a minor finding, and leaves a request unanswered', async () => {
    const pipeline = await answer(await inReview(withCli), MET + APPROVE);
    pipeline.said = { requests: requests(1) };
    await answer(await pipeline.play('fix ok'), MET + MINOR + APPROVE);
    expect([pipeline.place, inputs(pipeline)['feedback.md']]).toEqual(['review', expect.stringContaining('R1')]);
  });

  test.each([{}, { submission: { verdict: 'APPROVE' } }])(
    'is asked for again after %j and no verdict',
    async (more) => {
      const pipeline = await answer(await inReview(withCli), 'I have handed it in.', more);
      expect([pipeline.place, inputs(pipeline)['feedback.md']]).toEqual([
        'review',
        expect.stringContaining('submit_review'),
      ]);
    },
  );
});

test("the reviewer's diff does not repeat the spec", async () => {
  const diff = inputs(await new Harness(project).play('start ok ok approve-spec ok'))['changes.diff'];
  expect(diff.match(/^diff --git .*/gm)).toEqual(['diff --git a/greeting.txt b/greeting.txt']);
});

describe('an old test that fails on the change', () => {
  const changed = [{ id: 'T1', name: 'greets @ada', file: 'test/greet.js', line: 4, count: 1, message: 'Expected hi' }];
  const proof = { base: 'a'.repeat(40), tests: null, changed, notes: [] };
  const accounts = (text) => `## Changed tests\n\n- ${text}${APPROVE}`;

  async function withChangedTest(of = project) {
    const pipeline = await new Harness(of).play('quick');
    await pipeline.finish('ok', pipeline.current, { gate: { ...gateResult(true), proof } });
    return pipeline;
  }

  test('is given to the reviewer, and named with the reason in an approval', async () => {
    const pipeline = await withChangedTest();
    expect(inputs(pipeline)['changed-tests.md']).toMatch(/T1[\s\S]*greets @ada[\s\S]*Expected hi/);
    await answer(pipeline, accounts('T1: intended. The task asks for hello.'));
    expect(pipeline.place).toBe('done');
    expect(posted(pipeline)).toContain(
      `\`greets @ada\` ([\`test/greet.js:4\`](${REPO_URL}/blob/${proof.base}/test/greet.js#L4)) fails on the change. The review calls that intended: The task asks for hello.`,
    );
  });

  test.each([`Fine.${APPROVE}`, accounts('T1: intended'), accounts('T1: perhaps intended. Who knows.')])(
    'rules out an approval by %j',
    async (report) => {
      const pipeline = await answer(await withChangedTest(), report);
      expect(lastStop(pipeline)).toMatchObject({ code: 'review_incomplete', reason: expect.stringContaining('T1') });
    },
  );

  test('goes back to the implementer by name if it is not intended', async () => {
    const pipeline = await answer(await withChangedTest(), accounts('T1: not intended. Nothing asks for it.'));
    expect(pipeline.place).toBe('implement');
    expect(inputs(pipeline)['feedback.md']).toContain('greets @ada');
  });

  test('has to be in what a CLI submits', async () => {
    const pipeline = await answer(await withChangedTest(withCli), 'Done.', { submission: SUBMISSION });
    expect(pipeline.state.history.at(-1).failure.reason).toContain('T1');
    const changed_tests = [{ id: 'T1', status: 'intended', evidence: 'The task asks for hello.' }];
    await answer(pipeline, 'Done.', { submission: { ...SUBMISSION, changed_tests } });
    expect(pipeline.place).toBe('done');
  });

  test('is not asked about where there is none', async () => {
    expect((await answer(await inReview(), accounts('The new test is thorough.'))).place).toBe('done');
  });
});
