import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { secretsOf } from '../config/schema.ts';
import { RunnerToolchains } from '../ecosystems/installed.ts';
import type { Engine } from '../engine/engine.ts';
import { PipelineHandle } from '../engine/pipeline-handle.ts';
import { openProject } from '../engine/project.ts';
import type { RunResult } from '../engine/run.ts';
import { Repository } from '../git/repository.ts';
import { connect, type GitHub } from '../github/client.ts';
import { gitHubForge } from '../github/forge.ts';
import { gitHubServer } from '../github/git-server.ts';
import { recallLogins } from '../github/people.ts';
import { isIssueGone } from '../github/threads.ts';
import { removeDirectory } from '../host/directories.ts';
import { keepHeapSmall } from '../host/heap.ts';
import type { Command } from '../machine/command.ts';
import type { Ledger } from '../machine/ledger.ts';
import type { Outcome, Task } from '../machine/task.ts';
import type { View } from '../machine/view.ts';
import { notify } from '../notify/notify.ts';
import { startSandbox } from '../sandbox/bubblewrap.ts';
import { readRunnerRegistries } from '../sandbox/package-managers.ts';
import { GitStateStore } from '../store/state-store.ts';
import { SYSTEM_CLOCK } from '../util/clock.ts';
import { LIMITS } from '../util/limits.ts';
import type { Log } from '../util/log.ts';
import { journalsBeside } from '../worker/journal.ts';
import { salvage } from '../worker/salvage.ts';
import { Worker } from '../worker/worker.ts';
import { ciListener } from './heard-ci.ts';
import { jobIdentity, openIdentity } from './identity.ts';
import { type Inputs, type RunnerContext, readInputs, readRunnerContext } from './inputs.ts';
import { actionLog } from './log.ts';

/** One job's inputs and connections, from which engines and workers are built. */
export interface ActionContext
  extends AsyncDisposable,
    Omit<Engine, 'store' | 'run' | 'clock' | 'chains' | 'width' | 'announce'> {
  inputs: Inputs;
  runner: RunnerContext;
  github: GitHub;
  scratch: string;
  openedAt: Date;
  /** The ledger as this job last read or wrote it along with a state. Undefined if it has opened no pipeline. */
  lastSeen: { ledger?: Ledger | null };
  /** The secrets to redact. More are added when the config is read. */
  secrets: string[];
  /** Whether this job has read the config, so that reading it again costs nothing. */
  hasConfig(): boolean;
}

/** How a workflow layout acts on a command. */
export type Drive = (context: ActionContext, pipeline: PipelineHandle, command: Command) => Promise<RunResult>;

export async function openActionContext(): Promise<ActionContext> {
  keepHeapSmall();
  const { env } = process;
  const [inputs, runner] = [readInputs(), readRunnerContext(env)];
  const { token, credentials, configPath, notifyUrl, vendors } = inputs;
  const keys = [...Object.values(credentials).map(({ key }) => key), ...Object.values(inputs.providerKeys)];
  const runnerTokens = [env.ACTIONS_RUNTIME_TOKEN, env.ACTIONS_ID_TOKEN_REQUEST_TOKEN];
  const secrets = [token, ...keys, notifyUrl, ...runnerTokens].flatMap((secret) => secret || []);
  const log = actionLog(secrets);
  const scratch = await mkdtemp(join(runner.temp, 'baton-'));
  const identity = await openIdentity(inputs, runner, secrets, log);
  const { bot, forApi, forGit, isTokenNew } = identity;
  const repo = await Repository.create(join(scratch, 'repository'), { remote: runner.remote, token: forGit, bot, env });
  let hasConfig = false;
  const project = openProject(repo, {
    branch: runner.defaultBranch,
    configPath,
    vendors,
    isInstalled: new RunnerToolchains(env).isInstalled,
    onConfig(config) {
      secrets.push(...secretsOf(config, env));
      hasConfig = true;
    },
  });
  const github = connect({ ...runner, token: forApi, app: bot?.login, isTokenNew, log, env, secrets });
  return {
    inputs,
    runner,
    github,
    scratch,
    openedAt: SYSTEM_CLOCK.now(),
    lastSeen: {},
    repo,
    project,
    forge: gitHubForge(github, ciListener(repo, project, env)),
    hasConfig: () => hasConfig,
    server: gitHubServer(github, identity.fault),
    vendors,
    secrets,
    log,
    async [Symbol.asyncDispose]() {
      await Promise.all([identity[Symbol.asyncDispose](), removeDirectory(scratch)]);
    },
  };
}

async function announce({ inputs, runner, github }: ActionContext, view: View, log: Log): Promise<void> {
  const event = view.label.slice('pipeline:'.length);
  if (!inputs.notifyUrl || (event !== 'awaiting-approval' && event !== 'done' && event !== 'human-needed')) return;
  const isOnPull = view.pull.number !== null && (event === 'done' || isIssueGone(view));
  const thread = isOnPull ? `pull/${view.pull.number}` : `issues/${view.number}`;
  const notice = {
    event,
    pipeline_id: view.id,
    repository: `${runner.owner}/${runner.repo}`,
    number: view.number,
    title: view.title,
    summary: [view.headline, view.stop?.reason].filter(Boolean).join('. '),
    url: `${github.url}/${thread}`,
    cost_usd: view.cost.usd,
  } as const;
  await notify(inputs.notifyUrl, notice, { env: process.env, log });
}

export function engineFor(context: ActionContext, number: number): Engine {
  const { inputs, runner, repo, secrets, log, lastSeen } = context;
  const store = new GitStateStore(repo, number, secrets);
  store.onLedger = (ledger) => Object.assign(lastSeen, { ledger });
  return {
    ...context,
    store,
    hasQueue: true,
    run: runner.run,
    clock: SYSTEM_CLOCK,
    chains: inputs.step === null,
    // A workflow without a matrix can run only one member of a group at a time.
    width: inputs.step === null || inputs.hasMatrix ? LIMITS.groupMembers : 1,
    ...(inputs.notifyUrl && { announce: (view: View) => announce(context, view, log) }),
  };
}

export function workerFor({ repo, scratch, secrets, log, inputs, runner }: ActionContext): Worker {
  const runnerRegistries = readRunnerRegistries(process.env);
  runnerRegistries.catch(() => undefined);
  return new Worker({
    repo,
    scratch,
    secrets,
    log,
    startSandbox: (options) => startSandbox({ ...options, runnerRegistries }),
    credentials: inputs.credentials,
    providerKeys: inputs.providerKeys,
    identity: jobIdentity(secrets),
    toolCache: runner.toolCache,
    env: process.env,
  });
}

/** The outcome of a task whose worker was killed earlier in this job. Null if it left no journal. */
export function salvageTask(context: ActionContext, task: Task): Promise<Outcome | null> {
  const options = { env: process.env, config: task.config, log: context.log };
  const journals = journalsBeside(context.scratch);
  return salvage({ ...context, journals, startSandbox: () => startSandbox(options) }, task);
}

export async function openPipeline(
  context: ActionContext,
  number: number,
  along: { project?: boolean } = {},
): Promise<PipelineHandle> {
  const pipeline = new PipelineHandle(engineFor(context, number));
  await pipeline.refresh(along);
  recallLogins(context.github, pipeline.state?.forge.cache ?? {});
  return pipeline;
}
