// Records whether a person has edited Baton's change. Merging the base in, rebasing and editing the spec do not count.
import { isEditedSince } from '../git/interdiff.ts';
import { fetchCommits, mergeBase } from '../git/remote.ts';
import type { Command } from '../machine/command.ts';
import { mainFlowOf } from '../machine/queries.ts';
import type { State } from '../machine/state.ts';
import { committedDocuments } from '../machine/task.ts';
import { messageOf } from '../util/failure.ts';
import type { Transaction } from './transaction.ts';

type Edited = State['branch']['isEdited'];

/**
 * `branch.isEdited` once the branch is at `commit`. `forkOf` gives the commit where that meets the base. An error
 * makes the answer unknown, because a figure must not stop a pipeline.
 */
export async function editedAt(tx: Transaction, commit: string, forkOf: () => Promise<string>): Promise<Edited> {
  const { state, repo, engine } = tx;
  const { head, baseCommit, isEdited } = state.branch;
  if (isEdited || commit === head || mainFlowOf(state).branch !== 'own') return isEdited;
  try {
    const known = { commit: head ?? baseCommit, base: baseCommit };
    return (await isEditedSince(repo, known, { commit, base: await forkOf() }, committedDocuments(state))) || isEdited;
  } catch (error) {
    engine.log.warn(`Could not tell whether a person edited the change: ${messageOf(error)}`);
    return null;
  }
}

/** Looks at what people pushed after Baton last saw the branch, such as a reviewer's suggestions. */
export async function noteEditsBeforeMerge(tx: Transaction, { merged }: Command): Promise<void> {
  if (!merged || !tx.hasLease) return;
  const isEdited = await editedAt(tx, merged.head, async () => {
    await fetchCommits(tx.repo, [merged.commit]);
    // After a merge commit the base has the head, so the branch is compared with that commit's first parent.
    const parent = /^parent (\w+)$/m.exec(String((await tx.repo.object(merged.commit))?.content))?.[1];
    const fork = parent && (await mergeBase(tx.repo, merged.head, parent));
    if (!fork) throw new Error('The pull request has no history in common with its base.');
    return fork;
  });
  tx.apply({ type: 'observe', branch: { isEdited } });
}
