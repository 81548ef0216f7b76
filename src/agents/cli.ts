import type { Effort, Protocol, ProviderType } from '../config/schema.ts';
import type { Transcript } from './transcript.ts';

/** What is behind the gateway. */
interface Served {
  protocol: Protocol;
  /** Undefined for a vendor's own API with its key. */
  provider?: ProviderType | undefined;
  region?: string | undefined;
  baseModel?: string | undefined;
  contextTokens?: number | undefined;
}

/** What a CLI needs to know about one run. Paths are as the CLI sees them. */
export interface Launch {
  executable: string;
  /** A new, empty directory, for the CLI to use instead of its usual one in the home. */
  configDir: string;
  workspace: string;
  home: string;
  /** The gateway's origin, and the dummy key that it accepts. */
  origin: string;
  key: string;
  served: Served;
  /** What the CLI's `listModels` command printed. */
  modelList?: string | undefined;
  model: string | undefined;
  effort: Effort;
  /** By the agent's own settings, and not by the stage's default. */
  isEffortChosen: boolean;
  /** The id of an earlier conversation to go on with. Its files are in the config directory. */
  resume: string | undefined;
  prompt: string;
  instructions: string;
  access: 'read' | 'write';
  search: boolean;
  /** The URL of Baton's own MCP server, which has the desk. */
  desk?: string | undefined;
  /** That server runs commands for the agent, which then needs no shell even to read. */
  hasCommandTools: boolean;
  /** The project's MCP servers, by name. The CLI loads no others. */
  servers: Record<string, { command: string; args: string[] }>;
  /** Inside Baton's sandbox, where a CLI's own cannot start. */
  confined: boolean;
  /** Tells the maintainers something, in the status comment. */
  warn(text: string): void;
}

export interface Invocation {
  argv: string[];
  env: Record<string, string>;
  stdin: string;
  /** By path within the config directory. Long text goes here or on stdin: an argument holds 128 KB at most. */
  files: Record<string, string>;
}

export type LoginLaunch = Omit<Launch, 'origin' | 'key' | 'served' | 'modelList'>;

/** How a CLI runs on a person's own subscription, with no gateway. */
export interface Login {
  /** The file in the config directory that holds the login. */
  file: string;
  /** What the CLI reaches to ask its model and to renew the login. */
  hosts: readonly string[];
  /** The variable that names its config directory, and the command that logs in. */
  variable: string;
  command: string;
  invoke(launch: LoginLaunch, baseUrl: string | undefined): Invocation;
}

/** A coding CLI. It sets no turn or money limit of its own, because the gateway counts both. */
export interface Cli {
  title: string;
  package: string;
  /** The tested version, and the npm lockfile that installs it. `npm run lock-clis` writes the lockfile. */
  version: string;
  lock: { packages: { '': object } };
  /** More packages that it needs, with their versions. */
  companions?: Record<string, string>;
  /** The file to run, within `node_modules`. Launcher scripts are skipped, since each costs a start of Node. */
  executable: string;
  /** Makes the executable, once, where the package does not hold it ready. */
  unpack?(executable: string, signal: AbortSignal): Promise<void>;
  /** The paths in the workspace, a host directory, that no setting keeps the CLI from loading. */
  hidden?(workspace: string): Promise<string[]>;
  /** The directory, within the config directory, that holds its conversations. */
  conversations: string;
  /** For a CLI that is not told the agent's `model`: the name that the gateway puts in place of the one it asked for. */
  realModel?(asked: string, model: string): string;
  /** A command that prints the CLI's built-in list of models, for `invoke` to read. */
  listModels?(launch: LoginLaunch): Pick<Invocation, 'argv' | 'env'>;
  invoke(launch: Launch): Invocation;
  login?: Login;
  /** Takes in one line of the CLI's output, parsed as JSON. */
  read(event: unknown, transcript: Transcript): void;
  /** The calls with which a model reads a file and runs a command, for the probe of an untested version. */
  probeCalls(path: string, command: string): ToolCall[];
}

export interface ToolCall {
  name: string;
  input: object;
}

/** How npm packages that hold a native binary name this machine. */
export const PLATFORM = `${process.platform}-${process.arch}`;

/** The gateway holds a reply until it is whole, and deals with a stall itself, so a CLI must not give up on one. */
export const REPLY_WAIT_MS = String(24 * 60 * 60_000);

/** How long a shell command may run if the model names no time-out. It is enough for a slow test run. */
export const COMMAND_SECONDS = 600;

export function modelFlag(launch: LoginLaunch): string[] {
  return launch.model === undefined ? [] : [`--model=${launch.model}`];
}

export function resumeFlag({ resume }: LoginLaunch): string[] {
  return resume === undefined ? [] : [`--resume=${resume}`];
}

/** Room for an MCP server to download itself, and for a tool to run a project's tests. */
export const MCP_START_SECONDS = 180;
export const MCP_CALL_SECONDS = 3600;

/** The MCP servers as Codex and Grok read them. `more` is added to each. */
export function serverTables({ desk, servers }: LoginLaunch, more = ''): string {
  const all = Object.entries({ ...(desk && { baton: { url: desk } }), ...servers });
  const timeouts = { startup_timeout_sec: MCP_START_SECONDS, tool_timeout_sec: MCP_CALL_SECONDS };
  const tables = all.map(([name, server]) => {
    const lines = Object.entries({ ...server, ...timeouts }).map(
      ([key, value]) => `${key} = ${JSON.stringify(value)}\n`,
    );
    return `\n[mcp_servers.${name}]\n${lines.join('')}${more}`;
  });
  return tables.join('');
}
