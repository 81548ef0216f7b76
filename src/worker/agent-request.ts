import type { AgentSettings, Config, Effort, RunLimits } from '../config/schema.ts';
import type { Usage } from '../formats/results.ts';
import type { Credentials, WorkloadIdentity } from '../gateway/provider.ts';
import type { Timeouts } from '../gateway/upstream.ts';
import type { Sandbox, SessionSpec } from '../sandbox/sandbox.ts';
import type { Log } from '../util/log.ts';
import type { DeskEndpoint } from './desk.ts';
import type { Journal } from './journal.ts';
import type { Profiles } from './login.ts';
import type { SavedSession } from './saved-session.ts';

/** What the machine that does the work provides. */
export interface WorkerHost {
  sandbox: Sandbox;
  credentials: Credentials;
  /** Providers' keys. They are kept out of `env`, so that `sandbox.env` cannot pass them to an agent. */
  providerKeys?: NodeJS.Dict<string>;
  identity: WorkloadIdentity;
  /** Where vendor CLIs are installed. */
  toolCache: string;
  env: NodeJS.ProcessEnv;
  log: Log;
  profiles?: Profiles;
  timeouts?: Partial<Timeouts>;
  /** Called with the running agent's usage so far. */
  onUsage?(usage: Usage): void;
  /** The journal of the current task. */
  journal?: Journal;
}

export interface AgentRequest extends Pick<SessionSpec, 'workspace' | 'home' | 'access' | 'network' | 'mounts'> {
  agent: AgentSettings;
  /** The prompt holds only trusted text. Untrusted text is in the workspace's `.pipeline/`. */
  prompt: string;
  /** The default branch's instructions for agents. */
  instructions: string;
  /** The stage's default effort, which the agent's own setting overrides. */
  effort: Effort;
  hasCommandTools: boolean;
  /** Whether a message has the form that the stage asks of an answer. */
  hasForm?: ((message: string) => boolean) | undefined;
  /** Whether the agent has handed in its result through a tool. */
  isDone?(): boolean;
  /** The commands of the project's MCP servers, by name. */
  servers: Record<string, string>;
  conversation?: SavedSession | undefined;
  warn(text: string): void;
  search: boolean;
  limits: RunLimits;
  prices: Config['prices'];
  /** The `PIPELINE_*` variables. */
  env: Record<string, string>;
  desk?: DeskEndpoint;
  signal: AbortSignal;
}
