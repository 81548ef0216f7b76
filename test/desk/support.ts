import { execFileSync } from 'node:child_process';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { Desk } from '../../src/desk/model/desk.ts';
import { cliPath } from '../support/built.ts';
import { GIT_ENV } from '../support/github/repository.ts';
import type { World } from '../support/world.ts';

export const CLI = cliPath();

/** The official client. `call` gives the parsed reply, and `data` throws if it is an error. */
export async function connect(transport: Transport) {
  const client = new Client({ name: 'test', version: '0' });
  await client.connect(transport);
  async function call(name: string, input: object = {}) {
    const { content, isError } = await client.callTool({ name, arguments: { ...input } });
    return { isError, ...JSON.parse((content as { text: string }[])[0]?.text ?? '') };
  }
  async function data(name: string, input: object = {}) {
    const reply = await call(name, input);
    if (reply.isError) throw new Error(reply.error);
    return reply.data;
  }
  return { client, call, data, [Symbol.asyncDispose]: () => client.close() };
}

function remoteOf({ github }: World, token = github.personalToken()): string {
  return github.cloneUrl.replace('//', `//x-access-token:${token}@`);
}

/** `baton mcp`, against the world's GitHub. */
export function personAgent(world: World, name: string, { token, env }: { token?: string; env?: object } = {}) {
  const args = [CLI, 'mcp', '--as', name, '--remote', remoteOf(world, token)];
  const settings = { ...GIT_ENV, ...env } as Record<string, string>;
  return connect(new StdioClientTransport({ command: process.execPath, args, env: settings, cwd: '/' }));
}

export function storedDesk({ github, issue }: World, number = issue): Desk {
  return Desk.parse(JSON.parse(github.git.readFile(`refs/baton/desk/${number}`, 'desk.json') ?? 'null'));
}

export function git(cwd: string, ...args: string[]): string {
  return execFileSync('git', args, { cwd, env: GIT_ENV, encoding: 'utf8', stdio: 'pipe' });
}

/** A shell command for a `command` agent: calls one of the desk's tools and prints the reply. */
export function deskCall(name: string, input: object = {}): string {
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: input } });
  return `curl -sS "$PIPELINE_DESK_URL" -H content-type:application/json -d '${body}'; echo`;
}
