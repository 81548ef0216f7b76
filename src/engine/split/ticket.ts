// A ticket names a claimed task by the commit of the state that began it, so that a later job can look it up.
import { readBlobs } from '../../git/objects.ts';
import { fetchCommits } from '../../git/remote.ts';
import type { Repository } from '../../git/repository.ts';
import { parseGroup, parseState } from '../../machine/codec.ts';
import { DOCUMENT, STATE_FILE } from '../../machine/documents.ts';
import type { Run } from '../../machine/records.ts';
import type { State } from '../../machine/state.ts';
import { leasedId, type Task, type TaskGroup } from '../../machine/task.ts';
import { stateRef } from '../../store/state-store.ts';
import type { PipelineHandle } from '../pipeline-handle.ts';

export function ticketOf({ engine, snapshot }: PipelineHandle): string {
  return `${engine.store.number}:${snapshot?.commit}`;
}

/** Whether this run holds the lease for the task. Any attempt counts, since re-running failed jobs skips `claim`. */
export function isLeasedTo(state: State | null, run: Run, task: Task): boolean {
  return state?.coordination.lease?.run.id === run.id && state.coordination.lease.task === leasedId(task);
}

/** The group and its lease id as they were claimed, even if the pipeline has moved on since. */
export async function loadClaimedGroup(
  repo: Repository,
  run: Run,
  ticket: string,
): Promise<{ group: TaskGroup; leaseId: string }> {
  const [, number, commit] = /^(\d+):([0-9a-f]{40,64})$/.exec(ticket) ?? [];
  if (!commit) throw new Error('The input `ticket` is no ticket. Set it to the output `ticket` of the `claim` step.');
  await fetchCommits(repo, [commit]);
  const [stored, running] = await readBlobs(repo, [`${commit}:${STATE_FILE}`, `${commit}:${DOCUMENT.runningTask}`]);
  const state = parseState(String(stored), stateRef(Number(number)));
  const group = running && parseGroup(running.toString(), state);
  if (!group || !state.coordination.lease || !isLeasedTo(state, run, group.members[0])) {
    throw new Error('The ticket is not of this workflow run, so nothing was published.');
  }
  return { group, leaseId: state.coordination.lease.nonce };
}
