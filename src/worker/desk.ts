import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import type { RequestHandler } from '../desk/http.ts';
import type { StageCall } from '../desk/model/desk.ts';
import type { ExtraTool } from '../desk/tools.ts';
import { makeSocketDirectory } from '../host/directories.ts';
import type { Task } from '../machine/task.ts';
import type { SandboxSession } from '../sandbox/sandbox.ts';

const MAX_CONNECTIONS = 16;

/** The MCP endpoint of one run of an agent. */
export interface DeskEndpoint extends AsyncDisposable {
  /** The endpoint's socket, for the sandbox session's `services`. */
  services: { desk: string };
  urlIn(session: SandboxSession): string;
  /** The agent's desk calls, for the outcome. */
  calls: StageCall[];
}

export async function openDesk(task: Task, extra: Record<string, ExtraTool> = {}): Promise<DeskEndpoint> {
  const calls: StageCall[] = [];
  // Without a sandbox the port is open to the whole machine, so the random path acts as a password.
  const path = `/${randomBytes(16).toString('hex')}/mcp`;
  let handler: Promise<RequestHandler> | undefined;
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    if (request.url !== path) return void response.writeHead(404).end();
    handler ??= import('../desk/http.ts').then(({ serveDesk }) => serveDesk(task, calls, extra));
    handler.then((handle) => handle(request, response)).catch(() => response.destroy());
  });
  server.maxConnections = MAX_CONNECTIONS;
  const directory = await makeSocketDirectory('desk');
  const socket = join(directory, 'mcp.sock');
  await once(server.listen(socket), 'listening');
  return {
    services: { desk: socket },
    urlIn: (session) => `${session.inside.services.desk}${path}`,
    calls,
    async [Symbol.asyncDispose]() {
      server.close().closeAllConnections();
      await rm(directory, { recursive: true, force: true });
    },
  };
}
