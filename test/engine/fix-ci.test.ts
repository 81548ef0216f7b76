import { afterAll, expect, test } from 'vitest';
import { Harness } from './harness.ts';
import { openTestProject } from './project.ts';

const project = await openTestProject({ auto: { fix_ci: 2 } });
afterAll(() => project[Symbol.dispose]());

function after(script: string, failedChecks: string | null = 'lint failed') {
  return Object.assign(new Harness(project, 'issue'), { failedChecks }).play(script);
}

const RED = { checks: { names: { failed: ['lint'] }, missing: [] } };
const DONE = 'quick ok ok';
const ROUND = 'fix-ci ok ok';

test.each([
  [`${DONE} fix-ci`, 'implement'],
  [`${DONE} ${ROUND} fix-ci`, 'implement'],
  [`${DONE} ${ROUND} ${ROUND} review ok fix-ci`, 'implement'],
  ['quick ok fix-ci', 'review'],
  ['quick ok fix-ci ok', 'implement'],
  ['quick ok fix-ci rejected ok ok', 'done'],
  [`${DONE} merge fix-ci`, 'done'],
])('%s leads to %s', async (script, place) => {
  expect((await after(script)).place).toBe(place);
});

test.each(['fix-ci', 'fix-ci fix-ci', 'ask ok fix-ci'])(
  'after the last round, %s calls a person once',
  async (script) => {
    const pipeline = Object.assign(await after(`${DONE} ${ROUND} ${ROUND}`), { pull: RED });
    expect((await pipeline.play(script)).place).toBe('human-needed');
    expect(pipeline.messages.filter(({ kind }) => kind === 'stop')).toMatchObject([{ failure: { code: 'ci_failed' } }]);
  },
);

test('a round resets no count of failures', async () => {
  const { place, state } = await after('quick rejected ok ok fix-ci');
  expect([place, state.progress.failures]).toEqual(['implement', 1]);
});

test('checks that cannot be read start a round all the same', async () => {
  expect((await after(`${DONE} fix-ci`, null)).place).toBe('implement');
});

test("checks that pass by now, an older commit and a person's commit start nothing, and get no reply", async () => {
  const [green, older, pushed] = [await after(DONE, ''), await after(DONE), await after(DONE)];
  await pushed.push();
  const replies = [
    await green.send('fix-ci'),
    await older.send('fix-ci', { commit: 'a'.repeat(40) }),
    await pushed.send('fix-ci'),
  ];
  expect(replies).toEqual([null, null, null]);
  expect([green.place, older.place, pushed.place]).toEqual(['done', 'done', 'human-needed']);
});

test("CI's result waits for a run that holds the pipeline, and a person's /status does not", async () => {
  const pipeline = await after('quick ok status');
  await pipeline.send('status', { by: 'CI', commit: pipeline.state.branch.head });
  expect(pipeline.view.waiting).toEqual([{ name: 'status', by: 'CI' }]);
  expect((await pipeline.play('ok')).view).toMatchObject({ status: 'COMPLETED', waiting: [] });
});
