import { existsSync, mkdirSync, readdirSync, readlinkSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { AgentRun, NO_USAGE } from '../../src/formats/results.ts';
import { startSandbox } from '../../src/sandbox/bubblewrap.ts';
import { BatonError } from '../../src/util/failure.ts';
import { LIMITS as SIZES } from '../../src/util/limits.ts';
import { LIMITS, workbench } from '../agents/workbench.ts';
import { options } from '../sandbox/harness.ts';
import { byStage, startModel } from '../support/model/index.ts';

describe('a command agent', () => {
  test('gets a long prompt on stdin and the variables, and answers on stdout', async () => {
    using place = workbench();
    const prompt = '語'.repeat(100_000);
    const command = 'echo working >&2; echo "$PIPELINE_STAGE" > made.txt; cat';
    const { run, failure } = await place.run({ agent: { command }, prompt });
    expect(failure).toBeNull();
    expect(AgentRun.parse(run)).toMatchObject({ answer: prompt, session_id: null, usage: NO_USAGE });
    expect(place.read('made.txt')).toBe('implement\n');
    expect(place.log).toEqual(['working']);
  });

  test('fails with the end of its stderr, and keeps its last words', async () => {
    using place = workbench();
    const { run, failure } = await place.run({ agent: { command: 'echo Halfway.; echo It broke. >&2; exit 3' } });
    expect(failure).toMatchObject({ code: 'agent_error', reason: expect.stringMatching(/code 3.*It broke\.$/s) });
    expect(run.answer).toBe('Halfway.\n');
  });

  test('may colour its answer', async () => {
    using place = workbench();
    const { run } = await place.run({ agent: { command: "printf '\\033[1;32mVERDICT: APPROVE\\033[0m'" } });
    expect(run.answer).toBe('VERDICT: APPROVE');
  });

  test('may fill the answer to its last byte', async () => {
    using place = workbench();
    const { run, failure } = await place.run({ agent: { command: `yes | head -c ${SIZES.answerBytes}` } });
    expect(failure).toBeNull();
    expect(run.answer).toHaveLength(SIZES.answerBytes);
  });

  test('is ended at once by an endless answer', async () => {
    using place = workbench();
    const { run, failure } = await place.run({ agent: { command: "yes | tr -d '\\n'" } });
    expect(failure?.code).toBe('too_large');
    expect(run.answer.length).toBeLessThanOrEqual(SIZES.answerBytes);
  });

  test.each(['yes chatter', "yes chatter | tr -d '\\n'"])('may put 100 MB on stderr: %s', async (noise) => {
    using place = workbench();
    const command = `{ ${noise} | head -c 100000000; echo; echo The cause.; } >&2; exit 1`;
    const { failure } = await place.run({ agent: { command } });
    expect(failure?.reason).toMatch(/The cause\.$/);
    expect(failure?.reason.length).toBeLessThan(4000);
    expect(place.log.join('').length).toBeLessThan(10_000);
  });

  test('is told which limit of the sandbox it hit, and its files stay', async () => {
    using place = workbench();
    const sandbox = await startSandbox({ ...options(), limits: { processes: 20 } });
    const command = 'echo work > made.txt; for n in $(seq 40); do sleep 10 & done; wait';
    expect((await place.run({ agent: { command } }, { sandbox })).failure).toMatchObject({
      code: 'resource_limit',
      retryable: true,
      reason: expect.stringContaining('more than 20 processes'),
    });
    expect(place.read('made.txt')).toBe('work\n');
  });

  test('times out', async () => {
    using place = workbench();
    const limits = { ...LIMITS, timeout_minutes: 0.01 };
    const { failure } = await place.run({ agent: { command: 'sleep 600' }, limits });
    expect(failure).toMatchObject({ code: 'timeout', reason: expect.stringContaining('0.01-minute') });
  });

  test('does not start once it has been interrupted', async () => {
    using place = workbench();
    const { failure } = await place.run({ agent: { command: 'touch made.txt' }, signal: AbortSignal.abort() });
    expect(failure?.code).toBe('interrupted');
    expect(place.untracked()).toEqual([]);
  });

  test("returns a sandbox's fault", async () => {
    using place = workbench();
    const fault = new BatonError('sandbox_unavailable', 'No sandbox.', 'Install one.');
    const sandbox = { confined: true, open: () => Promise.reject(fault) };
    expect((await place.run({ agent: { command: 'true' } }, { sandbox })).failure).toEqual(fault.failure);
  });
});

describe('a vendor CLI', () => {
  test('is not even installed without its key', async () => {
    using place = workbench();
    const toolCache = join(place.home, 'tools');
    const { failure } = await place.run(
      { agent: { cli: 'grok' } },
      { toolCache, credentials: { openai: { key: 'k' } } },
    );
    expect(failure).toMatchObject({ code: 'missing_key', remedy: expect.stringContaining('`xai-api-key`') });
    expect(existsSync(toolCache)).toBe(false);
  });

  test('is interrupted in the middle of a request, and still charged', async () => {
    using place = workbench();
    await using model = await startModel(() => [{ read: '.pipeline/task.md' }, { hang: true }]);
    const controller = new AbortController();
    const { credentials } = model;
    const running = place.run({ agent: { cli: 'claude' }, signal: controller.signal }, { credentials });
    await vi.waitUntil(() => model.requests.length === 2, 200_000);
    controller.abort();
    const { run, failure } = await running;
    expect(failure?.code).toBe('interrupted');
    expect(run.usage.cost_usd).toBeGreaterThan(0);
  });

  test('runs twice in one home, and writes through no link that was left there', async () => {
    using place = workbench();
    const elsewhere = join(place.home, '..', 'elsewhere');
    mkdirSync(elsewhere);
    symlinkSync(elsewhere, join(place.home, '.codex'));
    await using model = await startModel(byStage({ implement: [[{ text: 'First.' }], [{ text: 'Second.' }]] }));
    for (const answer of ['First.', 'Second.']) {
      const { run } = await place.run({ agent: { cli: 'codex' } }, { credentials: model.credentials });
      expect(run.answer).toBe(answer);
    }
    expect(readdirSync(elsewhere)).toEqual([]);
  });

  test('leaves a GEMINI.md that links to AGENTS.md unread and unchanged', async () => {
    using place = workbench({ 'AGENTS.md': 'Rules from the branch.' });
    symlinkSync('AGENTS.md', join(place.workspace, 'GEMINI.md'));
    await using model = await startModel(() => [{ text: 'Done.' }]);
    const { failure } = await place.run({ agent: { cli: 'gemini' } }, { credentials: model.credentials });
    expect(failure).toBeNull();
    expect(JSON.stringify(model.requests).includes('Rules from the branch.')).toBe(false);
    expect(readlinkSync(join(place.workspace, 'GEMINI.md'))).toBe('AGENTS.md');
  });

  test('has what the gateway refused among its denied tools', async () => {
    using place = workbench();
    const body = JSON.stringify({
      model: 'claude-haiku-4-5',
      tools: [{ type: 'web_search_20250305', name: 'web_search' }],
    });
    const init = `{ method: "POST", headers: { "x-api-key": process.env.ANTHROPIC_API_KEY }, body: ${JSON.stringify(body)} }`;
    const shell = `node -e 'fetch(process.env.ANTHROPIC_BASE_URL + "/v1/messages", ${init})'`;
    await using model = await startModel(() => [{ shell }, { text: 'Done.' }]);
    const { run } = await place.run({ agent: { cli: 'claude' } }, { credentials: model.credentials });
    expect(run.denied_tools).toEqual([expect.stringContaining('web_search')]);
  });
});
