import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { png } from '../support/png.ts';
import { APPROVE, byRetry, GREET, handover, REJECT, say } from '../support/sample.ts';
import { CONFIG_PATH, configFile, until } from '../support/world.ts';
import { Desktop } from './desktop.ts';

const HOOKS = ['pre-receive', 'update', 'post-receive', 'post-update', 'reference-transaction', 'push-to-checkout'];

test('a task becomes a branch, and the working tree, the index and the hooks are left alone', async () => {
  const hostile = '\u001B]52;c;aGk=\u0007\u001B[2J\u009B1m';
  using desktop = new Desktop({
    config: null,
    files: { 'src/a.txt': 'a\n', 'docs/specs/issue-1.md': "GitHub's issue 1.\n" },
  });
  const agents = {
    implement: byRetry('echo bye > greeting.txt', `${GREET}; test ! -e staged.txt`),
    review: `printf '\\033]52;c;aGk=\\007\\033[2J\\302\\2331m\\n' | tee /dev/stderr; ${APPROVE}`,
  };
  desktop.write({ ...configFile({ agents }), 'staged.txt': 'staged\n', 'README.md': 'edited\n' });
  desktop.git('add', 'staged.txt');
  for (const hook of HOOKS) {
    desktop.write({ [`.git/hooks/${hook}`]: `#!/bin/sh\ntouch '${desktop.root}/hook-ran'; exit 1\n` });
    chmodSync(join(desktop.repo, '.git/hooks', hook), 0o755);
  }
  const [status, main] = [desktop.git('status', '--porcelain'), desktop.git('rev-parse', 'main')];
  const index = readFileSync(join(desktop.repo, '.git/index'));

  const stdin = `\uFEFF# Add a greeting${hostile}\r\n\r\nWrite 挨拶 in <Button> <!-- x -->.\r\n`;
  const first = await desktop.ok(['run'], { stdin, cwd: join(desktop.repo, 'src') });
  expect(first.stderr).toContain('Agents will not see what is not committed: README.md, staged.txt.');
  expect(first.stdout).toContain('│ - **Goal**: Greet the user.');
  expect(first.stdout).toMatch(/baton approve 1 +have it implemented/);
  expect(desktop.git('show', 'refs/baton/1:task.md')).toMatch(
    /^# Add a greeting.*\n\nWrite 挨拶 in <Button> <!-- x -->\.$/,
  );

  const second = await desktop.ok(['approve', '--json']);
  expect(JSON.parse(second.stdout)).toMatchObject({ outcome: 'done', branch: 'pipeline/local-1', verdict: 'APPROVE' });
  expect(second.stderr).toContain('Failure 1 of 3: ');
  expect(desktop.git('diff', '--name-only', 'main', 'pipeline/local-1')).toBe('greeting.txt');
  expect(desktop.state().approval?.by).toBe('Maintainer');

  const [listed, log] = [await desktop.ok(['status']), await desktop.ok(['log', '1'])];
  expect(listed.stdout).toMatch(/^1 +done +unknown .* Add a greeting/m);
  expect(log.stdout).toMatch(/Apply start from Maintainer.*Apply approve-spec.*gate failed.*files: greeting\.txt/s);
  const audit = await desktop.ok(['log', '--show', 'audit_report.md']);
  expect(audit.stdout).toContain('Looks right.');
  for (const { all } of [first, second, listed, log, audit]) expect(all).not.toMatch(/[^\P{Cc}\n\t]/u);

  await desktop.ok(['report', '--out', '../out/report.html']);
  expect(readFileSync(join(desktop.root, 'out/report.html'), 'utf8')).toContain('Add a greeting');

  expect(readFileSync(join(desktop.repo, '.git/index'))).toEqual(index);
  expect([desktop.git('status', '--porcelain'), desktop.git('rev-parse', 'main')]).toEqual([status, main]);
  expect(existsSync(join(desktop.root, 'hook-ran'))).toBe(false);
  await until(() => readdirSync(desktop.temp).length === 0);
});

test("it works in a shallow clone's worktree, from a handover, and takes no number that another clone used", async () => {
  using desktop = new Desktop();
  desktop.commit({ 'docs/specs/local/issue-4.md': 'Merged from another clone.\n' });
  const [clone, cwd] = [join(desktop.root, 'clone'), join(desktop.root, 'worktree')];
  desktop.git('clone', '--quiet', '--depth=1', `file://${desktop.repo}`, clone);
  desktop.git('-C', clone, 'worktree', 'add', '--quiet', '-b', 'topic', cwd);
  desktop.write(
    { 'handover.md': handover({ goal: 'Say hello in <Button> and __init__.py.' }).replaceAll('\n', '\r\n') },
    desktop.root,
  );

  const { stdout } = await desktop.ok(['run', '--handover', '../handover.md'], { cwd });
  expect(stdout).toMatch(
    /Pipeline 5: Say hello in <Button> and __init__\.py\..*git diff topic\.\.\.pipeline\/local-5/s,
  );
  expect(desktop.git('-C', clone, 'show', 'pipeline/local-5:greeting.txt')).toBe('hello');
  expect(desktop.git('-C', clone, 'show', 'refs/baton/5:HANDOVER.md')).toContain('greeting.txt says hello');

  desktop.git('-C', cwd, 'commit', '--quiet', '--allow-empty', '--message=Later');
  await desktop.ok(['fix', 'Once', 'more'], { cwd: clone });
  expect(desktop.git('-C', clone, 'log', '--format=%s', 'pipeline/local-5')).toContain('Later');
  expect(desktop.git('-C', clone, 'fsck', '--no-dangling')).toBe('');
  expect(desktop.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main');
});

test('a partial clone gets the old files that it lacks', async () => {
  using desktop = new Desktop();
  desktop.commit({ 'README.md': 'Its first version is not in the clone.\n' });
  desktop.git('config', 'uploadpack.allowFilter', 'true');
  const cwd = join(desktop.root, 'clone');
  desktop.git('clone', '--quiet', '--filter=blob:none', `file://${desktop.repo}`, cwd);
  await desktop.ok(['run', '--quick', 'Greet'], { cwd });
  await desktop.ok(['fix', 'Once more'], { cwd });
  await desktop.ok(['review'], { cwd });
  expect(desktop.git('-C', cwd, 'show', 'pipeline/local-1:greeting.txt')).toBe('hello\nhello');
});

test('a person edits the spec on the branch, which is never moved while it is checked out', async () => {
  using desktop = new Desktop({ agents: { implement: 'grep Goal .pipeline/HANDOVER.md > greeting.txt' } });
  desktop.git('config', 'receive.denyCurrentBranch', 'updateInstead');
  await desktop.ok(['run', 'Add', 'a', 'greeting']);
  desktop.git('switch', '--quiet', 'pipeline/local-1');
  desktop.commit({ 'docs/specs/local/issue-1.md': handover({ goal: 'Say hello, warmly.' }) });

  const refused = await desktop.run(['approve']);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/is checked out.*git switch main/s) });
  desktop.git('switch', '--quiet', 'main');
  const resumed = await desktop.ok(['resume', '--yes']);
  expect(resumed.stdout).toContain('Say hello, warmly.');
  expect(desktop.git('show', 'pipeline/local-1:greeting.txt')).toContain('Say hello, warmly.');
});

test('a stop says what to type in a terminal, and those commands work', async () => {
  const agents = {
    review: `if grep -q warm greeting.txt; then ${APPROVE}; else ${REJECT}; fi`,
    implement: 'echo hello > greeting.txt; if grep -qs warm .pipeline/feedback.md; then echo warm >> greeting.txt; fi',
    spec: say('- Greet warmly.'),
    poet: `mkdir -p artifacts; echo verse > artifacts/poem.txt; ${say('FILE: artifacts/poem.txt')}`,
  };
  using desktop = new Desktop({ config: null });
  desktop.write(
    { 'mine.yml': String(configFile({ agents, config: { limits: { max_retries: 1 } } })[CONFIG_PATH]) },
    desktop.root,
  );
  const flags = ['--config', '../mine.yml', '--no-sandbox'];

  const stopped = await desktop.run(['run', '--quick', 'Greet', ...flags]);
  expect(stopped.code).toBe(1);
  expect(stopped.stderr).toContain('No sandbox');
  expect(stopped.stdout).toContain('baton retry 1 --config ../mine.yml --no-sandbox');
  expect(stopped.all).not.toMatch(/`\/[a-z]+|pipeline:start/);

  const forgotten = await desktop.run(['retry', '--no-sandbox']);
  expect(forgotten).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/began with another config.*--config \S+mine\.yml/s),
  });

  const refused = await desktop.run(['approve', ...flags]);
  expect(refused).toMatchObject({ code: 1, all: expect.stringContaining('approved already') });
  await desktop.ok(['retry', '1', 'Be warm', ...flags]);
  expect(desktop.state().review?.verdict).toBe('APPROVE');
  await desktop.ok(['learn', ...flags]);
  expect(desktop.git('show', 'pipeline/local-1-lessons:AGENTS.md')).toContain('- Greet warmly.');

  const relayed = await desktop.ok(['relay', 'poet: Write a poem', 'spec: Judge it', ...flags]);
  expect(relayed.stdout).toMatch(/Hop 1 of 2: poet.*git show refs\/baton\/2:artifacts\/poem\.txt.*Hop 2 of 2/s);
  expect(desktop.git('show', 'refs/baton/2:artifacts/poem.txt')).toBe('verse');
});

test("a task is read from a file and starts from the config's base, and one past the size limit is refused before anything starts", async () => {
  using desktop = new Desktop({ config: { base: 'develop', docs: { specs: false } } });
  desktop.git('branch', 'develop');
  desktop.write({ 'huge.md': `Too much\n\n${'word '.repeat(250_000)}`, 'task.md': 'Add a greeting\n\nSay hello.\n' });

  await expect(desktop.ok(['run', '--file', 'huge.md'])).rejects.toThrow(/limit of 1 MB/);
  expect(desktop.git('for-each-ref', 'refs/baton/')).toBe('');

  const { all } = await desktop.ok(['run', '--file', 'task.md']);
  expect(all).toMatch(/starts from develop.*Wrote the spec.*│ - \*\*Goal\*\*: Greet the user/s);
  expect(desktop.git('show', 'refs/baton/1:task.md')).toBe('# Add a greeting\n\nSay hello.');
});

test("a task's images reach the agent, who asks, answers and objects in the terminal", async () => {
  const question = say('Which language?\n\nOUTCOME: QUESTION');
  const objection = say('It greets already.\n\nOUTCOME: NO_CHANGE');
  const implement = `if [ $PIPELINE_STAGE = ask ]; then cat .pipeline/*.png | base64 -w0
    elif grep -q German .pipeline/task.md; then ${objection}; else ${question}; fi`;
  using desktop = new Desktop({ agents: { implement } });
  desktop.write({ 'tasks/task.md': 'Greet\n\n![](my%20shot.png) ![](gone.png) ![](link.png)' }, desktop.root);
  writeFileSync(join(desktop.root, 'tasks/my shot.png'), png());
  writeFileSync(join(desktop.root, 'private.png'), png({ width: 99 }));
  symlinkSync('../private.png', join(desktop.root, 'tasks/link.png'));

  const asked = await desktop.ok(['run', '--quick', '../tasks/task.md']);
  expect(asked.stderr).toMatch(/`gone.png`: there is no such file.*`link.png`: a task may not read outside/s);
  expect(asked.stdout).toMatch(/has a question\.\n {2}│ Which language\?\n\nNext\n {2}baton retry 1 "ANSWER"/);
  expect(desktop.git('show', 'refs/baton/1:task.md')).toMatch(/!\[\]\(\.pipeline\/my-shot-\w{8}\.png\)/);

  const answered = await desktop.ok(['ask', '--json', 'What do you see?']);
  expect(JSON.parse(answered.stdout).agent_says).toBe(png().toString('base64'));
  expect((await desktop.ok(['status', '1'])).stdout).toContain('│ Which language?');

  const objected = await desktop.ok(['retry', 'German']);
  expect(objected.stdout).toMatch(/nothing should change\.\n {2}│ It greets already\./);
});
