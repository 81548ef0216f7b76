// The settings that fit the sandbox to a project and to its company's network.
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { directory } from '../sandbox/harness.ts';
import { byStage, startModel } from '../support/model/index.ts';
import { byRetry, GREET } from '../support/sample.ts';
import { cachedCli } from '../support/tool-cache.ts';
import { CONFIG_PATH, configFile, startWorld } from '../support/world.ts';
import {
  need,
  npmPackage,
  PATH,
  PROXY_PASSWORD,
  run,
  serveFiles,
  startCompany,
  startPostgres,
} from './projects-services.ts';

test("the gate uses the job's database, a mounted directory and a variable, and the reviewer has no database", async (context) => {
  await need(context, 'PostgreSQL', 'command -v initdb && command -v psql');
  const { port, url } = await startPostgres();
  const fixtures = directory({ 'schema.sql': 'create table greetings (word text);\n' });
  const psql = 'psql "$DATABASE_URL" -v ON_ERROR_STOP=1';
  await using world = await startWorld({
    config: {
      sandbox: { ports: [port], mounts: [fixtures], env: ['DATABASE_URL'] },
      gate: [
        `${psql} -f ${fixtures}/schema.sql -c '\\copy greetings from greeting.txt'`,
        `test ! -w ${fixtures}/schema.sql && test -z "$UNLISTED"`,
      ],
    },
    agents: {
      implement: `${psql} -Atc "select 'hello'" > greeting.txt && echo Done.`,
      review: `${psql} -c 'select 1' || echo 'VERDICT: APPROVE'`,
    },
    run: { env: { PATH, DATABASE_URL: url, UNLISTED: 'yes' } },
  });
  const { log, outputs } = await world.label('pipeline:quick');
  expect(outputs.outcome, log).toBe('done');
  expect((await run('psql', [url, '-Atc', 'table greetings'], { env: { PATH } })).stdout).toBe('hello\n');
});

test("behind a company's proxy and CA, with a private registry, and a blocked host that the PR says how to allow", async () => {
  await cachedCli('codex');
  const token = 'registry-token-5b8f2d6a90';
  const [registry, downloads] = await Promise.all([serveFiles(`Bearer ${token}`), serveFiles()]);
  Object.assign(registry.files, await npmPackage('https://npm.corp.test', '@corp/greeter'));
  downloads.files['/fixture'] = 'hello\n';
  await using model = await startModel(
    byStage({ review: [[{ text: '## Criteria\n\n- 1: met\n- 2: met\n\nVERDICT: APPROVE' }]] }),
  );
  const { key, baseUrl } = model.credentials.openai;
  await using world = await startWorld({
    files: {
      'package.json': JSON.stringify({ dependencies: { '@corp/greeter': '1.0.0' } }),
      '.npmrc': `@corp:registry=https://npm.corp.test\n//npm.corp.test/:_authToken=\${NPM_TOKEN}\n`,
    },
    config: {
      network: { registries: [{ url: 'https://npm.corp.test', token_env: 'NPM_TOKEN' }] },
      gate: 'curl -fsS https://files.corp.test/fixture | cmp - greeting.txt',
      stages: { review: { agent: 'codex' } },
      limits: { max_retries: 1 },
    },
    agents: {
      // Reversed, so that redaction cannot hide a leak.
      implement: `node -p 'require("@corp/greeter")' > greeting.txt
        { env; cat ~/.npmrc; curl -s -X PUT https://npm.corp.test/package.tgz; } | rev > seen.txt; echo Done.`,
    },
  });
  const company = await startCompany({
    'git.corp.test': world.github.serverUrl,
    'api.corp.test': world.github.serverUrl,
    'models.corp.test': new URL(baseUrl).origin,
    'npm.corp.test': registry.origin,
    'files.corp.test': downloads.origin,
  });
  const options = {
    inputs: { 'openai-api-key': key, 'openai-base-url': 'https://models.corp.test/openai/v1' },
    env: {
      ...company.env,
      NPM_TOKEN: token,
      GITHUB_SERVER_URL: 'https://git.corp.test',
      GITHUB_API_URL: 'https://api.corp.test/api/v3',
      GITHUB_GRAPHQL_URL: 'https://api.corp.test/api/graphql',
    },
  };

  const first = await world.deliver(world.github.label(world.issue, 'pipeline:start'), options);
  expect(first.outputs.outcome, first.log).toBe('awaiting-approval');
  expect(company.seen).not.toContain('files.corp.test');
  const advice = /```yaml\n(network:[^`]+)```/.exec(world.said(world.pull).join('\n'))?.[1] ?? '';
  expect(parse(advice)).toEqual({ network: { allow: ['files.corp.test'] } });

  const config = parse(world.github.git.readFile('main', CONFIG_PATH));
  Object.assign(config.network, parse(advice).network);
  world.github.commit('main', { [CONFIG_PATH]: JSON.stringify(config) });
  const second = await world.deliver(world.github.comment(world.issue, '/approve-spec'), options);
  expect(second.outputs.outcome, second.log).toBe('done');
  expect(first.log + second.log).not.toContain('socket hang up');
  expect([...company.seen].sort()).toEqual(['api', 'files', 'git', 'models', 'npm'].map((name) => `${name}.corp.test`));
  expect(registry.requests.filter((request) => !request.startsWith('GET '))).toEqual([]);

  const seen = [...world.github.git.readFile(world.branch, 'seen.txt')].reverse().join('');
  expect(seen).toContain('NPM_TOKEN=added-outside-the-sandbox');
  expect(seen).toContain('This registry is read-only');
  const stored = world.github.git.run(['log', '--patch', '--all']);
  const everything = [seen, stored, first.log, first.summary, second.log, second.summary, ...world.said(world.pull)];
  for (const secret of [token, PROXY_PASSWORD]) expect(everything.join('\n')).not.toContain(secret);
});

test('a setup that the attempt broke is an ordinary failure, and what setup makes or rewrites is not committed', async () => {
  await using world = await startWorld({
    files: { 'setup.sh': 'echo made > product.txt; echo stamped >> README.md\n' },
    config: { setup: 'sh setup.sh', gate: 'test -e product.txt' },
    agents: {
      implement: byRetry(
        'echo "echo cannot build; exit 1" >> setup.sh; echo Done.',
        `grep -q "cannot build" .pipeline/feedback.md && sed -i 2d setup.sh && { ${GREET}; }`,
      ),
    },
  });
  const { log } = await world.label('pipeline:quick');
  expect(world.history(), log).toEqual(['implement:gate_failed', 'implement:COMPLETED', 'review:COMPLETED']);
  const changed = world.github.git.run(['diff', '--name-only', 'main', world.branch]);
  expect(changed.trim()).toBe('greeting.txt');
});

test('a gate that hangs is ended at `gate_minutes`', async () => {
  await using world = await startWorld({
    config: { gate: 'sleep 600', limits: { gate_minutes: 0.01, max_retries: 1 } },
  });
  const { log } = await world.label('pipeline:quick');
  expect(world.history(), log).toEqual(['implement:gate_failed']);
  expect(world.document('feedback.md')).toContain('`sleep 600` ran out of time');
});

test('a missing program stops the pipeline before the spec is paid for, and the step to add is shown', async () => {
  await using world = await startWorld({ config: { gate: ['false', 'frobnicate --all'] } });
  const { log, outputs } = await world.label('pipeline:start');
  expect([outputs.outcome, world.history()], log).toEqual(['human-needed', []]);
  expect(world.said().at(-1)).toMatch(/`frobnicate` was not found.*```yaml\n- run: sudo apt-get .* frobnicate/s);

  world.github.commit('main', configFile({}));
  expect((await world.comment('/retry')).outputs.outcome).toBe('awaiting-approval');
});

test('so does a program that a script of the gate calls, also with no spec', async () => {
  await using world = await startWorld({ files: { 'check.sh': 'frobnicate\n' } });
  const { log, outputs } = await world.label('pipeline:quick');
  expect([outputs.outcome, world.history()], log).toEqual(['human-needed', []]);
  expect(world.said().at(-1)).toMatch(/The gate cannot run on the base.*`frobnicate` was not found/s);
});
