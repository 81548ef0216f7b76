import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { VENDORS, Vendor } from '../../../src/config/schema.ts';
import { anthropic } from './anthropic.ts';
import { chat } from './chat.ts';
import { plainError, vendorError } from './errors.ts';
import { gemini } from './gemini.ts';
import { opencodeCall } from './opencode.ts';
import type { Call, Conversation, Json, Protocol, Reply } from './protocol.ts';
import { openai, xai } from './responses.ts';
import type { ErrorTurn, RunStart, Script, Tokens, Turn } from './script.ts';

const PROTOCOLS: Record<Vendor, Protocol> = { anthropic, openai, gemini, xai };

/** Grok does not wait for an MCP server, and leaves it to its model to try again. */
const STILL_CONNECTING = /Tool not found: \w+__/;

/** The keys that the server accepts. */
const KEYS: Record<Vendor, string> = {
  anthropic: 'scripted-anthropic-key-4f1c9a7e2b',
  openai: 'scripted-openai-key-8d3b6e0a5c',
  gemini: 'scripted-gemini-key-1e7f4c2d9b',
  xai: 'scripted-xai-key-6a0d8b3f7e',
};

export interface ModelRequest extends Call {
  vendor: Vendor;
  headers: IncomingHttpHeaders;
}

/** One run of an agent, with the tools on offer and the tool results as of its latest request. */
export interface ModelRun extends RunStart, Conversation {}

export interface Model extends AsyncDisposable {
  /** For each vendor, the values of the `*-api-key` and `*-base-url` inputs. */
  credentials: Record<Vendor, { key: string; baseUrl: string }>;
  requests: ModelRequest[];
  runs: ModelRun[];
  close(): Promise<void>;
}

interface Playback {
  run: ModelRun;
  turns: Turn[];
  prompts: number;
  /** The body of the first request, for as long as it has had no answer and so may be sent again. */
  unanswered: string | null;
  last?: Turn;
}

/** A loopback server that speaks all four vendors' protocols and replies as the script says. `retired` matches the models that it no longer has. */
export async function startModel(script: Script, { retired }: { retired?: RegExp } = {}): Promise<Model> {
  const requests: ModelRequest[] = [];
  const runs: ModelRun[] = [];
  const playbacks: Playback[] = [];

  function playbackOf(vendor: Vendor, raw: string, conversation: Conversation): Playback {
    const mark = [...raw.matchAll(/scripted_run(\d+)_turn/g)].at(-1);
    const latest = mark ? playbacks[Number(mark[1])] : undefined;
    // A conversation that is resumed has one more of Baton's prompts.
    const stages = [...conversation.prompt.matchAll(/^Stage: (\w+)/gm)].map((match) => match[1]);
    const isSame = latest && stages.length <= latest.prompts;
    const known = isSame ? latest : playbacks.find(({ unanswered }) => unanswered === raw);
    if (known) return known;
    const stage = stages.at(-1) ?? null;
    const run = { vendor, stage, attempt: runs.filter((other) => other.stage === stage).length, ...conversation };
    const playback = { run, turns: script(run).map((turn) => ({ ...turn })), prompts: stages.length, unanswered: raw };
    runs.push(run);
    playbacks.push(playback);
    return playback;
  }

  async function converse(protocol: Protocol, call: ModelRequest, raw: string): Promise<Reply | ErrorTurn | null> {
    const { vendor, headers } = call;
    const conversation = protocol.read(call);
    const playback = playbackOf(vendor, raw, conversation);
    Object.assign(playback.run, conversation);
    if (playback.last && STILL_CONNECTING.test(conversation.results.at(-1) ?? '')) {
      playback.turns.unshift(playback.last);
      await sleep(1000);
    }
    playback.turns = playback.turns.filter((turn) => !('unless' in turn && turn.unless?.test(raw)));
    const searches = protocol.searchesItself(call) ? takeSearches(playback.turns) : [];
    const turn = takeTurn(playback.turns) ?? plainError(vendor, 400, 'The script has no more turns.');
    if ('hang' in turn) return null;
    if ('error' in turn) return { ...plainError(vendor, turn.error, 'A scripted error.'), ...turn };
    Object.assign(playback, { unanswered: null, last: turn });
    const id = `scripted_run${playbacks.indexOf(playback)}_turn${conversation.results.length}`;
    const tokens = { ...countTokens(raw, turn, conversation), ...turn.usage };
    const toolCall = /opencode/.test(headers['user-agent'] ?? '') && !('text' in turn) ? opencodeCall(turn) : undefined;
    return protocol.answer(call, { id, turn, searches, tokens, toolCall });
  }

  async function handle(request: IncomingMessage): Promise<Reply | ErrorTurn | null> {
    const [, prefix, path = ''] = /^\/(\w+)([^?]*)/.exec(request.url ?? '') ?? [];
    const vendor = Vendor.parse(prefix);
    const protocol = vendor === 'openai' && chat.paths.test(path) ? chat : PROTOCOLS[vendor];
    const raw = await text(request);
    const call = { vendor, headers: request.headers, path, body: raw === '' ? null : JSON.parse(raw) };
    requests.push(call);
    if (protocol.key(request.headers) !== KEYS[vendor]) return vendorError(vendor, 'bad_key');
    if (request.method !== 'POST' || !protocol.paths.test(path)) return plainError(vendor, 404, 'Not found.');
    const model = call.body?.model ?? /models\/(.+):/.exec(path)?.[1];
    if (retired?.test(model)) return plainError(vendor, 404, `The model ${model} is no longer available.`);
    return protocol.side(call) ?? converse(protocol, call, raw);
  }

  const server = createServer(async (request, response) => {
    const reply = await handle(request).catch((error) => ({ error: 400, body: { error: { message: `${error}` } } }));
    if (reply) send(response, reply);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  async function close(): Promise<void> {
    server.closeAllConnections();
    await new Promise((closed) => server.close(closed));
  }

  // OpenAI's and xAI's SDKs take the version as part of the base URL, and the other two add it themselves.
  const credentials = Object.fromEntries(
    VENDORS.map((vendor) => {
      const version = vendor === 'openai' || vendor === 'xai' ? '/v1' : '';
      return [vendor, { key: KEYS[vendor], baseUrl: `${origin}/${vendor}${version}` }];
    }),
  ) as Model['credentials'];
  return { credentials, requests, runs, close, [Symbol.asyncDispose]: close };
}

function takeSearches(turns: Turn[]): string[] {
  const [turn] = turns;
  if (!turn || !('search' in turn)) return [];
  turns.shift();
  return [turn.search, ...takeSearches(turns)];
}

function takeTurn(turns: Turn[]): Turn | undefined {
  const [turn] = turns;
  if (turn && 'error' in turn && (turn.times === undefined || --turn.times > 0)) return turn;
  return turns.shift();
}

/** About four characters a token, with most of the input cached from the second turn on. */
function countTokens(raw: string, turn: Turn, { results }: Conversation): Tokens {
  // Vendors bill an image by its pixels, and scale it down to about 1,600 tokens first.
  const billed = String(raw).replace(/(?:"data":"|;base64,)[\w+/=]+/g, (image) => image.slice(0, 1600 * 4));
  const input = Math.ceil(billed.length / 4);
  const reasoning = 120;
  const output = Math.ceil(JSON.stringify(turn).length / 4) + reasoning;
  return { input, cached: results.length > 0 ? Math.floor(input * 0.8) : 0, output, reasoning };
}

function send(response: ServerResponse, reply: Reply | ErrorTurn): void {
  if ('events' in reply) {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of reply.events) response.write(serverEvent(event));
    response.end();
    return;
  }
  if ('retryAfterSeconds' in reply) response.setHeader('retry-after', String(reply.retryAfterSeconds));
  const [status, body] = 'error' in reply ? [reply.error, reply.body] : [200, reply.json];
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

function serverEvent(event: Json): string {
  return `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
}
