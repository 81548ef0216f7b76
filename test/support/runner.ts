// Runs the action the way GitHub's runner does: inputs and context in the environment, results in files.

import { type ChildProcess, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parse } from 'yaml';
import { z } from 'zod';
import { nodeArguments, requireFreshDist } from './built.ts';
import type { GitHub, Permissions, WebhookEvent } from './github/index.ts';
import { startSplit } from './split.ts';
import { TOOL_CACHE } from './tool-cache.ts';

type Env = Record<string, string | undefined>;
type Exit = { exitCode: number | null; signal: NodeJS.Signals | null };

export type ActionOptions = {
  github: GitHub;
  event: WebhookEvent;
  inputs?: Record<string, string>;
  env?: Env;
  /** New for each run unless given. A re-run has the same id and a higher attempt. */
  runId?: number;
  attempt?: number;
  job?: string;
  /** The job's `permissions:` block. */
  permissions?: Permissions;
  /** GITHUB_WORKSPACE; an empty directory unless given. */
  workspace?: string;
  /** The directory that holds action.yml; this repository unless given. */
  actionPath?: string;
  onOutput?: (text: string) => void;
  /** Whether the job has the `salvage` step of stages.yml. */
  salvages?: boolean;
  /** `split` runs claim, work and publish as jobs of their own, and follows dispatches. BATON_LAYOUT sets the default. */
  layout?: 'one-job' | 'split';
  /** In the split layout, gets each `claim` or `publish` job that was killed, which is then re-run. */
  beforeRerun?: (killed: ActionResult) => void;
};

/** The exit is the main step's. Summary and log include the post step's. */
export type ActionResult = Exit & {
  runId: number;
  outputs: Record<string, string>;
  summary: string;
  /** As GitHub shows it: what the action asked to mask reads `***` from then on. */
  log: string;
  /** Absent if the runner died. */
  post?: Exit;
};

export type RunningAction = {
  runId: number;
  /** Of the step that is running. */
  readonly pid: number | undefined;
  /** Both streams so far, unmasked. */
  readonly stdout: string;
  /** Signals the running step. The post step still follows. */
  kill(signal: NodeJS.Signals): void;
  /** Cancels the job: SIGINT, SIGTERM 7.5 s later, SIGKILL 2.5 s after that, then the post step. */
  cancel(): void;
  /** The runner itself dies: SIGKILL, and no post step. Resolves once the process is gone. */
  die(): Promise<void>;
  done: Promise<ActionResult>;
};

/** Whether tests that name no layout run in the split one. */
export const IS_SPLIT = process.env.BATON_LAYOUT === 'split';

const ROOT = join(import.meta.dirname, '..', '..');
const FROM_HOST =
  /^(PATH|HOME|LANG|(https?|no)_proxy|npm_config_(registry|userconfig|cache|cafile|(https_|no)?proxy)|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i;

const Manifest = z.object({
  inputs: z.record(z.string(), z.object({ default: z.coerce.string().default('') })).default({}),
  runs: z.object({ using: z.literal('node24'), main: z.string(), post: z.string().optional() }),
});

let lastRunId = 20_000_000_000;

function inputEnvironment(
  declared: z.infer<typeof Manifest>['inputs'],
  given: Record<string, string>,
  token: string,
): Env {
  const unknown = Object.keys(given).filter((name) => !(name in declared));
  if (unknown.length > 0) throw new Error(`action.yml has no input named ${unknown.join(', ')}`);
  const entries = Object.entries(declared).map(([name, input]) => {
    const fallback = input.default.replace(/\$\{\{\s*github\.token\s*\}\}/, token);
    if (fallback.includes('${{')) throw new Error(`Cannot evaluate the default of ${name}: ${fallback}`);
    return [`INPUT_${name.replaceAll(' ', '_').toUpperCase()}`, given[name] ?? fallback];
  });
  return Object.fromEntries(entries);
}

/** Lays out the job's directory, and returns the variables that describe the job. */
function prepareJob(directory: string, runId: number, options: ActionOptions): Env {
  const { github, event, attempt = 1, job = 'baton', workspace = join(directory, 'workspace') } = options;
  const temp = join(directory, 'temp');
  const eventPath = join(directory, 'event.json');
  for (const path of [temp, workspace, TOOL_CACHE]) mkdirSync(path, { recursive: true });
  writeFileSync(eventPath, JSON.stringify(event.payload));
  return {
    ACTIONS_RUNTIME_TOKEN: 'dummy-actions-runtime-token',
    CI: 'true',
    GITHUB_ACTIONS: 'true',
    GITHUB_ACTOR: (event.payload.sender as { login: string } | undefined)?.login,
    GITHUB_API_URL: github.apiUrl,
    GITHUB_EVENT_NAME: event.name,
    GITHUB_EVENT_PATH: eventPath,
    GITHUB_GRAPHQL_URL: github.graphqlUrl,
    GITHUB_JOB: job,
    GITHUB_REPOSITORY: github.repository,
    GITHUB_REPOSITORY_OWNER: github.owner,
    GITHUB_RUN_ATTEMPT: String(attempt),
    GITHUB_RUN_ID: String(runId),
    GITHUB_SERVER_URL: github.serverUrl,
    GITHUB_WORKFLOW_REF: `${github.repository}/.github/workflows/baton.yml@refs/heads/main`,
    GITHUB_WORKSPACE: workspace,
    // On a hosted runner the action may install packages and change kernel settings, which no test should.
    RUNNER_ENVIRONMENT: 'self-hosted',
    RUNNER_OS: 'Linux',
    RUNNER_TEMP: temp,
    RUNNER_TOOL_CACHE: TOOL_CACHE,
  };
}

/** Reads the `name=value` lines and `name<<DELIMITER` blocks of GITHUB_OUTPUT or GITHUB_STATE. */
export function readValues(path: string): Record<string, string> {
  const values: Record<string, string> = {};
  const lines = readFileSync(path, 'utf8').split('\n');
  for (let line = lines.shift(); line !== undefined; line = lines.shift()) {
    if (!line) continue;
    const [, name, separator, rest = ''] = /^(.+?)(=|<<)(.*)$/s.exec(line) ?? [];
    const end = lines.indexOf(rest);
    if (!name || (separator === '<<' && end < 0)) throw new Error(`The runner cannot read this line: ${line}`);
    values[name] =
      separator === '='
        ? rest
        : lines
            .splice(0, end + 1)
            .slice(0, -1)
            .join('\n');
  }
  return values;
}

export function mask(output: string): string {
  const secrets: string[] = [];
  const shown = output.split('\n').flatMap((line) => {
    const secret = /^::add-mask::(.+)/.exec(line)?.[1];
    if (!secret) return secrets.reduce((text, known) => text.replaceAll(known, '***'), line);
    secrets.push(secret.replaceAll('%25', '%'));
    return [];
  });
  return shown.join('\n');
}

/** Like the runner, waits five seconds at most for output that a stray child process holds open. */
function ended(child: ChildProcess): Promise<Exit> {
  return new Promise((resolve, reject) => {
    child.on('error', reject);
    child.on('close', (exitCode, signal) => resolve({ exitCode, signal }));
    child.on('exit', (exitCode, signal) => setTimeout(resolve, 5000, { exitCode, signal }).unref());
  });
}

/** A job's token, directory and environment. */
export function openJob(options: ActionOptions) {
  const { github, actionPath = ROOT, runId = ++lastRunId } = options;
  const { inputs, runs } = Manifest.parse(parse(readFileSync(join(actionPath, 'action.yml'), 'utf8')));
  const token = github.actionsToken(options.permissions);
  const inputEnv = inputEnvironment(inputs, options.inputs ?? {}, token);
  const host = Object.fromEntries(Object.entries(process.env).filter(([name]) => FROM_HOST.test(name)));
  const directory = mkdtempSync(join(tmpdir(), 'baton-job-'));
  const env: Env = {
    npm_config_registry: process.env.BATON_TEST_REGISTRY,
    ...host,
    ...prepareJob(directory, runId, options),
    ...inputEnv,
    ...options.env,
  };
  function close(): void {
    github.revokeToken(token);
    rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
  }
  return { runId, runs, directory, env, [Symbol.dispose]: close };
}

/** Creates the files through which a step reports, and returns the variables that name them. */
export function stepFiles(directory: string, step: string) {
  const files = {
    GITHUB_OUTPUT: join(directory, `${step}-output`),
    GITHUB_STATE: join(directory, `${step}-state`),
    GITHUB_STEP_SUMMARY: join(directory, `${step}-summary`),
  };
  for (const path of Object.values(files)) writeFileSync(path, '');
  return files;
}

export function startJob(options: ActionOptions): RunningAction {
  const { actionPath = ROOT } = options;
  const job = openJob(options);
  const { runId, runs, directory, env: jobEnv } = job;
  let child: ChildProcess;
  let output = '';
  let dead = false;

  async function runStep(name: string, script: string, state: Record<string, string>, env: Env = {}) {
    const files = stepFiles(directory, name);
    const saved = Object.fromEntries(Object.entries(state).map(([key, value]) => [`STATE_${key}`, value]));
    // BATON_ACTION=src/action/main.ts tries a change without bundling it.
    if (actionPath === ROOT && !process.env.BATON_ACTION) requireFreshDist();
    const entry = (actionPath === ROOT && process.env.BATON_ACTION) || script;
    child = spawn(process.execPath, nodeArguments(resolve(actionPath, entry)), {
      cwd: jobEnv.GITHUB_WORKSPACE,
      env: { ...jobEnv, ...env, ...files, ...saved },
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    for (const stream of [child.stdout, child.stderr]) {
      stream?.setEncoding('utf8').on('data', (text: string) => {
        output += text;
        options.onOutput?.(text);
      });
    }
    const exit = await ended(child);
    const summary = readFileSync(files.GITHUB_STEP_SUMMARY);
    const values = { outputs: readValues(files.GITHUB_OUTPUT), state: readValues(files.GITHUB_STATE) };
    // GitHub does not upload a larger summary.
    return { exit, ...values, summary: summary.length > 2 ** 20 ? '' : String(summary) };
  }

  async function runJob(): Promise<ActionResult> {
    try {
      const main = await runStep('main', runs.main, {});
      if (options.salvages && !dead && main.exit.exitCode !== 0 && !main.outputs.digest) {
        const keys = Object.keys(jobEnv).flatMap((name) => (/^INPUT_.*-KEYS?$/.test(name) ? [[name, '']] : []));
        const { outputs } = await runStep(
          'salvage',
          runs.main,
          {},
          { ...Object.fromEntries(keys), INPUT_STEP: 'salvage' },
        );
        if (outputs.digest) main.outputs.digest = outputs.digest;
      }
      const post = runs.post && !dead ? await runStep('post', runs.post, main.state) : undefined;
      const summary = main.summary + (post?.summary ?? '');
      return { ...main.exit, runId, outputs: main.outputs, summary, log: mask(output), post: post?.exit };
    } finally {
      job[Symbol.dispose]();
    }
  }

  const done = runJob();
  return {
    runId,
    done,
    get pid() {
      return child.pid;
    },
    get stdout() {
      return output;
    },
    kill: (signal) => void child.kill(signal),
    cancel() {
      const step = child;
      step.kill('SIGINT');
      setTimeout(() => step.kill('SIGTERM'), 7500).unref();
      setTimeout(() => step.kill('SIGKILL'), 10_000).unref();
    },
    async die() {
      dead = true;
      child.kill('SIGKILL');
      await done;
    },
  };
}

export function startAction(options: ActionOptions): RunningAction {
  const { layout = process.env.BATON_LAYOUT, actionPath } = options;
  return layout === 'split' && !actionPath ? startSplit(options, startJob) : startJob(options);
}

export function runAction(options: ActionOptions): Promise<ActionResult> {
  return startAction(options).done;
}
