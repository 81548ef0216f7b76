import { expect, test } from 'vitest';
import { runProofs } from '../../src/worker/finding-proofs.ts';
import { project } from '../runners/project.ts';

const aTest = (body) => ({ path: 'b.test.js', content: `require('node:test')('b', () => { ${body} });` });

test('a proof fails only if it got as far as the code, and leaves nothing for the next', async () => {
  const files = { 'package.json': '{}', 'a.js': 'module.exports = 1;', 'a.test.js': '' };
  const { checks, edited } = await project(files, { gate: 'node --test', setup: [] });
  const cases = [
    [{ command: `touch left; echo 'module.exports = 2' > a.js; exit 1` }, 'fails'],
    [{ command: 'test ! -e left && grep -q 1 a.js' }, 'passes'],
    [{ command: 'node check.js', test: { path: 'check.js', content: 'throw new Error(require("./a.js"))' } }, 'fails'],
    [{ command: 'node check.js' }, 'cannot_run'],
    [{ command: 'no-such-program' }, 'cannot_run'],
    [{ command: 'if then' }, 'cannot_run'],
    [{ command: 'node -e "oops("' }, 'cannot_run'],
    [{ test: aTest(`require('node:assert').equal(require('./a.js'), 2)`) }, 'fails'],
    [{ test: aTest('oops(') }, 'cannot_run'],
    [{ command: 'false', test: { path: '../out.js', content: '' } }, 'cannot_run'],
  ];
  const proofs = cases.map(([proof]) => proof);
  const runs = await runProofs(checks, await edited({}), proofs, new AbortController().signal);
  expect(runs.map(({ result }, index) => [proofs[index], result])).toEqual(cases);
});
