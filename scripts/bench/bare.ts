// The baseline for a whole pipeline: a shell script that installs once, and runs the CLIs and the tests.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { installCli } from '../../src/agents/install.ts';
import { CLIS } from '../../src/agents/registry.ts';
import { CLI_VENDOR } from '../../src/config/schema.ts';
import { makeScratchDirectories } from '../../src/host/directories.ts';
import { startSandbox } from '../../src/sandbox/bubblewrap.ts';
import { HOME, WORKSPACE } from '../../src/sandbox/paths.ts';
import { SILENT } from '../../test/support/log.ts';
import type { Model } from '../../test/support/model/index.ts';
import { SLUGIFY_ISSUE } from '../../test/support/slugify.ts';
import { timed } from './measure.ts';
import { CAST, openRunner, type Scenario, type Stage } from './scenario.ts';

async function writeFiles(directory: string, files: Record<string, string>): Promise<void> {
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(directory, name)), { recursive: true });
    await writeFile(join(directory, name), content);
  }
}

function quote(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}

/** Writes the settings that Baton would give the CLI, less the desk, and returns the command line. */
async function prepareAgent(model: Model, home: string, stage: Stage, executable: string): Promise<string> {
  const cli = CAST[stage];
  const { key, baseUrl } = model.credentials[CLI_VENDOR[cli]];
  const { argv, env, stdin, files } = CLIS[cli].invoke({
    ...{ executable, configDir: `${HOME}/${stage}`, workspace: WORKSPACE, home: HOME },
    ...{ origin: baseUrl.replace(/\/v1$/, ''), key, model: undefined, search: false, confined: true },
    ...{ served: { protocol: CLI_VENDOR[cli] }, effort: 'high', isEffortChosen: false, resume: undefined },
    ...{ servers: {}, hasCommandTools: false, warn: console.warn },
    prompt: `Stage: ${stage}\n\nThe task is in .pipeline/task.md.`,
    instructions: '',
    access: stage === 'implement' ? 'write' : 'read',
  });
  await writeFiles(join(home, stage), { ...files, prompt: stdin });
  const words = ['env', ...Object.entries(env).map((setting) => setting.join('=')), ...argv];
  return `${words.map(quote).join(' ')} < ~/${stage}/prompt`;
}

/**
 * The script's milliseconds. It runs the tests where Baton does: on the base, on the change, and on the
 * base with the new tests. The CLIs run without asking, so one sandbox is put around it, and started off the clock.
 */
export async function bareScript(model: Model, { files, isCold }: Scenario): Promise<number> {
  await using runner = await openRunner(isCold);
  await using plot = await makeScratchDirectories(tmpdir());
  const { directory, home } = plot;
  await writeFiles(directory, files);
  const commit = 'git init -q && git add . && git -c user.name=bench -c user.email=bench@example.com commit -qm Base';
  execFileSync('sh', ['-c', commit], { cwd: directory, env: { PATH: process.env.PATH } });
  const host = { toolCache: runner.toolCache, env: { ...process.env, ...runner.env }, log: SILENT };
  const executableOf = async (stage: Stage): Promise<string> =>
    (await installCli(host, CAST[stage], new AbortController().signal)).executable;
  const installingClis = await timed(() => Promise.all((['spec', 'implement', 'review'] as const).map(executableOf)));
  const agent = async (stage: Stage): Promise<string> => prepareAgent(model, home, stage, await executableOf(stage));
  const install = 'package-lock.json' in files ? ['npm ci'] : [];
  const fillCache = isCold ? [] : [...install, 'rm -rf node_modules'];
  const steps = [
    ...install,
    `mkdir .pipeline; echo ${quote(SLUGIFY_ISSUE.body)} > .pipeline/task.md`,
    await agent('spec'),
    'npm test',
    await agent('implement'),
    'npm test',
    'git diff > .pipeline/changes.diff',
    'git checkout -q src',
    'if npm test; then exit 1; fi',
    "git apply --include='src/*' .pipeline/changes.diff",
    await agent('review'),
  ];

  const ports = [Number(new URL(model.credentials.anthropic.baseUrl).port)];
  const config = { sandbox: { mounts: [], env: [], ports }, network: { allow: [], registries: [] } };
  const sandbox = await startSandbox({ env: process.env, config, log: SILENT });
  const mounts = [runner.toolCache, process.execPath];
  await using session = await sandbox.open({
    workspace: directory,
    home,
    access: 'write',
    network: 'registries',
    mounts,
  });
  let [clock, log] = ['', ''];
  const { code } = await session.run({
    argv: ['sh', '-ec', [fillCache, steps].map((lines) => `{ :\n${lines.join('\n')}\n} >&2; date +%s%3N`).join('\n')],
    env: { CI: 'true' },
    timeoutMs: 300_000,
    onStdout: (text) => {
      clock += text;
    },
    onStderr: (text) => {
      log += text;
    },
  });
  assert.ok(code === 0 && log.includes('VERDICT: APPROVE'), log);
  const [started, ended] = clock.split('\n');
  return installingClis + Number(ended) - Number(started);
}
