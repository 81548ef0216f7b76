import { setTimeout as sleep } from 'node:timers/promises';
import { readBlobs } from '../git/objects.ts';
import { pushAtomically } from '../git/push.ts';
import { fetchTips } from '../git/remote.ts';
import type { Repository } from '../git/repository.ts';
import { writeRevisions } from '../git/revisions.ts';
import { parseState } from '../machine/codec.ts';
import { STATE_FILE } from '../machine/documents.ts';
import type { State } from '../machine/state.ts';
import { stateRef } from '../store/state-store.ts';
import { BatonError } from '../util/failure.ts';
import { DESK_FILE, type Desk, deskRef, parseDesk } from './model/desk.ts';

const SWAP_TRIES = 50;

/** A pipeline and what its desk's ref holds, as they were at one moment. */
export interface DeskSnapshot {
  pipeline: { commit: string; state: State } | null;
  commit: string | null;
  stored: Desk | null;
}

export async function readDesk(repo: Repository, number: number): Promise<DeskSnapshot> {
  const tips = await fetchTips(repo, [stateRef(number), deskRef(number)]);
  const [stateCommit, commit = null] = [tips.get(stateRef(number)), tips.get(deskRef(number))];
  const [state, desk] = await readBlobs(repo, [`${stateCommit}:${STATE_FILE}`, `${commit}:${DESK_FILE}`]);
  return {
    pipeline: stateCommit ? { commit: stateCommit, state: parseState(String(state), stateRef(number)) } : null,
    commit,
    stored: commit ? parseDesk(desk, deskRef(number)) : null,
  };
}

/**
 * Compare-and-swap on the desk's ref alone, so it never conflicts with the state or its lease. `edit` runs again
 * whenever another writer gets in first. It leaves `desk` out to write nothing.
 */
export async function updateDesk<Edit extends { desk?: Desk | undefined }>(
  repo: Repository,
  number: number,
  edit: (snapshot: DeskSnapshot) => Edit,
): Promise<Edit> {
  const ref = deskRef(number);
  for (let tries = 0; tries < SWAP_TRIES; tries += 1) {
    const base = await readDesk(repo, number);
    const edited = edit(base);
    if (!edited.desk) return edited;
    // The UUID keeps two writers of the same change from making the same commit, and both thinking that they won.
    const message = `Update the desk of ${edited.desk.pipeline_id}\n\nOperation: ${crypto.randomUUID()}`;
    const files = { [DESK_FILE]: `${JSON.stringify(edited.desk)}\n` };
    const commit = await writeRevisions(repo, base.commit, [{ message, files }]);
    const push = await pushAtomically(repo, [{ ref, expected: base.commit, commit }]);
    if (push.kind === 'pushed') return edited;
    if (push.kind === 'refused') {
      const remedy = 'Let your git credential push there: see the rulesets and push protection of the repository.';
      throw new BatonError('push_refused', `The push to \`${ref}\` was refused: ${push.reason}`, remedy);
    }
    await sleep(Math.random() * Math.min(50 * tries, 1000));
  }
  throw new Error(`The desk changed under this call ${SWAP_TRIES} times in a row.`);
}
