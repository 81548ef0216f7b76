import type { ProcessExit, SandboxCommand } from './sandbox.ts';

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
