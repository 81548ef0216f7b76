import { expect, test } from 'vitest';
import { head, tail } from '../../src/util/text.ts';

const text = `start ${'é日😀'.repeat(10)} end`;

test('what fits is untouched, and a cut is stated', () => {
  expect([head(text, 100), tail(text, 100)]).toEqual([text, text]);
  expect(head(text, 40)).toMatch(/^start .*\n.*was cut\]$/);
  expect(tail(text, 40)).toMatch(/was cut\]\n.* end$/);
});

test('no limit is passed and no character split', () => {
  for (let limit = 0; limit < 100; limit++) {
    for (const short of [head(text, limit), tail(text, limit)]) {
      expect(Buffer.byteLength(short)).toBeLessThanOrEqual(limit);
      expect(short).not.toContain('\uFFFD');
    }
  }
});
