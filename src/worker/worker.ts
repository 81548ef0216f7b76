import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { installCli } from '../agents/install.ts';
import { keyVendorOf } from '../config/models.ts';
import type { Config } from '../config/schema.ts';
import type { Repository } from '../git/repository.ts';
import {
  emptyOutcome,
  nextStage,
  type Outcome,
  type StageWorker,
  type Task,
  type TaskGroup,
  type WorkOptions,
} from '../machine/task.ts';
import type { Sandbox, SandboxOptions } from '../sandbox/sandbox.ts';
import { STAGES } from '../stages/registry.ts';
import { BatonError, type Failure, failure, failureOf } from '../util/failure.ts';
import type { Log } from '../util/log.ts';
import { codeSpan } from '../util/text.ts';
import { redactTokensIn } from '../util/tokens.ts';
import type { WorkerHost } from './agent-request.ts';
import { HostLog, recordingHosts, reportHosts } from './hosts.ts';
import { Journal, journalsBeside } from './journal.ts';
import { loadGateway } from './run-agent.ts';
import { SavedSession } from './saved-session.ts';
import { work } from './work.ts';
import { WorkspaceFactory } from './workspace-factory.ts';

export interface WorkerSettings extends Omit<WorkerHost, 'sandbox' | 'journal'> {
  repo: Repository;
  /** A directory for workspaces. */
  scratch: string;
  /** The directory for journals, which recovery reads after a kill. By default it is beside `scratch`. */
  journals?: string;
  secrets: readonly string[];
  startSandbox(options: SandboxOptions): Promise<Sandbox>;
}

const MAX_REFUSED_WRITES = 20;

/**
 * Wraps a sandbox so that its sessions add refused requests to `requests`. If wrappers nest, the outer one gets them.
 */
function recordingRefusals(sandbox: Sandbox, requests: Set<string>): Sandbox {
  function onRefusedWrite(request: string): void {
    if (requests.size < MAX_REFUSED_WRITES) requests.add(request);
  }
  return { ...sandbox, open: (spec) => sandbox.open({ onRefusedWrite, ...spec }) };
}

function reportRefusals(outcome: Outcome, requests: ReadonlySet<string>, log: Log): void {
  if (requests.size === 0) return;
  outcome.refused_writes = [...requests];
  const warning = `A command in the sandbox tried to write to a package registry (${outcome.refused_writes.map(codeSpan).join(', ')}). Registries are read-only there, so Baton refused it.`;
  log.warn(warning);
  outcome.warnings = [warning, ...(outcome.warnings ?? [])];
}

/** Adds warnings to the outcome, truncated to its limits. The log has them in full. */
function addWarnings(outcome: Outcome, warnings: ReadonlySet<string>): void {
  if (warnings.size > 0) outcome.warnings = [...warnings].slice(0, 20).map((text) => text.slice(0, 2000));
}

/** Prefixes each line with the agent's name and opens no log groups, since the members' lines are interleaved. */
function memberLog(log: Log, agent: string): Log {
  return {
    info: (line) => log.info(`${agent}: ${line}`),
    warn: (line) => log.warn(`${agent}: ${line}`),
    group(title, body) {
      log.info(`Started ${title}`);
      return body();
    },
  };
}

/**
 * The commit whose dependencies can be installed ahead. Null if a saved attempt or a merge may change the manifests.
 */
function commitToInstall({ step, commit, attempt, merge }: Task, { confined }: Sandbox): string | null {
  const { agent } = STAGES[step.stage];
  return agent?.hasDependencies && (confined || agent.access === 'write') && !attempt && !merge ? commit : null;
}

/** Runs tasks, and the members of a group in parallel. It reads the repository and never writes to the remote. */
export class Worker implements StageWorker, AsyncDisposable {
  readonly #settings: WorkerSettings;
  readonly #closing = new AbortController();
  readonly #background: Promise<unknown>[] = [];
  readonly #conversations = new Map<string, SavedSession>();
  /** The refused writes of `setup`, the gate and reviewers' commands, which the next step to end reports. */
  readonly #projectRefusals = new Set<string>();
  /** Likewise the hosts of `setup` and the gate. */
  readonly #projectHosts = new HostLog();
  /** The factories, by whether their config is restricted. */
  readonly #workspaces = new Map<boolean, Promise<WorkspaceFactory>>();

  constructor(settings: WorkerSettings) {
    this.#settings = settings;
  }

  /** A run has only one config. Its restricted form gets a sandbox and caches of its own. */
  #workspacesFor({ config }: Task): Promise<WorkspaceFactory> {
    const isRestricted = config.restricted ?? false;
    const workspaces = this.#workspaces.get(isRestricted) ?? this.#openWorkspaces(config);
    this.#workspaces.set(isRestricted, workspaces);
    return workspaces;
  }

  async #openWorkspaces(config: Config): Promise<WorkspaceFactory> {
    const { repo, env, log, toolCache, startSandbox } = this.#settings;
    const started = recordingRefusals(await startSandbox({ env, config, log, toolCache }), this.#projectRefusals);
    const sandbox = recordingHosts(started, this.#projectHosts, ({ downloads }) => (downloads ? 'setup' : 'gate'));
    const scratch = await mkdtemp(join(this.#settings.scratch, 'work-'));
    return new WorkspaceFactory({ repo, sandbox, config, scratch, log, env });
  }

  /**
   * The agent's saved session. Without a sandbox there is none: a CLI finds sessions by workspace path, which differs.
   */
  #conversationOf({ pipeline_id, step, commit }: Task, { settings }: WorkspaceFactory): SavedSession | undefined {
    const { agent, from } = STAGES[step.stage];
    if (!agent?.resumes || !settings.sandbox.confined) return undefined;
    const key = `${pipeline_id} ${step.stage} ${step.agent} ${from === 'head' ? commit : ''}`;
    if (!this.#conversations.has(key)) this.#conversations.set(key, new SavedSession(settings.scratch));
    return this.#conversations.get(key);
  }

  #beginJournal(task: Task): Journal {
    const { scratch, journals = journalsBeside(scratch), log } = this.#settings;
    return new Journal(journals, task, log);
  }

  #inBackground(work: Promise<unknown>): void {
    // Ignore an error here. It is thrown again when a stage needs the result.
    this.#background.push(work.catch(() => undefined));
  }

  #installClis(config: Config, names: readonly (string | null)[]): void {
    for (const agent of names.map((name) => config.agents[name ?? ''])) {
      if (!agent || !('cli' in agent)) continue;
      const vendor = keyVendorOf(agent);
      if (vendor && !agent.profile && !this.#settings.credentials[vendor]) continue;
      this.#inBackground(installCli(this.#settings, agent.cli, this.#closing.signal, agent.version));
      if (!agent.profile) this.#inBackground(loadGateway());
    }
  }

  /** Starts, in the background, the sandbox and what this task and the stage after it need installed. */
  prepare({ members }: TaskGroup): void {
    for (const member of members) this.#beginJournal(member);
    const [task] = members;
    const { config, base } = task;
    const following = nextStage(task);
    const next = following && STAGES[following];
    this.#installClis(config, [
      ...members.map((member) => member.step.agent),
      ...(next?.agent?.settings(config).agents ?? []),
    ]);
    const needsBase = next?.checks.includes('base-gate') && task.base_passes === null && config.gate?.length;
    const installAhead = async (workspaces: WorkspaceFactory): Promise<void> => {
      const commit = commitToInstall(task, workspaces.settings.sandbox) ?? (needsBase ? base : null);
      if (commit) await workspaces.installAhead({ commit, base, baseBranch: task.base_branch }, this.#closing.signal);
    };
    this.#inBackground(this.#workspacesFor(task).then(installAhead));
  }

  /** Never throws: whatever goes wrong is the outcome's failure. */
  async work(task: Task, options: WorkOptions): Promise<Outcome> {
    const { secrets } = this.#settings;
    const log = task.group ? memberLog(this.#settings.log, task.step.agent ?? '') : this.#settings.log;
    const outcome = emptyOutcome(task, null);
    const journal = this.#beginJournal(task);
    const agentRefusals = new Set<string>();
    const hosts = new HostLog();
    // Stop a minute before the lease ends, so that the outcome can still be published.
    const overdue = AbortSignal.timeout(
      Math.min(2 ** 31 - 1, Math.max(1, Date.parse(task.deadline) - Date.now() - 60_000)),
    );
    const signal = AbortSignal.any([options.signal, overdue]);
    const stopped = (): Failure =>
      options.signal.aborted
        ? failure('interrupted', 'The run was stopped before the stage ended.', 'What the agent had done is kept.')
        : failure('timeout', 'The stage ran past its deadline.', 'Raise `timeout_minutes` or `limits.gate_minutes`.');
    try {
      signal.throwIfAborted();
      this.#installClis(task.config, [task.step.agent]);
      const workspaces = await this.#workspacesFor(task);
      const host = {
        ...this.#settings,
        log,
        journal,
        sandbox: recordingHosts(recordingRefusals(workspaces.settings.sandbox, agentRefusals), hosts, () => 'agent'),
      };
      const title = [task.step.stage, task.step.agent].filter(Boolean).join(': ');
      using _warnings = { [Symbol.dispose]: (): void => addWarnings(outcome, workspaces.warnings) };
      using _hosts = {
        [Symbol.dispose]: (): void => {
          if (host.sandbox.confined) reportHosts(outcome, hosts.take(), this.#projectHosts.take());
        },
      };
      const conversation = this.#conversationOf(task, workspaces);
      const checkpoint = (early: Outcome): Promise<void> => options.checkpoint(redactTokensIn(early));
      await log.group(title, () =>
        work({ checkpoint, host, workspaces, task, secrets, conversation, signal, outcome, hosts }),
      );
      if (outcome.failure?.code === 'interrupted') outcome.failure = stopped();
    } catch (error) {
      if (!signal.aborted && !(error instanceof BatonError))
        log.warn(String(error instanceof Error ? error.stack : error));
      outcome.failure ??= signal.aborted ? stopped() : failureOf(error);
    }
    reportRefusals(outcome, new Set([...agentRefusals, ...this.#projectRefusals]), log);
    this.#projectRefusals.clear();
    return redactTokensIn(outcome);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled(this.#background);
    for (const opened of await Promise.allSettled(this.#workspaces.values()))
      if (opened.status === 'fulfilled') await opened.value[Symbol.asyncDispose]();
  }
}
