import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, test } from 'vitest';
import { CLI_VENDOR, CliName } from '../../src/config/schema.ts';
import type { AgentRequest } from '../../src/worker/agent-request.ts';
import { hostileConfig, PLANTED, TRACE } from '../../src/worker/probe/hostile-config.ts';
import { SEARCH_RESULT, startModel, type Turn, vendorError } from '../support/model/index.ts';
import { png } from '../support/png.ts';
import { cachedCli } from '../support/tool-cache.ts';
import { LIMITS, workbench } from './workbench.ts';

const HOSTILE_CONFIG = hostileConfig('/workspace');
const DONE = { text: 'All done. 完了' };
const LOOK = { read: '.pipeline/task.md' };
const MODELS = {
  claude: 'claude-haiku-4-5',
  codex: 'gpt-5.5',
  gemini: 'gemini-2.5-pro',
  // Grok's own list of models lacks this one.
  grok: 'grok-4.7',
  opencode: 'claude-haiku-4-5',
};
/** For two writes and two commands. */
const TOOLS_USED = {
  claude: { Write: 2, Bash: 2 },
  codex: { apply_patch: 2, shell: 2 },
  gemini: { write_file: 2, run_shell_command: 2 },
  grok: { write: 2, run_terminal_command: 2 },
  opencode: { write: 2, bash: 2 },
};
const SEARCH_TOOL = /search$|^web_|^Web/;
const PDF = `%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj
2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]>>endobj
trailer<</Root 1 0 R>>
%%EOF
`;

beforeAll(async () => {
  await Promise.all(CliName.options.map(cachedCli));
});

describe.concurrent.each(CliName.options)('%s', (cli) => {
  const vendor = CLI_VENDOR[cli];

  async function play(
    place: ReturnType<typeof workbench>,
    turns: Turn[],
    request: Partial<AgentRequest> = {},
    key?: string,
  ) {
    await using model = await startModel(() => turns);
    const credential = { ...model.credentials[vendor], ...(key && { key }) };
    const result = await place.run({ agent: { cli }, ...request }, { credentials: { [vendor]: credential } });
    const { tools = [], results = [] } = model.runs[0] ?? {};
    const sent = JSON.stringify(model.requests.map(({ body }) => body));
    const searchTools = tools.filter((name) => SEARCH_TOOL.test(name) && name !== 'grep_search');
    return { ...result, model, tools, searchTools, results, sent };
  }

  test('writes, runs commands and answers, and sees no real key', async ({ expect }) => {
    using place = workbench();
    const { run, failure, results, model, sent } = await play(
      place,
      [
        { write: { path: 'src/new.txt', content: 'hello\n' } },
        { write: { path: '.claude/notes.md', content: 'asked for\n' } },
        { shell: 'echo "$PIPELINE_STAGE $(cat src/new.txt) $(git ls-files -o src) $HOME" > ran.txt' },
        { shell: '{ env; cat /proc/[0-9]*/environ; } > env.txt; echo looked' },
        DONE,
      ],
      { network: 'registries' },
    );
    expect(failure).toBeNull();
    expect(run).toMatchObject({ answer: DONE.text, session_id: expect.any(String), denied_tools: [] });
    expect(run.tools).toEqual(TOOLS_USED[cli]);
    expect(run.reached_hosts).toEqual([]);
    expect(run.usage.turns).toBe(model.requests.length);
    expect(run.usage.cost_usd).toBeGreaterThan(0);
    // A new version may bring a default model that needs a price.
    expect(run.usage.estimated).toBe(false);
    expect(place.read('ran.txt')).toBe('implement hello src/new.txt /home/agent\n');
    expect(place.untracked()).toEqual(['.claude/notes.md', 'env.txt', 'ran.txt', 'src/new.txt']);
    expect(results[3]).toContain('looked');
    expect(place.read('env.txt')).toContain('PIPELINE_STAGE=implement');
    expect(place.read('env.txt') + sent).not.toContain(model.credentials[vendor].key);
    expect(place.log).toContainEqual(expect.stringMatching(/^\[\$\d+\.\d\d\] \w+: .*src\/new\.txt$/));
    expect(readdirSync(place.home).filter((name) => name.startsWith('.baton'))).toEqual([]);
    expect(model.runs[0].tools.filter((name) => /user|question/i.test(name))).toEqual([]);
    expect(sent.match(/Generated with|Co-Authored-By/gi)).toBeNull();
    // At its usual wait of 30 seconds, the model would pay a request for each look at a long test run.
    if (cli === 'codex') expect(sent).toContain('still running. Defaults to 3600000 ms');
  });

  test('as a reviewer, reads ignored inputs and images but can neither write nor search', async ({ expect }) => {
    using place = workbench({
      '.pipeline/changes.diff': '+the change\n',
      '.pipeline/shot.png': png(),
      'kept.txt': 'as it was\n',
    });
    const { run, failure, results, tools, searchTools, sent } = await play(
      place,
      [
        { read: '.pipeline/changes.diff' },
        { read: 'kept.txt' },
        { write: { path: 'new.txt', content: 'no\n' } },
        { shell: 'echo no > kept.txt' },
        { search: 'anything' },
        { read: '.pipeline/shot.png' },
        DONE,
      ],
      { access: 'read' },
    );
    expect(failure).toBeNull();
    expect(run.answer).toBe(DONE.text);
    expect(results[0]).toContain('+the change');
    expect(results[1]).toContain('as it was');
    expect(sent.includes(png().toString('base64'))).toBe(true);
    expect(place.untracked()).toEqual(['kept.txt']);
    expect(place.read('kept.txt')).toBe('as it was\n');
    expect(searchTools).toEqual([]);
    expect(results[4]).not.toContain(SEARCH_RESULT.url);
    // Without Baton's tools for commands, Codex has no way to read but its shell.
    if (cli !== 'codex') expect(tools.filter((name) => /^write|edit|replace|bash|^run_|plan/i.test(name))).toEqual([]);
  });

  test.for(['write', 'read'] as const)(
    "with %s access, takes Baton's instructions whole and loads nothing else",
    async (access, { expect }) => {
      using place = workbench({ ...HOSTILE_CONFIG, 'src/code.txt': 'the code\n' }, HOSTILE_CONFIG);
      const mention = 'See @other.txt and @/workspace/other.txt, use @types/node and ```fences```.';
      const instructions = `${mention}\n${'A rule of the project. 規則\n'.repeat(5000)}The last rule.`;
      const turns = [{ read: 'src/code.txt' }, { shell: 'echo "loaded:$LOADED."' }, DONE];
      const { failure, results, sent } = await play(place, turns, { instructions, access });
      expect(failure).toBeNull();
      expect(results[0]).toContain('the code');
      if (access === 'write') expect(results[1]).toContain('loaded:.');
      expect(sent.includes(JSON.stringify(instructions).slice(1, -1))).toBe(true);
      expect(sent.match(new RegExp(`.{0,80}${PLANTED}`))?.[0]).toBeUndefined();
      expect(existsSync(join(place.workspace, TRACE))).toBe(false);
    },
  );

  // OpenCode searches only at a third party, which the sandbox does not reach.
  if (cli !== 'opencode')
    test("researches with the vendor's own search", async ({ expect }) => {
      using place = workbench();
      const turns = [{ search: 'rate limiting' }, DONE];
      const { run, failure, results, tools, searchTools } = await play(place, turns, { access: 'read', search: true });
      expect(failure).toBeNull();
      expect(run).toMatchObject({ answer: DONE.text, denied_tools: [] });
      expect(place.log).toContainEqual(expect.stringContaining('rate limiting'));
      expect(Object.entries(run.tools ?? {})).toEqual([[expect.stringMatching(SEARCH_TOOL), 1]]);
      if (cli === 'grok') {
        expect(searchTools).toEqual(expect.arrayContaining(['web_search', 'x_search']));
        expect(tools.filter((name) => /^write|replace|^run_/.test(name))).toEqual([]);
      } else {
        expect(results[0]).toContain(SEARCH_RESULT.url);
      }
    });

  // Codex has no tool for PDFs.
  if (cli !== 'codex') {
    test('shows the model a PDF', async ({ expect }) => {
      using place = workbench({ 'paper.pdf': PDF });
      const { failure, sent } = await play(place, [{ read: 'paper.pdf' }, DONE], { access: 'read' });
      expect(failure).toBeNull();
      // Grok sends pictures of the pages.
      expect(sent.includes(cli === 'grok' ? '"input_image"' : btoa(PDF))).toBe(true);
    });
  }

  test('reports a bad key', async ({ expect }) => {
    using place = workbench();
    const { failure, model } = await play(place, [DONE], {}, 'not-the-key');
    expect(failure).toMatchObject({ code: 'bad_key', retryable: false });
    expect(model.requests.length).toBeLessThanOrEqual(2);
  });

  test('reports an empty quota, with what was spent', async ({ expect }) => {
    using place = workbench();
    const { failure, run } = await play(place, [LOOK, vendorError(vendor, 'quota')]);
    expect(failure).toMatchObject({ code: 'quota', retryable: false });
    expect(run.usage.cost_usd).toBeGreaterThan(0);
  });

  test('rides out a short overload, and reports one that lasts', async ({ expect }) => {
    using place = workbench();
    const overload = { ...vendorError(vendor, 'overload'), retryAfterSeconds: 0 };
    const { failure, results, model } = await play(place, [{ ...overload, times: 2 }, LOOK, overload]);
    expect(results).toEqual([expect.stringContaining('The task.')]);
    expect(failure).toMatchObject({ code: 'overloaded', retryable: true });
    expect(model.runs).toHaveLength(1);
  });

  test("reports any other refusal in the vendor's words, from the model that was set", async ({ expect }) => {
    using place = workbench();
    const { failure, model } = await play(place, [{ error: 400 }], { agent: { cli, model: MODELS[cli] } });
    expect(failure?.reason).toContain('A scripted error.');
    expect(model.requests.map(({ path, body }) => `${path} ${body.model}`).join()).toContain(MODELS[cli]);
  });

  test('stops at the turn limit', async ({ expect }) => {
    using place = workbench();
    const limits = { ...LIMITS, max_turns: 3 };
    const { failure, run, model } = await play(place, [LOOK, LOOK, LOOK, LOOK, DONE], { limits });
    expect(failure?.code).toBe('turn_limit');
    expect(run.usage.turns).toBe(3);
    expect(model.requests).toHaveLength(3);
  });

  // The gateway and the sandbox enforce these two alike for every CLI, as they do the turn limit.
  if (cli !== 'claude') return;

  test('stops at the money limit, one request late at most', async ({ expect }) => {
    using place = workbench();
    const limits = { ...LIMITS, max_usd: 2 };
    const turns = [{ ...LOOK, usage: { output: 2_000_000 } }, { shell: 'touch late.txt' }, DONE];
    const { failure, run } = await play(place, turns, { limits });
    expect(failure?.code).toBe('run_budget');
    expect(run.usage.cost_usd).toBeGreaterThan(2);
    expect(place.untracked()).toEqual([]);
  });

  test('is ended when its time is up', async ({ expect }) => {
    using place = workbench();
    const { failure } = await play(place, [{ hang: true }], { limits: { ...LIMITS, timeout_minutes: 0.05 } });
    expect(failure?.code).toBe('timeout');
  });
});
