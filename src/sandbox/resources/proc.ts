import { readFileSync } from 'node:fs';
import { join } from 'node:path';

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
