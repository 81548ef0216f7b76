import type { Invocation } from './cli.ts';
import { checkEveryLine } from './every-line.ts';

/** Runs a command in bash, as a workflow's step does, with no start-up files. */
const SHELL = 'command -v bash >/dev/null && exec bash --norc "$@"; exec sh "$@"';

/** `stopOnError` ends a command at the first line that fails, and a pipe fails if any part of it does. */
export function inShell(command: string, { stopOnError }: { stopOnError: boolean }): string[] {
  const args = stopOnError ? ['-o', 'pipefail', '-ec', checkEveryLine(command)] : ['-c', command];
  return ['sh', '-c', SHELL, 'sh', ...args];
}

/** A `command` agent is any program. It reads the prompt on stdin, and its stdout is its answer. */
export function invokeCommand(command: string, prompt: string): Omit<Invocation, 'files'> {
  return { argv: inShell(command, { stopOnError: false }), env: {}, stdin: prompt };
}
