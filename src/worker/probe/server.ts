// Stands in for a vendor behind the gateway, so that a probe needs no key and costs nothing.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { ToolCall } from '../../agents/cli.ts';
import type { Vendor } from '../../config/schema.ts';
import { JsonObject } from '../../gateway/json.ts';
import { PROTOCOLS } from '../../gateway/protocols/index.ts';
import type { Credential } from '../../gateway/provider.ts';
import { EVENTS_OF, type ScriptedReply } from './replies.ts';

/** Gemini CLI first asks which model the task needs, and is slow to give up on any other answer. A title may be anything. */
const SIDE_ANSWER = JSON.stringify({ complexity_reasoning: 'A probe.', complexity_score: 1 });

export interface ScriptedServer extends Disposable {
  credential: Credential;
  /** The body of each request that the gateway passed on. */
  requests: string[];
  /** The model's last message, which a CLI can know only from this server. */
  answer: string;
}

/** The model makes each of the calls in turn, and then answers. */
export async function startScriptedServer(vendor: Vendor, calls: ToolCall[]): Promise<ScriptedServer> {
  const requests: string[] = [];
  const answer = `The probe ${randomBytes(8).toString('hex')} has ended.`;
  const steps = calls.map((call, index) => ({ id: `baton_probe_${index}`, call }));

  function replyTo(body: string): ScriptedReply {
    const isTurn = PROTOCOLS[vendor].conversation(JsonObject.parse(JSON.parse(body))) !== null;
    if (!isTurn) return { id: 'side', text: SIDE_ANSWER };
    return steps.find(({ id }) => !body.includes(id)) ?? { id: 'answer', text: answer };
  }

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await text(request);
    requests.push(body);
    const events = EVENTS_OF[vendor](replyTo(body));
    if (request.url?.endsWith(':generateContent')) {
      response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(events[0]));
      return;
    }
    const frames = events.map(
      (event) => `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`,
    );
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(frames.join(''));
  }

  const server = createServer((request, response) => handle(request, response).catch(() => response.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    credential: { key: 'baton-probe-needs-no-key', baseUrl },
    requests,
    answer,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}
