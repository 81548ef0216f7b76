// The ledger alone, for a run that looks after the queue and changes no pipeline.
import { readFile } from '../git/objects.ts';
import { pushAtomically, type RefUpdate } from '../git/push.ts';
import { fetchTips } from '../git/remote.ts';
import type { Repository } from '../git/repository.ts';
import { writeRevisions } from '../git/revisions.ts';
import { LEDGER_FILE, LEDGER_REF, type Ledger, parseLedger } from '../machine/ledger.ts';

export interface StoredLedger {
  commit: string;
  ledger: Ledger;
}

export async function readLedger(repo: Repository): Promise<StoredLedger | null> {
  const commit = (await fetchTips(repo, [LEDGER_REF])).get(LEDGER_REF);
  return commit ? { commit, ledger: parseLedger(String(await readFile(repo, commit, LEDGER_FILE))) } : null;
}

/** Commits the ledger, and returns the update that has to be pushed. */
export async function ledgerUpdate(
  repo: Repository,
  expected: string | null,
  ledger: Ledger,
  message: string,
): Promise<RefUpdate> {
  const files = { [LEDGER_FILE]: `${JSON.stringify(ledger, null, 2)}\n` };
  return { ref: LEDGER_REF, expected, commit: await writeRevisions(repo, expected, [{ message, files }]) };
}

/** Compare-and-swap. Returns false if the ledger is no longer at `expected`. */
export async function swapLedger(
  repo: Repository,
  expected: string,
  ledger: Ledger,
  message: string,
): Promise<boolean> {
  const push = await pushAtomically(repo, [await ledgerUpdate(repo, expected, ledger, message)]);
  if (push.kind === 'refused') throw new Error(`\`${LEDGER_REF}\` could not be pushed. ${push.reason}`);
  return push.kind === 'pushed';
}
