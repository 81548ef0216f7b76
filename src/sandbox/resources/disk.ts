import { constants, statfsSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { exec } from '../../host/exec.ts';

/** Room to commit the largest change, and for the runner's logs. */
const RESERVE_BYTES = 256 * 1024 * 1024;
const O_TMPFILE = 0o20000000 | constants.O_DIRECTORY;

function spaceAt(directory: string): { bytes: number; files: number } {
  const { bavail, bsize, files, ffree } = statfsSync(directory);
  // Some file systems, such as Btrfs, have no limit on files and report 0.
  return { bytes: bavail * bsize, files: files > 0 ? ffree : Number.POSITIVE_INFINITY };
}

/** Returns a test of whether the disk is nearly full. If it has little room already, a command may use half of that. */
export function watchDisk(directory: string, freeBytes: number): () => boolean {
  const start = spaceAt(directory);
  const floor = { bytes: Math.min(freeBytes, start.bytes / 2), files: Math.min(50_000, start.files / 2) };
  return () => {
    const { bytes, files } = spaceAt(directory);
    return bytes < floor.bytes || files < floor.files;
  };
}

/**
 * Reserves disk space in an unnamed file until disposed of, so that Baton can still save the work after a command has
 * filled the disk. If the file system does not support this, the command runs without a reserve.
 */
export async function reserveDisk(directory: string): Promise<AsyncDisposable> {
  const file = await open(directory, O_TMPFILE | constants.O_RDWR, 0o600).catch(() => null);
  if (file) {
    const bytes = Math.floor(Math.min(RESERVE_BYTES, spaceAt(directory).bytes / 4));
    const args = ['-l', `${bytes}`, `/proc/${process.pid}/fd/${file.fd}`];
    await exec('fallocate', args, { env: { PATH: '/usr/bin:/bin' }, limit: { ms: 10_000 } }).catch(() => undefined);
  }
  return { [Symbol.asyncDispose]: async () => file?.close() };
}
