// A journal on disk of a task's cost so far and the location of its files, for recovery after the worker is killed.
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { NO_USAGE, Usage } from '../formats/results.ts';
import type { Task } from '../machine/task.ts';
import { messageOf } from '../util/failure.ts';
import { parseJson } from '../util/json.ts';
import type { Log } from '../util/log.ts';

const HEARTBEAT_MS = 10_000;

const LfsFile = z.object({
  path: z.string(),
  executable: z.boolean(),
  sha256: z.string(),
  size: z.number(),
  stored: z.string(),
});

/** A workspace that an agent may write to. */
const OpenWorkspace = z.object({
  directory: z.string(),
  home: z.string(),
  installed: z.array(z.string()),
  lfs: z.array(LfsFile),
  /** The stamp of its git index before the agent started. */
  stamp: z.string().default(''),
});
export type OpenWorkspace = z.infer<typeof OpenWorkspace>;

const Entry = z.object({
  /** Null until the agent starts. Requests that are still open count with an estimate. */
  usage: Usage.nullable(),
  seconds: z.number(),
  workspace: OpenWorkspace.nullable(),
  /** The agent's patch in base64, once it has been collected. It applies to the tree that the agent was given. */
  patch: z.base64().nullable(),
});
export type JournalEntry = z.infer<typeof Entry>;

/** The directory of a job's journals. It is beside each step's scratch directory, so that later steps find it. */
export function journalsBeside(scratch: string): string {
  return join(dirname(scratch), 'baton-journals');
}

function fileOf(directory: string, { nonce }: Pick<Task, 'nonce'>): string {
  return join(directory, `${encodeURIComponent(nonce)}.json`);
}

/** Returns null if the task has no readable journal. */
export function readJournal(directory: string, task: Task): JournalEntry | null {
  try {
    return Entry.parse(parseJson(readFileSync(fileOf(directory, task), 'utf8')));
  } catch {
    return null;
  }
}

/** Each write is synchronous and atomic, since a kill can come at any moment. */
export class Journal {
  readonly #file: string;
  readonly #log: Log;
  #entry: JournalEntry = { usage: null, seconds: 0, workspace: null, patch: null };

  /** Creates the journal, which records that the task has cost nothing yet. */
  constructor(directory: string, task: Task, log: Log) {
    this.#file = fileOf(directory, task);
    this.#log = log;
    this.#write({});
  }

  /**
   * Records that the agent is running, until the result is disposed of. Dispose of it before removing the workspace.
   */
  follow(workspace: OpenWorkspace | null): Disposable {
    const started = performance.now();
    const seconds = (): number => Math.round(performance.now() - started) / 1000;
    this.#write({ usage: NO_USAGE, workspace });
    const heartbeat = setInterval(() => this.#write({ seconds: seconds() }), HEARTBEAT_MS);
    return {
      [Symbol.dispose]: () => {
        clearInterval(heartbeat);
        this.#write({ seconds: seconds(), workspace: null });
      },
    };
  }

  noteUsage(usage: Usage): void {
    this.#write({ usage });
  }

  notePatch(patch: Buffer): void {
    this.#write({ patch: patch.toString('base64') });
  }

  #write(changes: Partial<JournalEntry>): void {
    this.#entry = { ...this.#entry, ...changes };
    try {
      mkdirSync(dirname(this.#file), { recursive: true, mode: 0o700 });
      writeFileSync(`${this.#file}.new`, JSON.stringify(this.#entry));
      renameSync(`${this.#file}.new`, this.#file);
    } catch (error) {
      // A full disk must not end the run, and an outdated cost must not be taken for the true one.
      rmSync(this.#file, { force: true });
      this.#log.warn(`The run's cost could not be noted on disk: ${messageOf(error)}`);
    }
  }
}
