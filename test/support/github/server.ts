import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { callerAsApp } from './apps.ts';
import { serveAttachment } from './attachments.ts';
import type { Call, Interceptor, Prepared, Reply } from './call.ts';
import { prepareGit, textReply } from './git-http.ts';
import { prepareGraphql } from './graphql.ts';
import { serveManifestFlow } from './manifests.ts';
import { type Model, Refusal, sameName } from './model.ts';
import { prepareRest, refusalReply } from './rest.ts';
import { serveLog } from './workflow-runs.ts';

type Server = { calls: Call[]; interceptors: Set<Interceptor>; close(): Promise<void> };

function routeGit(
  model: Model,
  request: IncomingMessage,
  url: URL,
  body: Buffer,
  repository: string,
): Prepared | Reply {
  const basic = /^basic (.+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '';
  const token = model.tokens.get(String(Buffer.from(basic, 'base64')).split('x-access-token:')[1] ?? '');
  if (!token) return textReply(401, 'Invalid username or token.', { 'www-authenticate': 'Basic realm="GitHub"' });
  if (!sameName(repository, model.fullName)) return textReply(404, 'Repository not found.');
  return prepareGit(model, token, request, url, body);
}

function route(model: Model, request: IncomingMessage, body: Buffer): Prepared | Reply {
  const { method = '', headers } = request;
  const url = new URL(`${model.origin}${request.url}`);
  const repository = /^\/([^/]+\/[^/]+?)(\.git)?\/(info\/refs|git-(upload|receive)-pack)$/.exec(url.pathname)?.[1];
  if (repository) return routeGit(model, request, url, body, repository);
  for (const serveOther of [serveAttachment, serveLog]) {
    const answer = serveOther(model, request, url);
    if (answer) return answer;
  }
  const aboutNewApp = serveManifestFlow(model, method, url, body);
  if (aboutNewApp) return aboutNewApp;
  const isGraphql = method === 'POST' && url.href === model.graphqlUrl;
  if (!isGraphql && !url.href.startsWith(`${model.apiUrl}/`)) {
    model.violations.push(`${method} ${url.pathname}: unknown route`);
    return refusalReply(new Refusal(404, 'Not Found'));
  }
  const secret = /^(?:token|bearer) (.+)$/i.exec(headers.authorization ?? '')?.[1] ?? '';
  const token = callerAsApp(model, request, url) ?? model.tokens.get(secret);
  if (!token) return refusalReply(new Refusal(401, 'Bad credentials'));
  let json: unknown;
  try {
    json = body.length > 0 ? JSON.parse(String(body)) : undefined;
  } catch {
    model.violations.push(`${method} ${url.pathname}: the body is not JSON`);
    return refusalReply(new Refusal(400, 'Problems parsing JSON'));
  }
  return isGraphql ? prepareGraphql(model, token, json) : prepareRest(model, token, method, url, json);
}

function send(response: ServerResponse, reply: Reply | 'drop'): void {
  if (reply === 'drop') {
    response.destroy();
    return;
  }
  const { status, headers, body = status < 400 ? Buffer.alloc(0) : { message: STATUS_CODES[status] } } = reply;
  if (Buffer.isBuffer(body)) response.writeHead(status, headers).end(body);
  else
    response
      .writeHead(status, { 'content-type': 'application/json; charset=utf-8', ...headers })
      .end(JSON.stringify(body));
}

export async function serve(model: Model): Promise<Server> {
  const calls: Call[] = [];
  const interceptors = new Set<Interceptor>();
  const underWay = new Set<unknown>();

  async function intercept(moment: keyof Interceptor, call: Call): Promise<Reply | 'drop' | undefined> {
    for (const interceptor of [...interceptors]) {
      const fault = await interceptor[moment]?.(call);
      if (fault && fault !== 'drop') call.status = fault.status;
      if (fault) return fault;
    }
    return undefined;
  }

  async function answer({ call, perform }: Prepared): Promise<Reply | 'drop'> {
    calls.push(call);
    const fault = await intercept('before', call);
    if (fault) return fault;
    const work = perform();
    underWay.add(work);
    const reply = await work;
    underWay.delete(work);
    call.status = reply.status;
    return (await intercept('after', call)) ?? reply;
  }

  const server = createServer(async (request, response) => {
    // A client that is killed in the middle of its request has asked for nothing.
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    try {
      const routed = route(model, request, body);
      send(response, 'call' in routed ? await answer(routed) : routed);
    } catch (error) {
      if (error instanceof Refusal) return send(response, refusalReply(error));
      model.violations.push(`${request.method} ${request.url}: the stand-in failed: ${(error as Error).stack}`);
      send(response, { status: 500 });
    }
  });
  // Closing an idle connection races with its reuse by a busy client.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  model.origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  async function close(): Promise<void> {
    server.close();
    server.closeAllConnections();
    await Promise.allSettled(underWay);
  }

  return { calls, interceptors, close };
}
