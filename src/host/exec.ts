import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import { promisify } from 'node:util';

export type Environment = Record<string, string>;

export function pick(env: NodeJS.ProcessEnv, names: readonly string[]): Environment {
  return Object.fromEntries(names.flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]]])));
}

const REGISTRY_VARIABLE =
  /^(PATH|HOME|TMPDIR|npm_config_.+|GO(PROXY|SUMDB)|(https?|no)_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i;

/** The variables that npm and Go need to reach the runner's registries. Inputs and the job's tokens are left out. */
export function registryEnvironment(env: NodeJS.ProcessEnv): Environment {
  const names = Object.keys(env).filter((name) => REGISTRY_VARIABLE.test(name));
  return pick(env, names);
}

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

/** Relative entries are left out, because they would run a program from the current repository. */
export function pathEntries(env: NodeJS.ProcessEnv): string[] {
  const entries = (env.PATH ?? '').split(delimiter).filter((entry) => isAbsolute(entry));
  return [...new Set(entries.map((entry) => resolve(entry)))];
}

export function findProgram(name: string, env: NodeJS.ProcessEnv): string | undefined {
  return pathEntries(env)
    .map((directory) => join(directory, name))
    .find(isProgram);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
