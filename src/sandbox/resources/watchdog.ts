// Only a cgroup could limit a group of processes, and a job usually cannot create one. So Baton measures their use.
import { closeSync, openSync, readdirSync, statfsSync, writeFileSync } from 'node:fs';
import { formatBytes } from '../../util/limits.ts';
import { watchDisk } from './disk.ts';
import type { ResourceLimits } from './limits.ts';
import { cgroupFiles, kernelFile, sumOf } from './limits.ts';

const INTERVAL_MS = 100;
/** Measuring many processes is slow, so the pause after a measurement is ten times its duration, up to a second. */
const [PAUSE_FACTOR, LONGEST_PAUSE_MS] = [10, 1000];

/** Well above the 500 of a job's steps, and below the maximum of 1000, so that a program can still raise its own. */
const OOM_SCORE = 900;

/** The file systems in memory that commands write to. */
export const TEMPORARY = ['/tmp', '/var/tmp', '/dev/shm'];

/** Watches one command. A cause is the end of a sentence, such as "it used more than 14 GB of memory". */
export class Watchdog implements Disposable {
  readonly #limits: ResourceLimits;
  readonly #directories: readonly string[];
  readonly #exceeded = new AbortController();
  readonly #oomKills = countOomKills();
  #disks: (() => boolean)[] = [];
  /** These descriptors stay open, so that the temporary space can still be measured after the command has ended. */
  #temporary: number[] = [];
  #outputBytes = 0;
  #timer: NodeJS.Timeout | undefined;

  /** `directories` are the host's directories that the command can write to. */
  constructor(limits: ResourceLimits, directories: readonly string[]) {
    this.#limits = limits;
    this.#directories = directories;
  }

  /** Aborted, with the cause as its reason, when the command passes a limit. */
  get exceeded(): AbortSignal {
    return this.#exceeded.signal;
  }

  /** Call with the id of the sandbox's process 1, when its mounts are ready and before the command starts. */
  start(pid: number): void {
    const root = `/proc/${pid}/root`;
    // If memory runs out between two measurements, the kernel then kills within the sandbox, and not the runner.
    const score = `/proc/${pid}/oom_score_adj`;
    writeFileSync(score, String(Math.max(OOM_SCORE, Number(kernelFile(score)))));
    for (const path of TEMPORARY) this.#temporary.push(openSync(root + path, 'r'));
    this.#disks = this.#directories.map((directory) => watchDisk(directory, this.#limits.freeDiskBytes));
    const measure = (): void => {
      const started = performance.now();
      const cause = this.#checkProcesses(`${root}/proc`) ?? this.#checkSpace();
      const pause = Math.min(LONGEST_PAUSE_MS, PAUSE_FACTOR * (performance.now() - started));
      if (cause) this.#exceeded.abort(cause);
      else this.#timer = setTimeout(measure, Math.max(INTERVAL_MS, pause));
    };
    this.#timer = setTimeout(measure, INTERVAL_MS);
  }

  countOutput(text: string): void {
    const { outputBytes } = this.#limits;
    this.#outputBytes += Buffer.byteLength(text);
    if (this.#outputBytes > outputBytes) this.#exceeded.abort(`it printed more than ${formatBytes(outputBytes)}`);
  }

  /** The resource that a failed command ran out of before Baton could stop it, if any. */
  explainFailure(): string | undefined {
    const wasKilled = countOomKills() > this.#oomKills;
    return this.#checkSpace() ?? (wasKilled ? 'the machine ran out of memory' : undefined);
  }

  #checkSpace(): string | undefined {
    const { temporaryBytes } = this.#limits;
    // A file system that is full can be short of its size by a part of a page.
    if (this.#temporaryBytes() >= temporaryBytes * 0.99)
      return `it filled the ${formatBytes(temporaryBytes)} of temporary space (/tmp, /var/tmp and /dev/shm)`;
    return this.#disks.some((isFull) => isFull()) ? 'the disk was nearly full' : undefined;
  }

  #temporaryBytes(): number {
    const systems = this.#temporary.map((descriptor) => statfsSync(`/proc/self/fd/${descriptor}`));
    return systems.reduce((sum, { blocks, bfree, bsize }) => sum + (blocks - bfree) * bsize, 0);
  }

  #checkProcesses(proc: string): string | undefined {
    const { processes, threads } = this.#limits;
    const running = listProcesses(proc);
    if (running.length > processes) return `it ran more than ${processes} processes at once`;
    const statuses = running.map((directory) => kernelFile(`${directory}/status`)).join('');
    if (sumOf(statuses, 'Threads') > threads) return `it ran more than ${threads} threads at once`;
    if (!this.#checkMemory(sumOf(statuses, 'RssAnon', 'VmSwap'), sumOf(statuses, 'RssShmem'))) return undefined;
    // The figures above count a shared page once for each process. The exact ones take much longer to read.
    const shares = running.map(exactMemoryOf).join('');
    return this.#checkMemory(sumOf(shares, 'Pss_Anon', 'SwapPss', 'RssAnon'), sumOf(shares, 'Pss_Shmem'));
  }

  #checkMemory(privateBytes: number, sharedBytes: number): string | undefined {
    const { memoryBytes, freeMemoryBytes } = this.#limits;
    // Shared memory is mostly files in /dev/shm, which must not count twice.
    const used = privateBytes + Math.max(sharedBytes, this.#temporaryBytes());
    if (used > memoryBytes) return `it used more than ${formatBytes(memoryBytes)} of memory`;
    if (used < memoryBytes / 8) return undefined;
    const free = sumOf(kernelFile('/proc/meminfo'), 'MemAvailable', 'SwapFree');
    return free < freeMemoryBytes ? `it used ${formatBytes(used)} of memory, and the machine had no more` : undefined;
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
    for (const descriptor of this.#temporary.splice(0)) closeSync(descriptor);
  }
}

function listProcesses(proc: string): string[] {
  try {
    return readdirSync(proc).flatMap((name) => (/^\d+$/.test(name) ? `${proc}/${name}` : []));
  } catch {
    // The sandbox has just ended.
    return [];
  }
}

/** A process can forbid reading its memory map, and then the rough figure in `status` is used. */
function exactMemoryOf(directory: string): string {
  return kernelFile(`${directory}/smaps_rollup`) || kernelFile(`${directory}/status`);
}

/** Prefers the count of Baton's own cgroup, which leaves out other jobs on the machine. */
function countOomKills(): number {
  const [events = kernelFile('/proc/vmstat')] = cgroupFiles('memory', 'memory.oom_control', 'memory.events');
  return sumOf(events, 'oom_kill');
}
