// The triage's test, as tasks carry it.
import { applyChanges, applyPatch, changesBetween, treeOf } from '../../git/objects.ts';
import { fetchCommits } from '../../git/remote.ts';
import type { Repository } from '../../git/repository.ts';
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
  patch: Buffer;
  /** The files of the test, as they were written. */
  changes: FileChange[];
}

export async function openTest(repo: Repository, test: NonNullable<Task['reproduction']>): Promise<TestPatch> {
  await fetchCommits(repo, [test.commit]);
  const patch = Buffer.from(test.patch, 'base64');
  const written = await applyPatch(repo, await treeOf(repo, test.commit), patch, { merge: false });
  if (!written) throw new Error("The triage's test does not apply to its own commit.");
  return { patch, changes: await changesBetween(repo, test.commit, written) };
}

/** The tree with the test added. If its patch does not apply there, its files replace those of the tree. */
export async function withTest(repo: Repository, tree: string, { patch, changes }: TestPatch): Promise<string> {
  return (await applyPatch(repo, tree, patch, { merge: true })) ?? applyChanges(repo, tree, changes);
}
