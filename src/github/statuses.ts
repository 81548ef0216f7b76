import { z } from 'zod';
import type { MessageOf } from '../machine/message.ts';
import type { CommitStatus } from '../machine/statuses.ts';
import type { View } from '../machine/view.ts';
import { plainLine } from '../markdown/sanitize.ts';
import { listStatuses, type PostedStatus } from './resources.ts';
import type { Sync } from './sync.ts';

const MAX_DESCRIPTION = 140;

function lastMessageFor(view: View, { commit, context }: CommitStatus): string | undefined {
  return view.messages.findLast(
    (other) => other.kind === 'status' && other.commit === commit && other.context === context,
  )?.key;
}

export async function postStatus(sync: Sync, message: MessageOf<'status'>): Promise<void> {
  // GitHub shows only the last status of a context, and posting earlier ones would repeat them on every retry.
  if (lastMessageFor(sync.view, message) === message.key)
    await ensureStatus(sync, message, { exact: true, isFresh: sync.fresh.includes(message.key) });
}

/** Posts any status that the head should have and lacks, even if its message has left the outbox. */
export async function repairStatuses(sync: Sync): Promise<void> {
  for (const status of sync.view.statuses) {
    if (lastMessageFor(sync.view, status) === undefined) await ensureStatus(sync, status, { exact: false });
  }
}

/** Without `exact`, an existing status with the same result and another description is accepted. */
async function ensureStatus(
  { github, view }: Sync,
  status: CommitStatus,
  { exact, isFresh }: { exact: boolean; isFresh?: boolean },
): Promise<void> {
  const { commit, context } = status;
  const state = status.passed ? 'success' : 'failure';
  // GitHub refuses four-byte characters in a status description.
  const description = plainLine(status.description.replace(/[\u{10000}-\u{10FFFF}]/gu, ''), MAX_DESCRIPTION);
  const find = async (): Promise<PostedStatus | undefined> =>
    (await listStatuses(github, commit)).find(
      (shown) => shown.context === context && shown.state === state && (!exact || shown.description === description),
    );
  if (!isFresh && (await find())) return;
  const target_url = view.history.at(-1)?.run_url ?? undefined;
  await github.create(
    'POST /statuses/{sha}',
    { sha: commit, context, state, description, target_url },
    z.unknown(),
    find,
  );
}
