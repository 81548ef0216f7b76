import { afterAll, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { explainOwnFiles } from '../../src/worker/own-files.ts';
import { openScratch } from '../git/scratch.ts';
import { aGate } from '../github/samples.ts';

const { repo, empty, edit, close } = await openScratch();
afterAll(close);

const config = await loadConfig(
  { names: [], read: async () => null },
  { path: '.github/pipeline.yml', vendors: ['openai'] },
);
const withoutSpec = await edit(empty, 'touch code.js');
const tree = await edit(withoutSpec, 'mkdir -p docs/specs; touch docs/specs/issue-1.md');
const red = (log) => aGate({ passed: false, commands: [{ phase: 'gate', command: 'check', exit_code: 1 }], log });
const [GREEN, SILENT] = [aGate(), red('$ check\n')];

/** Follows up a failure with a gate that answers in turn. */
async function after(result, answers) {
  const [gated, warnings] = [[], []];
  const workspaces = { settings: { repo }, warn: (text) => warnings.push(text) };
  const gate = async (_what, given) => answers[gated.push(given) - 1];
  return {
    ...(await explainOwnFiles(
      workspaces,
      { documents: { spec: 'docs/specs/issue-1.md', research: 'docs/research/issue-1.md' }, config },
      { result, tree },
      gate,
    )),
    gated,
    warnings,
  };
}

test('a gate that failed by chance passes only on the whole tree, and the spec is not blamed', async () => {
  expect(await after(SILENT, [GREEN, GREEN])).toEqual({
    result: GREEN,
    failure: null,
    gated: [withoutSpec, tree],
    warnings: [expect.stringMatching(/^`check` exited with 1, and then passed on the same files/)],
  });
});

test('a tree that passes only without the spec has not passed, and no agent is paid to try again', async () => {
  expect(await after(red('issue-1.md has no licence'), [GREEN, SILENT])).toMatchObject({
    result: { passed: false },
    failure: { retryable: false, reason: expect.stringContaining('`docs/specs/issue-1.md`') },
  });
});

test('a failure that is not about the spec stands', async () => {
  const real = red('1 test failed');
  expect(await after(real, [])).toMatchObject({ result: real, failure: null, gated: [] });
  expect(await after(SILENT, [real])).toMatchObject({ result: real, failure: null, gated: [withoutSpec] });
});
