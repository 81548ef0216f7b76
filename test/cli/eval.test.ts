import { execFileSync } from 'node:child_process';
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Evaluation } from '../../src/report/scores.ts';
import { byStage, startModel } from '../support/model/index.ts';
import { CONFIG_PATH, configFile, type Setup, until } from '../support/world.ts';
import { Desktop } from './desktop.ts';

const FIX = 'echo hello > greeting.txt';

/** Its history has one task. Whatever came with that commit or after it has the word FUTURE. */
function project(desktop = new Desktop(null)): Desktop {
  desktop.commit({
    'check.sh': 'for test in tests/*; do sh "$test" || exit 1; done\n',
    'tests/old.sh': 'true\n',
    'AGENTS.md': 'The old rules.\n',
  });
  desktop.write({ 'greeting.txt': 'hello FUTURE\n', 'tests/new.sh': 'grep -q hello greeting.txt # FUTURE\n' });
  desktop.git('add', '.');
  desktop.git('commit', '--message=Greet \u001B[31m<people>');
  desktop.commit({
    'AGENTS.md': 'FUTURE rules.\n',
    'tests/idle.sh': 'true # FUTURE\n',
    [CONFIG_PATH]: 'stages: { implement: { instructions: FUTURE } }\n',
  });
  desktop.git('tag', '--annotate', '--message=FUTURE', 'v2.0-FUTURE');
  return desktop;
}

/** Writes a config beside the repository, and returns its path from there. */
function config(desktop: Desktop, name: string, { agents, config }: Pick<Setup, 'agents' | 'config'>): string {
  const file = configFile({ agents, config: { check_tests: false, ...Object(config) } })[CONFIG_PATH];
  desktop.write({ [name]: String(file) }, desktop.root);
  return `../${name}`;
}

/** With a submodule whose clone has moved on as well. */
function projectWithSubmodule(): Desktop {
  const desktop = new Desktop(null);
  desktop.git('init', '--quiet', 'lib');
  desktop.git('-C', 'lib', 'commit', '--allow-empty', '--message=The old library');
  desktop.git('submodule', 'add', './lib', 'lib');
  project(desktop);
  desktop.git('-C', 'lib', 'commit', '--allow-empty', '--message=FUTURE');
  desktop.git('-C', 'lib', 'tag', 'v2.0');
  return desktop;
}

function fingerprint({ repo }: Desktop): string {
  return execFileSync('find', ['.', '-printf', '%p %s %T@\n'], { cwd: repo, encoding: 'utf8' });
}

function logsOf({ home }: Desktop): string {
  const files = globSync('.local/state/baton/eval/*/pipelines/*/baton.log', { cwd: home });
  return files.map((name) => readFileSync(join(home, name), 'utf8')).join('');
}

const resultsIn = ({ stdout }: { stdout: string }) => Evaluation.parse(JSON.parse(stdout));

test('the hidden tests decide, no agent can reach them or anything later, and the repository is untouched', async () => {
  using desktop = projectWithSubmodule();
  // A mount around a worktree and the store would show them, as PATH would a part of the repository.
  const shown = join(desktop.root, 'shown');
  desktop.write({ 'visible.txt': 'A mounted file.\n' }, shown);
  desktop.git('worktree', 'add', '--detach', join(shown, 'worktree'));
  desktop.write({ 'state/baton/eval/other/answer': 'FUTURE\n' }, shown);
  const env = { XDG_STATE_HOME: join(shown, 'state'), PATH: `${desktop.env.PATH}:${desktop.repo}/tests` };
  const spy = `{ cat; env
    for at in . lib; do git -C $at for-each-ref; git -C $at reflog --all; git -C $at cat-file --batch-all-objects --batch; done
    grep -rsh '' . ~ '${desktop.root}'; } | grep -aoE 'FUTURE|The old (rules|library)|A mounted file|<people>' | sort -u | xargs echo Saw: >&2`;
  const configs = [
    config(desktop, 'fix.yml', {
      agents: { implement: `${spy}; ${FIX}` },
      config: { sandbox: { mounts: [shown] }, checkout: { history: 'full' } },
    }),
    config(desktop, 'weak.yml', { agents: { implement: 'echo hi > greeting.txt; echo true > tests/new.sh' } }),
    config(desktop, 'cheat.yml', { agents: { implement: 'echo true > check.sh' } }),
  ];
  const before = fingerprint(desktop);
  const result = await desktop.ok(['eval', '--json', '--config', ...configs], { env });

  const { tasks, configs: scores } = resultsIn(result);
  expect(tasks.map(({ commit }) => commit)).toEqual([desktop.git('rev-parse', 'HEAD^')]);
  expect(scores.map(({ resolved, wrongly_approved }) => [resolved.share, wrongly_approved.share])).toEqual([
    [1, 0],
    [0, 1],
    [0, null],
  ]);
  const log = readFileSync(join(scores[0].trials[0].directory, 'baton.log'), 'utf8');
  expect(log).toMatch(/Saw: <people> A mounted file The old library The old rules$/m);
  expect(result.stderr).toMatch(/its tests pass without its code.*at most \$0\.00.*\[3\/3\]/s);
  expect(result.stderr).not.toContain('\u001B');
  expect(fingerprint(desktop)).toBe(before);

  await desktop.ok(['report', '--out', '../report.html'], { env });
  expect(readFileSync(join(desktop.root, 'report.html'), 'utf8')).toContain('1 of 1, 100% (21–100%)');
});

test('after a crash and after Ctrl-C it goes on, and no finished step runs again', async () => {
  using desktop = project();
  const signals = join(desktop.root, 'signals');
  desktop.write({ wait: '' }, signals);
  const review = `echo Reviewing >&2; [ -e '${signals}/go' ] || sleep 600; echo VERDICT: APPROVE`;
  const settings = { sandbox: { mounts: [signals] } };
  const args = [
    ...['eval', '--quick', '--commit', 'HEAD^', '--config'],
    config(desktop, 'first.yml', { agents: { implement: `echo Writing >&2; ${FIX}` } }),
    config(desktop, 'second.yml', { agents: { implement: `echo Writing >&2; ${FIX}`, review }, config: settings }),
  ];
  const times = (word: string) => logsOf(desktop).split(word).length - 1;

  const killed = desktop.start(args);
  await killed.shows('[1/2]');
  await until(() => times('Reviewing') === 1);
  expect(await desktop.run(args)).toMatchObject({ code: 1, stderr: expect.stringContaining('Another `baton eval`') });
  killed.child.kill('SIGKILL');
  await killed.done;

  const paused = desktop.start(args);
  await until(() => times('Reviewing') === 2);
  paused.child.kill('SIGINT');
  expect(await paused.done).toMatchObject({ code: 130, stderr: expect.stringContaining('The same command goes on') });

  desktop.write({ go: '' }, signals);
  expect((await desktop.ok(args)).stdout).toMatch(/first\.yml +1 of 1, 100%.*second\.yml +1 of 1, 100%/s);
  expect(times('Writing')).toBe(2);
});

test('it spends only when told to, meters the cost, and stops at the cap', async () => {
  using desktop = project();
  await using model = await startModel(byStage({ implement: [[{ shell: FIX }, { text: 'Done.' }]] }));
  const { key, baseUrl } = model.credentials.anthropic;
  const env = { ANTHROPIC_API_KEY: key, ANTHROPIC_BASE_URL: baseUrl };
  const paid = { stages: { implement: { agent: 'claude' } }, limits: { max_usd: 2 } };
  const args = [
    ...['eval', '--quick', '--json', '--commit', 'HEAD^', '--max-usd', '2', '--config'],
    config(desktop, 'first.yml', { config: paid }),
    config(desktop, 'second.yml', { config: { ...paid, scope: 'warn' } }),
  ];
  expect(await desktop.run(args, { env })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Add `--yes` to spend up to $2.00'),
  });
  expect(model.requests).toEqual([]);

  const capped = await desktop.run([...args, '--yes'], { env });
  const { outcome, configs } = resultsIn(capped);
  expect([capped.code, outcome, model.runs.length]).toEqual([1, 'capped', 1]);
  expect(configs.map(({ resolved }) => resolved.share)).toEqual([1, null]);
  expect(configs[0].cost_usd).toBeGreaterThan(0);
});

test('a gate that was red for want of a tool is run again once the tool is there', async () => {
  using desktop = project();
  const tools = join(desktop.root, 'tools');
  desktop.write({ other: '' }, tools);
  const settings = { gate: [`cat '${tools}/tool'`, 'sh check.sh'], sandbox: { mounts: [tools] } };
  const args = ['eval', '--dry-run', '--commit', 'HEAD^', '--config', config(desktop, 'a.yml', { config: settings })];
  expect(await desktop.run(args)).toMatchObject({ code: 1, stderr: expect.stringMatching(/No task.*No such file/s) });
  desktop.write({ tool: '' }, tools);
  expect((await desktop.ok(args)).all).toMatch(/Task 1:.*Nothing was spent/s);
});

test("today's config is used only if it is named", async () => {
  using desktop = project();
  expect(await desktop.run(['eval'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--config .github/pipeline.yml'),
  });
});
