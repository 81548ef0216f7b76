import type { ChildProcess } from 'node:child_process';
import { connect, Server, type Socket } from 'node:net';
import type { Duplex } from 'node:stream';

export type SocketHandler = (socket: Socket) => void;

/** What answers on each loopback port inside the sandbox. */
export type Ports = ReadonlyMap<number, SocketHandler>;

/**
 * A Node script that runs in the sandbox before the command. It opens each port, sends the listening socket to Baton
 * over a Unix socket, and exits. So no traffic is copied twice, and no helper is left for a command's `pkill node` to
 * hit.
 */
export const BRIDGE = `
const ports = process.argv[1].split(',').map(Number);
(function next() {
  const port = ports.pop();
  if (!port) process.exit();
  const server = require('net').createServer().listen(port, '127.0.0.1', () => process.send(port, server, next));
})();`;

/** Serves the sockets that the bridge sends, until disposed of. */
export function serveBridge(child: ChildProcess, ports: Ports): Disposable {
  const servers: Server[] = [];
  const connections = trackConnections();
  child.on('message', (port, server) => {
    const handler = ports.get(Number(port));
    if (!handler || !(server instanceof Server)) return;
    servers.push(connections.serve(server, handler));
  });
  return {
    [Symbol.dispose]: () => {
      for (const server of servers) server.close();
      connections.destroy();
    },
  };
}

export function trackConnections(): { serve(server: Server, handler: SocketHandler): Server; destroy(): void } {
  const sockets = new Set<Socket>();
  return {
    serve: (server, handler) =>
      server.on('connection', (socket) => {
        sockets.add(socket);
        socket.allowHalfOpen = true;
        socket.setNoDelay().on('error', () => socket.destroy());
        handler(socket.on('close', () => sockets.delete(socket)));
      }),
    destroy: () => {
      for (const socket of sockets) socket.destroy();
    },
  };
}

export function forwardTo(target: { path: string } | { host: string; port: number }): SocketHandler {
  return (socket) => splice(socket, connect({ ...target, allowHalfOpen: true, noDelay: true }));
}

/** Joins two connections. Either may stop writing and still read the other's answer. `held` delays only `inside`'s bytes. */
export function splice(inside: Duplex, outside: Duplex, held?: Promise<void>): void {
  inside.on('close', () => (inside.readableEnded ? outside.end(() => outside.destroy()) : outside.destroy()));
  outside.on('error', () => inside.destroy());
  outside.pipe(inside);
  if (held) void held.then(() => inside.pipe(outside));
  else inside.pipe(outside);
}
