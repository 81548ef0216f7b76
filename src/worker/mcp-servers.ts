// Runs the config's MCP servers. Each has a sandbox of its own, since it may run the code under review. The CLI starts
// only a proxy that forwards bytes to the server.
import { once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Launch } from '../agents/cli.ts';
import { inShell } from '../agents/command.ts';
import { makeScratchDirectories, makeSocketDirectory, removeDirectory } from '../host/directories.ts';
import type { Sandbox, SandboxSession, SessionSpec } from '../sandbox/sandbox.ts';
import { messageOf } from '../util/failure.ts';
import { codeSpan, shortLine } from '../util/text.ts';

/** The limit is above one because a subagent may start the same server again. */
const MAX_CONNECTIONS = 8;
const STDERR_CHARS = 500;

const CONNECT = "const socket = require('net').connect(new URL(process.argv[1]).port, '127.0.0.1');";
const CLIENT = `${CONNECT} process.stdin.pipe(socket).pipe(process.stdout); socket.on('close', () => process.exit());`;
const SERVER = `${CONNECT}
const child = require('child_process').spawn(process.argv[2], process.argv.slice(3), { stdio: ['pipe', 'pipe', 'inherit'] });
child.stdout.pipe(socket).pipe(child.stdin).on('error', () => {});
child.on('close', (code) => socket.end(() => process.exit(code ?? 1)));`;

export interface McpSettings extends Pick<SessionSpec, 'workspace' | 'access' | 'mounts'> {
  sandbox: Sandbox;
  /** Each server's command, by the server's name. */
  commands: Record<string, string>;
  timeoutMs: number;
  warn(text: string): void;
}

export interface McpServers extends AsyncDisposable {
  /** The servers' sockets, for the agent's sandbox session. */
  services: Record<string, string>;
  commandsIn(session: SandboxSession): Launch['servers'];
}

interface Listener extends AsyncDisposable {
  path: string;
}

async function listen(onConnection: (socket: Socket) => void): Promise<Listener> {
  const directory = await makeSocketDirectory('mcp');
  const path = join(directory, 'socket');
  const server = createServer((socket) => onConnection(socket.on('error', () => socket.destroy())));
  server.maxConnections = MAX_CONNECTIONS;
  await once(server.listen(path), 'listening');
  return {
    path,
    [Symbol.asyncDispose]() {
      server.close();
      return removeDirectory(directory);
    },
  };
}

/** Runs one server for a client. Throws if the server fails while the client is still connected. */
async function serve(settings: McpSettings, command: string, client: Socket, signal: AbortSignal): Promise<void> {
  const { sandbox, workspace, access, mounts = [], timeoutMs } = settings;
  await using directories = await makeScratchDirectories(tmpdir());
  await using listener = await listen((socket) => client.pipe(socket).pipe(client, { end: false }));
  await using session = await sandbox.open({
    ...{ workspace, access, home: directories.home, network: 'registries' },
    mounts: [...mounts, process.execPath],
    // A server ignores the project's pinned Node or Python, which may be too old for it.
    pins: 'none',
    services: { client: listener.path },
  });
  let stderr = '';
  const origin = session.inside.services.client as string;
  const { code, exceeded } = await session.run({
    argv: [process.execPath, '-e', SERVER, origin, ...inShell(command, { stopOnError: true })],
    timeoutMs,
    signal,
    onStderr: (text) => {
      stderr = (stderr + text).slice(-STDERR_CHARS);
    },
  });
  if (exceeded) throw new Error(`It failed because ${exceeded}.`);
  if (!code || client.readableEnded) return;
  const said = stderr.trim() && ` Its stderr ends with ${codeSpan(shortLine(stderr, STDERR_CHARS))}.`;
  throw new Error(`It exited with code ${code}.${said}`);
}

/** A server starts when the CLI connects to it, and ends with the agent's run. */
export async function openMcpServers(settings: McpSettings): Promise<McpServers> {
  const closing = new AbortController();
  const running: Promise<unknown>[] = [];
  const listeners = new Map<string, Listener>();
  for (const [name, command] of Object.entries(settings.commands)) {
    const start = (client: Socket): Promise<unknown> =>
      serve(settings, command, client, closing.signal)
        .catch((error) => settings.warn(`The MCP server ${codeSpan(name)} failed. ${messageOf(error)}`))
        .finally(() => client.destroy());
    listeners.set(name, await listen((client) => running.push(start(client))));
  }
  return {
    services: Object.fromEntries([...listeners].map(([name, { path }]) => [`mcp-${name}`, path])),
    commandsIn: ({ inside }) =>
      Object.fromEntries(
        [...listeners.keys()].map((name) => [
          name,
          { command: process.execPath, args: ['-e', CLIENT, inside.services[`mcp-${name}`] as string] },
        ]),
      ),
    async [Symbol.asyncDispose]() {
      closing.abort();
      await Promise.all([...listeners.values()].map((listener) => listener[Symbol.asyncDispose]()));
      await Promise.all(running);
    },
  };
}
