import { afterAll, describe, expect, test } from 'vitest';
import { listFiles } from '../../src/git/objects.ts';
import { fetchBranch } from '../../src/git/remote.ts';
import { DOCUMENT } from '../../src/machine/documents.ts';
import { onGitHub } from '../../src/util/wording.ts';
import { handover } from '../support/sample.ts';
import { Harness } from './harness.ts';
import { gateResult } from './outcomes.ts';
import { openTestProject } from './project.ts';

const shared = await openTestProject();
afterAll(() => shared[Symbol.dispose]());

const after = (script, project = shared) => new Harness(project).play(script);
const stagesRun = ({ tasks }) => tasks.map(({ step }) => step.stage);
const SPEC = 'docs/specs/issue-1.md';

describe("Baton's own files", () => {
  test('are committed though their paths are protected', async () => {
    using project = await openTestProject({ protected: ['docs/**', 'AGENTS.md'] });
    const pipeline = await after('start ok ok approve-spec rejected ok ok learn ok', project);
    expect(pipeline.state.history.map(({ failure }) => failure?.code).filter(Boolean)).toEqual(['gate_failed']);
    expect(pipeline.messages.at(-1)).toMatchObject({ kind: 'lessons', branch: 'pipeline/issue-1-lessons' });
  });

  test.each([
    ['a symlink', 'mkdir site; echo a > site/a; ln -s site docs'],
    ['a file', 'mkdir docs; echo a > docs/specs'],
  ])('never replace %s, and the pipeline stops before anything is spent', async (_, script) => {
    using project = await openTestProject({}, script);
    const pipeline = await after('start', project);
    expect(pipeline.tasks).toEqual([]);
    expect(pipeline.view.stop).toMatchObject({ code: 'bad_config', remedy: expect.stringContaining('`docs.specs`') });
  });

  test('are not added to instructions in another encoding, of which the maintainer is warned', async () => {
    using project = await openTestProject({}, String.raw`printf 'caf\351\n' > AGENTS.md`);
    const pipeline = await after('quick rejected ok ok learn', project);
    expect(stagesRun(pipeline)).not.toContain('learn');
    expect(pipeline.view.stop?.reason).toBe('`AGENTS.md` is not UTF-8 text.');
    expect(pipeline.view.warnings).toEqual([expect.stringContaining('`AGENTS.md` is not UTF-8')]);
  });
});

describe('/learn', () => {
  test.each([
    ['a relay alone', 'relay error ok ok'],
    ['a failed relay', 'quick ok ok relay error ok ok'],
    ["a reviewer's crash", 'quick ok error ok'],
  ])('is neither offered nor accepted after %s', async (_, script) => {
    const pipeline = await after(script);
    expect(pipeline.view.options.map(({ command }) => command)).not.toContain('learn');
    expect(await pipeline.send('learn')).not.toBeNull();
  });
});

test.each(['relay ok ok', 'relay ok ok relay ok ok', 'relay fatal cancel', 'relay relay ok ok ok ok'])(
  'a saved outcome outlives "%s", and is published without its agent',
  async (sideTasks) => {
    const pipeline = await after(`start ok refused ${sideTasks} retry`);
    expect(pipeline.place).toBe('awaiting-approval');
    expect(stagesRun(pipeline).filter((stage) => stage === 'spec')).toHaveLength(1);
    expect(pipeline.store.document(DOCUMENT.pausedOutcome)).toBeUndefined();
  },
);

describe('an edited spec', () => {
  const edited = async (content = handover({ goal: 'Greet everyone.' })) => {
    const pipeline = await after('start ok ok');
    await pipeline.push({ [SPEC]: content });
    return pipeline;
  };

  test('is named once, and approved by a comment that comes after that', async () => {
    const pipeline = await edited();
    const early = pipeline.now.toISOString();
    expect(onGitHub(await pipeline.send('approve-spec'))).toContain(
      pipeline.store.tips.get('refs/heads/pipeline/issue-1'),
    );
    expect(await pipeline.send('approve-spec', { at: early })).not.toBeNull();
    expect(await pipeline.send('approve-spec')).toBeNull();
    expect(pipeline.current.task.inputs[DOCUMENT.handover]).toContain('Greet everyone.');
  });

  test('is named again if it is edited again', async () => {
    const pipeline = await (await edited()).play('approve-spec');
    await pipeline.push({ [SPEC]: handover({ goal: 'Mine coins.' }) });
    expect((await pipeline.play('approve-spec')).place).toBe('awaiting-approval');
  });

  test('is approved at once by someone who had that very text before them, and by nobody who had another', async () => {
    const pipeline = await edited();
    const { id } = await shared.repo.object(`${pipeline.store.tips.get('refs/heads/pipeline/issue-1')}:${SPEC}`);
    expect(await pipeline.send('approve-spec', { spec_blob: pipeline.state.work.spec.blob })).not.toBeNull();
    expect(await pipeline.send('approve-spec', { spec_blob: id })).toBeNull();
  });

  test.each(['utf16le', 'latin1'])('in %s is refused by name', async (encoding) => {
    const text = `${encoding === 'latin1' ? '' : '\uFEFF'}${handover({ goal: 'Greet the café.' })}`;
    const pipeline = await edited(Buffer.from(text, encoding));
    expect(onGitHub(await pipeline.send('approve-spec'))).toContain(`\`${SPEC}\` is not UTF-8 text.`);
  });
});

test('the first implementation of a revised spec is not called a fix', async () => {
  const pipeline = await after('start ok ok approve-spec ok ok revise ok approve-spec ok rejected ok');
  const subjects = await shared.repo.text(['log', '-2', '--format=%s', pipeline.state.branch.head]);
  expect(subjects.split('\n')).toEqual(['fix: address feedback on issue 1', 'feat: add a greeting']);
});

test.each([
  ['start', 'ok', ['research', 'spec']],
  ['quick', 'ok ok', ['implement', 'regate', 'review']],
])(
  'after %s, a new branch begins at the workflow that changed meanwhile, and no agent runs twice',
  async (command, script, stages) => {
    using project = await openTestProject();
    const pipeline = await after(command, project);
    project.change('mkdir .github/workflows; echo "on: push" > .github/workflows/ci.yml');
    await pipeline.play(script);
    const { head, baseCommit } = pipeline.state.branch;
    expect(stagesRun(pipeline)).toEqual(stages);
    expect(baseCommit).toBe(await fetchBranch(project.repo, 'main'));
    expect([...(await listFiles(project.repo, head, ['.github/workflows'])).keys()]).toHaveLength(1);
  },
);

test('a pipeline goes on by itself after the remote was away as the implementer ended', async () => {
  const pipeline = await after('quick');
  const back = pipeline.now.getTime() + 3 * 60_000;
  pipeline.store.isAway = () => pipeline.now.getTime() < back;
  await pipeline.finish();
  expect(pipeline.now.getTime()).toBeGreaterThanOrEqual(back);
  expect(stagesRun(pipeline)).toEqual(['implement', 'review']);
});

test('a red base is named to the implementer and, at the limit, to the maintainer', async () => {
  const pipeline = await after('quick');
  await pipeline.finish('rejected', pipeline.current, { base_gate: gateResult(false) });
  expect(pipeline.current.task.inputs[DOCUMENT.feedback]).toContain('also fails on the base commit');
  expect((await pipeline.play('rejected rejected')).view.stop?.reason).toContain('also fails on the base commit');
});

test('every name that the config may have is protected', async () => {
  const { task } = (await after('quick')).current;
  expect(task.protected).toEqual(expect.arrayContaining(['.github/pipeline.yml', '.github/pipeline.yaml']));
});

test("warnings of the config, of a command's text and of a step are shown, and a step's go once it runs clean", async () => {
  using project = await openTestProject({ protected: ['infra/**'] });
  const pipeline = new Harness(project);
  await pipeline.send('quick', { warnings: ['An image was left out.'] });
  await pipeline.finish('rejected', pipeline.current, { warnings: ['The formatter failed.'] });
  const lasting = ['An image was left out.', expect.stringContaining('infra/**')];
  expect(pipeline.view.warnings).toEqual([...lasting, 'The formatter failed.']);
  expect((await pipeline.play('ok')).view.warnings).toEqual(lasting);
});
