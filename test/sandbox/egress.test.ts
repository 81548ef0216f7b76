import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { type SocketHandler, trackConnections } from '../../src/sandbox/network/bridge.ts';
import { createEgress } from '../../src/sandbox/network/egress.ts';
import { listen } from './harness.ts';

const read = async (socket: Socket): Promise<string> => String((await once(socket, 'data'))[0]);

/** An open tunnel to `serve`, with the clock stopped. */
async function tunnelTo(serve: SocketHandler, kind: string): Promise<Socket> {
  const connections = trackConnections();
  const port = await listen(connections.serve(createServer(), serve));
  const target = `127.0.0.1:${port}`;
  const frontFor = () => (kind === 'front' ? { connect: serve, request: () => {} } : undefined);
  const egress = createEgress({ allowed: [{ host: '127.0.0.1', port }], frontFor, env: {} });
  const client = connect(await listen(connections.serve(createServer(), egress.accept)), '127.0.0.1');
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  onTestFinished(() => {
    vi.useRealTimers();
    client.destroy();
    connections.destroy();
  });
  client.write(`CONNECT ${target} HTTP/1.1\r\n\r\n`);
  expect(await read(client)).toMatch(/^HTTP\/1.1 200/);
  return client;
}

test.each(['host', 'front'])('a %s cannot answer the first bytes of a tunnel at once', async (kind) => {
  const client = await tunnelTo((socket) => socket.pipe(socket), kind);
  let answer: string | undefined;
  const answered = read(client).then((text) => (answer = text));
  client.write('hello');
  while (answer === undefined && vi.getTimerCount() === 0) await nextTurn();
  expect(answer).toBeUndefined();
  vi.runAllTimers();
  expect(await answered).toBe('hello');
  client.write('more');
  expect(await read(client)).toBe('more');
});

test('a host that speaks first is heard by a silent client', async () => {
  const { promise, resolve } = Promise.withResolvers<Socket>();
  const client = await tunnelTo(resolve, 'host');
  (await promise).write('welcome');
  expect(await read(client)).toBe('welcome');
});
