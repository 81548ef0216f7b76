// Every command here ends by itself after a small, fixed amount, also if no limit works.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ensureBubblewrap, startSandbox } from '../../src/sandbox/bubblewrap.ts';
import { directory, log, open, options } from './harness.ts';

const MB = 1024 * 1024;
const limited = (limits) => open({}, {}, (options) => startSandbox({ ...options, limits }));
const python = (lines) => `/usr/bin/python3 -c 'import mmap, os, threading, time\n${lines}'`;
const hold = (megabytes) => python(`data = b"x" * ${megabytes * MB}; time.sleep(10)`);
const write = (path, megabytes) => `head -c ${megabytes}M /dev/zero > ${path}`;

test.each([
  ['one process', { memoryBytes: 60 * MB }, hold(100), 'more than 60 MB of memory'],
  ['several processes', { memoryBytes: 60 * MB }, `for n in 1 2 3 4; do setsid ${hold(25)} & done; wait`, 'of memory'],
  ['memory and files', { memoryBytes: 60 * MB }, `${write('/dev/shm/a', 40)}; ${hold(30)}`, 'of memory'],
  ['a full machine', { memoryBytes: 200 * MB, freeMemoryBytes: 2 ** 50 }, hold(50), 'the machine had no more'],
  ['processes', { processes: 20 }, 'for n in $(seq 40); do sleep 10 & done; wait', 'more than 20 processes'],
  [
    'threads',
    { threads: 40 },
    python('for n in range(42): threading.Thread(target=time.sleep, args=[10]).start()'),
    'more than 40 threads',
  ],
  ['/tmp', { temporaryBytes: 8 * MB }, `${write('/tmp/a', 16)} && sleep 10`, 'the 8 MB of temporary space'],
  ['/dev/shm', { temporaryBytes: 8 * MB }, `${write('/dev/shm/a', 16)} && sleep 10`, 'temporary space'],
  ['two places', { temporaryBytes: 8 * MB }, `${write('/tmp/a', 5)}; ${write('/var/tmp/a', 5)}; sleep 10`, 'temporary'],
  ['output', { outputBytes: MB }, `${write('/dev/stderr', 2)}; sleep 10`, 'printed more than 1 MB'],
])('a limit stops %s, and the session goes on with its files', async (_, limits, script, cause) => {
  const { sh } = await limited(limits);
  const { code, exceeded } = await sh(`echo work > kept.txt; ${script}`);
  expect(exceeded).toContain(cause);
  expect(code).not.toBe(0);
  expect(await sh('cat kept.txt')).toEqual({ code: 0, ended: 'exited', stdout: 'work\n', stderr: '' });
});

test('address space that is only reserved, and memory that forked processes share, are within the limit', async () => {
  const { sh } = await limited({ memoryBytes: 100 * MB });
  const script = `reserved = mmap.mmap(-1, 2 ** 44, mmap.MAP_PRIVATE, 0); data = b"x" * ${40 * MB}
os.fork(); os.fork(); time.sleep(1)`;
  expect(await sh(python(script))).toEqual({ code: 0, ended: 'exited', stdout: '', stderr: '' });
});

test('a command that fills the disk is stopped, and room is left even if it took all at once', async () => {
  // The disk is a file system of 64 MB, which an outer sandbox gives to a Baton of its own.
  const disk = directory();
  const spec = { workspace: `${disk}/workspace`, home: `${disk}/home`, access: 'write', network: 'none' };
  const scripts = [write('~/cache', 40), `${write('a', 100)}; exit 1`].map((script) => `${script}; sleep 10`);
  const input = `
    import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
    import { startSandbox } from '${new URL('../../src/sandbox/bubblewrap.ts', import.meta.url)}';
    const spec = ${JSON.stringify(spec)};
    const sandbox = await startSandbox(${JSON.stringify(options())});
    for (const script of ${JSON.stringify(scripts)}) {
      for (const path of [spec.workspace, spec.home]) mkdirSync(path);
      await using session = await sandbox.open(spec);
      console.log((await session.run({ argv: ['sh', '-c', script], timeoutMs: 60000 })).exceeded);
      writeFileSync('${disk}/saved', Buffer.alloc(${8 * MB}));
      for (const path of [spec.workspace, spec.home, '${disk}/saved']) rmSync(path, { recursive: true });
    }`;
  const outer = ['--dev-bind', '/', '/', '--size', `${64 * MB}`, '--tmpfs', disk];
  const stdout = execFileSync(
    await ensureBubblewrap(process.env, log),
    [...outer, process.execPath, '--input-type=module'],
    {
      input,
      encoding: 'utf8',
    },
  );
  expect(stdout).toBe('the disk was nearly full\n'.repeat(2));
});

test('the kernel kills within the sandbox first, and refuses threads far past the limit', async () => {
  const { sh } = await limited({ threads: 400 });
  const score = Math.max(900, Number(readFileSync('/proc/self/oom_score_adj', 'utf8')));
  expect((await sh('cat /proc/self/oom_score_adj; bash -c "ulimit -Hu"')).stdout).toBe(`${score}\n500\n`);
});
