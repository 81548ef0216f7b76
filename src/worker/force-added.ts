import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { PreparedWorkspace } from './workspace-factory.ts';

const LIST = 'git -c core.fsmonitor=false ls-files -z --cached --ignored --exclude-per-directory=.gitignore';
const MAX_CHARACTERS = 16 * 1024 * 1024;

/** A value that changes whenever git in the sandbox writes the workspace's index. */
export function indexStamp({ directory }: PreparedWorkspace): string {
  try {
    const { ino, size, ctimeMs } = lstatSync(join(directory, '.git', 'index'));
    return `${ino} ${size} ${ctimeMs}`;
  } catch {
    return '';
  }
}

/** The ignored files that are in the agent's index. Its `.git` is hostile, so it is read inside the sandbox. */
export async function forceAddedPaths(
  sandbox: Sandbox,
  { directory, home, workspace }: PreparedWorkspace,
): Promise<string[]> {
  await using session = await sandbox.open({
    workspace: directory,
    home,
    mounts: workspace.mounts,
    access: 'read',
    network: 'none',
  });
  let listing = '';
  await session.run({
    argv: LIST.split(' '),
    timeoutMs: 30_000,
    onStdout: (text) => {
      if (listing.length < MAX_CHARACTERS) listing += text;
    },
  });
  return listing.split('\0').slice(0, -1);
}
