import { expect, test } from 'vitest';
import { byRetry, say } from '../support/sample.ts';
import { startWorld } from '../support/world.ts';
import { reviews } from './observe.ts';

const clamp = (branches) => `module.exports = (x) => {\n${branches}  return x;\n};\n`;
const write = (branches) => `${say(clamp(branches))} > clamp.js`;
const TEST = `require('node:test')('low', () => require('node:assert').equal(require('./clamp.js')(-1), 0));`;
const FINDINGS = `## Findings

- [major] \`clamp.js:3\` Ten becomes eight.
  ~~~proof
  node -e 'require("assert").equal(require("./clamp.js")(10), 9)'
  ~~~
- [major] \`clamp.js:2\` Zero is no limit.
  ~~~proof
  exit 1
  ~~~

VERDICT: CHANGES_REQUESTED`;
const answers = (...items) => say(`## Earlier findings\n\n${items.join('\n')}\n\nVERDICT: APPROVE`);

test('a right proof holds its finding open until it is fixed, and a wrong one is disputed and withdrawn', async () => {
  await using world = await startWorld({
    files: { 'package.json': '{}', 'clamp.js': clamp('') },
    config: { setup: [], gate: 'node --test' },
    agents: {
      implement: byRetry(
        `${write('  if (x < 0) return 0;\n  if (x > 9) return 8;\n')}; ${say(TEST)} > clamp.test.js`,
        say('DISPUTE F2: The task asks for zero.\n\nOUTCOME: NO_CHANGE'),
        write('  if (x < 0) return 0;\n  if (x > 9) return 9;\n'),
      ),
      review: byRetry(
        say(FINDINGS),
        `grep -q 'asks for zero' .pipeline/disputes.md && grep -q 'F1: its proof still fails' .pipeline/proofs.md &&
          ${answers('- F1: fixed', '- F2: withdrawn. It does.')}`,
        answers('- F1: fixed'),
      ),
    },
  });
  const { outputs, log } = await world.label('pipeline:quick');
  expect(outputs.outcome, log).toBe('done');
  const [first, second, third] = reviews(world);
  expect(first).toMatch(/1 of 2 hunks are tested.*notices \[`clamp\.js:3`.*2 confirmed by a proof/s);
  expect(second).toMatch(/proof of F1 again, and it still fails.*F2.*asks for zero.*withdraws it/s);
  expect(third).toContain('F1 · its proof passes now');
});
