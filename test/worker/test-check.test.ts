import { afterAll, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import type { GateResult } from '../../src/formats/results.ts';
import { commitTree, listFiles } from '../../src/git/objects.ts';
import type { Task } from '../../src/machine/task.ts';
import { Gate } from '../../src/worker/gate.ts';
import { checkTests } from '../../src/worker/test-check.ts';
import type { Contents, WorkspaceFactory } from '../../src/worker/workspace-factory.ts';
import { openScratch } from '../git/scratch.ts';
import { aGate } from '../github/samples.ts';

const { repo, empty, edit, close } = await openScratch();
afterAll(close);

const defaults = await loadConfig(
  { names: [], read: async () => null },
  { path: '.github/pipeline.yml', vendors: ['openai'] },
);
const baseTree = await edit(empty, 'touch old.js');
const base = await commitTree(repo, baseTree, [], 'Base');
const change = await edit(baseTree, 'touch new.js new.test.js');
const [GREEN, RED] = [aGate(), aGate({ passed: false })];

/** Checks a tree with a gate that answers in turn. `gated` has the files of each tree that it ran on. */
async function check(tree: string, answers: (GateResult | Error)[], base_passes: boolean | null = null) {
  const gated: string[] = [];
  const gate = async (contents: Contents) => {
    gated.push([...(await listFiles(repo, contents.tree, [])).keys()].join(' '));
    const answer = answers[gated.length - 1];
    if (answer instanceof Error) throw answer;
    return answer;
  };
  const task = {
    documents: { spec: 'docs/specs/issue-1.md', research: 'docs/research/issue-1.md' },
    base,
    base_passes,
    merge: null,
    config: { ...defaults, gate: ['npm test'] },
  } as Task;
  const workspaces = { settings: { repo, config: task.config }, gate } as unknown as WorkspaceFactory;
  return { ...(await checkTests(new Gate(workspaces, null), task, tree, new AbortController().signal)), gated };
}

test('only the test files are applied, and a failure counts only on a base known to be green', async () => {
  const tested = 'new.test.js old.js';
  expect(await check(change, [GREEN])).toMatchObject({ result: 'pass_without_change', gated: [tested] });
  expect(await check(change, [RED], true)).toEqual({ result: 'fail_without_change', reason: '', gated: [tested] });
  expect(await check(change, [RED, GREEN])).toMatchObject({ result: 'fail_without_change', gated: [tested, 'old.js'] });
  expect((await check(await edit(change, 'touch package.json'), [RED], true)).reason).toContain('manifest changed too');
});

test.each([
  ['a base known to be red', [], false, 'fails on the base already'],
  ['a base found to be red', [RED, RED], null, 'fails on the base already'],
  ['a time-out', [{ ...RED, timed_out: true }], true, 'ran out of time'],
  [
    'a failing setup',
    [aGate({ passed: false, commands: [{ phase: 'setup', command: 'npm ci', exit_code: 1 }] })],
    true,
    'npm ci',
  ],
  ['an error', [new Error('The disk is full')], true, 'The disk is full'],
])('%s leaves it not determined', async (_, answers, basePasses, reason) => {
  const result = await check(change, answers, basePasses);
  expect(result).toMatchObject({ result: 'not_determined', reason: expect.stringContaining(reason) });
});

test.each(['touch new.js', 'touch new.test.js'])('after only `%s`, no gate is spent', async (script) => {
  expect(await check(await edit(baseTree, script), [])).toMatchObject({ result: 'not_determined', gated: [] });
});
