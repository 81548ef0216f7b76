import { constants, statfsSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { exec } from '../../host/exec.ts';

/** Room to commit the largest change, and for the runner's logs. */
const RESERVE_BYTES = 256 * 1024 * 1024;
const O_TMPFILE = 0o20000000 | constants.O_DIRECTORY;

function spaceAt(directory: string): { bytes: number; files: number } {
  const { bavail, bsize, files, ffree } = statfsSync(directory);
  // Btrfs, for one, has no fixed number of files, and reports 0.
  return { bytes: bavail * bsize, files: files > 0 ? ffree : Number.POSITIVE_INFINITY };
}

/** Returns a test of whether the disk is nearly full. Of one that has little room already, a command may use half. */
export function watchDisk(directory: string, freeBytes: number): () => boolean {
  const start = spaceAt(directory);
  const floor = { bytes: Math.min(freeBytes, start.bytes / 2), files: Math.min(50_000, start.files / 2) };
  return () => {
    const { bytes, files } = spaceAt(directory);
    return bytes < floor.bytes || files < floor.files;
  };
}

/**
 * Holds some of the disk in a file with no name, until disposed of. A command can take all the rest in an instant, and
 * Baton then still has room to save the work. Not every file system can do this, and the command runs all the same.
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
