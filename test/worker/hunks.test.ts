import { expect, test, vi } from 'vitest';
import { changesBetween, readFile } from '../../src/git/objects.ts';
import { checkHunks } from '../../src/worker/hunks.ts';
import { aGate } from '../github/samples.ts';
import { project } from '../runners/project.ts';

const { signal } = new AbortController();
const GAP = '\n// Unchanged.\n';
const source = (...parts) => `${parts.join(GAP)}\n`;
const BASE = { 'package.json': '{"type":"module"}', 'a.js': source('a(0);', 'b(0);', 'c(0);') };
const CHANGE = { 'a.js': source('a(1);', 'b(1);', 'c(1);'), 'a.test.js': '' };
const OWN = { id: 'own', status: 'passed', message: '' };

async function check(base, change, more) {
  const { checks, edited } = await project(base, { gate: 'node --test', setup: [] });
  const { repo } = checks.workspaces.settings;
  await using session = checks.testSession();
  const contents = await edited(change);
  const changes = await changesBetween(repo, contents.base, contents.tree);
  const warnings = [];
  const given = { repo, session, contents, changes, files: ['a.test.js'], failsWithout: true, gateSeconds: 1, signal };
  const proof = await checkHunks({ ...given, warn: (text) => warnings.push(text), ...(await more(given)) });
  return { ...proof, warnings };
}

/** Checks a change in a session that answers from the text of `a.js`. */
function scripted(answer, { change = CHANGE, ...more } = {}) {
  return check(BASE, change, ({ repo }) => {
    const run = async ({ tree }) => {
      const { result, tests = [OWN] } = answer(String(await readFile(repo, tree, 'a.js'))) ?? {};
      return { tests, commands: [], result: aGate(result) };
    };
    return { session: { run }, tests: [OWN], ...more };
  });
}

const failed = (message) => ({ tests: [{ ...OWN, status: 'failed', message }] });
const at = (...lines) => ({ count: lines.length, named: lines.map((line) => ({ file: 'a.js', line })) });

test('of a fix with two branches, the one that its test does not cover is named', async () => {
  const body = (branches) => `export function clamp(x) {\n${branches}  return x;\n}\n`;
  const change = {
    'a.js': `${body('  if (x < 0) return 0;\n  if (x > 9) return 9;\n')}export function zero() {\n  return 0;\n}\n`,
    'a.test.js': `import test from 'node:test'; import { equal } from 'node:assert'; import { clamp, zero } from './a.js';
      test('low', () => equal(clamp(-1), zero()));`,
  };
  const proof = await check({ ...BASE, 'a.js': body('') }, change, async ({ session, contents }) => ({
    tests: (await session.run(contents, {}, { signal })).tests,
  }));
  expect(proof).toMatchObject({ tested: 1, untested: at(3), warnings: [] });
});

test('the half of a condition that no test notices is named', async () => {
  const change = { ...CHANGE, 'a.js': source('a(0);', 'b(low || high);', 'c(0);') };
  const proof = await scripted((text) => (text.includes('low') ? undefined : failed('No')), { change });
  expect(proof).toMatchObject({ tested: 2, untested: { count: 1, named: [{ line: 3, operand: 'high' }] } });
});

test('a hang counts as noticed, and an undefined name or a failed build is not counted', async () => {
  const proof = await scripted((text) => {
    if (text.includes('a(0)')) return { tests: [], result: { passed: false, timed_out: true } };
    if (text.includes('b(0)')) return failed('ReferenceError: b is not defined');
    if (text.includes('c(0)')) return { tests: [], result: { passed: false } };
  });
  expect(proof).toMatchObject({ tested: 1, untested: at(), warnings: [] });
});

test.each([
  ['fail on the change when they run alone', () => failed('No'), 'when they run alone'],
  ['pass whatever is taken back, though they fail on the base', () => undefined, 'an earlier build'],
])('tests that %s prove nothing', async (_, answer, warning) => {
  expect(await scripted(answer)).toEqual({ warnings: [expect.stringContaining(warning)] });
});

test('nothing runs for a change with no tests, or with one hunk', async () => {
  const answer = vi.fn();
  expect(await scripted(answer, { tests: [], files: [] })).toMatchObject({ tested: 0, untested: at(1, 3, 5) });
  const change = { ...CHANGE, 'a.js': source('a(0);', 'b(1);', 'c(0);'), 'README.md': 'More.' };
  expect(await scripted(answer, { change })).toMatchObject({ tested: 1, untested: at() });
  expect(await scripted(answer, { change, failsWithout: false })).toMatchObject({ tested: 0, untested: at(3) });
  expect(await scripted(answer, { change, onlyFailToLoad: true })).toMatchObject({ tested: 0, untested: at() });
  expect(answer).not.toHaveBeenCalled();
});

test('at the time limit, what was found is kept and the rest is reported as not reached', async () => {
  const limit = new AbortController();
  using timeout = vi.spyOn(AbortSignal, 'timeout').mockReturnValue(limit.signal);
  const proof = await scripted((text) => (text.includes('b(0)') ? limit.abort() : undefined), { gateSeconds: 300 });
  expect(timeout).toHaveBeenCalledWith(300_000);
  expect(proof).toMatchObject({ tested: 0, untested: at(1), unreached: at(3, 5), warnings: [] });
});
