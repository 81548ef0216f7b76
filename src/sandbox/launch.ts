import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import type { Environment } from '../host/exec.ts';
import { messageOf } from '../util/failure.ts';
import { unavailable } from './install.ts';
import { BRIDGE, type Ports, serveBridge } from './network/bridge.ts';
import type { ResourceLimits } from './resources/limits.ts';
import { Watchdog } from './resources/watchdog.ts';
import type { ProcessExit, SandboxCommand } from './sandbox.ts';
import { awaitExit } from './sandbox.ts';
import { seccompFilter } from './seccomp.ts';
import { openStdio } from './stdio.ts';

export interface SandboxLaunch {
  bwrap: string;
  args: readonly string[];
  env: Environment;
  ports: Ports;
  scratch: string;
  limits: ResourceLimits;
  /** The host's directories whose disks the command could fill. */
  writable: readonly string[];
}

const [ARGS_FD, STATUS_FD, BRIDGE_FD, START_FD, FILTER_FD] = [3, 4, 5, 6, 7];

/** The kernel's limit on threads lies above the watchdog's, so that the watchdog can name the cause. Root is exempt. */
const THREAD_MARGIN = 1.25;

/**
 * The script of process 1 in the sandbox. When it ends, the kernel kills every other process there before bwrap sees it
 * exit, which bwrap's own process 1 does not wait for. It starts the command once the watchdog is ready, after closing
 * the channels to Baton. The limit on threads is `-u` in bash and `-p` in dash.
 */
const INIT = `
[ -z "$3" ] || /usr/bin/env -i NODE_CHANNEL_FD=${BRIDGE_FD} "$1" -e "$2" "$3" </dev/null >&2 || exit
ulimit -u "$4" 2>/dev/null || ulimit -p "$4" || exit
echo >&${START_FD} && read -r _ <&${START_FD} || exit
exec ${BRIDGE_FD}>&- ${START_FD}>&-
shift 4
(exec "$@")
exit`;

/** Runs one command under bwrap. Throws if bwrap itself fails, so that this is never taken for a failing test. */
export async function launch(place: SandboxLaunch, command: SandboxCommand): Promise<ProcessExit> {
  const { bwrap, args, env, ports, scratch, limits, writable } = place;
  const settings = Object.entries({ ...env, ...command.env }).flatMap((setting) => ['--setenv', ...setting]);
  const options = [...args, '--as-pid-1', '--json-status-fd', `${STATUS_FD}`, '--clearenv', ...settings];
  const filter = seccompFilter();
  if (filter) options.push('--seccomp', `${FILTER_FD}`);
  // A NUL would end one option and begin another.
  if ([...options, ...command.argv].some((word) => word.includes('\0'))) throw new Error('A command has a NUL in it.');
  const threads = `${Math.ceil(limits.threads * THREAD_MARGIN)}`;
  const init = ['/bin/sh', '-c', INIT, 'sandbox', process.execPath, BRIDGE, [...ports.keys()].join(), threads];

  using watchdog = new Watchdog(limits, writable);
  let stderr = '';
  const onStdout = (text: string): void => {
    watchdog.countOutput(text);
    command.onStdout?.(text);
  };
  const onStderr = (text: string): void => {
    watchdog.countOutput(text);
    stderr += text.slice(0, Math.max(0, 1000 - stderr.length));
    command.onStderr?.(text);
  };
  using stdio = await openStdio({ ...command, onStdout, onStderr }, scratch);
  const channels = ['pipe', 'pipe', 'ipc', 'pipe', filter ? 'pipe' : 'ignore'];
  const child = spawn(bwrap, ['--args', `${ARGS_FD}`, ...init, ...command.argv], {
    env: {},
    stdio: Object.assign(coverInherited(stdio.descriptors[0]), [...stdio.descriptors, ...channels]),
  });
  const delivered = stdio.handOver();
  const closed = once(child, 'close').catch((error) => Promise.reject(unavailable(messageOf(error))));
  using _bridge = serveBridge(child, ports);
  // If bwrap fails early, writing to it fails too. Its own error is reported below.
  const channel = (fd: number): Duplex => (child.stdio[fd] as Duplex).on('error', () => {});
  channel(ARGS_FD).end(`${options.join('\0')}\0`);
  if (filter) channel(FILTER_FD).end(filter);
  const status = watchStatus(channel(STATUS_FD));
  watchdog.exceeded.addEventListener('abort', status.kill);
  let hasStarted = false;
  const start = channel(START_FD).once('data', async () => {
    try {
      watchdog.start(await status.pid);
      hasStarted = true;
      start.end('\n');
    } catch (error) {
      stderr += `Baton cannot measure what commands use. ${messageOf(error)}`;
      start.end();
    }
  });

  const exit = await awaitExit(
    command,
    closed.then(([code]) => code),
    status.kill,
  );
  await delivered;
  if (exit.ended !== 'exited') return exit;
  if (watchdog.exceeded.aborted) return { code: null, ended: 'limit', exceeded: watchdog.exceeded.reason };
  if (!hasStarted || !status.ranCommand()) throw unavailable(stderr || 'bwrap failed and gave no reason.');
  const exceeded = exit.code === 0 ? undefined : watchdog.explainFailure();
  return exceeded ? { ...exit, exceeded } : exit;
}

const CLOSE_ON_EXEC = 0o2000000;
let inherited: number[] | undefined;

/** A descriptor that the runner left open in Baton would leak to the command, so `harmless` replaces it. */
function coverInherited(harmless: number): ('ignore' | number)[] {
  inherited ??= readdirSync('/proc/self/fd').map(Number).filter(survivesExec);
  const covered = new Set(inherited);
  return Array.from({ length: Math.max(0, ...covered) + 1 }, (_, fd) => (covered.has(fd) ? harmless : 'ignore'));
}

function survivesExec(fd: number): boolean {
  try {
    const flags = /^flags:\s*(\d+)/m.exec(readFileSync(`/proc/self/fdinfo/${fd}`, 'utf8'))?.[1] ?? '0';
    return (Number.parseInt(flags, 8) & CLOSE_ON_EXEC) === 0;
  } catch {
    return false;
  }
}

/** Follows bwrap's reports: first the id of process 1, then its exit code, which is absent if it never started. */
function watchStatus(reports: Duplex): { pid: Promise<number>; kill(): void; ranCommand(): boolean } {
  let finished = false;
  const pid = new Promise<number>((resolve) => {
    createInterface(reports).on('line', (line) => {
      const started = /"child-pid": (\d+)/.exec(line);
      if (started) resolve(Number(started[1]));
      finished ||= line.includes('"exit-code"');
    });
  });
  return {
    pid,
    ranCommand: () => finished,
    // The process may have exited by itself in the meantime.
    kill: () => void pid.then((id) => finished || process.kill(id, 'SIGKILL')).catch(() => {}),
  };
}
