import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { dirname, join } from 'node:path';
import { makeSocketDirectory } from '../host/directories.ts';
import { type Failure, failureOf } from '../util/failure.ts';
import { Budget } from './budget.ts';
import { Forwarder } from './forwarder.ts';
import type { Gateway, GatewayOptions, Metered } from './gateway.ts';
import { refuse } from './reply.ts';
import { admit, type RejectedRequest, type RequestPolicy } from './request.ts';
import { openUpstream } from './upstream.ts';

export { providerFor } from './providers/index.ts';

const MAX_CONNECTIONS = 64;
const MAX_REFUSED_TOOLS = 20;
const UNREADABLE: RejectedRequest = { status: 400, message: 'The request is incomplete or nested too deeply.' };

async function listenPrivately(server: Server): Promise<string> {
  const socket = join(await makeSocketDirectory('gw'), 'api.sock');
  await once(server.listen(socket), 'listening');
  return socket;
}

export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  const { api } = options.provider;
  const { search, rename } = options;
  const rules: RequestPolicy = { api, dummyKey: `baton-${randomBytes(16).toString('hex')}`, search, rename };
  const upstream = openUpstream(options.provider, options.env);
  const budget = new Budget(options);
  const forwarder = new Forwarder(options, budget, upstream);
  const refusedTools = new Set<string>();

  async function handle(incoming: IncomingMessage, client: ServerResponse): Promise<void> {
    const gone = new AbortController();
    // The socket is watched, because a response that is queued behind another on its connection gets no `close` event.
    const leave = (): void => gone.abort();
    incoming.socket.once('close', leave);
    client.once('finish', () => incoming.socket.off('close', leave));

    const request = await admit(incoming, rules).catch(() => UNREADABLE);
    if ('endpoint' in request) return forwarder.forward({ request, client, gone: gone.signal });
    for (const tool of request.tools ?? []) if (refusedTools.size < MAX_REFUSED_TOOLS) refusedTools.add(tool);
    refuse(client, api, request.status, request.message);
  }

  // Idle connections stay open: a CLI that reused one just as it closed would lose its request.
  const server = createServer({ keepAliveTimeout: 0 }, (incoming, client) => {
    handle(incoming, client).catch((error: unknown) => {
      // A request that could not be metered stops the run, so that the CLI cannot repeat it.
      budget.stop(failureOf(error));
      client.destroy();
    });
  });
  server.maxConnections = MAX_CONNECTIONS;
  const socket = await listenPrivately(server);

  /** The gateway's failure usually wins over the CLI's, because only the gateway saw the vendor's own replies. */
  function judge(own: Failure | null): Failure | null {
    if (budget.failure) return budget.failure;
    if (own?.code === 'timeout') return forwarder.stall ?? own;
    if (own && own.code !== 'agent_error') return own;
    const { conversation, missingModels } = forwarder;
    // If the CLI never reached its first turn, it did need the missing model.
    const [missing] = conversation.hasBegun ? [] : missingModels.values();
    return missing ?? conversation.failure() ?? own;
  }

  async function finish(own: Failure | null = null): Promise<Metered> {
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await closed;
    await forwarder.close();
    upstream.close();
    await rm(dirname(socket), { recursive: true, force: true });
    if (forwarder.lacksSearch)
      refusedTools.add(`web search, which ${api.name} does not offer to this key or at this address`);
    for (const model of [...forwarder.missingModels.keys()].slice(0, MAX_REFUSED_TOOLS))
      refusedTools.add(`${model} for the CLI's side tasks, which ${api.name} does not offer to this key`);
    return {
      usage: budget.usage,
      failure: judge(own),
      concludedAt: forwarder.notes?.concludedAt ?? null,
      refusedTools: [...refusedTools],
      models: forwarder.served.list,
    };
  }

  return {
    socket,
    dummyKey: rules.dummyKey,
    stopped: budget.stopped,
    finish,
    async [Symbol.asyncDispose]() {
      await finish();
    },
  };
}
