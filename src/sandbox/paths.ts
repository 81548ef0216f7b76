import { existsSync, realpathSync } from 'node:fs';

export const WORKSPACE = '/workspace';
export const HOME = '/home/agent';
/** The directory in which commands find the files that Baton makes for them. */
export const SUPPORT = '/run/baton';

/** Whether `path` is `directory` or lies under it. Both are absolute and normalised. */
export function isWithin(path: string, directory: string): boolean {
  return path === directory || path.startsWith(directory === '/' ? '/' : `${directory}/`);
}

/** Null for a path that is missing or cannot be accessed. */
export function realPath(path: string): string | null {
  // Most of the paths are missing, and an exception costs far more than this check.
  if (!existsSync(path)) return null;
  try {
    return realpathSync.native(path);
  } catch {
    return null;
  }
}
