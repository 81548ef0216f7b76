import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Lines, Monitor } from '../../src/agents/monitor.ts';
import { CLIS } from '../../src/agents/registry.ts';
import { CliName } from '../../src/config/schema.ts';
import { LIMITS } from '../../src/util/limits.ts';
import { recordingLog } from './workbench.ts';

function follow(cli: CliName, events: unknown[], { code = 0, stderr = '' } = {}) {
  const log: string[] = [];
  const monitor = new Monitor(CLIS[cli], recordingLog(log));
  monitor.stderr(stderr);
  monitor.stdout(events.map((event) => (typeof event === 'string' ? event : JSON.stringify(event))).join('\n'));
  const failure = monitor.close({ code, ended: 'exited' });
  const { answer, sessionId, denied, tools } = monitor.transcript;
  const overflowed = monitor.overflowed.aborted;
  return { failure, answer, sessionId, denied: [...denied], tools: [...tools], log, overflowed };
}

const assistant = (...content: object[]) => ({ type: 'assistant', message: { content } });
const result = (fields: object) => ({ type: 'result', subtype: 'success', is_error: false, ...fields });
const item = (fields: object) => ({ type: 'item.completed', item: fields });
const delta = (content: string) => ({ type: 'message', role: 'assistant', content, delta: true });

test.each([
  ['TITLE: One', ['TITLE: One', 'The server has stopped.']],
  ['TITLE: Two', ['TITLE: One', 'TITLE: Two', 'The server has stopped.']],
  ['Two', ['One', 'Two']],
])('the answer is %j when Claude Code gives the results %j', (answer, results) => {
  const monitor = new Monitor(CLIS.claude, recordingLog(), (message) => message.startsWith('TITLE:'));
  for (const text of results) monitor.stdout(`${JSON.stringify(result({ result: text }))}\n`);
  expect(monitor.transcript.answer).toBe(answer);
});

describe('an answer that Claude Code had the model go on with', () => {
  const text = (words: string) => ({ type: 'text', text: words });
  const call = { type: 'tool_use', name: 'Read', input: {} };
  const goOn = { type: 'user', isSynthetic: true, message: { content: [text('Output token limit hit. Resume.')] } };
  const bySubagent = (event: object) => ({ ...event, parent_tool_use_id: 'toolu_1' });
  const ending = [assistant(text('End.')), result({ result: 'End.' })];

  test.each([
    ['One.\nTwo.\nEnd.', [assistant(text('One.')), goOn, assistant(text('Two.')), goOn]],
    ['One.\nEnd.', [assistant(text('One.')), bySubagent(assistant(text('Other.'), call)), goOn]],
    ['End.', [assistant(text('One.')), goOn, assistant(call)]],
    ['End.', [assistant(text('One.'), call), goOn]],
    ['End.', [assistant(text('One.')), bySubagent(goOn)]],
  ])('is %j (%#)', (answer, events) => {
    expect(follow('claude', [...events, ...ending]).answer).toBe(answer);
  });
});

describe.each(['claude', 'grok'] as const)('%s', (cli) => {
  test('gives the answer, the session, the denials and one line for each tool call', () => {
    const denial = { tool_name: 'Bash', tool_input: { command: 'make' } };
    const seen = follow(cli, [
      { type: 'system', subtype: 'init', session_id: 's1' },
      assistant({ type: 'thinking' }, { type: 'tool_use', name: 'Bash', input: { command: 'a\n::error::b' } }),
      result({ result: 'Done.', permission_denials: [denial] }),
    ]);
    expect(seen).toMatchObject({ failure: null, answer: 'Done.', sessionId: 's1', denied: ['Bash: make'] });
    expect(seen.log).toEqual(['[$0.00] Bash: a ::error::b']);
  });

  test('counts every call, and bounds the names that a model makes up', () => {
    const call = (name: string) => assistant({ type: 'tool_use', name, input: {} });
    const invented = Array.from({ length: 60 }, (_, index) => `${index}\n${'x'.repeat(500)}`);
    const { tools } = follow(cli, ['Read', 'constructor', ...invented, 'Read'].map(call));
    expect(tools.slice(0, 3)).toEqual([
      ['Read', 2],
      ['constructor', 1],
      [`0 ${'x'.repeat(97)}…`, 1],
    ]);
    expect(tools.slice(50)).toEqual([['(other tools)', 12]]);
  });

  test('takes `success` with `is_error` for a failure, whatever the exit code and stderr say', () => {
    const error = 'Prompt is too long';
    const events = [
      assistant({ type: 'text', text: 'Halfway.' }),
      { ...assistant({ type: 'text', text: error }), error: 'invalid_request' },
      result({ is_error: true, result: error }),
    ];
    const { failure, answer } = follow(cli, events, { stderr: 'warning: no locale' });
    expect(failure).toMatchObject({ code: 'agent_error', reason: `${CLIS[cli].title} failed: ${error}` });
    expect(answer).toBe('Halfway.');
  });

  test.each([
    [{ subtype: 'error_during_execution', is_error: true, errors: ['It broke.'] }, 'It broke.'],
    [{ stop_reason: 'cancelled', result: '' }, 'cancelled'],
  ])('fails on %j', (fields, reason) => {
    expect(follow(cli, [result(fields)]).failure?.reason).toContain(reason);
  });
});

describe('codex', () => {
  test('keeps the last message, and passes over errors that it recovered from', () => {
    const seen = follow('codex', [
      { type: 'thread.started', thread_id: 't1' },
      item({ type: 'agent_message', text: 'Looking.' }),
      { type: 'error', message: 'Reconnecting... 1/2' },
      item({ type: 'file_change', changes: [{ path: 'a.txt' }], status: 'failed' }),
      item({ type: 'agent_message', text: 'Done.' }),
      { type: 'turn.completed' },
    ]);
    expect(seen).toMatchObject({ failure: null, answer: 'Done.', sessionId: 't1', denied: ['apply_patch: a.txt'] });
  });

  test('counts a command once, and a patch of two files once', () => {
    const command = { type: 'command_execution', command: 'ls', status: 'completed' };
    const patch = item({ type: 'file_change', changes: [{ path: 'a' }, { path: 'b' }], status: 'completed' });
    const { tools, log } = follow('codex', [{ type: 'item.started', item: command }, item(command), patch]);
    expect(Object.fromEntries(tools)).toEqual({ shell: 1, apply_patch: 1 });
    expect(log.at(-1)).toBe('[$0.00] apply_patch: a, b');
  });

  test('reports a failed turn', () => {
    const { failure } = follow('codex', [{ type: 'turn.failed', error: { message: 'No such model.' } }], { code: 1 });
    expect(failure?.reason).toBe('Codex failed: No such model.');
  });

  test('skips a line too long to read, unless it may have been the answer', () => {
    const huge = 'x'.repeat(LIMITS.answerBytes * 9);
    const done = item({ type: 'agent_message', text: 'Done.' });
    const end = { type: 'turn.completed' };
    expect(follow('codex', [item({ output: huge }), done, end])).toMatchObject({ failure: null, answer: 'Done.' });
    expect(follow('codex', [done, item({ type: 'agent_message', text: huge }), end]).failure?.code).toBe('too_large');
  });
});

describe('gemini', () => {
  test('joins the pieces of its last message only', () => {
    const seen = follow('gemini', [
      { type: 'init', session_id: 'g1' },
      { type: 'message', role: 'user', content: 'The prompt.' },
      delta('Let me write.'),
      { type: 'tool_use', tool_name: 'write_file', parameters: { file_path: 'a.txt' } },
      { type: 'tool_result', tool_id: 'write_file__1', error: { type: 'tool_not_registered', message: 'No.' } },
      delta('Do'),
      delta('ne.'),
      { type: 'result', status: 'success' },
    ]);
    expect(seen).toMatchObject({ failure: null, answer: 'Done.', sessionId: 'g1', denied: ['write_file'] });
  });

  test('finds the cause in an earlier event when the result has none', () => {
    const events = [
      { type: 'error', severity: 'error', message: 'The stream was empty.' },
      { type: 'result', status: 'error' },
    ];
    expect(follow('gemini', events).failure?.reason).toBe('Gemini CLI failed: The stream was empty.');
  });

  test('stops as soon as the pieces pass the limit', () => {
    const half = delta('語'.repeat(LIMITS.answerBytes / 5));
    const seen = follow('gemini', [half, half, half]);
    expect(seen).toMatchObject({ overflowed: true, failure: { code: 'too_large' } });
    expect(Buffer.byteLength(seen.answer)).toBeLessThanOrEqual(LIMITS.answerBytes);
  });
});

test.each(CliName.options)('%s fails if it exits 0 with no result, whatever else it printed', (cli) => {
  const { failure } = follow(cli, ['not JSON', 'null', { type: 'news' }], { stderr: '\u001b[31mNo auth.\u001b[0m\n' });
  expect(failure?.reason).toBe(`${CLIS[cli].title} ended without a result. Its stderr ends with:\n\n    No auth.`);
});

test('lines are the same however the text is cut up', () => {
  const pieces = fc.array(fc.string({ unit: fc.constantFrom('a', '語', '\n') }));
  const property = fc.property(pieces, (chunks) => {
    const seen: [string, boolean][] = [];
    const lines = new Lines(4, (line, whole) => seen.push([line, whole]));
    for (const chunk of chunks) lines.write(chunk);
    lines.flush();
    const expected = chunks.join('').split('\n').filter(Boolean);
    expect(seen).toEqual(expected.map((line) => [line.slice(0, 4), line.length <= 4]));
  });
  fc.assert(property, { seed: 1 });
});
