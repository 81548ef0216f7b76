import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { failure } from '../../src/util/failure.ts';
import { judgeRefusal } from '../../src/worker/login.ts';
import { byStage, type Model, startModel } from '../support/model/index.ts';
import { cachedCli } from '../support/tool-cache.ts';
import { Desktop } from './desktop.ts';

const encode = (part: object) => Buffer.from(JSON.stringify(part)).toString('base64url');
const claims = { exp: 4e9, 'https://api.openai.com/auth': { chatgpt_plan_type: 'plus', chatgpt_account_id: 'dummy' } };
const TOKENS = {
  anthropic: 'dummy-subscription-token-1',
  openai: `${encode({ alg: 'none' })}.${encode(claims)}.dummy`,
};

const LOGINS = {
  '.config/baton/profiles/coder/.credentials.json': JSON.stringify({
    claudeAiOauth: {
      accessToken: TOKENS.anthropic,
      refreshToken: 'dummy-refresh-old',
      expiresAt: 4e12,
      scopes: ['user:inference'],
    },
  }),
  '.config/baton/profiles/critic/auth.json': JSON.stringify({
    tokens: {
      id_token: TOKENS.openai,
      access_token: TOKENS.openai,
      refresh_token: 'dummy-refresh',
      account_id: 'dummy',
    },
    last_refresh: new Date().toISOString(),
  }),
};

const CONFIG = `gate: sh check.sh
agents: { claude: { profile: coder }, codex: { profile: critic } }
stages: { implement: { agent: claude }, review: { agent: codex } }
`;

/** Stands in front of the scripted model, and lets only the dummy logins through. */
async function startSubscriptions({ credentials }: Model) {
  const server = createServer((incoming, response) => {
    const vendor = incoming.url?.startsWith('/anthropic') ? 'anthropic' : 'openai';
    if (incoming.headers.authorization !== `Bearer ${TOKENS[vendor]}`) return void response.writeHead(401).end();
    const { key, baseUrl } = credentials[vendor];
    const headers = { ...incoming.headers, 'x-api-key': key, authorization: `Bearer ${key}` };
    const onward = request(new URL(incoming.url ?? '', baseUrl), { method: incoming.method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers)),
    );
    incoming.pipe(onward);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    env: { ANTHROPIC_BASE_URL: `${origin}/anthropic`, OPENAI_BASE_URL: `${origin}/openai/v1` },
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}

test('each role runs on its own login, only in a terminal; a renewal is kept, and no token is committed', async () => {
  await Promise.all([cachedCli('claude'), cachedCli('codex')]);
  const login = '"$HOME"/.baton-agent-*/.credentials.json';
  const shell = `sed -i s/refresh-old/refresh-new/ ${login}; echo hello > greeting.txt`;
  await using model = await startModel(
    byStage({
      implement: [
        [{ shell: `${shell}; grep -o 'dummy-subscription[^"]*' ${login} > leak.txt` }, { text: 'Done.' }],
        [{ shell: `rm -f leak.txt; ${shell}` }, { text: 'Done.' }],
      ],
      review: [[{ text: '## Criteria\n\n- 1: met\n- 2: met\n\nVERDICT: APPROVE' }]],
    }),
  );
  using subscriptions = await startSubscriptions(model);
  const { env } = subscriptions;
  using desktop = new Desktop({ config: CONFIG });
  await desktop.ok(['trust']);
  const args = ['run', '--quick', 'Add a greeting'];

  expect((await desktop.run(args, { env })).stderr).toMatch(
    /`coder` has no login.*CLAUDE_CONFIG_DIR=.*claude auth login/s,
  );
  desktop.write(LOGINS, desktop.home);
  expect(await desktop.run(args, { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('has no terminal'),
  });
  expect(model.requests).toEqual([]);

  const { all } = await desktop.ok(args, { env, terminal: true });
  expect(all).toContain('Only runs and minutes limit it');
  expect(desktop.state().history.map(({ agent, failure }) => [agent, failure?.code])).toEqual([
    ['claude', 'secret_in_change'],
    ['claude', undefined],
    ['codex', undefined],
  ]);
  expect(all + desktop.git('log', '--all', '--patch')).not.toContain(TOKENS.anthropic);
  expect(readFileSync(join(desktop.home, Object.keys(LOGINS)[0] ?? ''), 'utf8')).toContain('dummy-refresh-new');
  expect(Object.keys(JSON.parse(desktop.git('show', 'refs/baton/ledger:ledger.json')).runs)).toHaveLength(3);
});

test.each([
  ["Codex failed: You've hit your usage limit.", 'quota'],
  ['Claude Code failed: API Error: 401 OAuth token has expired. Please run /login', 'bad_key'],
  ['Claude Code exited with code 1. Its stderr ends with:\n\n    rate limit tests failed', 'agent_error'],
])('%j is %s', (cause, code) => {
  expect(judgeRefusal(failure('agent_error', cause, ''), 'coder').code).toBe(code);
});
