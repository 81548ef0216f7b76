// Holds a fix to the test with which a triage reproduced the bug. It compares results and not text, so that a
// formatter, or another test in the same file, does no harm.
import { joinResults } from '../formats/gate.ts';
import type { GateResult } from '../formats/results.ts';
import { applyChanges, changesBetween, treeOf } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import type { Task } from '../machine/task.ts';
import { openTest, withTest } from '../stages/triage/test.ts';
import { isTestFile } from '../util/paths.ts';
import type { Probe } from './bisect.ts';
import type { Gate } from './gate.ts';
import { probeOf } from './reproduce.ts';
import type { Contents } from './workspace-factory.ts';

const WAY_OUT =
  'If the test is wrong, say why. Only a maintainer can lift it, with the notes `Dismiss the reproduction`.';

/** The tree from which an implementer starts. It has the test, unless an earlier round has touched the test's files. */
export async function withBoundTest(repo: Repository, task: Task, tree: string): Promise<string> {
  const { reproduction, agent, attempt } = task;
  if (!reproduction || !agent || attempt) return tree;
  const changes = await changesBetween(repo, task.merge ?? task.base, tree);
  if (changes.some(({ path }) => reproduction.files.includes(path))) return tree;
  return withTest(repo, tree, await openTest(repo, reproduction));
}

/** Why the change does not satisfy the test. Null if it does. */
async function complaintOf(
  gate: Gate,
  bound: NonNullable<Task['reproduction']>,
  contents: Contents,
  signal: AbortSignal,
): Promise<string | null> {
  const { repo } = gate.workspaces.settings;
  const tests = bound.tests.map((test) => ({ ...test, status: 'failed' as const, message: '' }));
  await using session = gate.testSession();
  let output = '';
  const resultOn = async (tree: string): Promise<Probe['result']> => {
    const run = await session.run({ ...contents, tree }, { tests, files: bound.files }, { signal });
    output = run.tests.find(({ id, message }) => message && tests.some((test) => test.id === id))?.message ?? '';
    return probeOf(run, tests).result;
  };

  const base = await treeOf(repo, contents.base);
  const reproducing = await withTest(repo, base, await openTest(repo, bound));
  const edited = (await changesBetween(repo, contents.tree, reproducing)).filter(({ path }) =>
    bound.files.includes(path),
  );
  const asWritten = await resultOn(await applyChanges(repo, contents.tree, edited));
  if (asWritten !== 'passes')
    return `As the triage wrote it, it ${asWritten === 'fails' ? 'fails' : 'does not run'} on the change.\n\n${output}`;
  if (edited.length > 0 && (await resultOn(contents.tree)) !== 'passes')
    return 'The change removes, renames or skips it. Put it back.';

  // Another test file can weaken it too, as a fixture or a mock does.
  const ownTests = (await changesBetween(repo, base, contents.tree)).filter(({ path }) => isTestFile(path));
  if (edited.length === 0 && ownTests.every(({ path }) => bound.files.includes(path))) return null;
  const isWeakened = (await resultOn(await applyChanges(repo, base, ownTests))) === 'passes';
  // The base may have got the fix meanwhile, and then no version of the test fails there.
  if (!isWeakened || (await resultOn(reproducing)) === 'passes') return null;
  return "The change's test files weaken it, so that it passes without the fix. Undo that.";
}

/** Adds the bound test, as one more check, to a gate that has passed. */
export async function withBoundCheck(
  gate: Gate,
  { reproduction: bound }: Task,
  contents: Contents,
  passed: GateResult,
  signal: AbortSignal,
): Promise<GateResult> {
  if (!bound || !passed.passed) return passed;
  const complaint = await complaintOf(gate, bound, contents, signal);
  const names = bound.tests.map(({ name }) => `- ${name}`).join('\n');
  const check: GateResult = {
    ...joinResults([]),
    passed: complaint === null,
    commands: [{ phase: 'gate', command: 'the test of the triage', exit_code: complaint === null ? 0 : 1 }],
    log:
      complaint === null
        ? ''
        : `\nThe triage reproduced the bug with this test:\n${names}\n\n${complaint.trim()}\n\n${WAY_OUT}\n`,
  };
  return { ...passed, ...joinResults([passed, check]) };
}
