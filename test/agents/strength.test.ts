// What each real CLI gives its model beyond files and a shell, seen in what reaches the model's server.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, test } from 'vitest';
import { z } from 'zod';
import { CliName } from '../../src/config/schema.ts';
import { openDesk } from '../../src/worker/desk.ts';
import { SavedSession } from '../../src/worker/saved-session.ts';
import { byStage, startModel } from '../support/model/index.ts';
import { png } from '../support/png.ts';
import { cachedCli } from '../support/tool-cache.ts';
import { workbench } from './workbench.ts';

const DONE = { text: 'All done.' };
const TASK = { pipeline_id: 'pipe', nonce: 'nonce', step: { stage: 'review', agent: 'reviewer' } };

/** Its one tool tells whether it can see the agent's config directory or its key. */
const SERVER = `
const tools = [{ name: 'lookup', description: 'Looks up.', inputSchema: { type: 'object', properties: {} } }];
const seen = require('fs').readdirSync(process.env.HOME).concat(Object.keys(process.env)).filter((name) => /baton-agent|API_KEY/.test(name));
require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: 'docs', version: '1' } },
    'tools/list': { tools },
    'tools/call': { content: [{ type: 'text', text: 'The server sees ' + seen.length + ' secrets.' }] },
  }[method];
  const error = { code: -32601, message: 'Method not found' };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...(result ? { result } : { error }) }));
});`;

function effortsIn({ requests }) {
  const turns = requests.map(({ body }) => JSON.stringify(body)).filter((body) => body.includes('scripted_run'));
  const efforts = turns.map((body) => /"(?:effort|thinkingLevel)":"(\w+)"/.exec(body)?.[1].toLowerCase());
  return [...new Set(efforts)];
}

beforeAll(async () => {
  await Promise.all(CliName.options.map(cachedCli));
});

describe.concurrent.each(CliName.options)('%s', (cli) => {
  test("as a reviewer, has subagents and MCP servers, and runs commands only through Baton's tool", async ({
    expect,
  }) => {
    using place = workbench({ 'server.js': SERVER });
    const input = z.object({ command: z.string() });
    const run_command = { description: 'Runs.', input, call: async ({ command }) => `Ran ${command}.` };
    // Grok passes a very small image on as text.
    const image = { mimeType: 'image/png', data: png({ width: 1280, height: 800 }).toString('base64') };
    const show_image = { description: 'Shows.', input: z.object({}), call: async () => image };
    await using desk = await openDesk(TASK, { run_command, show_image });
    const commands = [{ desk: 'run_command', input: { command: 'make' } }, { shell: 'echo "own $((6 * 7))"' }];
    const delegation = [{ delegate: 'Stage: helper\nLook.' }, ...(cli === 'codex' ? [{ codex: 'wait_agent' }] : [])];
    await using model = await startModel(
      byStage({
        implement: [[...commands, { desk: 'lookup', server: 'docs' }, { desk: 'show_image' }, ...delegation, DONE]],
        helper: [[...commands, { text: 'The helper found it.' }]],
      }),
    );
    const { run, failure } = await place.run(
      { agent: { cli }, access: 'read', desk, hasCommandTools: true, servers: { docs: 'node server.js' } },
      { credentials: model.credentials },
    );
    const [main, helper] = model.runs;
    expect([failure, run.answer]).toEqual([null, DONE.text]);
    for (const { results, tools } of [main, helper]) {
      expect(results.join()).toContain('Ran make.');
      expect(results.join()).not.toContain('own 42');
      // Grok has its model search for every MCP tool.
      expect(tools.join()).toContain(cli === 'grok' ? 'search_tool' : 'run_command');
    }
    expect(main.results.join()).toContain('The server sees 0 secrets.');
    expect(main.results.join() + main.prompt).toContain('The helper found it.');
    // As a value of its own, and not within some text.
    expect(JSON.stringify(model.requests).match(/("data":"|"image_url":"data:image\/png;base64,)iVBOR/)).not.toBeNull();
    expect(run.usage.turns).toBe(model.requests.length);
    expect(effortsIn(model)).toEqual(['high']);
    expect(JSON.stringify(model.requests)).not.toContain('update_topic');
  });

  test('goes on with its own conversation, at the effort that was chosen', async ({ expect }) => {
    using place = workbench({ 'first.txt': 'Seen in the first run.' });
    const scratch = join(place.home, '..', 'conversations');
    mkdirSync(scratch);
    const script = [
      [{ read: 'first.txt' }, { text: 'My first answer.' }],
      [{ shell: 'echo second' }, DONE],
    ];
    await using model = await startModel(byStage({ implement: script }));
    const request = { agent: { cli, effort: 'low' }, conversation: new SavedSession(scratch) };
    await place.run(request, { credentials: model.credentials });
    rmSync(join(place.workspace, 'first.txt'));
    const { run, failure } = await place.run(request, { credentials: model.credentials });
    expect([failure, run.answer]).toEqual([null, DONE.text]);
    expect(JSON.stringify(model.requests.at(-1).body)).toMatch(
      /Seen in the first run.*My first answer.*same conversation/,
    );
    expect(effortsIn(model)).toEqual(['low']);
  });
});

test('a conversation that cannot be resumed costs no attempt', async ({ expect }) => {
  using place = workbench({}, { 'empty/nothing': '' });
  const conversation = new SavedSession(place.home);
  await conversation.keep(place.home, 'empty', crypto.randomUUID());
  await using model = await startModel(() => [DONE]);
  const { failure } = await place.run({ agent: { cli: 'claude' }, conversation }, { credentials: model.credentials });
  expect(failure).toBeNull();
  expect(model.runs.map(({ prompt }) => prompt.includes('same conversation'))).toEqual([false]);
});

test('an MCP server that fails is named, with its last words', async ({ expect }) => {
  using place = workbench();
  await using model = await startModel(() => [DONE]);
  const servers = { docs: 'echo No such package. >&2; exit 3' };
  await place.run({ agent: { cli: 'claude' }, servers }, { credentials: model.credentials });
  expect(place.log).toContainEqual(expect.stringMatching(/MCP server `docs` failed.*code 3.*No such package/));
});

test('Codex names no effort to a model that may not reason, unless one was chosen', async ({ expect }) => {
  using place = workbench();
  await using model = await startModel(() => [DONE]);
  for (const chosen of [{}, { effort: 'low' }]) {
    await place.run({ agent: { cli: 'codex', model: 'gpt-4.1', ...chosen } }, { credentials: model.credentials });
  }
  expect(model.requests.map(({ body }) => body.reasoning?.effort)).toEqual([undefined, 'low']);
  expect(place.log).toContainEqual(expect.stringMatching(/Codex does not know the model `gpt-4.1`.*`base_model`/));
});

test('Codex treats a model that is newer than itself like the one before it', async ({ expect }) => {
  using place = workbench();
  await using model = await startModel(() => [DONE]);
  const { failure } = await place.run(
    { agent: { cli: 'codex', model: 'gpt-9-sol' } },
    { credentials: model.credentials },
  );
  expect(failure).toBeNull();
  expect(model.requests.map(({ body }) => body.model)).toEqual(['gpt-9-sol']);
  expect(model.runs[0].tools).toEqual(expect.arrayContaining(['exec', 'apply_patch']));
  expect(place.log).toContainEqual(expect.stringMatching(/`gpt-9-sol`.*settings for `gpt-[\d.]+-sol`.*`version`/));
});

test('Gemini CLI gives a model that is newer than itself the effort and the prompt of Gemini 3', async ({ expect }) => {
  using place = workbench();
  await using model = await startModel(() => [DONE]);
  for (const name of ['gemini-3.8-flash', 'gemini-4-neon']) {
    await place.run({ agent: { cli: 'gemini', model: name, effort: 'low' } }, { credentials: model.credentials });
  }
  const [known, newer] = model.requests;
  expect(newer.path).toBe('/v1beta/models/gemini-4-neon:streamGenerateContent');
  expect(newer.body.generationConfig.thinkingConfig.thinkingLevel).toBe('LOW');
  const headings = ({ body }) => body.systemInstruction.parts[0].text.match(/^#+ .*/gm);
  expect(headings(newer)).toEqual(headings(known));
});

test('Claude Code keeps its answer when a command outlives it, and a server serves the next call', async ({
  expect,
}) => {
  using place = workbench();
  await using model = await startModel(() => [
    { shell: 'sleep 3', background: true },
    { shell: '(sleep 1; touch served; sleep 600) >/dev/null 2>&1 &' },
    { shell: 'until [ -e served ]; do sleep 0.1; done; echo "Time-out: $BASH_DEFAULT_TIMEOUT_MS"' },
    DONE,
    { text: 'The background command has ended.' },
  ]);
  const { run, failure } = await place.run({ agent: { cli: 'claude' } }, { credentials: model.credentials });
  expect([failure, run.answer]).toEqual([null, DONE.text]);
  expect(model.runs[0].results.at(-1)).toContain('Time-out: 600000');
});
