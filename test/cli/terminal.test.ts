import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sanitizeTerminal, toJson } from '../../src/cli/terminal/terminal.ts';
import { webUrlOf } from '../../src/git/address.ts';

test('no text or JSON holds anything that a terminal obeys, and JSON loses nothing', () => {
  const obeyed = /[^\P{Cc}\n\t]|\u202E/u;
  const unit = fc.constantFrom(...'\u001B\u0007\u009B\u009D\u007F\b\r\n\u202E[]a語');
  const property = fc.property(fc.string({ unit }), (text) => {
    expect(sanitizeTerminal(text) + toJson(text)).not.toMatch(obeyed);
    expect(JSON.parse(toJson(text))).toBe(text);
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ['git@example.com:acme/app.git', 'https://example.com/acme/app'],
  ['ssh://git@example.com:2222/acme/app.git', 'https://example.com/acme/app'],
  ['https://me:token@example.com/acme/app.git/', 'https://example.com/acme/app'],
  ['/srv/app.git', null],
])('the page of %s', (address, page) => {
  expect(webUrlOf(address)).toBe(page);
});
