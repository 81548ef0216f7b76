// The triage's test, as tasks carry it.
import { applyChanges, applyPatch, changesBetween, treeOf } from '../../git/objects.ts';
import { fetchCommits } from '../../git/remote.ts';
import type { Repository } from '../../git/repository.ts';
import { transplant } from '../../git/transplant.ts';
import { DOCUMENT } from '../../machine/documents.ts';
import type { Task } from '../../machine/task.ts';
import type { FileChange } from '../../util/file-change.ts';
import type { Stage, StageContext } from '../stage.ts';

const MAX_VERSIONS = 10;

/** The test for a stage that runs it, or that writes or judges a fix which the test binds. */
export async function testForTask(context: StageContext, { checks }: Stage): Promise<Task['reproduction']> {
  const { triage } = context.state.work;
  const isBound = triage?.binds && checks.some((check) => ['progress', 'compare', 'gate'].includes(check));
  if (!triage || !(isBound || checks.includes('reproduce'))) return undefined;
  const versions = isBound
    ? []
    : ((await context.document(DOCUMENT.task)).match(/(?<![\d.])\d{1,9}(\.\d{1,9}){1,3}/g) ?? []);
  return {
    commit: triage.written_on,
    patch: (await context.bytes(DOCUMENT.reproduction))?.toString('base64') ?? '',
    files: triage.test_files,
    tests: triage.reproduction?.tests ?? [],
    versions: [...new Set(versions)].slice(0, MAX_VERSIONS),
  };
}

export interface TestPatch {
  /** The tree that the agent worked on, without the test and with it. */
  from: string;
  to: string;
  changes: FileChange[];
}

export async function openTest(repo: Repository, test: NonNullable<Task['reproduction']>): Promise<TestPatch> {
  await fetchCommits(repo, [test.commit]);
  const from = await treeOf(repo, test.commit);
  const to = await applyPatch(repo, from, Buffer.from(test.patch, 'base64'), { merge: false });
  if (!to) throw new Error("The triage's test does not apply to its own commit.");
  return { from, to, changes: await changesBetween(repo, from, to) };
}

/** The tree with the test added. If the two conflict, the test's files replace those of the tree. */
export async function withTest(repo: Repository, tree: string, { from, to, changes }: TestPatch): Promise<string> {
  return (await transplant(repo, from, to, tree)) ?? applyChanges(repo, tree, changes);
}
