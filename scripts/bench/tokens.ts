// The size of an agent's first request, which every later request of its run repeats.
import assert from 'node:assert/strict';
import { getEncoding } from 'js-tiktoken';
import { stringify } from 'yaml';
import { CLIS } from '../../src/agents/registry.ts';
import { CLI_VENDOR } from '../../src/config/schema.ts';
import { startSandbox } from '../../src/sandbox/bubblewrap.ts';
import { STAGES } from '../../src/stages/registry.ts';
import { workbench } from '../../test/agents/workbench.ts';
import { SILENT } from '../../test/support/log.ts';
import { byStage, type Model, startModel } from '../../test/support/model/index.ts';
import { FIRST_TIME, SLUGIFY_ISSUE, SLUGIFY_PROJECT } from '../../test/support/slugify.ts';
import { cachedCli, TOOL_CACHE } from '../../test/support/tool-cache.ts';
import { vendorInputs } from '../../test/support/vendors.ts';
import { startWorld } from '../../test/support/world.ts';
import type { Row } from './measure.ts';

const MEASURED_STAGES = ['spec', 'implement', 'review'] as const;
type Stage = (typeof MEASURED_STAGES)[number];

/** How each CLI runs with its own defaults, once it is told where its model is. It reads the prompt on stdin. */
const BARE = {
  claude: (url: string, key: string) => ({
    args: ['--print'],
    env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: key },
  }),
  codex: (url: string, key: string) => ({
    args: [
      ...['exec', '-c', 'model_provider="bare"'],
      ...['-c', `model_providers.bare={name="bare",base_url="${url}",env_key="CODEX_API_KEY"}`, '-'],
    ],
    env: { CODEX_API_KEY: key },
  }),
};
type Cli = keyof typeof BARE;

const READ_BY_MODEL = ['system', 'instructions', 'tools', 'messages', 'input'];
const SCHEMAS = ['input_schema', 'parameters'];

/** The texts in a part of a request. A tool's schema counts as its JSON. */
function textsOf(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return typeof value === 'string' ? [value] : [];
  return Object.entries(value).flatMap(([key, part]) => (SCHEMAS.includes(key) ? JSON.stringify(part) : textsOf(part)));
}

function promptOf(stage: Stage): string {
  return `Stage: ${stage}\n`;
}

/** The text of the stage's first request. Requests without tools, such as those for a title, are no part of a run. */
function firstRequest({ requests }: Model, stage: Stage): string {
  const text = requests
    .filter(({ body }) => JSON.stringify(body).includes('"tools":[{'))
    .map(({ body }) => textsOf(READ_BY_MODEL.map((key) => body[key])).join('\n'))
    .find((each) => each.includes(promptOf(stage).trim()));
  assert.ok(text, `No agent made a request for the stage ${stage}.`);
  return text;
}

async function runPipeline(model: Model, cli: Cli): Promise<void> {
  await using world = await startWorld({
    config: stringify({ stages: Object.fromEntries(MEASURED_STAGES.map((stage) => [stage, { agent: cli }])) }),
    files: SLUGIFY_PROJECT,
    issue: SLUGIFY_ISSUE,
    run: { inputs: vendorInputs(model, [CLI_VENDOR[cli]]) },
  });
  const { outputs, log } = await world.runThrough();
  assert.equal(outputs.outcome, 'done', log);
}

/** The CLI as Baton sets it up for the stage, but with a prompt of one line and no MCP server. */
async function withoutAdditions(cli: Cli, stage: Stage): Promise<string> {
  await using model = await startModel(() => [{ text: 'Done.' }]);
  using place = workbench(SLUGIFY_PROJECT);
  const request = { agent: { cli }, prompt: promptOf(stage), access: STAGES[stage].agent?.access ?? 'write' };
  await place.run(request, { credentials: model.credentials });
  return firstRequest(model, stage);
}

async function withDefaults(cli: Cli): Promise<string> {
  await using model = await startModel(() => [{ text: 'Done.' }]);
  using place = workbench(SLUGIFY_PROJECT);
  const { baseUrl, key } = model.credentials[CLI_VENDOR[cli]];
  const { args, env } = BARE[cli](baseUrl, key);
  const ports = [Number(new URL(baseUrl).port)];
  const config = { sandbox: { mounts: [], env: [], ports }, network: { allow: [], registries: [] } };
  const sandbox = await startSandbox({ env: process.env, config, log: SILENT });
  const { workspace, home } = place;
  await using session = await sandbox.open({
    workspace,
    home,
    access: 'write',
    network: 'registries',
    mounts: [TOOL_CACHE],
  });
  const { executable } = await cachedCli(cli);
  await session.run({ argv: [executable, ...args], env, stdin: promptOf('implement'), timeoutMs: 300_000 });
  return firstRequest(model, 'implement');
}

export async function tokens(): Promise<Row[]> {
  const encoding = getEncoding('o200k_base');
  const count = (text: string): number => encoding.encode(text, 'all').length;
  const figure = (number: number): string => number.toLocaleString('en');
  const rows: Row[] = [];
  for (const cli of Object.keys(BARE) as Cli[]) {
    await using model = await startModel(byStage(FIRST_TIME));
    await runPipeline(model, cli);
    const bare = count(await withDefaults(cli));
    for (const stage of MEASURED_STAGES) {
      const all = count(firstRequest(model, stage));
      const added = all - count(await withoutAdditions(cli, stage));
      rows.push({
        measure: `Tokens in the first request: ${stage}, ${CLIS[cli].title}`,
        baton: `${figure(all)}, of which Baton adds ${figure(added)}`,
        against: `the bare CLI: ${figure(bare)}`,
        result: `${(all / bare).toFixed(2)}x`,
      });
    }
  }
  return rows;
}
