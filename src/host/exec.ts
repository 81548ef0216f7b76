import { execFile } from 'node:child_process';
import { isAbsolute } from 'node:path';
import { promisify } from 'node:util';
import type { Environment } from './environment.ts';
import { findProgram } from './programs.ts';

export interface ExecOptions {
  cwd?: string;
  /** The program's whole environment, whose `PATH` also finds it. By default, Baton's own. */
  env?: Environment;
  /** When to kill the program. */
  limit?: { ms: number; signal?: AbortSignal };
}

/** Runs a helper program and returns its output. It prints nothing. If the program fails, the error has its stderr. */
export async function exec(name: string, args: string[], { cwd, env, limit }: ExecOptions = {}): Promise<string> {
  const program = isAbsolute(name) ? name : findProgram(name, env ?? process.env);
  if (!program) throw new Error(`\`${name}\` is not on PATH.`);
  const options = { cwd, env, timeout: limit?.ms, signal: limit?.signal, maxBuffer: Number.POSITIVE_INFINITY };
  return (await promisify(execFile)(program, args, { ...options, killSignal: 'SIGKILL' })).stdout;
}
