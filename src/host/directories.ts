import { spawn } from 'node:child_process';
import { mkdir, mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { type ExecOptions, exec } from './exec.ts';

const TIMEOUT_MS = 60 * 60_000;

function until(signal: AbortSignal | undefined): ExecOptions {
  return { limit: { ms: TIMEOUT_MS, signal } };
}

/** Also removes read-only directories, such as Go's module cache, on which `fs.rm` fails. */
export async function removeDirectory(directory: string, signal?: AbortSignal): Promise<void> {
  const remove = (): Promise<string> => exec('rm', ['-rf', directory], until(signal));
  await remove().catch(async () => {
    signal?.throwIfAborted();
    await exec('chmod', ['-R', 'u+rwX', directory], until(signal)).catch(() => undefined);
    await remove();
  });
}

/**
 * Removes a directory in the background, so that a person need not wait. The removal continues after Baton has exited.
 */
export function removeUnattended(directory: string): void {
  const script = 'rm -rf "$0" || { chmod -R u+rwX "$0"; rm -rf "$0"; }';
  spawn('/bin/sh', ['-c', script, directory], { cwd: '/', detached: true, stdio: 'ignore' }).unref();
}

async function cp(
  flags: string,
  from: string,
  to: string,
  paths: readonly string[],
  signal?: AbortSignal,
): Promise<void> {
  for (const path of paths) {
    await mkdir(dirname(join(to, path)), { recursive: true });
    await exec('cp', [flags, `${from}/${path}`, `${dirname(join(to, path))}/`], until(signal));
  }
}

/** Makes a real copy with no hard links, so that a change to the copy never affects the original. */
export function copyPaths(from: string, to: string, paths: readonly string[], signal?: AbortSignal): Promise<void> {
  return cp('-a', from, to, paths, signal);
}

/** Makes hard links, which is several times faster than a copy. It is only for a directory that is mounted read-only. */
export function linkPaths(from: string, to: string, paths: readonly string[], signal?: AbortSignal): Promise<void> {
  return cp('-al', from, to, paths, signal);
}

export interface ScratchDirectories extends AsyncDisposable {
  directory: string;
  home: string;
}

/** An empty directory for a workspace, and an empty home beside it. The signal aborts their removal. */
export async function makeScratchDirectories(scratch: string, signal?: AbortSignal): Promise<ScratchDirectories> {
  const root = await mkdtemp(join(scratch, 'workspace-'));
  const [directory, home] = [join(root, 'workspace'), join(root, 'home')];
  await Promise.all([mkdir(directory), mkdir(home)]);
  return { directory, home, [Symbol.asyncDispose]: () => removeDirectory(root, signal) };
}

/** A private directory with a short name: the path of a Unix socket has room for about a hundred bytes. */
export function makeSocketDirectory(purpose: string): Promise<string> {
  return mkdtemp(join(Buffer.byteLength(tmpdir()) <= 70 ? tmpdir() : '/tmp', `baton-${purpose}-`));
}
