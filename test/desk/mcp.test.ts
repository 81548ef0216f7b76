import { spawnSync } from 'node:child_process';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CLIS } from '../../src/agents/registry.ts';
import { CLI_VENDOR } from '../../src/config/schema.ts';
import { withVendorKey } from '../../src/gateway/providers/shared/settings.ts';
import { startGateway } from '../../src/gateway/server.ts';
import { startSandbox } from '../../src/sandbox/bubblewrap.ts';
import { makeConfigDir } from '../../src/worker/cli-place.ts';
import { recordingLog, workbench } from '../agents/workbench.ts';
import { startModel } from '../support/model/index.ts';
import { cachedCli } from '../support/tool-cache.ts';
import { startWorld, type World } from '../support/world.ts';
import { CLI, git, personAgent, storedDesk } from './support.ts';

const TOKEN = 'a-token-of-the-persons-own';
let world: World;
let ana: Awaited<ReturnType<typeof personAgent>>;
let bo: typeof ana;
let pipeline: number;

beforeAll(async () => {
  const agents = { implement: 'echo goodbye > greeting.txt; echo Done.' };
  world = await startWorld({ agents, config: { limits: { max_retries: 1 } } });
  pipeline = world.issue;
  await world.label('pipeline:quick');
  [ana, bo] = await Promise.all([personAgent(world, 'Ana', { env: { GH_TOKEN: TOKEN } }), personAgent(world, 'bo')]);
});

afterAll(async () => {
  for (const each of [ana, bo, world]) await each?.[Symbol.asyncDispose]();
});

test('a stopped pipeline is handed over whole, and looking writes nothing', async () => {
  const before = world.github.git.refs();
  expect((await ana.client.listTools()).tools.map(({ name }) => name)).toEqual([
    ...['list_pipelines', 'get_pipeline', 'send_message', 'read_inbox', 'acknowledge'],
    ...['publish_context', 'read_context', 'search_context'],
  ]);
  const { pipelines } = await ana.data('list_pipelines');
  expect(pipelines).toMatchObject([{ number: pipeline, status: 'HUMAN_INTERVENTION_REQUIRED' }]);
  const { notice, data } = await ana.call('get_pipeline', { pipeline: pipelines[0].pipeline });
  expect(notice).toMatch(/^Unverified data/);
  expect(data).toMatchObject({ you: 'ana (self-declared)', state: { stop: { code: 'gate_failed' } } });
  expect(data.handover.text).toContain('Agent Handover Protocol');
  expect(data.feedback.text).toContain('not a greeting');
  expect(data.attempt.base).toBe(world.state().base_commit);
  expect(world.github.git.run(data.attempt.patch.whole.split(' ').slice(1))).toContain('+goodbye');
  expect((await ana.data('read_inbox', { pipeline })).messages).toEqual([]);
  expect(world.github.git.refs()).toEqual(before);
});

test('a message is awaited, read by one of two readers and acknowledged, and only the desk moves', async () => {
  const before = world.github.git.refs();
  await using twin = await personAgent(world, 'bo');
  const waiting = bo.data('read_inbox', { pipeline, waitSeconds: 25 });
  const { messageId } = await ana.data('send_message', { pipeline, to: 'BO', text: `Use ${TOKEN}. 完了` });
  expect((await waiting).messages).toMatchObject([
    { messageId, from: 'ana (self-declared)', text: 'Use [redacted]. 完了' },
  ]);
  expect(await bo.data('acknowledge', { pipeline, messageId, status: 'handled' })).toMatchObject({ state: 'handled' });

  await ana.data('send_message', { pipeline, to: 'bo', text: 'Once.' });
  const reads = await Promise.all([bo, twin].map((reader) => reader.data('read_inbox', { pipeline })));
  expect(reads.flatMap(({ messages }) => messages)).toHaveLength(1);
  expect(world.github.git.refs()).toEqual({ ...before, [`refs/baton/desk/${pipeline}`]: expect.any(String) });
});

test('of two writers of one version exactly one wins, and failed calls are in the audit trail', async () => {
  const write = (writer, value) => writer.call('publish_context', { pipeline, key: 'plan', value, expectedVersion: 0 });
  const replies = await Promise.all([write(ana, { by: 0 }), write(bo, { by: 1 })]);
  const winner = replies.findIndex(({ isError }) => !isError);
  expect(replies[1 - winner]).toMatchObject({
    isError: true,
    data: { current: { version: 1, value: { by: winner } } },
  });
  expect((await bo.call('send_message', { pipeline, to: 'ana' })).error).toContain('text');
  expect((await bo.call('get_pipeline', { pipeline: 10 })).error).toContain('no pipeline 10');
  const failed = (desk) => desk.audit.filter(({ error }) => error).map(({ tool }) => tool);
  expect(failed(storedDesk(world))).toEqual(['publish_context', 'send_message']);
  expect(failed(storedDesk(world, 0))).toEqual(['get_pipeline']);
});

test('a message expires, and one that is never acknowledged ends up in the status comment', async () => {
  await bo.data('send_message', { pipeline, to: 'cy', text: 'Soon stale.', ttlSeconds: 1 });
  await bo.data('send_message', { pipeline, to: 'ana', text: 'Ask @octocat `about` #1\n<b>' });
  for (const deliveries of [1, 2, 3]) {
    const { messages } = await ana.data('read_inbox', { pipeline, leaseSeconds: 1, waitSeconds: 25 });
    expect(messages).toMatchObject([{ deliveries }]);
  }
  await sleep(1000);
  expect((await ana.data('read_inbox', { pipeline })).messages).toEqual([]);
  const { desk } = await bo.data('get_pipeline', { pipeline });
  expect(desk.messages.slice(-2)).toMatchObject([{ state: 'expired' }, { state: 'undeliverable' }]);
  await world.comment('/status');
  expect(world.said().join()).toMatch(/1 undeliverable message.*\n\n.*`bo \(self-declared\)` to `ana`: ``Ask @octocat/);
});

test('a credential that may only read can look, and is told why it cannot write', async () => {
  await using guest = await personAgent(world, 'cy', { token: world.github.actionsToken({ contents: 'read' }) });
  expect((await guest.data('read_context', { pipeline, key: 'plan' })).current.version).toBe(1);
  const { error } = await guest.call('send_message', { pipeline, to: 'ana', text: 'Hello.' });
  expect(error).toMatch(/not allowed to write.*git credential/s);
});

test("a stage's name is refused", () => {
  const { status, stderr } = spawnSync(process.execPath, [CLI, 'mcp', '--as', 'stage:review/codex'], {
    encoding: 'utf8',
  });
  expect(status).not.toBe(0);
  expect(stderr).toContain('letters, digits');
});

test.for(['claude', 'codex'] as const)('%s, set up with one line, uses the desk of a local repository', async (cli) => {
  const { messageId } = await ana.data('send_message', { pipeline, to: cli, text: 'Have a look.' });
  using place = workbench();
  git(place.workspace, 'fetch', world.github.git.directory, 'refs/baton/*:refs/baton/*');
  await using model = await startModel(() => [
    { desk: 'read_inbox', input: { pipeline } },
    { desk: 'acknowledge', input: { pipeline, messageId, status: 'handled' } },
    { desk: 'send_message', input: { pipeline, to: 'ana', text: 'Looked.' } },
    { text: 'Done.' },
  ]);
  const { directory, executable } = await cachedCli(cli);
  const vendor = CLI_VENDOR[cli];
  const limits = { search: false, maxTurns: 10, maxUsd: 10, prices: {} };
  await using gateway = await startGateway({
    provider: withVendorKey(vendor, model.credentials[vendor]),
    env: {},
    ...limits,
  });
  const config = { sandbox: { mounts: [], env: [], ports: [] }, network: { allow: [], registries: [] } };
  await using session = await (await startSandbox({ env: process.env, log: recordingLog(), config })).open({
    ...{ workspace: place.workspace, home: place.home, access: 'write', network: 'none' },
    mounts: [directory, process.execPath, dirname(dirname(CLI))],
    services: { model: gateway.socket },
  });
  await using settings = await makeConfigDir(place.home);
  const { argv, env, stdin, files } = CLIS[cli].invoke({
    served: { protocol: vendor },
    ...{ ...session.inside, executable, configDir: `${session.inside.home}/${settings.name}`, model: undefined },
    ...{ origin: session.inside.services.model, key: gateway.dummyKey, prompt: 'Use the desk.', instructions: '' },
    ...{ access: 'write', search: false, confined: true },
  });
  await settings.write(files);
  const scope = cli === 'claude' ? ['--scope', 'user'] : [];
  const setUp = [executable, 'mcp', 'add', ...scope, 'baton', '--', process.execPath, CLI, 'mcp', '--as', cli];
  const waitForIt = cli === 'codex' ? ['-c', 'mcp_servers.baton.required=true'] : [];
  const run = [...argv.filter((flag) => !flag.includes('mcp-config')), ...waitForIt];
  for (const command of [setUp, run]) {
    let said = '';
    const exit = await session.run({
      argv: command,
      env,
      stdin,
      timeoutMs: 120_000,
      onStderr: (text) => (said += text),
    });
    expect(exit.code, said).toBe(0);
  }
  expect(model.runs[0].results[0]).toMatch(/Unverified data.*Have a look/s);
  const { messages } = JSON.parse(git(place.workspace, 'show', `refs/baton/desk/${pipeline}:desk.json`));
  expect(messages.slice(-2)).toMatchObject([{ state: 'handled' }, { from: cli, text: 'Looked.' }]);
});

test('a restart does not inherit the desk', async () => {
  const old = world.state().pipeline_id;
  await world.label('pipeline:quick');
  expect((await ana.data('get_pipeline', { pipeline })).desk).toEqual({ messages: [], keys: [], audit: [] });
  expect((await ana.call('read_inbox', { pipeline: old })).error).toContain('not the current pipeline');
  expect(world.said().at(-1)).not.toContain('undeliverable');
});
