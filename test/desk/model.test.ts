import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { applyCall } from '../../src/desk/model/calls.ts';
import { DESK_LIMITS, Desk, DeskRefusal, deskOf, jsonBytes, parseDesk } from '../../src/desk/model/desk.ts';
import { DeclaredName } from '../../src/desk/model/identity.ts';
import { messageAt, undeliverable } from '../../src/desk/model/messages.ts';
import { copyForStage, publishCalls } from '../../src/desk/model/stage.ts';
import { parseCall } from '../../src/desk/model/tools.ts';

const ID = 'pipe_issue_1_abcde';
const SECRET = 'sk-a-known-"secret"';
const IMPLEMENTER = 'stage:implement/claude';

/** A desk with a clock of its own. */
function table() {
  let ids = 0;
  const it = {
    desk: deskOf(null, ID),
    now: new Date('2030-01-01T00:00:00Z'),
    pass(seconds) {
      it.now = new Date(it.now.getTime() + seconds * 1000);
    },
    call(identity, tool, input = {}) {
      const effect = applyCall(it.desk, parseCall(tool, input, [SECRET]), { identity, now: it.now, id: `m${++ids}` });
      it.desk = Desk.parse(JSON.parse(JSON.stringify(effect.desk)));
      return effect.answer;
    },
    send: (from, to, more = {}) => it.call(from, 'send_message', { to, text: `from ${from}`, ...more }).messageId,
    read: (reader) => it.call(reader, 'read_inbox', { leaseSeconds: 10 }).messages.map(({ messageId }) => messageId),
    put: (by, key, value, expectedVersion, more = {}) =>
      it.call(by, 'publish_context', { key, value, expectedVersion, ...more }),
    states: () => it.desk.messages.map((message) => messageAt(message, it.now).state),
    task: (stage, agent) => ({
      ...{ nonce: `nonce-${agent}`, pipeline_id: ID, number: 1 },
      ...{ step: { stage, agent }, started_at: it.now.toISOString() },
    }),
    publish(task, calls) {
      const whole = calls.map((call) => ({ at: task.started_at, delivered: [], error: null, ...call }));
      it.desk = publishCalls(it.desk, { task, calls: whole, now: it.now, secrets: [SECRET] });
    },
  };
  return it;
}

describe('messages', () => {
  test.each(['triage', 'ask'])('one can be left for the stage `%s`, whose agent has the desk too', (stage) => {
    const it = table();
    const id = it.send('ana', `stage:${stage}`);
    expect([it.read(IMPLEMENTER), it.read(`stage:${stage}/claude`)]).toEqual([[], [id]]);
  });

  test('go to one reader at a time, and are settled by the last', () => {
    const it = table();
    const messageId = it.send('ana', ' Anyone ');
    expect([it.read('ana'), it.read(IMPLEMENTER), it.read('bo'), it.read('cy')]).toEqual([[], [], [messageId], []]);
    it.pass(10);
    expect(it.states()).toEqual(['queued']);
    expect(it.read('cy')).toEqual([messageId]);
    expect(() => it.call('bo', 'acknowledge', { messageId, status: 'handled' })).toThrow('Only the last');
    expect(() => it.call('cy', 'acknowledge', { messageId, status: 'failed', reason: ' ' })).toThrow('Say why');
    it.call('cy', 'acknowledge', { messageId, status: 'failed', reason: 'No time.' });
    expect(it.call('cy', 'acknowledge', { messageId, status: 'failed', reason: 'Again' }).reason).toBe('No time.');
    expect(() => it.call('cy', 'acknowledge', { messageId, status: 'handled' })).toThrow('settled as failed');
  });

  test("expire, but not in a reader's hands", () => {
    const it = table();
    it.send('ana', 'bo', { ttlSeconds: 5 });
    it.send('ana', 'cy', { ttlSeconds: 5 });
    it.read('bo');
    it.pass(5);
    expect(it.states()).toEqual(['delivered', 'expired']);
    it.pass(5);
    expect([it.states(), it.read('bo'), it.read('cy')]).toEqual([['expired', 'expired'], [], []]);
  });

  test('are delivered three times to a reader and five in all', () => {
    const it = table();
    const [own, shared] = [it.send('ana', 'bo'), it.send('ana', 'anyone')];
    const reads = ['bo', 'bo', 'bo', 'bo', 'cy', 'cy', 'cy'].map((reader) => {
      it.pass(10);
      return it.read(reader).length;
    });
    expect(reads).toEqual([2, 2, 2, 0, 1, 1, 0]);
    expect(undeliverable(it.desk, ID, it.now)).toMatchObject([
      { id: own, from: 'ana (self-declared)' },
      { id: shared },
    ]);
    expect(undeliverable(it.desk, 'pipe_issue_1_fffff', it.now)).toEqual([]);
    it.call('ana', 'acknowledge', { messageId: own, status: 'handled' });
    expect(it.states()).toEqual(['handled', 'undeliverable']);
  });

  test('never pass their caps, whatever happens', () => {
    const step = fc.tuple(fc.constantFrom('send', 'read', 'read', 'pass'), fc.constantFrom('ana', 'bo', 'anyone'));
    const property = fc.property(fc.array(step, { minLength: 40, maxLength: 80 }), (steps) => {
      const it = table();
      const leased = new Set();
      for (const [kind, name] of steps) {
        if (kind === 'send') it.send('cy', name);
        if (kind === 'pass') {
          it.pass(10);
          leased.clear();
        }
        for (const id of kind === 'read' && name !== 'anyone' ? it.read(name) : []) {
          expect(leased).not.toContain(id);
          leased.add(id);
        }
      }
      for (const { readers } of it.desk.messages) {
        expect(readers.length).toBeLessThanOrEqual(5);
        expect(readers.filter((reader) => reader === readers[0]).length).toBeLessThanOrEqual(3);
      }
    });
    fc.assert(property, { seed: 8, numRuns: 20 });
  });
});

describe('context', () => {
  test('has versions, history, cursors and a time to live', () => {
    const it = table();
    it.put('ana', 'plan', { step: 'Ünï "one"' }, 0);
    it.put('bo', 'plan', null, 1);
    it.put('bo', 'port', 80, 0, { ttlSeconds: 5 });
    expect(() => it.put('ana', 'port', 1, 0)).toThrow(
      expect.objectContaining({ details: { current: expect.objectContaining({ version: 1, value: 80 }) } }),
    );
    const first = it.call('cy', 'read_context', { key: 'plan', limit: 1 });
    expect(first).toMatchObject({ current: { version: 2, value: null }, versions: [{ version: 1 }], more: true });
    const rest = it.call('cy', 'read_context', { key: 'plan', cursor: first.cursor });
    expect(rest).toMatchObject({ versions: [{ version: 2, by: 'bo (self-declared)' }], more: false });
    const find = (input) => it.call('cy', 'search_context', input).versions.map(({ key, version }) => key + version);
    expect(find({})).toEqual(['plan2', 'port1']);
    expect([find({ query: 'üNÏ "one' }), find({ query: 'üNÏ "one', history: true })]).toEqual([[], ['plan1']]);
    it.pass(5);
    expect(find({})).toEqual(['plan2']);
    expect(it.call('cy', 'read_context', { key: 'port' }).current).toMatchObject({ value: null, expired: true });
    expect(it.put('ana', 'port', 81, 1).version).toBe(2);
  });

  test('keeps ten versions of a key, and refuses what cannot fit without losing a current value', () => {
    const it = table();
    for (let version = 0; version < 12; version++) it.put('ana', 'k', version, version);
    expect(it.desk.context.map(({ value }) => value)).toEqual([2, 3, 4, 5, 6, 7, 8, 9, 10, 11]);
    const large = 'x'.repeat(DESK_LIMITS.itemBytes - 2);
    expect(() => {
      for (let key = 0; key < 70; key++) it.put('ana', `large${key}`, large, 0);
    }).toThrow('The desk is full');
    expect(jsonBytes(it.desk.context)).toBeLessThan(DESK_LIMITS.deskBytes);
    expect(it.call('ana', 'read_context', { key: 'k' }).current.value).toBe(11);
    it.put('ana', 'large0', 0, 1);
    expect(it.put('ana', 'fits now', large, 0).version).toBe(1);
  });
});

test.for([
  ['send_message', { to: 'bo', text: 'é'.repeat(8193) }, 'within 16'],
  ['send_message', { to: 'stage:merge', text: 'hi' }, 'such as `stage:implement`'],
  ['send_message', { to: 'bo', text: 'hi', from: 'cy' }, 'Unrecognized key'],
  ['publish_context', { key: 'k', value: 1 }, 'expectedVersion'],
  ['publish_context', { key: 'k', expectedVersion: 0 }, 'value'],
  ['publish_context', { key: 'k', value: JSON.parse('['.repeat(5000) + ']'.repeat(5000)) }, '32 levels'],
  ['read_inbox', { waitSeconds: 26 }, '25'],
  ['constructor', {}, 'no such tool'],
])('refuses bad call %#', ([tool, input, message]) => {
  expect(() => parseCall(tool, input, [])).toThrow(DeskRefusal);
  expect(() => parseCall(tool, input, [])).toThrow(message);
});

test('a name cannot pass for a stage, and a newer or damaged desk is refused', () => {
  const names = [' Ana-Codex\r', '花子', IMPLEMENTER, 'stage：implement', 'ANYONE', 'a (b)', ''];
  expect(names.flatMap((name) => DeclaredName.safeParse(name).data ?? [])).toEqual(['ana-codex', '花子']);
  expect(() => parseDesk(Buffer.from('{"version":2}'), 'refs/x')).toThrow('Update Baton');
  expect(() => parseDesk(Buffer.from('{'), 'refs/x')).toThrow('git push origin :refs/x');
});

describe("a stage's calls", () => {
  test("a reviewer's copy holds no word of another stage or reviewer", () => {
    const it = table();
    const reviewer = 'stage:review/codex';
    for (const other of [IMPLEMENTER, 'stage:review/gemini', 'stage:review/Codex', 'stage:relay/grok']) {
      for (const to of ['stage:review', reviewer, 'anyone']) it.send(other, to, { text: 'HIDDEN' });
      it.put(other, `HIDDEN ${other}`, 'HIDDEN', 0);
    }
    it.put('ana', 'plan', 'of a person', 0);
    it.put(IMPLEMENTER, 'plan', 'HIDDEN', 1);
    it.send('ana', 'stage:review');
    it.send('ana', 'stage:review/gemini', { text: 'HIDDEN' });
    const messageId = it.send(reviewer, 'stage:implement');
    it.read(IMPLEMENTER);
    it.call(IMPLEMENTER, 'acknowledge', { messageId, status: 'failed', reason: 'HIDDEN' });
    const twin = copyForStage(it.desk, it.task('review', 'CODEX'), it.now);
    expect(twin.messages.map(({ from }) => from)).toEqual(['ana']);
    const copy = copyForStage(it.desk, it.task('review', 'codex'), it.now);
    expect(JSON.stringify(copy)).not.toContain('HIDDEN');
    expect(copy.messages.map(({ from }) => from)).toEqual(['ana', reviewer]);
    expect(copy.context.map(({ value }) => value)).toEqual(['of a person']);
  });

  test('are checked again, attributed to the task, redacted and applied once', () => {
    const it = table();
    const [forStage, forPerson] = [it.send('ana', 'stage:implement'), it.send('ana', 'bo')];
    const late = it.send('ana', 'stage:implement');
    const task = it.task('implement', 'claude');
    const calls = [
      { tool: 'read_inbox', arguments: {}, delivered: [forStage, forPerson] },
      { tool: 'acknowledge', arguments: { messageId: forPerson, status: 'handled' } },
      { tool: 'send_message', arguments: { to: 'bo', text: 'x', from: 'ana' } },
      { tool: 'send_message', arguments: { pipeline: 2, to: 'bo', text: 'x' } },
      { tool: 'approve', arguments: null, error: `no ${SECRET}` },
      { tool: 'send_message', arguments: { to: 'bo', text: SECRET }, at: '2099-01-01T00:00:00Z' },
    ];
    it.publish(task, calls);
    const once = it.desk;
    it.publish(task, calls);
    expect(it.desk).toBe(once);
    expect(once.messages).toMatchObject([
      { id: forStage, state: 'queued', readers: [IMPLEMENTER] },
      { id: forPerson, readers: [] },
      { id: late, readers: [] },
      { from: IMPLEMENTER, text: '[redacted]', at: it.now.toISOString() },
    ]);
    expect(once.audit.flatMap(({ error }) => error ?? [])).toEqual(
      ['Only the last', '"from"', 'only its own pipeline', 'no [redacted]'].map((text) =>
        expect.stringContaining(text),
      ),
    );
  });

  test("do not overwrite a version published meanwhile, and the stage's last value becomes a message", () => {
    const it = table();
    it.put('ana', 'plan', 'hers', 0);
    const versions = ['first', 'second'].map((value, expectedVersion) => ({ key: 'plan', value, expectedVersion }));
    it.publish(
      it.task('implement', 'claude'),
      versions.map((input) => ({ tool: 'publish_context', arguments: input })),
    );
    expect(it.desk.context.map(({ value }) => value)).toEqual(['hers']);
    expect(it.desk.messages).toMatchObject([{ to: 'anyone', text: expect.stringContaining('"second"') }]);
  });

  test('leave a bounded audit trail', () => {
    const it = table();
    const failed = Array(200).fill({ tool: 'approve', arguments: {} });
    for (const agent of ['a', 'b', 'c']) it.publish(it.task('spec', agent), failed);
    expect(it.desk.audit).toHaveLength(500);
    expect(it.desk.audit.at(-1).by).toBe('stage:spec/c');
  });
});
