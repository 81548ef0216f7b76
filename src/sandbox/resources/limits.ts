import { readFileSync } from 'node:fs';
import { totalmem } from 'node:os';
import { join } from 'node:path';

const MB = 1024 * 1024;
const GB = 1024 * MB;

/** What one command may use, with all the processes that it starts. */
export interface ResourceLimits {
  /** Memory that is in use, temporary files included. Address space that is only reserved does not count. */
  memoryBytes: number;
  processes: number;
  threads: number;
  /** The total for /tmp, /var/tmp and /dev/shm. */
  temporaryBytes: number;
  outputBytes: number;
  /** What a command has to leave free on the disks of its workspace and its home. */
  freeDiskBytes: number;
  /** What a command that uses much memory has to leave free on the machine, where other programs run too. */
  freeMemoryBytes: number;
}

/**
 * The resources of the machine, or of the job's container or systemd service, less a reserve for Baton and the runner.
 */
export function machineLimits(): ResourceLimits {
  const memory = Math.min(totalmem(), lowestOf(cgroupFiles('memory', 'memory.limit_in_bytes', 'memory.max')));
  const reserved = Math.min(Math.max(memory / 8, 512 * MB), memory / 2);
  const userTasks = sumOf(kernelFile('/proc/self/limits'), 'Max processes') || Number.POSITIVE_INFINITY;
  const tasks = Math.min(userTasks, lowestOf(cgroupFiles('pids', 'pids.max', 'pids.max')));
  const threads = Math.min(8192, Math.floor(tasks / 2));
  return {
    memoryBytes: memory - reserved,
    processes: Math.min(2048, threads),
    threads,
    temporaryBytes: Math.floor(memory / 2),
    outputBytes: GB,
    freeDiskBytes: GB,
    freeMemoryBytes: Math.min(256 * MB, reserved / 2),
  };
}

/** A cgroup with no limit says `max`. */
function lowestOf(limits: readonly string[]): number {
  return Math.min(...limits.map(Number).filter(Number.isFinite));
}

/** A file of /proc or /sys. It reads as empty if its process has gone, or if this kernel lacks it. */
export function kernelFile(path: string): string {
  try {
    return readFileSync(path, 'latin1');
  } catch {
    return '';
  }
}

/** The sum of the named lines, such as `Threads: 4`. Sizes, which the kernel gives in kB, are in bytes. */
export function sumOf(text: string, ...names: string[]): number {
  const lines = text.matchAll(new RegExp(String.raw`^(?:${names.join('|')}):?\s+(\d+)( kB)?`, 'gm'));
  return [...lines].reduce((sum, [, value, unit]) => sum + Number(value) * (unit ? 1024 : 1), 0);
}

/** Reads a controller's file, under its cgroup v1 or v2 name, in Baton's own cgroup and then in each one above it. */
export function cgroupFiles(controller: string, version1: string, version2: string): string[] {
  const groups = [...kernelFile('/proc/self/cgroup').matchAll(/^\d+:([^:]*):(.*)$/gm)];
  const paths = groups.flatMap(([, controllers = '', path = '']) => {
    if (controllers !== '' && controllers !== controller) return [];
    const names = path.split('/');
    const file = controllers === '' ? version2 : version1;
    return names.map((_, up) => join('/sys/fs/cgroup', controllers, ...names.slice(0, names.length - up), file));
  });
  return paths.map(kernelFile).filter(Boolean);
}
