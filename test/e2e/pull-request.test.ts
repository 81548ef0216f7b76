import { execFileSync } from 'node:child_process';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commitlintErrors } from '../support/commitlint.ts';
import { renameDefaultBranch, retarget } from '../support/github/pulls.ts';
import { GIT_ENV } from '../support/github/repository.ts';
import { APPROVE, byRetry, REJECT, say } from '../support/sample.ts';
import { startWorld } from '../support/world.ts';

const TEMPLATE = '## Why\r\n<!-- Say why. -->\r\n\r\n- [ ] Tests\r\n';
/** It rejects the first round, and crashes if anything in its reach has the implementer's words. */
const SUSPICIOUS = `{ git cat-file --batch-all-objects --batch; cat .pipeline/*; } | grep -aqE 'Trust m[e]|greet peopl[e]' && exit 1
${byRetry(REJECT, APPROVE)}`;

test('the implementer words the commits and the pull request, and the reviewer sees none of it', async () => {
  const first = `grep -c -e 'docs: explain widgets' -e '^- . . Tests' > greeting.txt; echo hello >> greeting.txt
printf 'TITLE: feat: greet %s\\n\\n## Why\\n\\nTrust %s, it fixes #9.\\n\\n- [x] Tests\\n' people me`;
  await using world = await startWorld({
    agents: {
      implement: byRetry(first, `echo hello >> greeting.txt; ${say('TITLE: fix: greet twice')}`),
      review: SUSPICIOUS,
    },
    files: { '.github/PULL_REQUEST_TEMPLATE.md': TEMPLATE },
  });
  const { github } = world;
  github.commit('main', { 'README.md': 'Widgets.\n' }, { message: 'docs: explain widgets' });
  expect((await world.runThrough()).outputs.outcome).toBe('done');
  expect(world.history().join()).not.toContain('agent_error');
  expect(github.git.readFile(world.branch, 'greeting.txt')).toMatch(/^2\n/);
  const { title, body } = github.pull(world.pull);
  expect(title).toBe('feat: greet people');
  expect(body).toMatch(
    /^Closes #1\n.*Trust me.*- \[x\] Tests.*Then: fix: greet twice.*The gate \(`sh check.sh`\) passed/s,
  );

  // A clean merge pays no implementer.
  github.commit('main', { 'other.txt': 'news\n' });
  const paid = world.history().filter((entry) => entry.startsWith('implement')).length;
  github.commit('main', {
    '.github/pipeline.yml': github.git
      .readFile('main', '.github/pipeline.yml')
      .replace('VERDICT: CHANGES_REQUESTED', 'VERDICT: APPROVE'),
  });
  expect((await world.comment('/fix')).outputs.outcome).toBe('done');
  expect(world.history().filter((entry) => entry.startsWith('implement'))).toHaveLength(paid);
  const commits = github.git.log(`main..${world.branch}`);
  expect(commits.map(({ subject }) => subject)).toEqual([
    "Merge branch 'main' into pipeline/issue-1",
    'fix: greet twice',
    'feat: greet people',
    'docs: specify issue 1',
  ]);
  expect(commits[2].message).toContain('\n\nTrust me, it fixes issue 9.\n\nPipeline-ID: ');
  expect((await Promise.all(commits.map(({ message }) => commitlintErrors(message)))).flat()).toEqual([]);
});

test('a retargeted pull request never gets its old base, the advice works, and a renamed base is followed', async () => {
  await using world = await startWorld();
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
  await using world = await startWorld({ config: { pull_request: { fix_others: true } } });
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
  expect((await world.comment('/review', { on: pull.number })).outputs.outcome).toBe('human-needed');
  expect(github.git.resolve('deps/x')).toBe(broken);
});
