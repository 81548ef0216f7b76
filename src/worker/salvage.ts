import { existsSync } from 'node:fs';
import { applyPatch, patchBetween } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import { reopenWorkspace } from '../git/workspace.ts';
import { emptyOutcome, type Outcome, type Task } from '../machine/task.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { checkChanges } from '../stages/check-changes.ts';
import { startOf } from '../stages/start.ts';
import { failure, messageOf } from '../util/failure.ts';
import type { Log } from '../util/log.ts';
import { type JournalEntry, readJournal } from './journal.ts';
import { forceAddedPaths, indexStamp, takeWork } from './take-work.ts';

const KILLED = failure('interrupted', 'The run was killed before the stage ended.', 'What the agent had done is kept.');

interface SalvageSettings {
  repo: Repository;
  /** The directory of the killed worker's journals. */
  journals: string;
  secrets: readonly string[];
  log: Log;
  /** Called only if the agent has used git's index, which is read in a sandbox. */
  startSandbox(): Promise<Sandbox>;
}

/** The agent's files as a tree; null if it left none. `given` is the tree that it began with. */
async function treeLeft(
  { repo, log, startSandbox }: SalvageSettings,
  task: Task,
  entry: JournalEntry,
  given: string,
): Promise<string | null> {
  if (entry.patch !== null) return applyPatch(repo, given, Buffer.from(entry.patch, 'base64'), { merge: false });
  if (!entry.workspace || !existsSync(entry.workspace.directory)) return null;
  const { directory, lfs, stamp, ...rest } = entry.workspace;
  const prepared = { ...rest, workspace: await reopenWorkspace(repo, directory, given, lfs) };
  let forced: string[] = [];
  try {
    if (indexStamp(directory) !== stamp) forced = await forceAddedPaths(await startSandbox(), prepared);
  } catch (error) {
    log.warn(`Any ignored files that the killed agent added to git are left out: ${messageOf(error)}`);
  }
  return (await takeWork({ task, given, warn: (text) => log.warn(text) }, prepared, forced)).tree;
}

async function changeLeft(settings: SalvageSettings, task: Task, entry: JournalEntry): Promise<Outcome['change']> {
  const { repo, secrets } = settings;
  const start = await startOf(repo, task);
  const resumed = await applyPatch(repo, start.tree, Buffer.from(task.attempt?.patch ?? '', 'base64'), { merge: true });
  const left = await treeLeft(settings, task, entry, resumed ?? start.tree);
  if (!left) return null;
  const { tree } = await checkChanges({ repo, task, start, secrets }, left);
  return { tree, patch: (await patchBetween(repo, start.tree, tree)).toString('base64') };
}

/** Reconstructs the outcome of a killed worker from its journal. Returns null if the journal is gone. */
export async function salvage(settings: SalvageSettings, task: Task): Promise<Outcome | null> {
  const entry = readJournal(settings.journals, task);
  if (!entry) return null;
  const outcome = emptyOutcome(task, KILLED);
  if (!entry.usage) return outcome;
  outcome.run = { answer: '', session_id: null, usage: entry.usage, seconds: entry.seconds, denied_tools: [] };
  outcome.change = await changeLeft(settings, task, entry).catch((error: unknown) => {
    settings.log.warn(`The files of the agent that was killed could not be kept: ${messageOf(error)}`);
    return null;
  });
  // Another run may have salvaged the task meanwhile, and removed the workspace while this one read it.
  return readJournal(settings.journals, task) && outcome;
}
