import fc from 'fast-check';
import { expect, test } from 'vitest';
import { terminalForge } from '../../src/cli/terminal/forge.ts';
import { sanitizeTerminal, toJson } from '../../src/cli/terminal/terminal.ts';
import { webUrlOf } from '../../src/git/address.ts';
import { aView } from '../github/samples.ts';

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

test('a failure that is retried is printed with its list of problems, and without its log', async () => {
  const printed = [];
  const forge = terminalForge({ note: (line) => printed.push(line.at(-1)) }, { number: 1 }, null);
  const failure = { reason: 'The spec is not valid:\n- One.\n- Two.\n\nThe log.' };
  const view = { ...aView(), messages: [], warnings: [], running: {}, failures: { used: 1, max: 3 } };
  await forge.sync({ ...view, history: [] });
  await forge.sync({ ...view, history: [{ task: 'a', failure }] });
  expect(printed).toEqual(['Failure 1 of 3: The spec is not valid:\n  - One.\n  - Two.']);
});
