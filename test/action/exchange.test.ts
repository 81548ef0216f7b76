import { createHash } from 'node:crypto';
import { mkdtempSync, readFileSync, renameSync, rmSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { readOutcome, readTask, writeOutcome } from '../../src/action/split/exchange.ts';
import { encodeOutcome } from '../../src/machine/codec.ts';
import { emptyOutcome, type Task } from '../../src/machine/task.ts';
import { failure } from '../../src/util/failure.ts';
import { LIMITS } from '../../src/util/limits.ts';

const task = { nonce: 'this-task' } as Task;
const outcome = emptyOutcome(task, failure('agent_error', 'It printed the-secret-key.', 'Look.'));
let exchange: string;
let file: string;
let digest: string;

beforeEach(async () => {
  exchange = mkdtempSync(join(tmpdir(), 'baton-exchange-'));
  file = join(exchange, 'outcome.json');
  digest = await writeOutcome(exchange, outcome, ['the-secret-key']);
  return () => rmSync(exchange, { recursive: true });
});

function replace(text: string) {
  writeFileSync(file, text);
  digest = createHash('sha256').update(text).digest('hex');
}

test('an outcome arrives as it was sent, less secrets', async () => {
  expect(readFileSync(file, 'utf8')).not.toContain('the-secret-key');
  expect(await readOutcome(exchange, digest, task)).toEqual({
    ...outcome,
    failure: { ...outcome.failure, reason: 'It printed [redacted].' },
  });
});

test.each<[string, () => unknown, string]>([
  ['without a digest', () => (digest = ''), 'left no outcome'],
  ['missing', () => rmSync(file), 'did not arrive'],
  ['a link', () => [renameSync(file, `${file}.real`), symlinkSync(`${file}.real`, file)], 'did not arrive'],
  ['oversized', () => truncateSync(file, LIMITS.outcomeBytes + 1), 'larger than the limit of 40 MB'],
  ['altered', () => writeFileSync(file, JSON.stringify({ ...outcome, failure: null })), 'not the one'],
  ['no JSON', () => replace('{'), 'malformed'],
  ['of another shape', () => replace('{"nonce":"this-task"}'), 'malformed'],
  ['of another task', () => replace(encodeOutcome({ ...outcome, nonce: 'earlier' })), 'of another task'],
])('an outcome that is %s is refused', async (_, spoil, reason) => {
  spoil();
  expect(await readOutcome(exchange, digest, task)).toEqual({
    ...emptyOutcome(task, null),
    failure: expect.objectContaining({
      code: 'bad_outcome',
      retryable: false,
      reason: expect.stringContaining(reason),
    }),
  });
});

test('a missing task names the cure', async () => {
  await expect(readTask(exchange)).rejects.toThrow('Download the artifact of the `claim` job');
});
