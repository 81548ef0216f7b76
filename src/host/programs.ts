import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, isAbsolute, join, resolve } from 'node:path';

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
