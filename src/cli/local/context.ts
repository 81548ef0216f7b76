import { randomUUID } from 'node:crypto';
import { userInfo } from 'node:os';
import { Option, type Command as Subcommand } from 'commander';
import { DEFAULT_CONFIG_PATHS } from '../../config/find.ts';
import { type Config, secretsOf } from '../../config/schema.ts';
import { PipelineHandle } from '../../engine/pipeline-handle.ts';
import type { Project } from '../../engine/project.ts';
import { NO_USAGE, type Usage } from '../../formats/results.ts';
import type { Checkout } from '../../git/checkout.ts';
import { Command } from '../../machine/command.ts';
import { type Conversation, NO_CONVERSATION } from '../../machine/conversation.ts';
import type { State } from '../../machine/state.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { GitStateStore, type Snapshot } from '../../store/state-store.ts';
import { SYSTEM_CLOCK } from '../../util/clock.ts';
import { BatonError } from '../../util/failure.ts';
import { LIMITS } from '../../util/limits.ts';
import { listSome } from '../../util/text.ts';
import type { TerminalTarget } from '../../util/wording.ts';
import { Worker } from '../../worker/worker.ts';
import { terminalForge } from '../terminal/forge.ts';
import { interruption } from '../terminal/signals.ts';
import { isAttended, Terminal } from '../terminal/terminal.ts';
import { type Machine, openMachine, openSandbox, requireAccess } from './machine.ts';
import type { LocalSource } from './open.ts';
import { isOrphaned, journalsIn, recoverFrom } from './presence.ts';
import { openLocalProject } from './project.ts';
import { requireTrust } from './trust.ts';

export interface CliOptions {
  config?: string;
  sandbox?: boolean;
  json?: boolean;
  yes?: boolean;
}

/** Another terminal began a pipeline under this number first. */
export class NumberTaken extends Error {}

/**
 * The store for a new pipeline. It throws if another terminal has taken the number, so as not to replace that state.
 */
class NewPipelineStore extends GitStateStore {
  #ownId: string | undefined;

  override async read(along?: string): Promise<Snapshot> {
    const snapshot = await super.read(along);
    if (snapshot.state && snapshot.state.id !== this.#ownId) throw new NumberTaken();
    return snapshot;
  }

  override write(...args: Parameters<GitStateStore['write']>): ReturnType<GitStateStore['write']> {
    const [, { steps }] = args;
    this.#ownId = steps.at(-1)?.state.id ?? this.#ownId;
    return super.write(...args);
  }
}

export function configOption(): Option {
  return new Option('--config <file>', 'use this file in place of .github/pipeline.yml').env('BATON_CONFIG');
}

export function jsonOption(): Option {
  return new Option('--json', 'print the result as JSON');
}

/** Adds the options of a command that runs agents or tests. */
export function withRunOptions(command: Subcommand): Subcommand {
  return command
    .addOption(configOption())
    .option('--no-sandbox', 'run agents and tests as you, where there is no bubblewrap')
    .addOption(jsonOption());
}

/** One command's options and connections to the repository, from which an engine and a worker are built. */
export class CliContext {
  readonly source: LocalSource;
  readonly options: CliOptions;
  readonly terminal: Terminal;
  readonly machine: Machine;
  project: Project;
  readonly signal: AbortSignal;
  /** The usage of the agent that is running. */
  usage: Usage = NO_USAGE;
  /** The images attached to the task that this command starts. */
  attached: Conversation = NO_CONVERSATION;
  #sandbox: Promise<Sandbox> | undefined;
  #trusted: Promise<void> | undefined;

  /** `outer` is for a command that runs many pipelines, and handles their output, Ctrl-C and the user's consent itself. */
  constructor(
    source: LocalSource,
    branch: string,
    options: CliOptions,
    outer?: Pick<CliContext, 'terminal' | 'signal'>,
  ) {
    this.source = source;
    this.options = options;
    this.terminal = outer?.terminal ?? new Terminal(options);
    this.signal = outer?.signal ?? interruption(this.terminal);
    this.machine = openMachine(this.terminal);
    this.project = this.projectOn(branch);
    if (outer) this.#trusted = Promise.resolve();
  }

  projectOn(branch: string): Project {
    return openLocalProject({ ...this.source, branch, file: this.options.config, vendors: this.machine.vendors });
  }

  get checkout(): Checkout {
    return this.source.checkout;
  }

  addressee(number: number): TerminalTarget {
    return { number, config: this.options.config, sandbox: this.options.sandbox };
  }

  /** The config, once the user has allowed those of its settings that reach beyond the repository. */
  async trustedConfig(): Promise<Config> {
    const { branch } = this.project;
    const [config, current] = await Promise.all([this.project.config(), this.checkout.branch()]);
    this.#trusted ??= requireTrust(this, config, {
      file: this.options.config,
      base: branch === current ? undefined : branch,
    });
    await this.#trusted;
    return config;
  }

  /** Every agent and every command of the project starts from here, so none runs without consent. */
  sandbox(): Promise<Sandbox> {
    this.#sandbox ??= this.trustedConfig().then((config) =>
      openSandbox(this.machine, config, this.options.sandbox !== false),
    );
    return this.#sandbox;
  }

  /** Checks the set-up before the pipeline is changed, and warns of any missing protection. */
  async prepare(agents: readonly string[]): Promise<void> {
    const { terminal, machine } = this;
    const config = await this.trustedConfig();
    terminal.secrets.push(...secretsOf(config, machine.env));
    for (const name of agents) await requireAccess(machine, config, name);
    const subscribed = agents.filter((name) => 'profile' in (config.agents[name] ?? {}));
    if (subscribed.length > 0 && !isAttended()) {
      const reason = `A \`profile\` is for runs that you attend, and this one has no terminal.`;
      throw new BatonError('bad_config', reason, `Run it in a terminal, or give ${subscribed.join(', ')} an API key.`);
    }
    const { confined } = await this.sandbox();
    this.signal.throwIfAborted();
    if (!confined) terminal.warn('No sandbox: `setup`, the gate and `command` agents can do whatever you can.');
    for (const name of subscribed) {
      terminal.warn(
        `${name} runs on your login, which it can read. Only runs and minutes limit it, not cost or turns.`,
      );
    }
  }

  /** Opens a pipeline. A dead run's lease is taken over as if by a re-run, and a live run's is left alone. */
  async pipeline(number: number, state: State | null, leaseId: string): Promise<PipelineHandle> {
    const { terminal, source } = this;
    const dead = state && (await isOrphaned(state)) ? state.coordination.lease : null;
    const pipeline = new PipelineHandle({
      repo: source.repo,
      store: new (state ? GitStateStore : NewPipelineStore)(source.repo, number, terminal.secrets, 'local'),
      project: this.project,
      forge: terminalForge(terminal, this.addressee(number), this.attached),
      run: dead ? { ...dead.run, attempt: dead.run.attempt + 1 } : { id: randomUUID(), attempt: 1, url: null },
      vendors: this.machine.vendors,
      secrets: terminal.secrets,
      log: terminal,
      clock: SYSTEM_CLOCK,
      chains: true,
      width: LIMITS.groupMembers,
    });
    pipeline.leaseId = leaseId;
    if (dead) await recoverFrom(pipeline, dead.nonce, () => this.sandbox());
    return pipeline;
  }

  worker(): Worker {
    return new Worker({
      ...this.machine,
      repo: this.source.repo,
      scratch: this.source.scratch,
      journals: journalsIn(this.source.scratch),
      secrets: this.terminal.secrets,
      startSandbox: () => this.sandbox(),
      onUsage: (usage) => {
        this.usage = usage;
      },
    });
  }

  async command(number: number, input: TerminalCommand): Promise<Command> {
    const by = (await this.checkout.userName()) ?? userInfo().username;
    return Command.parse({ id: randomUUID(), by, at: new Date().toISOString(), thread: number, ...input });
  }
}

export type TerminalCommand = Pick<Command, 'name'> &
  Partial<Pick<Command, 'notes' | 'subject' | 'spec_blob' | 'base' | 'part' | 'config'>>;

const LISTED_PATHS = 3;

/** Warns that agents do not see uncommitted files. The config is exempt, because it is read from disk. */
export async function warnOfUncommitted({ checkout, project, terminal }: CliContext): Promise<void> {
  if ((await checkout.branch()) !== project.branch) return;
  const paths = (await checkout.uncommitted()).filter(
    (path) => !DEFAULT_CONFIG_PATHS.includes(path) && !path.startsWith('.github/workflows/'),
  );
  if (paths.length === 0) return;
  terminal.warn(`Agents will not see what is not committed: ${listSome(paths, LISTED_PATHS)}.`);
}
