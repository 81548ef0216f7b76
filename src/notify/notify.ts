import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { z } from 'zod';
import { agentFor } from '../host/proxy.ts';
import type { Log } from '../util/log.ts';
import type { Notice } from './services.ts';
import { type Service, serviceFor } from './services.ts';

export type { Notice };

export interface NotifyOptions {
  /** The host's environment, for its upstream proxy. */
  env: NodeJS.ProcessEnv;
  log: Pick<Log, 'info'>;
  timeoutMs?: number;
}

const SystemError = z.object({ code: z.string().regex(/^[A-Z_]+$/) });

function post(url: URL, payload: unknown, agent: http.Agent, signal: AbortSignal): Promise<IncomingMessage> {
  const transport = url.protocol === 'https:' ? https : http;
  const headers = { 'content-type': 'application/json; charset=utf-8', 'user-agent': 'Baton' };
  return new Promise((resolve, reject) => {
    // A request that still waits for a proxy's tunnel does not report its own abort.
    signal.addEventListener('abort', reject);
    transport
      .request(url, { method: 'POST', headers, agent, signal }, resolve)
      .on('error', reject)
      .end(JSON.stringify(payload));
  });
}

async function refusalIn(reply: IncomingMessage, { errorField }: Service): Promise<string | null> {
  if ((reply.statusCode ?? 0) >= 300) return `the server answered HTTP ${reply.statusCode}`;
  if (!errorField) return null;
  const body = await json(reply).catch(() => undefined);
  const code = z.object({ [errorField]: z.int() }).safeParse(body).data?.[errorField];
  return code ? `the service answered with error ${code}` : null;
}

/** Returns why the notice did not arrive, or null. It gives only codes, since an error or a reply may quote the URL. */
async function deliver(url: URL, notice: Notice, { env, timeoutMs = 5000 }: NotifyOptions): Promise<string | null> {
  const service = serviceFor(url);
  const signal = AbortSignal.timeout(timeoutMs);
  let agent: http.Agent | undefined;
  try {
    agent = agentFor(url, env);
    return await refusalIn(await post(url, service.payload(notice), agent, signal), service);
  } catch (error) {
    if (signal.aborted) return 'the server did not answer in time';
    return `the request failed (${SystemError.safeParse(error).data?.code ?? 'no connection'})`;
  } finally {
    agent?.destroy();
  }
}

/** Posts a notice to a webhook, once. If that fails, it throws an error that leaves out the URL, which is a secret. */
export async function notify(url: string, notice: Notice, options: NotifyOptions): Promise<void> {
  const valid = /^\s*https?:\/\//i.test(url) && URL.canParse(url);
  const problem = valid ? await deliver(new URL(url), notice, options) : 'the address is not an HTTP or HTTPS URL';
  if (problem) throw new Error(`Baton could not send its notification: ${problem}. Check the \`notify-url\` input.`);
  options.log.info(`Sent the ${notice.event} notification.`);
}
