// The base moves, and people change the pull request, before and after the verdict.
import { expect, onTestFinished, test } from 'vitest';
import { readFile } from '../../src/git/objects.ts';
import { fetchBranch } from '../../src/git/remote.ts';
import { Harness } from './harness.ts';
import { outcomeOf } from './outcomes.ts';
import { openTestProject } from './project.ts';

const DONE = 'quick ok ok';
const CONFLICT = 'echo "hello from main $$" > greeting.txt';

async function after(script: string, config = {}, setUp = 'true', kind = 'issue') {
  const project = await openTestProject(config, setUp);
  onTestFinished(() => project[Symbol.dispose]());
  return new Harness(project, kind).play(script);
}

function moveBase({ project }: Harness, script: string): Promise<string> {
  project.change(script);
  return fetchBranch(project.repo, 'main');
}

const stages = ({ tasks }: Harness) => tasks.map(({ step }) => step.stage).join(' ');
const problems = ({ view }: Harness) => view.problems.map(({ kind }) => kind);
const fileAt = async ({ project, state }: Harness, path: string) =>
  String(await readFile(project.repo, state.branch.head, path));

/** Ends the running implementer with this answer, and with the files that it was given. */
async function changeNothing(pipeline: Harness, answer: string) {
  const { run, failure } = await outcomeOf(pipeline.project.repo, pipeline.current.task, 'ok', answer);
  const { tree } = await outcomeOf(
    pipeline.project.repo,
    { ...pipeline.current.task, step: { stage: 'gate' } },
    'ok',
  ).then(({ change }) => change);
  await pipeline.finish('ok', pipeline.current, { run, failure, change: { tree, patch: '' } });
}

test('the approval, a later round and /retry each start from the base as it is then', async () => {
  const pipeline = await after('start ok ok', { limits: { max_retries: 2 } });
  const spec = pipeline.state.branch.head;
  const first = await moveBase(pipeline, CONFLICT);
  await pipeline.play('approve-spec');
  expect(pipeline.current.task).toMatchObject({ merge: first, base_passes: null });
  await pipeline.play('ok');
  // The change is an ordinary commit, on top of the merge.
  const log = await pipeline.project.repo.text([
    'log',
    '-2',
    '--first-parent',
    '--format=%P',
    pipeline.state.branch.head,
  ]);
  expect(log.split('\n')).toEqual([expect.stringMatching(/^\w+$/), `${spec} ${first}`]);

  const second = await moveBase(pipeline, 'echo 2 > other.txt');
  await pipeline.play('rejected');
  expect(pipeline.current.task.merge).toBe(second);
  await pipeline.play('rejected');
  const repaired = await moveBase(pipeline, 'echo 3 > other.txt');
  await pipeline.play('retry ok ok');
  expect(stages(pipeline)).toMatch(/implement review implement regate review$/);
  expect([pipeline.view.standing, pipeline.state.branch.baseCommit]).toEqual(['ready', repaired]);
});

test('a saved attempt that no longer applies goes to the implementer, and is not replaced by the merge', async () => {
  const pipeline = await after(`${DONE} fix rejected`, { limits: { max_retries: 1 } }, 'true');
  await pipeline.push({ 'greeting.txt': 'mine\n' });
  await moveBase(pipeline, 'echo 2 > other.txt');
  await pipeline.play('retry ok');
  expect([pipeline.place, pipeline.current.task.attempt]).toEqual(['implement', expect.anything()]);
});

test('nothing is left if the base gets the change before the approval, or after the verdict', async () => {
  const early = await after('start ok ok');
  await moveBase(early, 'echo hello > greeting.txt');
  await early.play('approve-spec');
  await changeNothing(early, 'It was there.');
  expect([early.view.stop?.code, stages(early)]).toEqual(['nothing_left', 'research spec implement']);

  const late = await after('quick ok');
  await moveBase(late, `printf '${await fileAt(late, 'greeting.txt')}' > greeting.txt`);
  await late.play('ok');
  expect([late.place, problems(late), late.view.pull.ready]).toEqual(['human-needed', ['redundant'], false]);
  expect(late.messages.find(({ kind }) => kind === 'review').consequence).toContain('already has all of this change');
});

test('a clean pull request is left alone, and a merge that git can make pays no agent', async () => {
  const pipeline = await after(DONE, {}, 'echo "greeting.txt merge=union" > .gitattributes');
  const own = await fileAt(pipeline, 'greeting.txt');
  await moveBase(pipeline, 'echo 2 > other.txt');
  await pipeline.play('update');
  expect([pipeline.view.standing, stages(pipeline)]).toEqual(['ready', 'implement review']);

  await moveBase(pipeline, 'echo "hello from main" > greeting.txt');
  await pipeline.play('update ok');
  expect([pipeline.view.standing, stages(pipeline)]).toEqual(['ready', 'implement review regate']);
  expect(await fileAt(pipeline, 'greeting.txt')).toBe(`${own}hello from main\n`);
  expect(pipeline.view.statuses.map(({ passed }) => passed)).toEqual([true, true]);

  await moveBase(pipeline, 'echo 3 > other.txt');
  await pipeline.play('fix rejected ok ok');
  expect(stages(pipeline)).toMatch(/regate regate implement review$/);
});

test("the branch's own attributes resolve no conflict", async () => {
  const pipeline = await after(DONE);
  await pipeline.push({ '.gitattributes': '* merge=union\n' });
  await pipeline.play('review ok ok');
  await moveBase(pipeline, CONFLICT);
  expect((await pipeline.play('update')).place).toBe('implement');
});

test('a conflict at the verdict or after it starts a round, five times, and then calls a person once', async () => {
  const pipeline = await after('quick ok');
  await moveBase(pipeline, CONFLICT);
  await pipeline.play('ok ok ok');
  expect([pipeline.view.standing, pipeline.announced]).toEqual(['ready', ['done']]);
  expect(pipeline.messages.filter(({ kind }) => kind === 'review').map(({ consequence }) => consequence)).toEqual([
    expect.stringMatching(/not ready to merge yet.*conflicts with `main`/),
    expect.stringMatching(/ready for you.*conflict/),
  ]);
  for (let round = 2; round <= 7; round += 1) {
    await moveBase(pipeline, CONFLICT);
    await pipeline.play(round <= 5 ? 'update ok ok' : 'update');
  }
  expect([pipeline.place, problems(pipeline)]).toEqual(['human-needed', ['conflict']]);
  expect(pipeline.messages.filter(({ kind }) => kind === 'stop')).toHaveLength(1);
  expect((await pipeline.play('retry')).place).toBe('regate');
});

test('without `auto.update`, a conflict takes "ready" back until the base drops it', async () => {
  const pipeline = await after(DONE, { auto: { update: false } });
  await moveBase(pipeline, CONFLICT);
  await pipeline.play('update');
  expect([pipeline.result, pipeline.view.problems[0].reason]).toEqual([
    'refused',
    'The change conflicts with `main` in `greeting.txt`.',
  ]);
  await moveBase(pipeline, 'git rm -q greeting.txt');
  await pipeline.play('update');
  expect(pipeline.announced).toEqual(['done', 'human-needed', 'done']);
});

test('a request for an update of an older head does not hide a conflict of the new one', async () => {
  const pipeline = await after(DONE, {}, 'echo "greeting.txt merge=union" > .gitattributes');
  await moveBase(pipeline, 'echo one > greeting.txt');
  await pipeline.play('update');
  await moveBase(pipeline, 'echo two > greeting.txt');
  await pipeline.play('update ok');
  expect([pipeline.place, stages(pipeline)]).toEqual(['regate', 'implement review regate regate']);
});

test('"ready" is taken back below a side task that has stopped, and between the hops of a relay', async () => {
  const [stopped, relaying] = [await after(`${DONE} relay fatal`), await after(`${DONE} relay`)];
  await moveBase(stopped, CONFLICT);
  await stopped.play('update cancel');
  expect([problems(stopped), stages(stopped)]).toEqual([['conflict'], 'implement review relay']);

  await relaying.push();
  await relaying.send('status', { commit: relaying.state.branch.head });
  await relaying.play('ok ok');
  expect([problems(relaying), relaying.announced]).toEqual([['pushed'], ['done', 'human-needed']]);
});

test("no automatic round builds on a person's push, or opens a closed pull request", async () => {
  const [pushed, closed] = [await after(DONE), await after(DONE)];
  await pushed.push();
  closed.pull = { isClosed: true };
  for (const pipeline of [pushed, closed]) {
    pipeline.failedChecks = 'lint failed';
    await moveBase(pipeline, CONFLICT);
    await pipeline.play('fix-ci update');
  }
  expect([problems(pushed), closed.view.standing]).toEqual([['pushed'], 'closed']);
  expect([stages(pushed), stages(closed)]).toEqual(['implement review', 'implement review']);
});

test.each(['issue', 'pull_request'])(
  'with a thread of the kind %s, a review is repeated after a change of base, or a push',
  async (kind) => {
    const pipeline = await after(kind === 'issue' ? 'quick ok' : 'review ok', {}, 'true', kind);
    await moveBase(pipeline, 'git branch release; echo 2 > other.txt');
    pipeline.pullBase = 'release';
    await pipeline.play('ok');
    expect([pipeline.place, pipeline.current.task.base_branch]).toEqual(['review', 'release']);
    expect(pipeline.messages.filter(({ context }) => context === 'pipeline/review')).toEqual([]);
    await pipeline.play('pushed ok ok');
    expect([pipeline.place, stages(pipeline)]).toEqual(['done', expect.stringMatching(/review review gate review$/)]);
  },
);

test('a base that loses commits during the review brings them into a second review', async () => {
  const pipeline = await after('quick ok', {}, 'git add -A; git commit -qm First; echo secret > dropped.txt');
  await moveBase(pipeline, 'git reset -q --hard HEAD^; echo 2 > other.txt');
  await pipeline.play('ok');
  expect(pipeline.current.task.inputs['changes.diff']).toContain('dropped.txt');
  expect((await pipeline.play('ok')).view.standing).toBe('ready');
});

test('a push to a fork during its review pays for no second review', async () => {
  const pipeline = await after('review ok', {}, 'true', 'pull_request');
  pipeline.pull = { isFork: true };
  await pipeline.play('pushed');
  expect([pipeline.view.problems[0]?.kind, stages(pipeline)]).toEqual(['pushed', 'gate review']);
});

test.each([
  ['fix-ci', 'The runner is out of disk.\n\nOUTCOME: NO_CHANGE', 'COMPLETED'],
  ['fix', 'The runner is out of disk.\n\nOUTCOME: NO_CHANGE', 'COMPLETED'],
  ['fix-ci', 'The runner is out of disk.', 'COMPLETED'],
  ['revise ok approve-spec', 'It is fine.\n\nOUTCOME: NO_CHANGE', 'HUMAN_INTERVENTION_REQUIRED'],
])('after %s, an implementer that changes nothing and says %j leaves the status %s', async (script, answer, status) => {
  const pipeline = await after(DONE, { docs: { specs: false } });
  Object.assign(pipeline, {
    failedChecks: 'lint failed',
    pull: { checks: { names: { failed: ['CI'] }, missing: [] } },
  });
  await pipeline.play(script);
  await changeNothing(pipeline, answer);
  expect([pipeline.view.status, pipeline.place]).toEqual([status, 'human-needed']);
  expect(pipeline.messages.at(-1)).toMatchObject({ failure: { code: 'no_change' }, log: answer.split('\n')[0] });
  if (status !== 'COMPLETED') return;
  expect([pipeline.view.pull.ready, pipeline.store.document('feedback.md')]).toEqual([true, undefined]);
  pipeline.pull = { checks: { names: { ended: ['CI'] }, missing: [] } };
  expect((await pipeline.play('status')).view.standing).toBe('ready');
});
