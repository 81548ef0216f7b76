import { describe, expect, test } from 'vitest';
import { LimitNotes } from '../../src/gateway/limit-notes.ts';
import { PROTOCOLS } from '../../src/gateway/protocols/index.ts';
import { dollar, setUp } from './harness.ts';

/** For each protocol: its tools, the field of its messages, and a call of a tool with the result. */
const FORMS = {
  anthropic: [
    [{ input_schema: {} }],
    'messages',
    (id) => [
      {
        role: 'assistant',
        content: [
          { type: 'thinking', signature: id },
          { type: 'tool_use', id },
        ],
      },
      { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content: 'Seen.' }] },
    ],
  ],
  openai: [
    [{ type: 'function' }],
    'input',
    (call_id) => [
      { type: 'custom_tool_call', call_id },
      { type: 'custom_tool_call_output', call_id, output: [{ type: 'input_text', text: 'Seen.' }] },
    ],
  ],
  xai: [
    [{ type: 'function' }],
    'input',
    (call_id) => [
      { type: 'function_call', call_id },
      { type: 'function_call_output', call_id, output: 'Seen.' },
    ],
  ],
  chat: [
    [{ function: {} }],
    'messages',
    (id) => [
      { role: 'assistant', tool_calls: [{ id }] },
      { role: 'tool', tool_call_id: id, content: 'Seen.' },
      { role: 'user', content: 'An image that the tool returned.' },
    ],
  ],
  gemini: [
    [{ functionDeclarations: [{}] }],
    'contents',
    () => [
      { role: 'model', parts: [{ functionCall: { name: 'read' }, thoughtSignature: 'signed' }] },
      { role: 'user', parts: [{ functionResponse: { name: 'read', response: { output: 'Seen.' } } }] },
    ],
  ],
};
const PROMPT = { role: 'user', content: 'Review.' };
const NEAR = /has used most of its limit/;
const CONCLUDE = /Conclude now/;

function conversation(protocol, calls, after = []) {
  const [tools, field, exchange] = FORMS[protocol];
  const exchanges = Array.from({ length: calls }, (_, index) => exchange(`call${index}`));
  return { tools, [field]: [PROMPT, ...exchanges.flat(), ...after] };
}

function opened(protocol, more = {}) {
  const limits = { max_usd: 10, max_turns: 100, timeout_minutes: 20 };
  const notes = new LimitNotes(PROTOCOLS[protocol], { sent: [], minutesUsed: () => 0, limits, ...more });
  const send = (body, cost_usd, turns = 0) => {
    const request = { turn: { thread: 'own' }, body: Buffer.from(JSON.stringify(body)) };
    const budget = { usage: { cost_usd, turns }, highestCostUsd: 0.1 };
    return JSON.parse(notes.addTo(request, budget).body)[FORMS[protocol][1]];
  };
  return { notes, send };
}

describe.each(Object.keys(FORMS))('in the protocol %s', (protocol) => {
  test('the agent is warned once, is then asked to conclude, and its history only grows', () => {
    const { notes, send } = opened(protocol);
    const sent = [1, 7, 8, 9].map((usd, index) => send(conversation(protocol, index + 1), usd));
    const added = sent.map((messages, index) => JSON.stringify(messages.slice(sent[index - 1]?.length)));
    expect(added.map((text) => [NEAR.test(text), CONCLUDE.test(text)])).toEqual([
      [false, false],
      [true, false],
      [false, false],
      [false, true],
    ]);
    expect(added[1]).toContain('$3.00, 100 model requests and 20 minutes');
    for (const earlier of sent) expect(sent[3].slice(0, earlier.length)).toEqual(earlier);
    expect(notes.concludedAt).toBe('max_usd');
  });

  test('a resumed run sends the notes of the run before it, and a repeated request gets no second note', () => {
    const sent = [];
    const first = opened(protocol, { sent });
    const before = first.send(conversation(protocol, 2), 9);
    expect(first.send(conversation(protocol, 2), 9.5)).toEqual(before);
    const resumed = opened(protocol, { sent });
    expect(resumed.send(conversation(protocol, 3), 0).slice(0, before.length)).toEqual(before);
    expect(resumed.notes.concludedAt).toBeNull();
  });

  test('a result that the model has answered is never changed', () => {
    const body = conversation(protocol, 1, [{ role: protocol === 'gemini' ? 'model' : 'assistant' }, PROMPT]);
    expect(opened(protocol).send(body, 9)).toEqual(body[FORMS[protocol][1]]);
  });
});

test.each([
  ['max_turns', {}, 95],
  ['timeout_minutes', { minutesUsed: () => 17 }, 0],
  [null, { minutesUsed: () => 17, isDone: () => true }, 99],
])('the limit that ends the run is %s', (limit, more, turns) => {
  const { notes, send } = opened('chat', more);
  expect(CONCLUDE.test(JSON.stringify(send(conversation('chat', 1), 0, turns)))).toBe(limit !== null);
  expect(notes.concludedAt).toBe(limit);
});

test('a note stays when the CLI moves its cache mark, and goes when the CLI has compacted the history', () => {
  const { send } = opened('anthropic');
  const marked = conversation('anthropic', 1);
  marked.messages[2].content[0].cache_control = { type: 'ephemeral' };
  send(marked, 7);
  expect(JSON.stringify(send(conversation('anthropic', 2), 7)[2])).toMatch(NEAR);
  const compacted = conversation('anthropic', 1);
  compacted.messages[2].content[0].tool_use_id = 'another';
  expect(send(compacted, 7)).toEqual(compacted.messages);
});

test('the gateway asks for the conclusion with the last request that the money allows', async () => {
  const limits = { max_usd: 3, max_turns: 100, timeout_minutes: 20 };
  const notes = { sent: [], minutesUsed: () => 0, limits };
  const { gateway, call, seen } = await setUp('anthropic', dollar, { maxUsd: 3, notes });
  for (const calls of [0, 1, 2]) await call(conversation('anthropic', calls));
  expect(seen.map(({ body }) => CONCLUDE.test(body))).toEqual([false, false, true]);
  expect(await gateway.finish()).toMatchObject({ failure: null, concludedAt: 'max_usd' });
});
