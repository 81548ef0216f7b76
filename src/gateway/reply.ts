// What the gateway sends to a CLI.
import type { OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { ProtocolApi } from './protocol.ts';

export interface Reply {
  status: number;
  headers: OutgoingHttpHeaders;
  body: Buffer | string;
}

export function send(client: ServerResponse, { status, headers, body }: Reply): void {
  client.writeHead(status, headers).end(body);
}

/** Tells the CLI not to retry, because the gateway has already made every useful retry. */
export function errorReply(status: number, body: string, headers: OutgoingHttpHeaders = {}): Reply {
  return { status, headers: { ...headers, 'content-type': 'application/json', 'x-should-retry': 'false' }, body };
}

export function refuse(client: ServerResponse, api: ProtocolApi, status: number, message: string): void {
  send(client, errorReply(status, JSON.stringify(api.errorBody(status, `Baton: ${message}`))));
}
