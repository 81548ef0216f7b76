// A local run's lease is named after a socket that the run listens on, so another run can tell whether it is alive. A
// process id would not do, because ids are reused.
import { once } from 'node:events';
import { lstatSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { basename, dirname, join } from 'node:path';
import { recordSalvaged } from '../../engine/lost-runs.ts';
import type { PipelineHandle } from '../../engine/pipeline-handle.ts';
import { runningGroup } from '../../engine/sync.ts';
import { removeDirectory } from '../../host/directories.ts';
import { runningTaskId } from '../../machine/queries.ts';
import type { State } from '../../machine/state.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { salvage } from '../../worker/salvage.ts';

const SOCKET = 'alive';

export interface Presence extends Disposable {
  leaseId: string;
}

export async function announcePresence(scratch: string): Promise<Presence> {
  const leaseId = join(scratch, SOCKET);
  const server = createServer((socket) => socket.destroy()).listen(leaseId);
  await once(server, 'listening');
  return { leaseId, [Symbol.dispose]: () => void server.close() };
}

async function knock(leaseId: string): Promise<string | undefined> {
  const socket = connect({ path: leaseId });
  try {
    await once(socket, 'connect');
    return undefined;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code;
  } finally {
    socket.destroy();
  }
}

/** Whether a run that has died holds the lease. One that is suspended, or another user's, counts as alive. */
export async function isOrphaned({ coordination: { lease } }: State): Promise<boolean> {
  if (!lease || basename(lease.nonce) !== SOCKET) return false;
  const code = await knock(lease.nonce);
  return code === 'ECONNREFUSED' || code === 'ENOENT';
}

export function journalsIn(scratch: string): string {
  return join(scratch, 'journals');
}

/** Whether this is the user's own scratch directory. The path comes from the state, which anyone could have written. */
function isOwnScratch(directory: string): boolean {
  const stats = lstatSync(directory, { throwIfNoEntry: false });
  const isPrivate = stats?.isDirectory() && stats.uid === process.getuid?.() && (stats.mode & 0o077) === 0;
  return Boolean(isPrivate) && /\/baton-cli-\w{6}$/.test(directory);
}

/** Stores the cost and the files that a killed run left in its scratch directory, and then removes the directory. */
export async function recoverFrom(
  pipeline: PipelineHandle,
  deadLeaseId: string,
  startSandbox: () => Promise<Sandbox>,
): Promise<void> {
  const left = dirname(deadLeaseId);
  if (!isOwnScratch(left)) return;
  const journals = journalsIn(left);
  const { state } = await pipeline.refresh();
  // Ignore a damaged task here: the command reports it, and `baton cancel` has to keep working.
  const tasks = runningTaskId(state)
    ? await runningGroup(pipeline).then(
        ({ members }) => members,
        () => [],
      )
    : [];
  for (const task of tasks) {
    if (state?.history.some((entry) => entry.task === task.nonce)) continue;
    const outcome = await salvage({ ...pipeline.engine, journals, startSandbox }, task);
    if (outcome) await recordSalvaged(pipeline, task, outcome);
  }
  // The journals go first, so that no other terminal takes a half-removed workspace for the agent's work.
  await removeDirectory(journals);
  await removeDirectory(left);
}
