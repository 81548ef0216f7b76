// A local run's lease is named after a socket that the run listens on, so another run can tell whether it is alive. A
// process id would not do, because ids are reused.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { basename, join } from 'node:path';
import type { State } from '../../machine/state.ts';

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
