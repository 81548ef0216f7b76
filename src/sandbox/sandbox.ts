import type { Config } from '../config/schema.ts';
import type { Needs, Registries } from '../ecosystems/ecosystem.ts';
import type { Pin } from '../ecosystems/pins.ts';
import type { Log } from '../util/log.ts';
import type { ResourceLimits } from './resources/limits.ts';

export interface SandboxOptions {
  /** The host's environment. Only allow-listed variables reach the sandbox. */
  env: NodeJS.ProcessEnv;
  config: Pick<Config, 'restricted' | 'sandbox' | 'network'> & { needs?: Needs };
  log: Log;
  /** The directory for pinned toolchains that the runner lacks. Without it, none is downloaded. */
  toolCache?: string;
  /** Host directories that stay hidden, even if they are on PATH or within a mount. */
  concealed?: readonly string[];
  /** The runner's registries, from a caller that started reading them early because asking npm is slow. */
  runnerRegistries?: Promise<Registries[]>;
  /** Overrides the limits that follow from the size of the machine. */
  limits?: Partial<ResourceLimits>;
}

export interface SessionSpec {
  /** The host directory that is the working directory in the sandbox. Its `.pipeline/`, if any, is read-only. */
  workspace: string;
  /** No agent works here, so `.pipeline/` holds only the project's own files, and is like any other directory. */
  withoutInputs?: boolean;
  access: 'read' | 'write';
  /** The host directory that is the writable home in the sandbox. */
  home: string;
  /** `registries` admits the allow-listed hosts and `sandbox.ports`; `none` admits nothing. */
  network: 'none' | 'registries';
  /** With `registries`, the session may also read the downloads that the project is known to need. */
  downloads?: boolean;
  /** Hosts, as in `network.allow`, that this session may reach whatever its `network`. */
  hosts?: readonly string[];
  /** Toolchain versions that overrule the project's, such as a CI job's. `none` leaves the runner's usual versions. */
  pins?: readonly Pin[] | 'none';
  /** Host paths that are visible inside, read-only, under the same names. */
  mounts?: readonly string[];
  /** Paths in the workspace that look empty inside. They stay as they are on the host. */
  hidden?: readonly string[];
  /** Unix sockets on the host, by name, each reachable inside on a loopback port. */
  services?: Readonly<Record<string, string>>;
  /** Called with the method and the host, as in `PUT example.com`, when a request to a registry is not a read. */
  onRefusedWrite?(request: string): void;
  /** Called as the session ends. Nothing calls it where no proxy sees the connections. */
  onEnd?(session: Pick<SandboxSession, 'reachedHosts' | 'blockedHosts'>): void;
}

export interface SandboxCommand {
  argv: readonly string[];
  env?: Readonly<Record<string, string>>;
  stdin?: string;
  timeoutMs: number;
  signal?: AbortSignal;
  /** Output is streamed and never kept. */
  onStdout?: (text: string) => void;
  onStderr?: (text: string) => void;
}

export interface ProcessExit {
  /** Null when Baton ended the command. */
  code: number | null;
  ended: 'exited' | 'timeout' | 'aborted' | 'limit';
  /** What the command ran out of, as the end of a sentence: "it used more than 14 GB of memory". */
  exceeded?: string;
}

/** One workspace and home, for any number of commands. No process outlives the `run` that started it. */
export interface SandboxSession extends AsyncDisposable {
  /** Paths and service origins (`http://127.0.0.1:PORT`) as a command sees them. */
  readonly inside: { workspace: string; home: string; services: Readonly<Record<string, string>> };
  /** The toolchain versions that were asked for, whether or not they were available. */
  readonly pins?: readonly Pin[];
  run(command: SandboxCommand): Promise<ProcessExit>;
  /** The hosts that the proxy refused, and those that it allowed. Each list holds at most 50. */
  blockedHosts(): string[];
  reachedHosts(): string[];
}

export interface Sandbox {
  /** False only for attended local runs with no bubblewrap, where a CLI must use its own sandbox. */
  readonly confined: boolean;
  /** Markdown sentences for the maintainer, about settings that have no effect. */
  readonly warnings: readonly string[];
  open(spec: SessionSpec): Promise<SandboxSession>;
}

const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Waits for a command's exit code, and calls `kill` first if its time runs out or it is aborted. */
export async function awaitExit(
  command: SandboxCommand,
  exited: Promise<number>,
  kill: () => void,
): Promise<ProcessExit> {
  let ended: ProcessExit['ended'] = 'exited';
  const end = (reason: ProcessExit['ended']): void => {
    if (ended === 'exited') ended = reason;
    kill();
  };
  const abort = (): void => end('aborted');
  const timer = setTimeout(end, Math.min(Math.max(command.timeoutMs, 0), LONGEST_TIMER_MS), 'timeout');
  command.signal?.addEventListener('abort', abort);
  if (command.signal?.aborted) abort();
  try {
    const code = await exited;
    return { code: ended === 'exited' ? code : null, ended };
  } finally {
    clearTimeout(timer);
    command.signal?.removeEventListener('abort', abort);
  }
}
