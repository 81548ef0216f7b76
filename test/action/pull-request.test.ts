import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempDisposableSync, readdirSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { during, lastStop } from '../e2e/observe.ts';
import { renameDefaultBranch, retarget } from '../support/github/pulls.ts';
import { GIT_ENV } from '../support/github/repository.ts';
import { startInProcess } from '../support/in-process.ts';

test('a retargeted pull request never gets its old base, the advice works, and a renamed base is followed', async () => {
  await using world = await startInProcess();
  const { github } = world;
  github.commit('release', { 'version.txt': '1\n' });
  github.commit('main', { 'next.txt': 'unreleased\n' }, { message: 'Begin version 2' });
  await world.label('pipeline:quick');
  retarget(github.model, github.pull(world.pull), 'release');
  const head = github.git.resolve(world.branch);
  expect((await world.comment('/fix', { on: world.pull })).outputs.outcome).toBe('human-needed');
  const { cause, cure } = world.state().stop.failure;
  expect(cause).toMatch(/aims at `release`, and would bring 1 commit of `main`.*Begin version 2/s);
  expect(github.git.resolve(world.branch)).toBe(head);

  using clone = mkdtempDisposableSync(join(tmpdir(), 'baton-clone-'));
  const script = `git clone -q ${github.git.directory} .; git config user.name M; git config user.email m@example.com\n${/```sh\n(.*)```/s.exec(cure)[1]}`;
  execFileSync('sh', ['-ec', script], { cwd: clone.path, env: GIT_ENV, stdio: 'pipe' });
  expect((await world.comment('/retry')).outputs.outcome).toBe('done');
  expect(github.git.files(world.branch)).toEqual(expect.arrayContaining(['version.txt', 'greeting.txt']));
  expect(github.git.files(world.branch)).not.toContain('next.txt');
  expect(world.history()).toEqual(['implement:COMPLETED', 'review:COMPLETED', 'review:COMPLETED']);

  const second = github.openIssue({ title: 'Greet again' }).number;
  await world.comment('/start-pipeline --part', { on: second });
  renameDefaultBranch(github.model, 'trunk');
  const result = await world.comment('/approve-spec', { on: second });
  expect(result.outputs.outcome).toBe('done');
  expect(github.pulls().at(-1)).toMatchObject({ base: 'trunk', body: expect.stringMatching(`^Part of #${second}\n`) });
});

test('with `fix_others`, /fix pushes to the branch of a failing update, and /review never does', async () => {
  await using world = await startInProcess({ config: { pull_request: { fix_others: true } } });
  const { github } = world;
  github.addUser('dependabot[bot]');
  const pull = github.openPull({
    by: 'dependabot[bot]',
    head: 'deps/x',
    body: 'Bumps x.',
    files: { 'greeting.txt': 'bye\n' },
  });
  expect((await world.comment('/fix', { on: pull.number })).outputs.outcome).toBe('done');
  expect(github.git.log('main..deps/x').map(({ subject }) => subject)).toEqual([
    `fix: address feedback on pull request ${pull.number}`,
    'A change',
  ]);
  expect(github.pull(pull.number)).toMatchObject({ title: 'A change', body: 'Bumps x.', draft: false });

  const broken = github.commit('deps/x', { 'greeting.txt': 'bye\n' });
  world.results.push('rejected');
  await world.comment('/review', { on: pull.number });
  expect(github.labels(pull.number)).toEqual(['pipeline:review']);
  expect(github.git.resolve('deps/x')).toBe(broken);
});

test('a new branch is taken by GitHub though a workflow changed while the first agent ran', async () => {
  await using world = await startInProcess({
    files: { '.github/workflows/ci.yml': 'on: push\n' },
  });
  const { github } = world;
  const stop = github.intercept({
    after({ kind, write }) {
      if (kind !== 'push' || !write) return undefined;
      stop();
      github.commit('main', { '.github/workflows/ci.yml': 'on: [push]\n' });
    },
  });
  const result = await world.label('pipeline:quick');
  expect([result.outputs.outcome, world.agentRuns()], result.log).toEqual(['done', ['implement', 'review']]);
  expect(github.git.log(`main..${world.branch}`)).toHaveLength(1);
  expect(github.git.readFile(world.branch, '.github/workflows/ci.yml')).toBe('on: [push]\n');
});

test('a branch named pipeline is named as the obstacle, and the work is kept', async () => {
  await using world = await startInProcess();
  world.github.commit('pipeline', { 'a.txt': 'a\n' });

  await world.label('pipeline:quick');

  expect(world.state()).toMatchObject({ held: true, stop: { failure: { code: 'push_refused' } } });
  expect(lastStop(world)).toContain('A branch named `pipeline` is in the way');
});

test('a base that moves on does not make the first push upload the repository, and a closed pull request stays closed', async () => {
  await using world = await startInProcess({
    files: { 'big.txt': randomBytes(500_000).toString('base64') },
    agents: { helper: 'echo Hi.' },
  });
  const { github } = world;
  github.git.run(['config', 'receive.unpackLimit', '1']);
  const packs = join(github.git.directory, 'objects', 'pack');
  const before = readdirSync(packs);
  during(world, 'implement', () => github.commit('main', { 'other.txt': 'x\n' }));

  await world.label('pipeline:quick');
  const sizes = readdirSync(packs)
    .filter((name) => !before.includes(name))
    .map((name) => statSync(join(packs, name)).size);
  expect(sizes.length).toBeGreaterThan(0);
  expect(Math.max(...sizes)).toBeLessThan(100_000);

  github.close(world.pull);
  await world.comment('/relay\nhelper: say hi');
  expect(world.history().at(-1)).toBe('relay:COMPLETED');
  expect(github.pull(world.pull).state).toBe('closed');
});

test('a pull request that cannot be marked ready fails the step', async () => {
  await using world = await startInProcess();
  const forbidden = { data: null, errors: [{ type: 'FORBIDDEN', message: 'Resource not accessible by integration' }] };
  world.github.intercept({
    before: ({ body }) =>
      JSON.stringify(body ?? '').includes('markPullRequestReady') ? { status: 200, body: forbidden } : undefined,
  });

  const result = await world.label('pipeline:quick');

  expect(result).toMatchObject({
    exitCode: 1,
    outputs: { outcome: 'done' },
    log: expect.stringContaining('stays a draft'),
  });
});
