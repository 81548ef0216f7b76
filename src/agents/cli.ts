import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Effort, Protocol, ProviderType } from '../config/schema.ts';
import type { Transcript } from './transcript.ts';

/** The provider and protocol behind the gateway. */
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
  /** True if the effort comes from the agent's own settings, and not from the stage's default. */
  isEffortChosen: boolean;
  /** The id of an earlier conversation to resume. Its files are in the config directory. */
  resume: string | undefined;
  prompt: string;
  instructions: string;
  access: 'read' | 'write';
  search: boolean;
  /** The URL of Baton's own MCP server, which has the desk. */
  desk?: string | undefined;
  /** Baton's MCP server runs commands for the agent, which then needs no shell even to read. */
  hasCommandTools: boolean;
  /** The project's MCP servers, by name. The CLI loads no others. */
  servers: Record<string, { command: string; args: string[] }>;
  /** The CLI runs inside Baton's sandbox, where its own sandbox cannot start. */
  confined: boolean;
  /** Shows a warning in the status comment. */
  warn(text: string): void;
}

export interface Invocation {
  argv: string[];
  env: Record<string, string>;
  stdin: string;
  /**
   * Files by their path in the config directory. Long text goes here or on stdin, since an argument holds only 128 KB.
   */
  files: Record<string, string>;
}

export type LoginLaunch = Omit<Launch, 'origin' | 'key' | 'served' | 'modelList'>;

/** How a CLI runs on a person's own subscription, with no gateway. */
export interface Login {
  /** The file in the config directory that holds the login. */
  file: string;
  /** The hosts that the CLI needs for its model and for renewing the login. */
  hosts: readonly string[];
  /** The variable that names the CLI's config directory, and the command that logs in. */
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
  /** Other packages that the CLI needs, with their versions. */
  companions?: Record<string, string>;
  /** The file to run, within `node_modules`. Launcher scripts are skipped, since each costs a start of Node. */
  executable: string;
  /** Creates the executable at install time, if the package holds it in packed form. */
  unpack?(executable: string, signal: AbortSignal): Promise<void>;
  /** The workspace paths to hide, because no setting keeps the CLI from loading them. `workspace` is a host path. */
  hidden?(workspace: string): Promise<string[]>;
  /** The directory, within the config directory, that holds the CLI's conversations. */
  conversations: string;
  /**
   * For a CLI that is not given the agent's `model`: maps the model that it asks for to the one that the gateway sends.
   */
  realModel?(asked: string, model: string): string;
  /** A command that prints the CLI's built-in list of models, for `invoke` to read. */
  listModels?(launch: LoginLaunch): Pick<Invocation, 'argv' | 'env'>;
  invoke(launch: Launch): Invocation;
  login?: Login;
  /** Reads one line of the CLI's output, parsed as JSON. */
  read(event: unknown, transcript: Transcript): void;
  /** The calls with which a model reads a file and runs a command, for the probe of an untested version. */
  probeCalls(path: string, command: string): ToolCall[];
}

export interface ToolCall {
  name: string;
  input: object;
}

/** This machine's platform, as it appears in the names of npm packages that hold a native binary. */
export const PLATFORM = `${process.platform}-${process.arch}`;

/** The gateway buffers each reply and handles stalls itself, so a CLI must never time out. */
export const REPLY_WAIT_MS = String(24 * 60 * 60_000);

/** How long a shell command may run if the model names no time-out. It is enough for a slow test run. */
export const COMMAND_SECONDS = 600;

export function modelFlag(launch: LoginLaunch): string[] {
  return launch.model === undefined ? [] : [`--model=${launch.model}`];
}

export function resumeFlag({ resume }: LoginLaunch): string[] {
  return resume === undefined ? [] : [`--resume=${resume}`];
}

/** These time-outs let an MCP server download itself, and let a tool run a project's tests. */
export const MCP_START_SECONDS = 180;
export const MCP_CALL_SECONDS = 3600;

/** The MCP servers as the TOML tables that Codex and Grok read. `more` is added to each table. */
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

/** The paths of the files and directories in a workspace that have one of these names. */
export async function findFiles(workspace: string, names: readonly string[], directory = '.'): Promise<string[]> {
  const entries = await readdir(join(workspace, directory), { withFileTypes: true }).catch(() => []);
  const found = entries.map((entry) => {
    const path = join(directory, entry.name);
    if (names.includes(entry.name)) return [path];
    return entry.isDirectory() && entry.name !== '.git' ? findFiles(workspace, names, path) : [];
  });
  return (await Promise.all(found)).flat();
}
